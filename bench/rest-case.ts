import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD, partsOf } from './brokers/broker.ts';
import { PLAIN, REST } from './cases.ts';
import { withCpu } from './driver.ts';
import { nodeFlags, roundsOf, secondsOf } from './options.ts';
import { recordRun } from './progress.ts';
import { drainRest, driveRest, type RestMeasurement, type RestSender } from './rest.ts';
import type { Results } from './results.ts';
import { withBroker } from './workspace.ts';

const QUEUE = 'REST';
const REHEARSAL_SECONDS = 1;

/** For each size and round, fills a queue over HTTP and then drains it so, in one life of the node. */
export async function runRest(results: Results): Promise<void> {
  const { options } = results;
  const broker = new Aos2('single', nodeFlags(options));

  function login(end: 'sender' | 'receiver'): RestSender {
    const { user, address } = partsOf(broker.route(QUEUE)[end]);
    return { url: `http://${broker.exit.config.listen.http}`, user, password: PASSWORD, queue: address };
  }

  /** Round 0 is the rehearsal. */
  async function measure(round: number, trial: string, work: () => Promise<RestMeasurement>): Promise<number> {
    const before = broker.cpuSeconds();
    const output = await work();
    if (round > 0) recordRun(results, { round, broker: 'aos2', trial, ...withCpu(output, broker, before) });
    return output.sent;
  }

  await withBroker(broker, [QUEUE], async (description) => {
    results.versions.aos2 = description;
    for (const { name, bodyBytes } of REST.sizes) {
      for (const round of [0, ...roundsOf(options)]) {
        const seconds = round > 0 ? secondsOf(options, PLAIN.seconds) : REHEARSAL_SECONDS;
        const load = { connections: REST.connections, bodyBytes, seconds };
        const sent = await measure(round, `rest-send-${name}`, () => driveRest(login('sender'), load));
        await broker.exit.expectWaiting(sent, 'after the sends');
        await measure(round, `rest-receive-${name}`, () => drainRest(login('receiver'), load, sent));
        await broker.exit.expectWaiting(0, 'after the receives');
      }
    }
  });
}

import { Aos2 } from './brokers/aos2.ts';
import { ArtemisRest } from './brokers/artemis-rest.ts';
import { type Broker, PASSWORD, partsOf, type Route } from './brokers/broker.ts';
import { PLAIN, REST } from './cases.ts';
import { type DriverOutput, withCpu } from './driver.ts';
import { nodeFlags, type Options, roundsOf, secondsOf } from './options.ts';
import { recordRun } from './progress.ts';
import { drainRest, driveRest, type RestSender } from './rest.ts';
import type { Results } from './results.ts';
import { withBroker } from './workspace.ts';

const QUEUE = 'REST';
const REHEARSAL_SECONDS = 1;

interface Subject {
  readonly broker: Broker;
  login(end: keyof Route): RestSender;
  expectWaiting(expected: number, when: string): Promise<void>;
}

const SUBJECTS = {
  aos2(options: Options): Subject {
    const broker = new Aos2('single', nodeFlags(options));
    function login(end: keyof Route): RestSender {
      const { user, address } = partsOf(broker.route(QUEUE)[end]);
      return { url: `http://${broker.exit.config.listen.http}`, user, password: PASSWORD, queue: address };
    }
    return { broker, login, expectWaiting: (expected, when) => broker.exit.expectWaiting(expected, when) };
  },
  artemis(): Subject {
    const broker = new ArtemisRest();
    return {
      broker,
      login: () => broker.login(QUEUE),
      expectWaiting: (expected, when) => broker.expectWaiting(QUEUE, expected, when),
    };
  },
};

/** For each size and round, fills a queue over HTTP and then drains it so, in one life of the broker. */
export async function runRest(name: keyof typeof SUBJECTS, results: Results): Promise<void> {
  const { options } = results;
  const { broker, login, expectWaiting } = SUBJECTS[name](options);

  /** Round 0 is the rehearsal. */
  async function measure<T extends DriverOutput>(round: number, trial: string, work: () => Promise<T>): Promise<T> {
    const before = broker.cpuSeconds();
    const output = await work();
    if (round > 0) recordRun(results, { round, broker: name, trial, ...withCpu(output, broker, before) });
    return output;
  }

  await withBroker(broker, [QUEUE], async (description) => {
    results.versions[name] = description;
    for (const size of REST.sizes) {
      const rehearsalSeconds = size === REST.sizes[0] ? options.warmup : REHEARSAL_SECONDS;
      for (const round of [0, ...roundsOf(options)]) {
        const seconds = round > 0 ? secondsOf(options, PLAIN.seconds) : rehearsalSeconds;
        const load = { connections: REST.connections, bodyBytes: size.bodyBytes, seconds };
        const { sent } = await measure(round, `rest-send-${size.name}`, () => driveRest(login('sender'), load));
        await expectWaiting(sent, 'after the sends');
        await measure(round, `rest-receive-${size.name}`, () => drainRest(login('receiver'), load, sent));
        await expectWaiting(0, 'after the receives');
      }
    }
  });
}

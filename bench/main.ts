import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runBacklog } from './backlog.ts';
import { Aos2 } from './brokers/aos2.ts';
import { Artemis } from './brokers/artemis.ts';
import type { Broker } from './brokers/broker.ts';
import { RabbitMq } from './brokers/rabbitmq.ts';
import { BACKLOG, COMPARISONS, REST, SELECTOR, STDP } from './cases.ts';
import { runCold } from './cold.ts';
import { Driver } from './driver.ts';
import { describeMachine } from './machine.ts';
import { type Options, parseOptions } from './options.ts';
import { CACHE } from './paths.ts';
import { interruption } from './processes.ts';
import { printMachine } from './progress.ts';
import { formatReport } from './report.ts';
import { runRest } from './rest-case.ts';
import type { Results } from './results.ts';
import { planTurns, type Turn, takeTurn } from './rounds.ts';
import { runSelector } from './selector.ts';
import { runStdp } from './stdp-case.ts';

const PROFILES = join(CACHE, 'profiles');

/** Profiles would otherwise land in the node's directory, which is deleted. */
function nodeFlags({ nodeFlag }: Options): string[] {
  return nodeFlag.length > 0 ? [`--diagnostic-dir=${PROFILES}`, ...nodeFlag] : [];
}

/** Installs the broker if need be. */
function createBroker({ name, layout }: Omit<Turn, 'trials'>, options: Options): Broker {
  if (name === 'aos2') return new Aos2(layout, nodeFlags(options));
  return name === 'artemis' ? new Artemis(layout === 'tls') : new RabbitMq(layout === 'tls');
}

async function measure(options: Options): Promise<Results> {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it runs on Linux only.');
  const driver = new Driver();
  const turns = planTurns(options).map((turn) => ({ turn, broker: createBroker(turn, options) }));
  const machine = await describeMachine();
  printMachine(machine);
  const startedAt = new Date().toISOString();
  const results: Results = { startedAt, options, machine, versions: {}, runs: [], failures: [] };
  const file = join(CACHE, `results-${startedAt.replaceAll(':', '')}.json`);
  try {
    for (let round = 1; round <= options.runs && turns.length > 0; round++) {
      console.log(`Round ${round} of ${options.runs}`);
      for (const { turn, broker } of turns) await takeTurn(turn, round, broker, driver, results);
      // Another broker goes first each time.
      turns.push(...turns.splice(0, 1));
    }
    const cold = COMPARISONS.map(({ ours }) => ours).filter(
      ({ name, waiting }) => waiting && options.only.includes(name),
    );
    for (const name of cold.length > 0 ? options.brokers : []) {
      await runCold(name, createBroker({ name, layout: 'single' }, options), cold, driver, results);
    }
    const single = (): Aos2 => new Aos2('single', nodeFlags(options));
    const alone = {
      [SELECTOR.name]: () => runSelector(single(), results),
      [REST.name]: () => runRest(single(), results),
      [STDP.name]: () => runStdp(nodeFlags(options), results),
      [BACKLOG.name]: () => runBacklog(single(), driver, results),
    };
    for (const [name, run] of Object.entries(alone)) {
      if (!options.only.includes(name) || !options.brokers.includes('aos2')) continue;
      console.log(`Case ${name}`);
      await run();
    }
    console.log(`\n${formatReport(results)}`);
  } finally {
    writeFileSync(file, `${JSON.stringify(results, null, 2)}\n`);
    console.log(`Results: ${file}`);
    if (options.nodeFlag.length > 0) console.log(`Profiles, if any: ${PROFILES}`);
  }
  return results;
}

for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());
// A closed pipe or terminal must not end the process while a broker is running.
process.stdout.on('error', () => interruption.abort());

try {
  const { failures } = await measure(parseOptions());
  process.exitCode = failures.length > 0 ? 1 : 0;
} catch (error) {
  console.error(interruption.signal.aborted ? 'Interrupted.' : (error as Error).message);
  process.exitCode = interruption.signal.aborted ? 130 : 1;
}

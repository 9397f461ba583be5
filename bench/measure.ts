import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runAdmin } from './admin-case.ts';
import { runBacklog } from './backlog.ts';
import { Aos2 } from './brokers/aos2.ts';
import type { BrokerName } from './brokers/broker.ts';
import { BACKLOG, CHOICES, SELECTOR } from './cases.ts';
import { runCli } from './cli-case.ts';
import { runCold } from './cold.ts';
import { Driver } from './driver.ts';
import { describeMachine } from './machine.ts';
import { nodeFlags, type Options } from './options.ts';
import { CACHE, PROFILES } from './paths.ts';
import { printMachine, recordFailure, whole } from './progress.ts';
import { formatVerdicts } from './report/tables.ts';
import { runRest } from './rest-case.ts';
import type { Results } from './results.ts';
import { runRounds } from './rounds.ts';
import { runSelector } from './selector.ts';
import { runStdp } from './stdp-case.ts';

async function runAll(results: Results): Promise<void> {
  const { options } = results;
  const driver = new Driver();
  const single = (): Aos2 => new Aos2('single', nodeFlags(options));

  async function ifChosen(choice: string, broker: BrokerName, work: () => Promise<void>): Promise<void> {
    const names = CHOICES.get(choice) ?? [];
    if (!options.brokers.includes(broker) || !names.some((name) => options.only.includes(name))) return;
    await work().catch((error: Error) => recordFailure(results, broker, names, error));
  }

  await runRounds(driver, results);
  for (const broker of options.brokers) await runCold(broker, driver, results);
  for (const broker of options.brokers) await ifChosen('cli', broker, () => runCli(broker, results));
  for (const broker of ['aos2', 'artemis'] as const) await ifChosen('rest', broker, () => runRest(broker, results));
  await ifChosen('stdp', 'aos2', () => runStdp(results));
  for (const broker of ['aos2', 'rabbitmq'] as const)
    await ifChosen('admin', broker, () => runAdmin(broker, results, driver));
  await ifChosen(SELECTOR.name, 'aos2', () => runSelector(single(), results));
  await ifChosen(BACKLOG.name, 'aos2', () => runBacklog(single(), driver, results));
}

/** Runs the chosen cases, prints their verdicts, and saves the results however far it came. */
export async function measure(options: Options): Promise<void> {
  if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, so it runs on Linux only.');
  const machine = await describeMachine();
  printMachine(machine);
  const startedAt = new Date().toISOString();
  const results: Results = { startedAt, options, machine, versions: {}, runs: [], failures: [] };
  const file = join(CACHE, `results-${startedAt.replaceAll(':', '')}.json`);
  try {
    await runAll(results);
    console.log(`\n${formatVerdicts(results)}`);
  } finally {
    writeFileSync(file, `${JSON.stringify(results, null, 2)}\n`);
    console.log(`Results after ${whole(performance.now() / 1000)} s: ${file}`);
    if (options.nodeFlag.length > 0) console.log(`Profiles, if any: ${PROFILES}`);
  }
  if (results.failures.length > 0) process.exitCode = 1;
}

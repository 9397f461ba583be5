import type { BrokerName } from './brokers/broker.ts';
import { createBroker } from './brokers/create.ts';
import type { Trial } from './cases.ts';
import type { Driver, Measurement } from './driver.ts';
import { nodeFlags } from './options.ts';
import { printMeasurement, recordFailure } from './progress.ts';
import type { Results } from './results.ts';
import { trialsOf, WARM_UP, warmUp } from './rounds.ts';
import { withBroker } from './workspace.ts';

/** Fills a queue for each trial, restarts the broker, warms its code on another queue, and times each drain. */
export async function runCold(name: BrokerName, driver: Driver, results: Results): Promise<void> {
  const trials = trialsOf(name, results.options).filter(({ waiting }) => waiting);
  if (trials.length === 0) return;
  const broker = createBroker(name, 'single', nodeFlags(results.options));
  const names = trials.map((trial) => trial.name);
  const queues = [WARM_UP, ...names];
  await withBroker(broker, queues, async (description, directory) => {
    results.versions[name] = description;
    const move = (trial: Trial, only: 'sender' | 'receiver'): Promise<Measurement> =>
      driver.drive(broker, [trial.name], trial, { only, messages: trial.waiting ?? 0 });
    for (const trial of trials) printMeasurement(name, `${trial.name} fill`, await move(trial, 'sender'), 'sender');
    await broker.stop(true);
    await broker.start(directory, queues);
    await warmUp(broker, driver, results.options);
    for (const trial of trials) {
      const measurement = await move(trial, 'receiver');
      results.runs.push({ round: 1, broker: name, trial: trial.name, ...measurement });
      printMeasurement(name, trial.name, measurement, 'receiver');
    }
  }).catch((error: Error) => recordFailure(results, name, names, error));
}

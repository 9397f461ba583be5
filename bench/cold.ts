import { Aos2 } from './brokers/aos2.ts';
import type { Broker, BrokerName } from './brokers/broker.ts';
import type { Trial } from './cases.ts';
import type { Driver } from './driver.ts';
import { printMeasurement, recordFailure } from './progress.ts';
import type { Results } from './results.ts';
import { WARM_UP, warmUp } from './rounds.ts';
import { withBroker } from './workspace.ts';

/** Fills a queue for each trial, restarts the broker, warms its code on another queue, and times each drain. */
export async function runCold(
  name: BrokerName,
  broker: Broker,
  trials: readonly Trial[],
  driver: Driver,
  results: Results,
): Promise<void> {
  const names = trials.map((trial) => trial.name);
  const queues = [WARM_UP, ...names];
  await withBroker(broker, queues, async (description, directory) => {
    results.versions[name] = description;
    const move = (trial: Trial, only: 'sender' | 'receiver'): ReturnType<Driver['drive']> =>
      driver.drive(broker, [trial.name], trial, { only, messages: trial.waiting ?? 0 });
    for (const trial of trials) printMeasurement(name, `${trial.name} fill`, await move(trial, 'sender'), 'sender');
    if (broker instanceof Aos2) await broker.restart();
    else await broker.stop().then(() => broker.start(directory, queues));
    await warmUp(name, broker, driver, results.options);
    for (const trial of trials) {
      const measurement = await move(trial, 'receiver');
      results.runs.push({ round: 1, broker: name, trial: trial.name, ...measurement });
      printMeasurement(name, trial.name, measurement, 'receiver');
    }
  }).catch((error: Error) => recordFailure(results, name, names, error));
}

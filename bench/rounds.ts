import type { Layout } from './brokers/aos2.ts';
import type { Broker, BrokerName } from './brokers/broker.ts';
import { COMPARISONS, type Comparison, PLAIN, peersOf, type Trial } from './cases.ts';
import type { Driver, Measurement } from './driver.ts';
import { driveJms } from './jms-driver.ts';
import type { Options } from './options.ts';
import { printMeasurement, recordFailure } from './progress.ts';
import type { Results } from './results.ts';
import { withBroker } from './workspace.ts';

/** Before each trial, so that its own code paths are compiled too. */
const REHEARSAL_SECONDS = 1;
const WARM_UP = 'warm';

/** The trials that share one life of a broker. */
export interface Turn {
  readonly name: BrokerName;
  readonly layout: Layout;
  readonly trials: readonly Trial[];
}

export function planTurns({ only, brokers }: Options): Turn[] {
  const chosen = COMPARISONS.filter(({ ours }) => only.includes(ours.name));
  return brokers.flatMap((name) => {
    const joined = chosen.filter((row) => name === 'aos2' || peersOf(row).includes(name));
    const own = ({ ours, baseline }: Comparison): Trial[] => (baseline ? [ours, baseline.trial] : [ours]);
    const trials = [...new Set(joined.flatMap((row) => (name === 'aos2' ? own(row) : row.peers)))];
    const layouts = [...new Set(trials.map(({ layout }) => layout))];
    return layouts.map((layout) => ({ name, layout, trials: trials.filter((trial) => trial.layout === layout) }));
  });
}

function queueNames(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix.toUpperCase()}${index}`);
}

/** Starts the broker, warms it up, and runs each trial on unused queues. A failure ends the turn. */
export async function takeTurn(
  { name, trials }: Turn,
  round: number,
  broker: Broker,
  driver: Driver,
  results: Results,
): Promise<void> {
  const { warmup, seconds: secondsMax = Number.POSITIVE_INFINITY } = results.options;
  const queues = [
    ...queueNames(WARM_UP, Math.max(...trials.map(({ pairs }) => pairs))),
    ...trials.flatMap((trial) => queueNames(trial.name, trial.pairs)),
  ];
  const unfinished = new Set(trials.map((trial) => trial.name));

  async function measure(trial: Trial, seconds: number): Promise<Measurement> {
    const unused = queueNames(trial.name, trial.pairs);
    if (trial.jms) {
      // Artemis takes about 8 s to reach its rate with a client that it has not served yet.
      const isFirst = trials.find(({ jms }) => jms?.client === trial.jms?.client) === trial;
      return driveJms(broker, unused[0] as string, trial, {
        seconds,
        warmup: isFirst ? warmup : Math.ceil(warmup / 2),
      });
    }
    await driver.drive(broker, queueNames(WARM_UP, trial.pairs), trial, { seconds: REHEARSAL_SECONDS });
    return driver.drive(broker, unused, trial, { seconds });
  }

  await withBroker(broker, queues, async (description) => {
    results.versions[name] = description;
    await driver.drive(broker, queueNames(WARM_UP, 1), PLAIN, { seconds: warmup });
    for (const trial of trials) {
      const measurement = await measure(trial, Math.min(trial.seconds, secondsMax));
      results.runs.push({ round, broker: name, trial: trial.name, ...measurement });
      unfinished.delete(trial.name);
      printMeasurement(name, trial.name, measurement);
    }
  }).catch((error: Error) => recordFailure(results, name, [...unfinished], error));
}

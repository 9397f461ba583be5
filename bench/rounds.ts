import type { Layout } from './brokers/aos2.ts';
import type { Broker, BrokerName } from './brokers/broker.ts';
import { COMPARISONS, type Comparison, PLAIN, peersOf, type Trial } from './cases.ts';
import type { Driver, Measurement } from './driver.ts';
import { driveJms } from './jms-driver.ts';
import type { Options } from './options.ts';
import { printMeasurement, recordFailure } from './progress.ts';
import type { Results } from './results.ts';
import { keepLogs, withBroker } from './workspace.ts';

/** Before each trial, so that its own code paths are compiled too. */
const REHEARSAL_SECONDS = 0.5;
export const WARM_UP = 'WARM';
/** The others reach their rate far sooner than a JVM. */
const WARM_UP_SECONDS_MAX = { aos2: 2, artemis: Number.POSITIVE_INFINITY, rabbitmq: 2 };

/** The trials that share one life of a broker. */
export interface Turn {
  readonly name: BrokerName;
  readonly layout: Layout;
  readonly trials: readonly Trial[];
}

export function planTurns({ only, brokers }: Options): Turn[] {
  const chosen = COMPARISONS.filter(({ ours }) => only.includes(ours.name) && !ours.waiting);
  return brokers.flatMap((name) => {
    const joined = chosen.filter((row) => name === 'aos2' || peersOf(row).includes(name));
    const own = ({ ours, baseline }: Comparison): Trial[] => (baseline ? [ours, baseline.trial] : [ours]);
    const trials = [...new Set(joined.flatMap((row) => (name === 'aos2' ? own(row) : row.peers)))];
    const layouts = [...new Set(trials.map(({ layout }) => layout))];
    return layouts.map((layout) => ({ name, layout, trials: trials.filter((trial) => trial.layout === layout) }));
  });
}

function queueNames(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix.toUpperCase()}_${index}`);
}

export async function warmUp(name: BrokerName, broker: Broker, driver: Driver, { warmup }: Options): Promise<void> {
  await driver.drive(broker, [WARM_UP], PLAIN, { seconds: Math.min(warmup, WARM_UP_SECONDS_MAX[name]) });
}

/** Starts the broker, warms it up, and runs each trial on queues of its own. */
export async function takeTurn(
  { name, trials }: Turn,
  round: number,
  broker: Broker,
  driver: Driver,
  results: Results,
): Promise<void> {
  const { warmup, seconds: secondsMax = Number.POSITIVE_INFINITY } = results.options;
  const namesOf = (trial: Trial): string[] => queueNames(trial.name, trial.pairs);
  const queues = [WARM_UP, ...trials.filter(({ subscribers }) => !subscribers).flatMap(namesOf)];
  const topics = Object.fromEntries(
    trials.flatMap(({ name: own, subscribers }) => (subscribers ? [[queueNames(own, 1)[0], subscribers]] : [])),
  );
  const unfinished = new Set(trials.map((trial) => trial.name));

  async function measure(trial: Trial, seconds: number): Promise<Measurement> {
    const own = namesOf(trial);
    if (trial.jms) {
      // Artemis takes about 8 s to reach its rate with a client that it has not served yet.
      const isFirst = trials.find(({ jms }) => jms?.client === trial.jms?.client) === trial;
      return driveJms(broker, own[0] as string, trial, {
        seconds,
        warmup: isFirst ? warmup : Math.ceil(warmup / 2),
      });
    }
    await driver.drive(broker, own, trial, { seconds: REHEARSAL_SECONDS });
    return driver.drive(broker, own, trial, { seconds });
  }

  async function measureAll(description: string, directory: string): Promise<void> {
    results.versions[name] = description;
    await warmUp(name, broker, driver, results.options);
    for (const trial of trials) {
      try {
        const measurement = await measure(trial, Math.min(trial.seconds, secondsMax));
        results.runs.push({ round, broker: name, trial: trial.name, ...measurement });
        printMeasurement(name, trial.name, measurement);
      } catch (error) {
        recordFailure(
          results,
          name,
          [trial.name],
          new Error(`${(error as Error).message}\nLogs: ${keepLogs(directory)}`),
        );
      }
      unfinished.delete(trial.name);
    }
  }

  await withBroker(broker, queues, measureAll, topics).catch((error: Error) =>
    recordFailure(results, name, [...unfinished], error),
  );
}

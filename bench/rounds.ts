import type { Layout } from './brokers/aos2.ts';
import type { Broker, BrokerName } from './brokers/broker.ts';
import { createBroker } from './brokers/create.ts';
import { CASES, PLAIN, type Trial } from './cases.ts';
import type { Driver, Measurement } from './driver.ts';
import { JmsDriver } from './jms-driver.ts';
import { nodeFlags, type Options, roundsOf, secondsOf } from './options.ts';
import { recordFailure, recordRun } from './progress.ts';
import type { Results } from './results.ts';
import { keepLogs, withBroker } from './workspace.ts';

/** Before each trial, so that its own code paths are compiled too. A JVM takes this long after new connections. */
const REHEARSAL_SECONDS = 2;
export const WARM_UP = 'WARM';

/** The trials that share one life of a broker. */
interface Turn {
  readonly name: BrokerName;
  readonly layout: Layout;
  readonly trials: readonly Trial[];
}

/** What a broker runs of the chosen cases. */
export function trialsOf(name: BrokerName, { only }: Options): Trial[] {
  const joined = CASES.filter((row) => only.includes(row.name) && (name === 'aos2' || row.peers.includes(name)));
  return [
    ...new Set(joined.flatMap(({ trial, peersTrial }) => (name === 'aos2' ? trial : (peersTrial ?? trial)) ?? [])),
  ];
}

function planTurns(options: Options): Turn[] {
  return options.brokers.flatMap((name) => {
    const trials = trialsOf(name, options).filter(({ waiting }) => !waiting);
    const layouts = [...new Set(trials.map(({ layout }) => layout))];
    return layouts.map((layout) => ({ name, layout, trials: trials.filter((trial) => trial.layout === layout) }));
  });
}

function destinationsOf({ name, pairs }: Trial): string[] {
  return Array.from({ length: pairs }, (_, index) => `${name.toUpperCase()}_${index}`);
}

export async function warmUp(broker: Broker, driver: Driver, options: Options, load: Trial = PLAIN): Promise<void> {
  await driver.drive(broker, [WARM_UP], load, { seconds: options.warmup });
}

/** Starts the broker, warms it up, and runs each trial on destinations of its own. */
async function takeTurn(turn: Turn, rounds: readonly number[], driver: Driver, results: Results): Promise<void> {
  const { name, layout, trials } = turn;
  const { options } = results;
  const broker = createBroker(name, layout, nodeFlags(options));
  const jms = new JmsDriver();
  const queues = [WARM_UP, ...trials.filter(({ subscribers }) => !subscribers).flatMap(destinationsOf)];
  const topics = Object.fromEntries(
    trials.flatMap((trial) => (trial.subscribers ? [[destinationsOf(trial)[0], trial.subscribers]] : [])),
  );

  async function measure(trial: Trial): Promise<Measurement> {
    const [own, seconds] = [destinationsOf(trial), secondsOf(options, trial.seconds)];
    if (trial.jms) {
      // The client, and Artemis with a client that it has not served yet, take long to reach their rate.
      const isFirst = trials.find(({ jms }) => jms?.client === trial.jms?.client) === trial;
      const warmup = isFirst ? options.warmup : REHEARSAL_SECONDS;
      return jms.drive(broker, own[0] as string, trial, { seconds, warmup });
    }
    await driver.drive(broker, own, trial, { seconds: REHEARSAL_SECONDS });
    return driver.drive(broker, own, trial, { seconds });
  }

  async function measureAll(description: string, directory: string): Promise<void> {
    results.versions[name] = description;
    await warmUp(broker, driver, options, layout === 'ids' ? trials[0] : PLAIN);
    // Two brokers share the cores, so each has had half of that.
    if (layout === 'far') await warmUp(broker, driver, options);
    for (const trial of trials) {
      try {
        for (const round of rounds)
          recordRun(results, { round, broker: name, trial: trial.name, ...(await measure(trial)) });
      } catch (error) {
        const reason = `${(error as Error).message}\nLogs: ${keepLogs(directory)}`;
        recordFailure(results, name, [trial.name], new Error(reason));
      }
    }
  }

  const names = trials.map((trial) => trial.name);
  await withBroker(broker, queues, measureAll, topics)
    .finally(() => jms.close())
    .catch((error: Error) => recordFailure(results, name, names, error));
}

/** Single brokers start anew for each round. The other layouts have few trials, so one life holds all their rounds. */
export async function runRounds(driver: Driver, results: Results): Promise<void> {
  const rounds = roundsOf(results.options);
  const turns = planTurns(results.options);
  const single = turns.filter(({ layout }) => layout === 'single');
  for (const round of single.length > 0 ? rounds : []) {
    console.log(`Round ${round} of ${rounds.length}`);
    for (const turn of single) await takeTurn(turn, [round], driver, results);
    // Another broker goes first each time.
    single.push(...single.splice(0, 1));
  }
  for (const layout of ['tls', 'ids', 'tree', 'far']) {
    for (const turn of turns) if (turn.layout === layout) await takeTurn(turn, rounds, driver, results);
  }
}

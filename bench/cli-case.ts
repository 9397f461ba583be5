import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Aos2 } from './brokers/aos2.ts';
import { Artemis, SMALL_JOURNAL } from './brokers/artemis.ts';
import { type Broker, type BrokerName, partsOf } from './brokers/broker.ts';
import { RabbitMq } from './brokers/rabbitmq.ts';
import { roundsOf } from './options.ts';
import { NODE_COMMAND } from './paths.ts';
import { type Command, interruption } from './processes.ts';
import { recordRun } from './progress.ts';
import type { Results } from './results.ts';
import { timeEach } from './waits.ts';
import { withDirectory } from './workspace.ts';

const QUEUE = 'CLI';
const CALLS = 3;

type Call = Omit<Command, 'directory'>;

interface Subject {
  readonly broker: Broker;
  /** Once the broker has started. */
  calls(): Record<string, Call>;
}

function callsOf(node: Aos2): Record<string, Call> {
  const aos2 = (...words: string[]): Call => ({
    program: process.execPath,
    parameters: [NODE_COMMAND, ...words],
    environment: { AOS2_CONFIG: node.exit.configFile },
  });
  const { user, address } = partsOf(node.route(QUEUE).sender);
  const send = aos2('send', '--user', user, '--to', address, '--text', 'Train 2042 has arrived');
  return { help: aos2('--help'), status: aos2('status'), check: aos2('check'), send };
}

const SUBJECTS: Record<BrokerName, () => Subject> = {
  aos2() {
    const broker = new Aos2('single', []);
    return { broker, calls: () => callsOf(broker) };
  },
  // The large heap and journal of the other cases would slow its start.
  artemis: () => ({ broker: new Artemis(false, { heapMib: 256, properties: SMALL_JOURNAL }), calls: () => ({}) }),
  rabbitmq() {
    const broker = new RabbitMq(false);
    return { broker, calls: () => ({ help: broker.control('help'), status: broker.control('status') }) };
  },
};

function call({ program, parameters, environment }: Call): Promise<unknown> {
  return promisify(execFile)(program, parameters, {
    env: { ...process.env, ...environment },
    signal: interruption.signal,
  });
}

/** Times a start in an empty directory, each command, and a start after a clean stop. */
export async function runCli(name: BrokerName, results: Results): Promise<void> {
  for (const round of roundsOf(results.options)) {
    const { broker, calls } = SUBJECTS[name]();
    const time = async (trial: string, count: number, work: () => Promise<unknown>): Promise<void> =>
      recordRun(results, { round, broker: name, trial: `cli-${trial}`, ...(await timeEach(count, work)) });
    await withDirectory(async (directory) => {
      const start = (): Promise<string> => broker.start(directory, [QUEUE]);
      try {
        await time('first-start', 1, start);
        for (const [trial, command] of Object.entries(calls())) await time(trial, CALLS, () => call(command));
        await broker.stop(true);
        await time('start', 1, start);
      } finally {
        await broker.stop();
      }
    });
  }
}

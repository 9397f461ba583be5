import { Command, InvalidArgumentError } from 'commander';
import { BROKERS, type BrokerName } from './brokers/broker.ts';
import { BACKLOG, CASE_NAMES } from './cases.ts';

export interface Options {
  readonly only: readonly string[];
  readonly brokers: readonly BrokerName[];
  readonly runs: number;
  readonly seconds?: number;
  readonly warmup: number;
  readonly backlog: number;
  readonly nodeFlag: readonly string[];
}

function listOf<T extends string>(known: readonly T[]): (text: string) => T[] {
  return (text) => {
    const names = text.split(',');
    const unknown = names.find((name) => !known.includes(name as T));
    if (unknown !== undefined) throw new InvalidArgumentError(`"${unknown}" is not one of ${known.join(', ')}.`);
    return known.filter((name) => names.includes(name));
  };
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number of 1 or more.');
  return Number(text);
}

export function parseOptions(): Options {
  const append = (flag: string, flags: string[]): string[] => [...flags, flag];
  return new Command('npm run bench --')
    .description('Measures this node against Apache Artemis and RabbitMQ; see bench/README.md.')
    .option('--only <cases>', 'cases to run, comma-separated', listOf(CASE_NAMES), [...CASE_NAMES])
    .option('--brokers <names>', 'brokers to run, comma-separated', listOf(BROKERS), [...BROKERS])
    .option('--runs <count>', 'rounds to take the median of', positiveInteger, 3)
    .option('--seconds <seconds>', 'the longest that a timed case may send for', positiveInteger)
    .option('--warmup <seconds>', 'unmeasured load after each start of a JVM', positiveInteger, 8)
    .option('--backlog <messages>', 'size of the backlog', positiveInteger, BACKLOG.messages)
    .option('--node-flag <flag>', "a Node.js flag for the node's process, such as --cpu-prof; repeatable", append, [])
    .parse()
    .opts<Options>();
}

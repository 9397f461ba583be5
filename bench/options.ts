import { type Command, InvalidArgumentError, Option } from 'commander';
import { BROKERS, type BrokerName } from './brokers/broker.ts';
import { BACKLOG, CHOICES } from './cases.ts';
import { PROFILES } from './paths.ts';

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

export function roundsOf({ runs }: Options): number[] {
  return Array.from({ length: runs }, (_, index) => index + 1);
}

/** How long a case of this length may send for. */
export function secondsOf({ seconds }: Options, length: number): number {
  return Math.min(length, seconds ?? length);
}

/** The Node.js flags of the node's process. Profiles would otherwise land in its directory, which is deleted. */
export function nodeFlags({ nodeFlag }: Options): string[] {
  return nodeFlag.length > 0 ? [`--diagnostic-dir=${PROFILES}`, ...nodeFlag] : [];
}

export function withOptions(command: Command): Command {
  const append = (flag: string, flags: string[]): string[] => [...flags, flag];
  const choices = [...CHOICES.keys()];
  const casesOf = (names: string[]): string[] => [...new Set(names.flatMap((name) => CHOICES.get(name) ?? []))];
  const only = new Option('--only <cases>', `comma-separated: ${choices.join(', ')}`)
    .argParser((text) => casesOf(listOf(choices)(text)))
    .default(casesOf(choices), 'all');
  return command
    .addOption(only)
    .option('--brokers <names>', 'brokers to run, comma-separated', listOf(BROKERS), [...BROKERS])
    .option('--runs <count>', 'rounds to take the median of', positiveInteger, 3)
    .option('--seconds <seconds>', 'the longest that a timed case may send for', positiveInteger)
    .option('--warmup <seconds>', 'unmeasured load after each start of a broker', positiveInteger, 16)
    .option('--backlog <messages>', 'size of the backlog', positiveInteger, BACKLOG.messages)
    .option('--node-flag <flag>', "a Node.js flag for the node's process, such as --cpu-prof; repeatable", append, []);
}

import { BROKERS, type BrokerName } from '../brokers/broker.ts';
import { CASES, type Case } from '../cases.ts';
import type { Results } from '../results.ts';
import { median } from '../statistics.ts';

export interface Figure {
  readonly median: number;
  /** Half the range as a share of the median, if there were several rounds. */
  readonly spread: number | undefined;
}

/** What one run found for a case. */
export interface Outcome extends Case {
  readonly figures: Partial<Record<BrokerName, Figure | 'failed'>>;
  /** How many times as fast as the faster of the peers that ran. There is none if any broker failed. */
  readonly ratio: number | undefined;
}

export const GROUP_TITLES: Record<Case['group'], string> = {
  amqp: 'AMQP 1.0, 500 B',
  sizes: 'AMQP 1.0, by size',
  links: 'Links',
  jms: 'JMS, 500 B unless stated',
  cli: 'Start-up and commands',
  rest: 'REST, 64 connections',
  stdp: 'STDP, 100 terminals',
  admin: 'Admin API, 1,000 subscribers',
};

export function hasFailed({ failures }: Results, broker: BrokerName, trial: string): boolean {
  return failures.some((failure) => failure.broker === broker && failure.trials.includes(trial));
}

function figureOf(results: Results, broker: BrokerName, row: Case): Figure | 'failed' | undefined {
  if (broker !== 'aos2' && !row.peers.includes(broker)) return undefined;
  const trial = broker === 'aos2' ? row.name : (row.peersTrial?.name ?? row.name);
  if (hasFailed(results, broker, trial)) return 'failed';
  const runs = results.runs.filter((run) => run.broker === broker && run.trial === trial);
  const values = runs.flatMap((run) => run[row.measure] ?? []);
  if (values.length === 0) return undefined;
  const middle = median(values);
  const spread = values.length > 1 ? (Math.max(...values) - Math.min(...values)) / 2 / middle : undefined;
  return { median: middle, spread };
}

function outcomeOf(results: Results, row: Case): Outcome {
  const all = BROKERS.map((broker) => figureOf(results, broker, row));
  const [ours, ...peers] = all.map((figure) => {
    if (typeof figure !== 'object') return 0;
    return row.measure === 'rate' ? figure.median : 1 / figure.median;
  });
  const best = Math.max(...peers);
  const ratio = ours && best && !all.includes('failed') ? ours / best : undefined;
  return { ...row, figures: Object.fromEntries(BROKERS.map((broker, index) => [broker, all[index]])), ratio };
}

/** A row never mixes runs. It comes from the last of those in which the most brokers ran the case. */
export function outcomesOf(runs: readonly Results[]): Outcome[] {
  const brokersIn = ({ figures }: Outcome): number => Object.values(figures).filter(Boolean).length;
  return CASES.flatMap((row) => {
    const outcomes = runs.filter(({ options }) => options.only.includes(row.name)).map((run) => outcomeOf(run, row));
    const last = outcomes.toSorted((a, b) => brokersIn(a) - brokersIn(b)).at(-1);
    return last && brokersIn(last) > 0 ? [last] : [];
  });
}

/** Rounded down, so that a loss never reads as 1.0x. */
export function formatRatio(ratio: number): string {
  const decimals = ratio < 1.1 ? 2 : ratio < 10 ? 1 : 0;
  return `${(Math.floor(ratio * 10 ** decimals + 1e-9) / 10 ** decimals).toFixed(decimals)}x`;
}

import type { Layout } from './brokers/aos2.ts';
import { type BrokerName, PEERS } from './brokers/broker.ts';

/** What the driver sends. */
export interface Load {
  /** Senders, each with a queue and a receiver of its own. */
  readonly pairs: number;
  readonly bodyBytes: number;
  /** Unconfirmed messages per sender. In lockstep the previous message must also have been received. */
  readonly window: number | 'lockstep';
  readonly duplicateIds: boolean;
}

/** How JmsLoad.java sends. In transactions, `window` is their size. */
export interface JmsStyle {
  readonly client: 'core' | 'qpid';
  readonly mode: 'blocking' | 'async' | 'transacted';
}

/** A load, held for a time. */
export interface Trial extends Load {
  readonly name: string;
  readonly seconds: number;
  readonly layout: Layout;
  /** Without it, amqp-load.c drives the trial. */
  readonly jms?: JmsStyle;
}

/** A row of the report: one trial on this node against one on the peers. */
export interface Comparison {
  readonly title: string;
  readonly ours: Trial;
  readonly peers: Trial;
  readonly measure: 'rate' | 'p50Us';
  /** Bounds on our figure divided by the best peer's: lower ones for a rate, upper ones for a latency. */
  readonly must: number;
  readonly aim: number;
  /** Another trial on this node, of whose rate `ours` must keep a share. */
  readonly baseline?: { readonly title: string; readonly trial: Trial; readonly must: number };
}

export const PLAIN: Trial = {
  name: 'plain',
  seconds: 5,
  layout: 'single',
  pairs: 1,
  bodyBytes: 500,
  window: 1000,
  duplicateIds: false,
};

const STEADY: Trial = { ...PLAIN, name: 'steady', seconds: 60 };
const MANY: Trial = { ...PLAIN, name: 'many', pairs: 100, window: 100 };
const DEDUP: Trial = { ...PLAIN, name: 'dedup', duplicateIds: true };
const LARGE: Trial = { ...PLAIN, name: 'large', bodyBytes: 10 * 1024 };
const LATENCY: Trial = { ...PLAIN, name: 'latency', seconds: 3, window: 'lockstep' };
const TLS: Trial = { ...PLAIN, name: 'tls', layout: 'tls' };
const TREE: Trial = { ...PLAIN, name: 'tree', layout: 'tree' };

const JMS_CLIENTS = { core: 'Artemis Core', qpid: 'Qpid JMS' } as const;
/** The fastest comes first, as it warms a JVM soonest. */
const JMS_MODES = {
  async: { title: 'asynchronous sends', window: 1000 },
  transacted: { title: 'transactions of 100', window: 100 },
  blocking: { title: 'blocking sends', window: 1 },
} as const;

function jmsComparisons(client: JmsStyle['client']): Comparison[] {
  return (Object.keys(JMS_MODES) as JmsStyle['mode'][]).map((mode) => {
    const { title, window } = JMS_MODES[mode];
    const trial: Trial = { ...PLAIN, name: `${client}-${mode}`, window, jms: { client, mode } };
    return { title: `${JMS_CLIENTS[client]}, ${title}`, ours: trial, peers: trial, measure: 'rate', must: 1, aim: 2 };
  });
}

/** A case is named after `ours`. */
export const COMPARISONS: readonly Comparison[] = [
  { title: '500 B, one sender and one receiver', ours: STEADY, peers: STEADY, measure: 'rate', must: 2, aim: 4 },
  { title: '500 B, 100 senders to 100 queues', ours: MANY, peers: MANY, measure: 'rate', must: 2, aim: 4 },
  { title: '500 B with duplicate ids (peers without)', ours: DEDUP, peers: PLAIN, measure: 'rate', must: 1, aim: 2 },
  { title: '10 KiB random bodies', ours: LARGE, peers: LARGE, measure: 'rate', must: 1, aim: 2 },
  { title: 'One in flight, median latency', ours: LATENCY, peers: LATENCY, measure: 'p50Us', must: 1, aim: 0.5 },
  { title: '500 B across three nodes (peers on one)', ours: TREE, peers: PLAIN, measure: 'rate', must: 1, aim: 1.5 },
  {
    title: '500 B over TLS',
    ours: TLS,
    peers: TLS,
    measure: 'rate',
    must: 1,
    aim: 2,
    baseline: { title: 'Share of the rate without TLS', trial: PLAIN, must: 0.7 },
  },
  ...jmsComparisons('core'),
  ...jmsComparisons('qpid'),
];

/** Of the peers, only Artemis serves both JMS clients. */
export function peersOf({ peers }: Comparison): readonly BrokerName[] {
  return peers.jms ? ['artemis'] : PEERS;
}

export const BACKLOG = {
  name: 'backlog',
  messages: 10_000_000,
  must: { residentMb: 400, readySeconds: 5 },
  aim: { residentMb: 200, readySeconds: 2 },
} as const;

/** The bounds are on the slowest round trip through another queue during the scan. */
export const SELECTOR = { name: 'selector', messages: 1_000_000, oneIn: 1000, mustMs: 250, aimMs: 50 } as const;

export const REST = { name: 'rest', connections: 64, seconds: 5, must: 10_000 } as const;

export const STDP = {
  name: 'stdp',
  seconds: 5,
  trials: [
    { name: 'stdp-32', window: 32, must: 20_000 },
    { name: 'stdp-1', window: 1, must: undefined },
  ],
} as const;

export const CASE_NAMES: readonly string[] = [
  ...COMPARISONS.map(({ ours }) => ours.name),
  ...[SELECTOR, REST, STDP, BACKLOG].map(({ name }) => name),
];

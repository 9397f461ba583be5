import type { Layout } from './brokers/aos2.ts';
import { type BrokerName, PEERS } from './brokers/broker.ts';

/** What the driver sends. */
export interface Load {
  /** Queues, each with one receiver. */
  readonly pairs: number;
  /** Senders to each queue, if more than one. */
  readonly sendersEach?: number;
  /** With it the destination is a topic, and the rate counts every subscriber's copy. */
  readonly subscribers?: number;
  readonly bodyBytes: number;
  /** Unconfirmed messages per sender. In lockstep the previous message must also have been received. */
  readonly window: number | 'lockstep';
  readonly duplicateIds: boolean;
  /** Text in place of random bytes. */
  readonly compressible?: boolean;
  /** Application properties of mixed types. */
  readonly properties?: number;
  /** All ten at random. */
  readonly priorities?: boolean;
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
  /** With it the trial drains so many messages after a restart, and takes as long as it takes. */
  readonly waiting?: number;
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
  seconds: 3,
  layout: 'single',
  pairs: 1,
  bodyBytes: 500,
  window: 1000,
  duplicateIds: false,
};

const STEADY: Trial = { ...PLAIN, name: 'steady', seconds: 8 };
const MANY: Trial = { ...PLAIN, name: 'many', pairs: 100, window: 100 };
const DEDUP: Trial = { ...PLAIN, name: 'dedup', duplicateIds: true };
const LARGE: Trial = { ...PLAIN, name: 'large', bodyBytes: 10 * 1024 };
const LATENCY: Trial = { ...PLAIN, name: 'latency', seconds: 2, window: 'lockstep' };
const TLS: Trial = { ...PLAIN, name: 'tls', layout: 'tls' };
const TREE: Trial = { ...PLAIN, name: 'tree', layout: 'tree' };

const UNCONFIRMED_BYTES_MAX = 40_000_000;

/** The same trial on every broker, which this node must not lose. */
function alike(name: string, title: string, differences: Partial<Trial>, aim: number): Comparison {
  const trial = { ...PLAIN, name, ...differences };
  return { title, ours: trial, peers: trial, measure: 'rate', must: 1, aim };
}

function sized(size: string, bodyBytes: number, aim: number): Comparison {
  const window = Math.min(1000, UNCONFIRMED_BYTES_MAX / bodyBytes);
  return alike(`size-${size.replace(' ', '').toLowerCase()}`, `${size} random bodies`, { bodyBytes, window }, aim);
}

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
  alike('properties', '500 B with 50 properties', { properties: 50 }, 4),
  alike('priorities', '500 B in ten priorities', { priorities: true }, 4),
  alike('fan-out', '500 B to 10 durable subscribers, in copies', { subscribers: 10 }, 4),
  alike('connections-10', '500 B, 9 senders to one queue', { sendersEach: 9, window: 100 }, 4),
  alike('connections-1000', '500 B, 990 senders to 10 queues', { pairs: 10, sendersEach: 99, window: 10 }, 4),
  sized('100 B', 100, 4),
  sized('2 KB', 2000, 4),
  alike('text', '10 KiB compressible bodies', { bodyBytes: LARGE.bodyBytes, compressible: true }, 2),
  sized('100 KB', 100_000, 2),
  sized('1 MB', 1_000_000, 2),
  sized('10 MB', 10_000_000, 2),
  alike('cold', 'Draining 100,000 of 500 B after a restart', { waiting: 100_000 }, 4),
  alike('cold-10x', 'Draining a million of 500 B after a restart', { waiting: 1_000_000 }, 4),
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

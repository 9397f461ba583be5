import type { Layout } from './brokers/aos2.ts';
import { type BrokerName, PEERS } from './brokers/broker.ts';
import { ROUND_TRIP_MS } from './delay.ts';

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
  /** The property in which each message has a duplicate id. */
  readonly idProperty?: string;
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

export const GROUPS = ['amqp', 'sizes', 'links', 'jms', 'cli', 'rest', 'stdp', 'admin'] as const;

/** A row of the report. Its runs carry its name. */
export interface Case {
  readonly name: string;
  readonly title: string;
  readonly group: (typeof GROUPS)[number];
  readonly measure: 'rate' | 'p50Us';
  readonly peers: readonly BrokerName[];
  /** Without it, the group has a runner of its own. */
  readonly trial?: Trial;
  /** What the peers run in its place. */
  readonly peersTrial?: Trial;
  /** How many times as fast as the faster peer; without peers, a rate. */
  readonly must?: number;
  readonly aim?: number;
}

export const PLAIN: Trial = {
  name: 'plain',
  seconds: 2,
  layout: 'single',
  pairs: 1,
  bodyBytes: 500,
  window: 1000,
};

const UNCONFIRMED_BYTES_MAX = 40_000_000;
const KIB_10 = 10 * 1024;
const FAR = `over a link with a round trip of ${ROUND_TRIP_MS} ms`;

/** Large bodies come to the disk in bursts, so they are sent for longer. */
function large(bodyBytes: number): Partial<Trial> {
  return { bodyBytes, window: Math.min(1000, Math.floor(UNCONFIRMED_BYTES_MAX / bodyBytes)), seconds: 3 };
}

function timed(name: string, title: string, differences: Partial<Trial>, terms: Partial<Case> = {}): Case {
  const trial = { ...PLAIN, name, ...differences };
  const aim = trial.bodyBytes < KIB_10 ? 4 : 2;
  return { name, title, group: 'amqp', measure: 'rate', peers: PEERS, trial, must: 1, aim, ...terms };
}

function sized(name: string, title: string, differences: Partial<Trial>): Case {
  return timed(name, title, differences, { group: 'sizes' });
}

const JMS_CLIENTS = { core: 'Artemis Core', qpid: 'Qpid JMS' } as const;
/** The fastest comes first, as it warms a JVM soonest. */
const JMS_MODES = {
  async: { title: 'asynchronous sends', window: 1000 },
  transacted: { title: 'transactions of 100', window: 100 },
  blocking: { title: 'blocking sends', window: 1 },
} as const;
/** Of the peers, only Artemis serves both JMS clients. */
const JMS: Partial<Case> = { group: 'jms', peers: ['artemis'], aim: 2 };
const CORE: Partial<Trial> = { jms: { client: 'core', mode: 'async' } };

function jmsCases(client: JmsStyle['client']): Case[] {
  return (Object.keys(JMS_MODES) as JmsStyle['mode'][]).map((mode) => {
    const { title, window } = JMS_MODES[mode];
    return timed(`${client}-${mode}`, `${JMS_CLIENTS[client]}, ${title}`, { window, jms: { client, mode } }, JMS);
  });
}

function wait(group: Case['group'], name: string, title: string, peers: readonly BrokerName[] = []): Case {
  return { name: `${group}-${name}`, title, group, measure: 'p50Us', peers, must: peers.length > 0 ? 1 : undefined };
}

function alone(group: Case['group'], name: string, title: string, must?: number): Case {
  return { name, title, group, measure: 'rate', peers: [], must };
}

export const REST = {
  connections: 64,
  sizes: [
    { name: '500b', title: '500 B', bodyBytes: 500 },
    { name: '100kb', title: '100 KB', bodyBytes: 100_000 },
    { name: '1mb', title: '1 MB', bodyBytes: 1_000_000 },
  ],
} as const;

function restCase(name: string, title: string, bodyBytes: number): Case {
  return timed(`rest-${name}`, title, { bodyBytes }, { group: 'rest', peers: ['artemis'], trial: undefined });
}

const WITH_IDS: Partial<Trial> = { idProperty: 'stmq_dedup_id' };
/** RabbitMQ's queues drop no duplicates. */
const ARTEMIS_WITH_IDS: Partial<Case> = {
  peers: ['artemis'],
  peersTrial: { ...PLAIN, name: 'dedup-both', layout: 'ids', idProperty: '_AMQ_DUPL_ID' },
  aim: 2,
};

export const STDP_WINDOWS = [1, 32] as const;

export const CASES: readonly Case[] = [
  timed('steady', 'One sender and one receiver', { seconds: 5 }, { must: 2 }),
  timed('tls', 'The same over TLS', { layout: 'tls' }, { aim: 2 }),
  timed('dedup', 'Each with a duplicate id; the peers without', WITH_IDS, { peersTrial: PLAIN, aim: 2 }),
  timed('dedup-both', 'The same, with ids for Artemis too', { ...WITH_IDS, layout: 'ids' }, ARTEMIS_WITH_IDS),
  timed('properties', '50 properties', { properties: 50 }),
  timed('priorities', 'Ten priorities', { priorities: true }),
  timed('connections-10', '9 senders to one queue', { sendersEach: 9, window: 100 }),
  timed('many', '100 senders to 100 queues', { pairs: 100, window: 100 }, { must: 2 }),
  timed('connections-1000', '990 senders to 10 queues', { pairs: 10, sendersEach: 99, window: 10 }),
  timed('fan-out', 'A topic with 10 durable subscribers, in copies', { subscribers: 10 }),
  timed('cold', 'Draining 100,000 after a restart', { waiting: 100_000 }),
  timed('cold-10x', 'Draining a million after a restart', { waiting: 1_000_000 }),
  timed('latency', 'One in flight: median latency', { window: 'lockstep' }, { measure: 'p50Us', aim: 2 }),
  ...jmsCases('core'),
  timed('core-10kib', 'Artemis Core, asynchronous sends of 10 KiB', { ...CORE, bodyBytes: KIB_10 }, JMS),
  timed('core-1mb', 'Artemis Core, asynchronous sends of 1 MB', { ...CORE, bodyBytes: 1_000_000, window: 40 }, JMS),
  ...jmsCases('qpid'),
  sized('size-100b', '100 B', { bodyBytes: 100 }),
  sized('size-2kb', '2 KB', { bodyBytes: 2000 }),
  sized('large', '10 KiB', large(KIB_10)),
  sized('text', '10 KiB of compressible text', { ...large(KIB_10), compressible: true }),
  sized('size-100kb', '100 KB', large(100_000)),
  sized('size-1mb', '1 MB', large(1_000_000)),
  sized('size-10mb', '10 MB', large(10_000_000)),
  timed(
    'tree',
    'Across three nodes; the peers on one',
    { layout: 'tree' },
    { group: 'links', peersTrial: PLAIN, aim: 1.5 },
  ),
  timed('far-link', `500 B ${FAR}`, { layout: 'far' }, { group: 'links' }),
  timed('far-link-10kib', `10 KiB ${FAR}`, { layout: 'far', bodyBytes: KIB_10 }, { group: 'links' }),
  wait('cli', 'first-start', 'First start, until ready', PEERS),
  wait('cli', 'start', 'A later start, until ready', PEERS),
  wait('cli', 'help', '`aos2 --help`; `rabbitmqctl help`', ['rabbitmq']),
  wait('cli', 'status', '`aos2 status`; `rabbitmqctl status`', ['rabbitmq']),
  wait('cli', 'check', '`aos2 check`'),
  wait('cli', 'send', '`aos2 send`'),
  ...REST.sizes.flatMap(({ name, title, bodyBytes }) => [
    restCase(`send-${name}`, `Sends of ${title}`, bodyBytes),
    restCase(`receive-${name}`, `Receives of ${title}`, bodyBytes),
  ]),
  alone('stdp', 'stdp-1', 'A window of 1 (the default)'),
  alone('stdp', 'stdp-32', 'A window of 32', 20_000),
  wait('admin', 'status', 'The status', ['rabbitmq']),
  wait('admin', 'list', 'A page of 100 subscribers', ['rabbitmq']),
  wait('admin', 'backlogs', 'The deepest queues', ['rabbitmq']),
  wait('admin', 'browse', 'A page of waiting messages'),
  wait('admin', 'create', 'Create a subscriber with a password', ['rabbitmq']),
  wait('admin', 'read', 'Read one', ['rabbitmq']),
  wait('admin', 'change', 'Change one', ['rabbitmq']),
  wait('admin', 'state', 'Set its state'),
  wait('admin', 'delete', 'Delete one', ['rabbitmq']),
];

export const BACKLOG = {
  name: 'backlog',
  messages: 10_000_000,
  must: { residentMb: 400, readySeconds: 5 },
  aim: { residentMb: 200, readySeconds: 2 },
} as const;

/** The bounds are on the slowest round trip through another queue during the scan. */
export const SELECTOR = { name: 'selector', messages: 1_000_000, oneIn: 1000, mustMs: 250, aimMs: 50 } as const;

/** What `--only` takes, with the cases that each name stands for. A group with a runner of its own runs whole. */
export const CHOICES: ReadonlyMap<string, readonly string[]> = new Map<string, readonly string[]>([
  ...GROUPS.map((group) => [group, CASES.filter((row) => row.group === group).map(({ name }) => name)] as const),
  ...[...CASES.filter(({ trial }) => trial), SELECTOR, BACKLOG].map(({ name }) => [name, [name]] as const),
]);

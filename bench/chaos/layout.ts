import type { Lane } from './checker/history.ts';

export type Protocol = 'amqp' | 'core' | 'rest' | 'stdp';

/** Parents come first. A pair is two processes on a replicated database; the others run their own PostgreSQL. */
export const NODES: readonly { readonly name: string; readonly pair: boolean }[] = [
  { name: 'RZD', pair: true },
  { name: 'RZD.MSK', pair: true },
  { name: 'RZD.SPB', pair: false },
  { name: 'RZD.MSK.TULA', pair: false },
];

/** Each protocol's percentage of the sends, and the weight of each of its subscribers as a recipient. */
const MIX: Record<Protocol, { readonly percent: number; readonly weight: number }> = {
  amqp: { percent: 35, weight: 80 },
  core: { percent: 56, weight: 135 },
  rest: { percent: 1, weight: 1 },
  stdp: { percent: 8, weight: 15 },
};

export interface Subscriber {
  readonly address: string;
  readonly node: string;
  readonly protocol: Protocol;
  /** Its part of all sends. */
  readonly share: number;
}

export const PROTOCOLS = Object.keys(MIX) as Protocol[];

/** Reads only when the faults are over, so its backlog lives through all of them. */
export const SLEEPER: Subscriber = { address: 'RZD.MSK.TULA.LATE', node: 'RZD.MSK.TULA', protocol: 'amqp', share: 0 };

export const SUBSCRIBERS: readonly Subscriber[] = NODES.flatMap(({ name: node }) =>
  PROTOCOLS.map((protocol) => {
    const share = MIX[protocol].percent / 100 / NODES.length;
    return { address: `${node}.${protocol.toUpperCase()}`, node, protocol, share };
  }),
);

/** Two ways lead from RZD.ALL to RZD.MSK.CORE, which must still get one copy. */
export const GROUPS: readonly { readonly address: string; readonly members: readonly string[] }[] = [
  { address: 'RZD.ALL', members: ['RZD.AMQP', 'RZD.MSK.CORE', 'RZD.MSK.TULA.STDP', 'RZD.SPB.DUTY'] },
  { address: 'RZD.SPB.DUTY', members: ['RZD.SPB.AMQP', 'RZD.MSK.CORE'] },
  { address: 'RZD.MSK.DESKS', members: ['RZD.REST', 'RZD.MSK.STDP', 'RZD.MSK.TULA.AMQP'] },
];

/** The second reads bodies, and so runs in the sandbox. */
export const FLOWS: readonly { readonly address: string; readonly steps: readonly object[] }[] = [
  { address: 'RZD.MSK.BUS', steps: [{ copy: 'RZD.MSK.TULA.CORE' }, { to: 'RZD.SPB.DUTY' }] },
  { address: 'RZD.SPB.SIEVE', steps: [{ filter: { pattern: '^\\d+ \\d+ ' } }, { to: 'RZD.CORE' }] },
];

/** What senders write to, and who must then get the message. */
const TARGETS: readonly { readonly to: string; readonly weight: number; readonly recipients: readonly string[] }[] = [
  ...SUBSCRIBERS.map(({ address, protocol }) => ({ to: address, weight: MIX[protocol].weight, recipients: [address] })),
  { to: SLEEPER.address, weight: 20, recipients: [SLEEPER.address] },
  { to: 'RZD.ALL', weight: 10, recipients: ['RZD.AMQP', 'RZD.MSK.CORE', 'RZD.MSK.TULA.STDP', 'RZD.SPB.AMQP'] },
  { to: 'RZD.MSK.DESKS', weight: 1, recipients: ['RZD.REST', 'RZD.MSK.STDP', 'RZD.MSK.TULA.AMQP'] },
  { to: 'RZD.MSK.BUS', weight: 20, recipients: ['RZD.MSK.TULA.CORE', 'RZD.SPB.AMQP', 'RZD.MSK.CORE'] },
  { to: 'RZD.SPB.SIEVE', weight: 5, recipients: ['RZD.CORE'] },
];

export interface WeightedLane extends Lane {
  readonly id: number;
  readonly weight: number;
}

/** STDP has neither priorities nor duplicate ids. */
export const LANES: readonly WeightedLane[] = SUBSCRIBERS.flatMap(({ address: from, protocol }) =>
  TARGETS.flatMap((target) =>
    (protocol === 'stdp' ? [4] : [0, 4, 9]).map((priority) => ({
      ...target,
      from,
      priority,
      deduplicated: protocol !== 'stdp',
    })),
  ),
).map((lane, id) => ({ ...lane, id }));

export const NODE_STDP_ID = '(00 0000 0)00';
export const STDP_IDS: ReadonlyMap<string, string> = new Map(
  TARGETS.map(({ to }, index) => [to, `(11 ${1000 + index} 0)00`]),
);

export function parentOf(address: string): string {
  return address.split('.').slice(0, -1).join('.');
}

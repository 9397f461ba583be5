import { z } from 'zod';
import { ANSWER_MS_MAX } from './tree.ts';

/** A message is in the first of these that any of its copies is in. */
export const STATES = ['waiting', 'dead', 'expired', 'handed-over', 'delivered'] as const;
export type State = (typeof STATES)[number];

export const REASONS = [
  'link down',
  'no consumer',
  'held',
  'paused',
  'suspended',
  'throttled',
  'not selected',
  'scheduled',
  'out at a consumer',
  'on the link',
  'backing off',
  'withheld for a move',
  'in line',
] as const;

const OUTCOMES = [
  'waiting',
  'forwarded',
  'delivered',
  'handed-over',
  'transformed',
  'due',
  'moved',
  'expired',
  'dead-lettered',
  'dead',
  'retried',
  'collected',
  'purged',
  'dropped',
  'unknown',
] as const;

const RANKS = ['waiting', 'unknown', 'dead', 'expired', 'forwarded', 'handed-over', 'delivered'];

const time = z.iso.datetime();
const count = z.int().nonnegative();
const more = count.optional().describe('How many more there are');

export const counts = z
  .partialRecord(z.enum([...STATES, 'unknown']), count)
  .describe('The copies in each state, shown or not');
export type Counts = z.output<typeof counts>;

export const copy = z
  .object({
    to: z.array(z.string()),
    moreRecipients: more,
    via: z.string().optional(),
    queue: z.string().optional(),
    queueKind: z.string().optional(),
    queuedAt: time.optional(),
    endedAt: time.optional(),
    outcome: z.enum(OUTCOMES),
    state: z
      .enum([...STATES, 'unknown'])
      .optional()
      .describe('Absent if the copy went on, to another queue or node'),
    reason: z.enum(REASONS).optional().describe('Why it waits'),
    detail: z.string().optional(),
    redeliveries: count.optional(),
    sequels: z
      .array(
        z.object({
          kind: z.enum(['handed-over', 'transformed', 'dropped']),
          by: z.string(),
          id: z.string().optional(),
          reason: z.string().optional(),
        }),
      )
      .optional()
      .describe('What it became: a message of another system, or the output of a flow'),
  })
  .meta({ id: 'TracedCopy' });
export type Copy = z.output<typeof copy>;

const envelope = {
  from: z.string(),
  type: z.string().optional(),
  notice: z.string().optional(),
  ref: z.string().optional().describe('The message that it is about, or was made from'),
  replayOf: z.string().optional().describe('The archived message that it repeats'),
  bytes: count,
};
export type Envelope = z.output<z.ZodObject<typeof envelope>>;

export const hop = z.object({
  node: z.string(),
  cameFrom: z.string().optional().describe('Absent at the first node'),
  at: time.optional().describe("When the node accepted it, by the node's clock"),
  ...envelope,
  copies: z.array(copy),
  moreCopies: more,
  counts,
});
export type Hop = z.output<typeof hop>;

export const gap = z
  .object({
    node: z.string(),
    side: z.enum(['before', 'after']).describe('Whether it lies towards the sender, or towards a recipient'),
    kind: z.enum(['unreachable', 'closed', 'no record']),
    detail: z.string(),
  })
  .meta({ id: 'TraceGap' });
export type Gap = z.output<typeof gap>;

export const timeoutMs = z.number().min(0).max(ANSWER_MS_MAX);

/** What one part of the tree knows. */
export const findings = z.object({ hops: z.array(hop), gaps: z.array(gap) });
export type Findings = z.output<typeof findings>;

export const traceSchema = z
  .object({
    id: z.string(),
    state: z.enum(STATES),
    complete: z.boolean().describe('False if there are gaps'),
    ...envelope,
    counts,
    hops: z
      .array(hop.extend(copy.pick({ outcome: true, queue: true, reason: true, detail: true }).partial().shape))
      .describe('Each after the one that it came from, with the outcome of its most telling copy'),
    gaps: z.array(gap),
  })
  .meta({ id: 'Trace' });
export type Trace = z.output<typeof traceSchema>;

export const listedSchema = z
  .object({
    id: z.string(),
    at: time,
    ...envelope,
    to: z.array(z.string()),
    moreRecipients: more,
    state: z.enum([...STATES, 'forwarded']).describe('At this node, unless the search follows it'),
  })
  .meta({ id: 'JournalledMessage' });
export type Listed = z.output<typeof listedSchema>;

export function envelopeIn({ from, type, notice, ref, replayOf, bytes }: Envelope): Envelope {
  return { from, type, notice, ref, replayOf, bytes };
}

export function tally(states: Iterable<keyof Counts | undefined>): Counts {
  const sums: Counts = {};
  for (const state of states) if (state) sums[state] = (sums[state] ?? 0) + 1;
  return sums;
}

export function sum(parts: readonly { readonly counts: Counts }[]): Counts {
  const sums: Counts = {};
  for (const [state, number] of parts.flatMap((part) => Object.entries(part.counts)) as [keyof Counts, number][]) {
    sums[state] = (sums[state] ?? 0) + number;
  }
  return sums;
}

/** A copy whose fate is unknown is not known to have ended. With no copy left at all, nobody is to get the message. */
export function stateOf(sums: Counts): State {
  return sums.unknown ? 'waiting' : (STATES.find((state) => sums[state]) ?? 'dead');
}

/** How many items each hop of an answer may list. */
export function shareOf(hops: number): number {
  return Math.max(Math.min(Math.floor(500 / hops), 50), 3);
}

/** Up to `most` items, in their order. The ranks take turns, lowest first, so that no kind of item hides the others. */
export function foremost<Item>(items: readonly Item[], most: number, rankOf: (item: Item) => number): Item[] {
  if (items.length <= most) return [...items];
  const seen = new Map<number, number>();
  const turns = items.flatMap((item) => {
    const rank = rankOf(item);
    const turn = seen.get(rank) ?? 0;
    seen.set(rank, turn + 1);
    return turn < most ? { item, rank, turn } : [];
  });
  const kept = new Set(
    turns.toSorted((left, right) => left.turn - right.turn || left.rank - right.rank).slice(0, most),
  );
  return turns.filter((each) => kept.has(each)).map(({ item }) => item);
}

/** Trouble first, then the ways on, then what has arrived, and last the steps between queues. */
export function rankOf({ state, outcome }: { state?: string | undefined; outcome?: string }): number {
  const place = RANKS.indexOf(state ?? (outcome === 'forwarded' ? outcome : ''));
  return place < 0 ? RANKS.length : place;
}

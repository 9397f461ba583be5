/** What the node above both homes has ordered. Every node on the way has it before anything moves. */
export interface MoveOrder {
  readonly id: string;
  /** The subscriber. Those below it at the same node go with it. */
  readonly address: string;
  /** The node where it is to end. */
  readonly to: string;
  readonly actor: string;
}

/** One hop of a move, as one of its two ends has it. */
export interface Hop {
  /** The key of the node at the other end. */
  readonly neighbour: string;
  /** The keys of the subscribers. */
  readonly members: readonly string[];
  /** Whether this node is only on the way. */
  readonly isPassing?: boolean;
  /** For each marker, the priorities at which it has come. */
  readonly seen: Readonly<Partial<Record<Marker, readonly number[]>>>;
}

/**
 * A subscriber moves one link at a time. Each step is a message in the link's queue, and commits with the change that it
 * makes, so a move goes on by itself after any cut or crash.
 *
 *   old home                               new home
 *   offered    -- offer (the entries) ->   expected -> arriving: routes to itself, and withholds what comes
 *              <- fence --                 nothing more for the subscriber follows
 *   sending    -- switch ->                it routes to the new home, and the subscriber has sent its last from there
 *              -- backlog, keys, end ->    releasing: what was withheld goes behind the backlog
 *
 * A link keeps order only within a priority, so the markers go once at each.
 */
export type Stage =
  | { readonly phase: 'expected'; readonly neighbour: string }
  | ({ readonly phase: 'offered' | 'sending' | 'arriving' | 'releasing' } & Hop)
  /** The subscriber stays at this node. */
  | { readonly phase: 'failed'; readonly cause: string };

export type Marker = 'fence' | 'switch' | 'end';
export type Step = Marker | 'offer' | 'refusal' | 'backlog' | 'keys';

export type MoveRecord = MoveOrder & Stage;
export type ActiveMove = Extract<MoveRecord, Hop>;

export function isActive(record: MoveRecord | undefined): record is ActiveMove {
  return record !== undefined && 'members' in record;
}

export function orderOf({ id, address, to, actor }: MoveOrder): MoveOrder {
  return { id, address, to, actor };
}

import type { Session } from './client.ts';
import type { Context } from './context.ts';
import { type Peer, queueOf } from './settings.ts';
import { StateRecord } from './state-record.ts';
import { NO_TALLY, reconcile, type Tally } from './tally.ts';

export type Direction = 'put' | 'get' | 'drain';

/** What one batch changes. */
export interface Step {
  /** How many messages crossed. */
  readonly moved: number;
  /** The keys to pass over if only the receiver commits, and if both do. */
  readonly inDoubt: readonly string[];
  readonly left: readonly string[];
}

/** The node's tally. A sender adds the keys of a batch that it is about to commit in MQ. */
export interface Mark extends Tally {
  readonly offered?: readonly string[];
}

export const POSITION_MARK = 'mq ';

/** `drained` names the copies that a drain has brought in, until MQ is known to have let go of their originals. */
export function markNameOf(peer: Peer, subject: Direction | 'drained'): string {
  return `${POSITION_MARK}${peer.manager} ${queueOf(peer).join(' ')} ${subject}`;
}

/** How far one direction has come: a tally in the state queue, and one in a mark of the store. */
export class Position {
  keys: readonly string[] = [];
  private readonly context: Context;
  private readonly nodeSends: boolean;
  private readonly markName: string;
  private readonly record: StateRecord;
  private count = 0;

  constructor(context: Context, direction: Direction) {
    const { broker, client, peer, queue } = context;
    this.context = context;
    this.nodeSends = direction === 'put';
    this.markName = markNameOf(peer, direction);
    this.record = new StateRecord(client, `${broker.directory.node.key} ${queue.stored.name} ${direction}`);
  }

  /** Finds out how the last batch ended. It must follow every fault. */
  async recover(session: Session): Promise<void> {
    const { broker, client, peer, log } = this.context;
    const { store } = broker;
    const theirs = await this.record.open(session);
    // A process that has lost the active role gets no further, however stale its marks are.
    await store.committer.flushed();
    const ours = store.mark<Tally>(this.markName) ?? NO_TALLY;
    const node = broker.directory.node.text;
    const manager = `${client.settings.name} (for ${peer.address})`;
    const { agreed, finding } = this.nodeSends
      ? reconcile({ sender: node, receiver: manager }, ours, theirs)
      : reconcile({ sender: manager, receiver: node }, theirs, ours);
    if (finding) {
      log.warn({ kind: finding.kind }, finding.text);
      store.committer.note(finding.kind, finding.text);
    }
    // The sender's side first: should a crash follow, equal counts mean that its keys hold.
    if (this.nodeSends) await this.store(agreed);
    await this.record.put(session, agreed);
    await session.commit();
    if (!this.nodeSends) await this.store(agreed);
    this.count = agreed.count;
    this.keys = agreed.keys;
  }

  /** Adds the step to MQ's unit of work. Returns the function that adds it to the node's commit. */
  async advance(session: Session, { moved, inDoubt, left }: Step): Promise<() => void> {
    const count = this.count + moved;
    const receiver: Tally = { count, before: this.count, keys: inDoubt };
    const sender: Tally = { count, before: count, keys: left };
    // Without MQ's tally, only this shows that the node may still hold what has left.
    const offering = this.nodeSends && moved > 0 ? this.store({ ...this.tally(), offered: inDoubt }) : undefined;
    await this.record.take(session, this.count);
    await this.record.put(session, this.nodeSends ? receiver : sender);
    await offering;
    this.count = count;
    this.keys = left;
    return () => this.context.broker.store.committer.mark(this.markName, this.nodeSends ? sender : receiver);
  }

  /** For when the sender's queue is empty: what has not come again has expired or been taken by someone else. */
  async forgetKeys(session: Session): Promise<void> {
    if (this.keys.length === 0) return;
    const mark = await this.advance(session, { moved: 0, inDoubt: [], left: [] });
    await session.commit();
    mark();
    await this.context.broker.store.committer.flushed();
  }

  /** Changes nothing. It throws if the connection is broken, or the queue manager is ending. */
  async probe(session: Session): Promise<void> {
    await this.record.isAnchored(session);
  }

  private tally(): Tally {
    return { count: this.count, before: this.count, keys: this.keys };
  }

  private store(tally: Mark): Promise<void> {
    const { committer } = this.context.broker.store;
    committer.mark(this.markName, tally);
    return committer.flushed();
  }
}

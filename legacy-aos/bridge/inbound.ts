import { firstLabel } from '../../node/broker/index.ts';
import { BATCH_MESSAGES_MAX, type RawMessage } from './calls.ts';
import type { Session } from './client.ts';
import type { Context } from './context.ts';
import { fingerprint } from './descriptor.ts';
import type { Gate } from './gates.ts';
import { Multiset } from './multiset.ts';
import { Position } from './position.ts';
import { reportLabel } from './reports.ts';
import type { Flow } from './supervisor.ts';
import { Unpacked } from './unpacking.ts';

/** A get that waits cannot be interrupted, so this is how long a reload may have to wait for the queue. */
const WAIT_MS = 1000;

/** Brings the messages of an MQ queue into the node. The node commits first, and then MQ. */
export class Inbound implements Flow<RawMessage> {
  protected readonly context: Context;
  private readonly source: string;
  private readonly gate: Gate;
  private readonly position: Position;
  private handle = 0;

  constructor(context: Context, direction: 'get' | 'drain', source: string, gate: Gate) {
    this.context = context;
    this.source = source;
    this.gate = gate;
    this.position = new Position(context, direction);
  }

  async begin(session: Session): Promise<void> {
    this.handle = await session.open(this.source, 'read');
    await this.position.recover(session);
    await this.confirm();
  }

  async next(session: Session, waits: boolean): Promise<RawMessage[]> {
    await this.context.broker.store.committer.relieved();
    const countMax = Math.min(await this.room(waits), BATCH_MESSAGES_MAX);
    if (countMax === 0) return [];
    const batch = await session.get(this.handle, { countMax, waitMs: waits ? WAIT_MS : 0 });
    if (batch.length > 0) return batch;
    if (waits) await this.position.forgetKeys(session);
    await this.confirm();
    await this.ranDry(session);
    return [];
  }

  async transfer(session: Session, batch: RawMessage[]): Promise<void> {
    const left = new Multiset(this.position.keys);
    const inDoubt = [...this.position.keys];
    const unpacked = new Unpacked(this.context, this.gate.terms);
    for (const message of batch) {
      const key = fingerprint(message);
      if (left.take(key)) continue;
      inDoubt.push(key);
      unpacked.add(message);
    }
    try {
      const moved = inDoubt.length - this.position.keys.length;
      const mark = await this.position.advance(session, { moved, inDoubt, left: left.toArray() });
      await unpacked.stored();
      // After a reload the directory may no longer know the peer; its messages then stay in MQ.
      if (this.context.signal.aborted) return;
      await this.gate.admit(unpacked.messages, () => {
        mark();
        this.keepTheRest(unpacked);
      });
    } finally {
      unpacked.release();
    }
    await session.commit();
    await this.confirm();
  }

  /** Called whenever the MQ queue is found empty. */
  protected async ranDry(_session: Session): Promise<void> {}

  private async confirm(): Promise<void> {
    if (this.position.keys.length === 0) await this.gate.confirmed?.();
  }

  /** How many messages the node would take. Waits for room if there is none, and then answers 0. */
  private async room(waits: boolean): Promise<number> {
    const { broker, signal } = this.context;
    const { limiting, back } = this.gate;
    const room = broker.capacity.room(limiting, 1, undefined, back);
    if (room === 0 && waits) await broker.capacity.untilRoom(limiting, { signal, back });
    return room;
  }

  private keepTheRest({ poison, reports }: Unpacked): void {
    const { broker, peer, queue, log } = this.context;
    const { letters, router, directory } = broker;
    for (const { arrival, reason } of poison) {
      const label = firstLabel(broker, { from: peer.address });
      const copy = { label, counter: broker.nextCounter(), to: directory.node.text };
      const text = `a message in the MQ queue ${this.source} cannot be taken: ${reason}`;
      log.warn({ id: label.id(copy.counter) }, text);
      // Only a subscriber's own queue tells who the sender is.
      if (this.gate.terms.from) letters.bury(copy, arrival.draft.content, text);
      else letters.keep(copy, arrival.draft.content, text);
    }
    for (const { arrival, notice } of reports) {
      router.enqueue(queue, reportLabel(broker, notice), broker.nextCounter(), peer.address, arrival.draft.content);
    }
  }
}

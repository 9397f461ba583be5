import { isDeepStrictEqual } from 'node:util';
import { addressHolder, isUnder } from '../../directory/index.ts';
import {
  addressKey,
  asRefusal,
  branchesOf,
  type Content,
  type Copy,
  type MoveTag,
  PRIORITIES,
  Refusal,
} from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Queue } from '../queues/queue.ts';
import { seal } from '../registry/stored-entries.ts';
import { priorityOf } from '../routing/router.ts';
import { movable } from './movable.ts';
import { arrival, departure, entriesOf, type Offer, stayingBelow } from './offer.ts';
import {
  type ActiveMove,
  isActive,
  type Marker,
  type MoveOrder,
  type MoveRecord,
  orderOf,
  type Stage,
} from './record.ts';
import { release } from './release.ts';
import { Transfer, takeBacklog, takeKeys, textOf } from './transfer.ts';

const MARK = 'move ';
const WITHHELD = '/arriving';
/** An offer must stay below the size at which a body is stored apart. */
const OFFER_BYTES_MAX = 900_000;

/** This node's part in the moves of subscribers. `Stage` describes the protocol. */
export class Moves {
  /** By the key of the subscriber's address. */
  readonly records = new Map<string, MoveRecord>();
  private readonly broker: Broker;

  constructor(broker: Broker) {
    this.broker = broker;
  }

  restore(): void {
    for (const record of this.broker.store.marksUnder<MoveRecord>(MARK).values()) {
      this.records.set(addressKey(record.address), record);
    }
    for (const record of this.records.values()) {
      if (record.phase === 'arriving' || record.phase === 'releasing') this.withhold(record);
      if (record.phase === 'sending') this.run(() => this.send(record));
      if (record.phase === 'releasing') this.run(() => this.settle(record));
    }
  }

  /** The key of the neighbour on the way to a node, or nothing for this node. Throws a refusal if there is no way. */
  toward(node: string): string | undefined {
    const { directory } = this.broker;
    const key = addressKey(node);
    if (key === directory.node.key) return undefined;
    const children = [...directory.entries.children.keys()].filter((child) => isUnder(key, child));
    const next =
      children.sort().at(-1) ?? (isUnder(key, directory.node.key) ? undefined : directory.routes.parent?.name);
    if (next === undefined) throw new Refusal('unknown-address', `${directory.node.text} knows no node ${node}`);
    if (!this.broker.queue('link', next).isLastHop) return next;
    throw new Refusal('not-supported', `The way to ${node} leads through the legacy node ${next}`);
  }

  /** Lets a neighbour hand the subscriber over. */
  async expect(order: MoveOrder, neighbour: string): Promise<void> {
    const key = addressKey(order.address);
    const { directory, store } = this.broker;
    this.checkAlone(key);
    this.toward(order.to);
    if (
      !directory.routes.leadsTo({ key }, { kind: 'link', name: neighbour }) ||
      (addressHolder(directory, key)?.collection ?? 'routes') !== 'routes'
    ) {
      throw new Refusal(
        'in-use',
        `At ${directory.node.text}, ${order.address} does not lead to ${neighbour}; mend the route first`,
      );
    }
    this.enter(order, { phase: 'expected', neighbour });
    await store.guard(store.committer.flushed());
  }

  /** Offers a subscriber of this node to the next one. Resolves once that is stored; the rest follows by itself. */
  async start(order: MoveOrder, after?: ActiveMove): Promise<void> {
    const { registry, store } = this.broker;
    const key = addressKey(order.address);
    await registry.inTurn(async () => {
      const members = after?.members ?? this.checkMovable(key);
      const neighbour = this.toward(order.to);
      if (neighbour === undefined) throw new Refusal('in-use', `${order.address} is at ${order.to} already`);
      const plain = entriesOf(this.broker.directory, members);
      const entries = await seal(plain);
      const { directory } = this.broker;
      if (!isDeepStrictEqual(plain, entriesOf(directory, after?.members ?? this.checkMovable(key)))) {
        throw new Refusal('in-use', 'The directory has changed meanwhile; try again');
      }
      const offer: Offer = { entries, staying: stayingBelow(directory, members, neighbour) };
      const text = JSON.stringify(offer);
      if (Buffer.byteLength(text) > OFFER_BYTES_MAX) {
        throw new Refusal('too-large', `${members.length} subscribers lie below ${order.address}; move them in parts`);
      }
      this.enter(order, { phase: 'offered', neighbour, members, seen: {}, isPassing: after !== undefined });
      new Transfer(this.broker, order, neighbour).tell('offer', text);
      store.committer.audit({
        actor: order.actor,
        action: 'subscribers.move',
        target: order.address,
        address: key,
        details: { to: order.to },
      });
    });
    await store.guard(store.committer.flushed());
  }

  /** Takes a step from a neighbour. What no move here awaits is answered or buried, never lost. */
  receive(neighbour: string, copy: Copy, content: Content): void {
    const { id, step, subscriber = '' } = copy.label.fields.move as MoveTag;
    const found = this.covering(subscriber || addressKey(copy.to), (record) => record.id === id);
    const record = found && 'neighbour' in found && found.neighbour === neighbour ? found : undefined;
    if (step === 'offer') this.consider(neighbour, { id, address: copy.to }, record, textOf(content));
    else if (step === 'backlog') {
      const { broker } = this;
      if (record?.phase === 'arriving' && record.members.includes(subscriber)) {
        takeBacklog(broker, broker.queue('subscriber', subscriber), copy, content);
      } else
        broker.letters.bury(
          copy,
          content,
          `${broker.directory.node.text} awaits no move of ${subscriber} from ${neighbour}`,
        );
    } else if (record?.phase === 'offered') {
      if (step === 'refusal') this.fail(record, textOf(content));
      if (step === 'fence' && this.note(record, step, content)) this.leave(record);
    } else if (record?.phase === 'arriving') {
      if (step === 'keys') takeKeys(this.broker, textOf(content), record.members);
      if (step === 'switch') this.note(record, step, content);
      if (step === 'end' && this.note(record, step, content)) {
        const releasing = this.enter(record, { ...record, phase: 'releasing' }) as ActiveMove;
        this.run(() => this.settle(releasing));
      }
    }
  }

  /** Whether the entries and queues at this address must stay as they are. */
  locks(key: string): boolean {
    return this.covering(key, isActive) !== undefined;
  }

  /** Whether the subscriber is between two homes, and so can log in at neither. */
  carries(key: string): boolean {
    const record = this.covering(key, isActive) as ActiveMove | undefined;
    if (!record?.members.includes(key)) return false;
    return record.phase !== 'offered' || record.isPassing === true;
  }

  /** Whether a move goes over the link to this neighbour. */
  crosses(neighbour: string): boolean {
    return [...this.records.values()].some((record) => isActive(record) && record.neighbour === neighbour);
  }

  withholds({ kind, name }: Queue): boolean {
    return kind === 'link' && name.endsWith(WITHHELD);
  }

  awaitsKeys({ standIn }: Queue): boolean {
    return standIn !== undefined && this.withholds(standIn);
  }

  /** While both nodes have the subscriber, a broadcast from the one has reached it there. */
  isServedBeyond({ name }: Queue, arrivedBy: string | undefined, priority: number): boolean {
    const record = this.covering(name, isActive) as ActiveMove | undefined;
    if (!record || record.neighbour !== arrivedBy || !record.members.includes(name)) return false;
    if (record.phase === 'offered') return record.seen.fence?.includes(priority) === true;
    return record.phase === 'arriving' && !record.seen.switch?.includes(priority);
  }

  /** Whether the sender still lived at that neighbour when it sent what comes at this priority. */
  sentFrom(neighbour: string, sender: string, priority: number): boolean {
    const destination = this.broker.directory.routes.resolve({ key: addressKey(sender) });
    const queue = destination?.kind === 'subscriber' && this.broker.queue('subscriber', destination.name);
    return queue && queue.standIn !== undefined && this.isServedBeyond(queue, neighbour, priority);
  }

  /** For a queue with a `standIn`, once its backlog has come. */
  release(queue: Queue): Promise<void> {
    return release(this.broker, queue);
  }

  private consider(
    neighbour: string,
    offered: Pick<MoveOrder, 'id' | 'address'>,
    record: MoveRecord | undefined,
    text: string,
  ): void {
    const { directory, registry } = this.broker;
    const key = addressKey(offered.address);
    const transfer = new Transfer(this.broker, { ...offered, to: '', actor: '' }, neighbour);
    try {
      if (record?.phase !== 'expected' || addressKey(record.address) !== key) {
        throw new Refusal('unauthorized', `${directory.node.text} has no order for this move`);
      }
      this.checkAlone(key);
      const { changes, members } = arrival(directory, text, key, neighbour);
      registry.checkPlacing(changes);
      this.withhold(this.enter(record, { phase: 'arriving', neighbour, members, seen: {} }) as ActiveMove);
      registry.place(changes, record.actor);
      transfer.mark('fence');
    } catch (error) {
      transfer.tell('refusal', `${directory.node.text} refuses it: ${asRefusal(error).message}`);
      if (record?.phase === 'expected') this.enter(record, undefined);
    }
  }

  private leave(offered: ActiveMove): void {
    const { broker } = this;
    const { members, neighbour, actor } = offered;
    const record = this.enter(offered, { ...offered, phase: 'sending' }) as ActiveMove;
    broker.registry.place(departure(broker.directory, members, neighbour), actor);
    new Transfer(broker, record, neighbour).mark('switch');
    this.run(() => this.send(record));
  }

  private async send(record: ActiveMove): Promise<void> {
    const transfer = new Transfer(this.broker, record, record.neighbour);
    for (const member of record.members) await transfer.sendBacklog(member);
    for (const member of record.members) await transfer.sendKeys(member);
    transfer.mark('end');
    this.enter(record, undefined);
  }

  /** The subscriber is at this node now, and goes on if this is not the last. */
  private async settle(record: ActiveMove): Promise<void> {
    const { broker } = this;
    await broker.store.guard(broker.settled());
    for (const member of record.members) await this.release(broker.queue('subscriber', member));
    try {
      if (this.toward(record.to) === undefined) this.enter(record, undefined);
      else await this.start(orderOf(record), record);
    } catch (error) {
      this.fail(record, asRefusal(error).message);
    }
  }

  private fail(order: MoveOrder, cause: string): void {
    const { store, directory } = this.broker;
    this.enter(order, { phase: 'failed', cause });
    store.committer.note(
      'move-failed',
      `${order.address} stays at ${directory.node.text} on its way to ${order.to}. ${cause}`,
    );
  }

  private withhold({ members }: ActiveMove): void {
    for (const key of members) this.broker.queue('subscriber', key).standIn = this.broker.queue('link', key + WITHHELD);
  }

  /** Returns whether the marker has now come at every priority. */
  private note(record: ActiveMove, marker: Marker, content: Content): boolean {
    const priorities = [...new Set(record.seen[marker]).add(priorityOf(content))];
    this.enter(record, { ...record, seen: { ...record.seen, [marker]: priorities } });
    return priorities.length === PRIORITIES;
  }

  /** Returns the keys of the subscribers that would move. */
  private checkMovable(key: string): string[] {
    this.checkAlone(key);
    return movable(this.broker, key);
  }

  private checkAlone(key: string): void {
    for (const [other, record] of this.records) {
      if (isActive(record) && (isUnder(key, other) || isUnder(other, key))) {
        throw new Refusal('in-use', `${record.address} is being moved to ${record.to}; wait until it has arrived`);
      }
    }
  }

  private covering(key: string, fits: (record: MoveRecord) => boolean): MoveRecord | undefined {
    if (this.records.size === 0) return undefined;
    for (const branch of branchesOf(key)) {
      const record = this.records.get(branch);
      if (record && fits(record)) return record;
    }
    return undefined;
  }

  private enter(order: MoveOrder, stage: Stage | undefined): MoveRecord | undefined {
    const key = addressKey(order.address);
    const record = stage && { ...stage, ...orderOf(order) };
    if (record) this.records.set(key, record);
    else this.records.delete(key);
    this.broker.store.committer.mark(MARK + key, record ?? null);
    return record;
  }

  /** When the store fails, the next activation takes the work up again. Any other fault must be seen. */
  private run(work: () => Promise<void>): void {
    void Promise.resolve()
      .then(work)
      .catch((error: Error) => this.broker.store.fail(error));
  }
}

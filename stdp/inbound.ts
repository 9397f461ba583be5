import type { Arrival, Broker, Login, Producer, Queue, Send } from '../node/broker/index.ts';
import { attempt, Refusal } from '../node/message/index.ts';
import { repeatIdOf, toMessage } from './conversion.ts';
import { type FrameOf, OK } from './frames.ts';
import { MessageIds } from './message-ids.ts';
import type { Terminal } from './terminal.ts';
import type { Wire } from './wire.ts';

type Data = FrameOf<'data'>;

interface Route {
  /** The recipient's address, or its id if that is unknown. */
  readonly to: string;
  /** Set if the peer sends for another id than its own. */
  readonly from?: string | undefined;
  readonly queues: readonly Queue[];
  readonly refusal?: Refusal;
}

/** Up to here the socket is still read while frames wait, so that the peer's acknowledgements and tests get through. */
const WAITING_BYTES_MAX = 2 ** 18;
const FRAME_OVERHEAD_BYTES = 512;
/** Notices come from the node's id. If that takes no messages, a peer that answers each notice would never stop. */
const NODE_NOTICES_MAX = 10;

/** Takes a peer's data frames in order, and acknowledges each after its commit. */
export class Inbound {
  private readonly terminal: Terminal;
  private readonly broker: Broker;
  private readonly login: Login;
  private readonly producer: Producer;
  private readonly wire: Wire;
  private readonly ownIds = new MessageIds();
  /** Frames that wait for room, as STDP has no known way to refuse one. */
  private readonly waiting: Data[] = [];
  private waitingBytes = 0;
  private readOn: (() => void) | undefined;
  private nodeNotices = 0;
  private stopped = false;

  constructor(terminal: Terminal, login: Login, wire: Wire) {
    this.terminal = terminal;
    this.broker = terminal.broker;
    this.login = login;
    this.producer = login.producer();
    this.wire = wire;
  }

  get heldBack(): boolean {
    return this.waiting.length > 0;
  }

  take(frame: Data): void {
    if (this.stopped || (!this.heldBack && this.submit(frame))) return;
    this.waiting.push(frame);
    this.waitingBytes += weightOf(frame);
    if (this.waitingBytes < WAITING_BYTES_MAX) return;
    this.wire.holdUntil(new Promise<void>((resolve) => (this.readOn = resolve)));
  }

  /** What waits is dropped. It was never acknowledged, so it is still the peer's to send. */
  stop(): void {
    this.stopped = true;
    this.waiting.length = 0;
    this.broker.capacity.forget(this.wake);
    this.readOn?.();
  }

  /** The broker calls it from the midst of a commit or a reload. */
  private readonly wake = (): void => queueMicrotask(() => this.resume());

  private resume(): void {
    for (let [frame] = this.waiting; frame; [frame] = this.waiting) {
      if (!this.submit(frame)) return;
      this.waiting.shift();
      this.waitingBytes -= weightOf(frame);
    }
    this.readOn?.();
  }

  /** Returns false if there is no room for it yet. */
  private submit(frame: Data): boolean {
    const route = this.route(frame);
    if (this.broker.capacity.room(route.queues, weightOf(frame), this.wake) <= 0) return false;
    const arrival = attempt(() => this.broker.arriveWhole(toMessage(frame, route.from)));
    if (arrival instanceof Refusal) this.giveUp(arrival.message);
    else this.store(frame, route, arrival);
    const { backlog } = this.login.intake;
    if (backlog) this.wire.holdUntil(backlog);
    return true;
  }

  private route(frame: Data): Route {
    const { book, channel } = this.terminal;
    const [from, to] = [book.addressOf(frame.from), book.addressOf(frame.to)];
    if (to === undefined) return { to: frame.to, queues: [], refusal: this.unknown('recipient', frame.to) };
    if (from === undefined) return { to, queues: [], refusal: this.unknown('sender', frame.from) };
    const plan = attempt(() => this.producer.plan(to));
    if (plan instanceof Refusal) return { to, queues: [], refusal: plan };
    return { to, from: frame.from === channel.id ? undefined : from, queues: plan.limiting };
  }

  private unknown(party: string, id: string): Refusal {
    const node = this.broker.directory.node.text;
    const text = `${node} knows no address for the ${party}'s STDP id ${JSON.stringify(id)}; add it to stdp.ids`;
    this.broker.letters.blame('unknown-address', this.terminal.channel.address, text);
    return new Refusal('unknown-address', text);
  }

  /** A dead letter is acknowledged like any other message: it is stored, and sending it again would not help. */
  private store(frame: Data, { to, refusal }: Route, arrival: Arrival): void {
    if (this.terminal.channel.uniqueIds) arrival.draft.dedupId = repeatIdOf(frame);
    const send: Send | Refusal = refusal ?? attempt(() => this.producer.prepare(arrival, to));
    if (send instanceof Refusal) {
      this.broker.countRefusal('stdp');
      const notify = frame.to !== this.terminal.channel.nodeId || ++this.nodeNotices <= NODE_NOTICES_MAX;
      const done = (stored: boolean): void => (stored ? this.acknowledge(frame) : this.giveUp('the storage is full'));
      this.producer.abandon(arrival, to, send, done, notify);
    } else this.producer.submit([send], (late) => (late ? this.giveUp(late.message) : this.acknowledge(frame)));
  }

  private acknowledge({ ctrl, attr, from, to, length, id }: Data): void {
    this.wire.send('ack', { ctrl, attr, from: to, to: from, length, id, result: OK, ownId: this.ownIds.next() });
  }

  /** No later frame may overtake the one that stays with the peer. */
  private giveUp(cause: string): void {
    this.login.intake.cancel();
    this.wire.party.fault(`a message could not be stored: ${cause}`);
  }
}

function weightOf({ body }: Data): number {
  return body.length + FRAME_OVERHEAD_BYTES;
}

import {
  AmqpError,
  type Attach,
  type Connection,
  type DeliveryState,
  IncomingLink,
  type Link,
  OutgoingLink,
  ReceiverMode,
  SenderMode,
  type Service,
  type Session,
  type Transfer,
  terminus,
} from '../amqp/index.ts';
import type { Arrival, Delivery, Entry, Queue } from '../broker/index.ts';
import {
  type Content,
  Descriptor,
  type Encoder,
  parseAddress,
  Refusal,
  writeHeader,
  writeOwnSections,
} from '../message/index.ts';
import { Admission, LINK_SIZE_LIMITS } from './admission.ts';
import { Channel } from './channel.ts';
import { CHANNEL_NAME, ChannelReceiver, ChannelSender } from './channel-links.ts';
import type { Neighbour } from './neighbour.ts';
import { Recovery } from './recovery.ts';
import { decodeHello, decodeWelcome, encodeGreeting, notANode, readHop, VERSIONS, writeHop } from './wire.ts';

/** One connection between two nodes. Each end attaches the AMQP link on which it sends. */
export class LinkService implements Service {
  readonly container: string;
  readonly capabilities = [];
  readonly idleTimeoutMs: number;
  private readonly neighbour: Neighbour;
  private readonly peer: string;
  private readonly admission: Admission;
  private connection: Connection | undefined;
  private channel: Channel | undefined;
  private directionsDown = 2;
  private receives = false;
  private receivesCalls = false;

  constructor(neighbour: Neighbour, peer: string, idleTimeoutMs: number) {
    this.neighbour = neighbour;
    this.peer = peer;
    this.container = neighbour.broker.directory.node.text;
    this.idleTimeoutMs = idleTimeoutMs;
    this.admission = new Admission(neighbour, (error) => this.connection?.close(AmqpError.from(error)));
  }

  get isUp(): boolean {
    return this.directionsDown === 0;
  }

  begun(session: Session): void {
    if (this.connection) throw notANode();
    this.connection = session.connection;
    this.watch(new Forwarder(session, this.neighbour, () => this.directionUp()));
  }

  attach(session: Session, attach: Attach): Link {
    if (attach.name === CHANNEL_NAME) return this.attachChannel(session, attach);
    if (attach.role !== 'sender' || this.receives) throw notANode();
    const hello = decodeHello(attach.properties);
    const { node } = this.neighbour.broker.directory;
    const expected = this.neighbour.address;
    if (parseAddress(hello.receiver).key !== node.key || parseAddress(attach.name).key !== expected.key) {
      const text = `${attach.name} expects ${hello.receiver} on this link, but ${node.text} expects ${expected.text}`;
      throw new Refusal('unauthorized', text);
    }
    this.receives = true;
    this.neighbour.adopt(session.connection);
    const version = Math.max(...VERSIONS.filter((own) => hello.versions.includes(own)));
    const welcome = encodeGreeting({ version, findings: this.neighbour.greet(hello) });
    const link = new Receiver(session, attach, this.neighbour, this.admission);
    link.isHeld = this.neighbour.lacks(hello.confirmed);
    this.directionUp();
    session.resume();
    this.watch(link.open(attach, terminus(Descriptor.target, node.text), welcome));
    const channel = hello.calls && this.openChannel(session);
    if (channel && link.isHeld) {
      void new Recovery(this.neighbour, channel, this.admission, hello.confirmed).run().then(() => link.letGo());
    }
    return link;
  }

  async settled(): Promise<void> {
    await this.admission.checking;
    await this.admission.intake.draining;
    await this.neighbour.broker.settled();
  }

  /** What this connection has not accepted yet will come again, and must not move positions behind the next one. */
  ended(cause: string): void {
    this.admission.intake.cancel();
    this.channel?.close(cause);
    this.neighbour.down(this.neighbour.role === 'parent' ? `${this.peer}: ${cause}` : cause, this.connection);
  }

  private openChannel(session: Session): Channel {
    const { neighbour } = this;
    const sender = new ChannelSender(session);
    const caller = { node: neighbour.address.text, role: neighbour.role };
    this.watch(sender);
    this.channel = new Channel(caller, neighbour.handlers, (id, part, payload) => sender.send(id, part, payload));
    neighbour.channel = this.channel;
    return this.channel;
  }

  /** The peer attaches it after its link for messages, with which it has said who it is. */
  private attachChannel(session: Session, attach: Attach): Link {
    if (attach.role !== 'sender' || !this.channel || this.receivesCalls) throw notANode();
    this.receivesCalls = true;
    return this.watch(new ChannelReceiver(session, attach, this.channel));
  }

  private directionUp(): void {
    if (--this.directionsDown === 0) this.neighbour.up(this.peer);
  }

  /** Half a link is of no use. */
  private watch(link: Link): Link {
    link.onStop = (error) => queueMicrotask(() => link.session.connection.close(error ?? notANode()));
    return link;
  }
}

/** Sends the link's queue. The receiver skips what it has, so after a cut everything unconfirmed goes again. */
class Forwarder extends OutgoingLink {
  private readonly neighbour: Neighbour;
  private onWelcome: (() => void) | undefined;
  private previous: Entry | undefined;

  constructor(session: Session, neighbour: Neighbour, onWelcome: () => void) {
    super(session, neighbour.broker, neighbour.queue);
    this.neighbour = neighbour;
    this.onWelcome = onWelcome;
    const { directory, store } = neighbour.broker;
    const receiver = neighbour.address.text;
    this.sendAttach({
      name: directory.node.text,
      role: 'sender',
      senderMode: SenderMode.unsettled,
      receiverMode: ReceiverMode.first,
      source: terminus(Descriptor.source, directory.node.text),
      target: terminus(Descriptor.target, receiver),
      deliveryCount: 0,
      messageBytesMax: 0,
      properties: encodeGreeting({
        versions: VERSIONS,
        receiver,
        calls: true,
        resends: true,
        epochs: store.epochs,
        confirmed: neighbour.confirmed.values,
      }),
    });
  }

  override awaits({ role }: Attach): boolean {
    return role === 'receiver' && this.onWelcome !== undefined;
  }

  override answered({ target, properties }: Attach): void {
    const { onWelcome } = this;
    this.onWelcome = undefined;
    if (!target) return;
    this.neighbour.report(decodeWelcome(properties).findings);
    onWelcome?.();
  }

  /**
   * Only one connection may send, or a later message could overtake an earlier one and have it skipped. For the same
   * reason it waits for a bridge that served this neighbour before to let go.
   */
  override appetite(): number {
    const { neighbour } = this;
    const isAlone = neighbour.queue.consumers.every(({ sink, browses }) => browses || sink instanceof Forwarder);
    return isAlone && neighbour.uses(this.session.connection) ? super.appetite() : 0;
  }

  override settle(delivery: Delivery, state: DeliveryState | undefined): void {
    if (state?.outcome?.kind !== 'accepted') throw notANode();
    const { pacer } = this.broker.store.committer;
    pacer.unhurried = true;
    this.neighbour.confirmed.advance(delivery.entry.lane.number, delivery.entry.seq);
    super.settle(delivery, state);
    pacer.unhurried = false;
  }

  protected writeHead(out: Encoder, { entry }: Delivery, content: Content): void {
    writeHeader(out, content, 0);
    writeHop(out, entry, content, this.previous);
    writeOwnSections(out, content);
    this.previous = entry;
  }

  protected override blamesPeer(): boolean {
    return false;
  }
}

class Receiver extends IncomingLink {
  /** While older messages are being recovered, the sender gets no credit. */
  isHeld = false;
  private readonly admission: Admission;
  private readonly back: Queue;
  private label = '';
  private isResent = false;
  private to = '';

  constructor(session: Session, attach: Attach, neighbour: Neighbour, admission: Admission) {
    super(session, attach, neighbour.broker, admission.intake, LINK_SIZE_LIMITS);
    this.back = neighbour.queue;
    this.admission = admission;
  }

  letGo(): void {
    this.isHeld = false;
    this.grant();
  }

  protected override room(): number {
    return this.isHeld ? 0 : super.room(this.back);
  }

  protected receive(arrival: Arrival, transfer: Transfer): void {
    const { admission } = this;
    const { seq, counter, expiresAt, label = this.label, to = this.to } = readHop(arrival.draft.deliveryAnnotations);
    if (label !== this.label) this.isResent = label.includes('"resent":true');
    this.label = label;
    this.to = to;
    admission.admit(arrival, { seq, counter, expiresAt, label, to }, this.isResent, () => this.confirm(transfer));
    if (admission.checking) this.session.connection.transport.holdUntil(admission.checking);
  }

  /** A gap would be skipped for good, so a message that cannot be read ends the link. */
  protected override refuse(_transfer: Transfer, cause: unknown): void {
    this.fail(AmqpError.from(cause));
  }
}

import {
  AmqpError,
  type Attach,
  type Connection,
  type Link,
  type Service,
  type Session,
  terminus,
} from '../amqp/index.ts';
import { Descriptor, parseAddress, Refusal } from '../message/index.ts';
import { Admission } from './admission.ts';
import { Channel } from './channel.ts';
import { CHANNEL_NAME, ChannelReceiver, ChannelSender } from './channel-links.ts';
import { Forwarder } from './forwarder.ts';
import type { Neighbour } from './neighbour.ts';
import { Receiver } from './receiver.ts';
import { Recovery } from './recovery.ts';
import { decodeHello, encodeGreeting, notANode, VERSIONS } from './wire.ts';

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

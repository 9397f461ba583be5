import {
  type Attach,
  type DeliveryState,
  OutgoingLink,
  ReceiverMode,
  SenderMode,
  type Session,
  terminus,
} from '../amqp/index.ts';
import type { Delivery, Entry } from '../broker/index.ts';
import { type Content, Descriptor, type Encoder, writeHeader, writeOwnSections } from '../message/index.ts';
import type { Neighbour } from './neighbour.ts';
import { decodeWelcome, encodeGreeting, notANode, VERSIONS, writeHop } from './wire.ts';

/** Sends the link's queue. The receiver skips what it has, so after a cut everything unconfirmed goes again. */
export class Forwarder extends OutgoingLink {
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
    this.broker.store.committer.pacer.during('unhurried', () => {
      this.neighbour.confirmed.advance(delivery.entry.lane.number, delivery.entry.seq);
      super.settle(delivery, state);
    });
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

import type { Delivery } from '../broker/index.ts';
import { type Decoder, Descriptor } from '../message/index.ts';
import { type Attach, readAttach } from './attach.ts';
import type { Connection } from './connection.ts';
import { AmqpError, cutShort, illegal, missing, overLimit } from './errors.ts';
import { type Flow, type Link, RefusedLink } from './link.ts';
import type { OutgoingLink } from './outgoing-link.ts';
import type { Output } from './output.ts';
import { accepted, type DeliveryState, readState, type StateWriter } from './states.ts';
import { Unsettled } from './unsettled.ts';

const LINKS_MAX = 16_384;
/** Link credit and the socket hold senders back; the session's window never does. */
const WINDOW = 0x7fffffff;
/** The property of a flow frame that tells a sender why it gets no credit. */
const HELD_BACK = 'aos2:held-back';

/** One session (AMQP 2.5): its transfer windows, its links and its unsettled deliveries. */
export class Session {
  readonly connection: Connection;
  readonly channel: number;
  readonly output: Output;
  /** Transfer frames that the peer will take. */
  window = 0;
  /** Set once nothing more may be sent on the channel. */
  over = false;
  /** Outgoing deliveries by id. */
  readonly unsettled = new Unsettled<Delivery>();
  /** For a link that is no consumer, and so keeps its own deliveries: those from `first` to `span` after it have ended. */
  onSettled: ((first: number, span: number, state: DeliveryState | undefined) => void) | undefined;
  private nextIncomingId = 0;
  private nextOutgoingId = 0;
  private nextDeliveryId = 0;
  /** By our handle, and by the peer's once it has attached. */
  private readonly links: (Link | undefined)[] = [];
  private readonly peerLinks = new Map<number, Link>();
  /** A run of accepted deliveries that is yet to be reported. */
  private acceptedRun: { first: number; last: number; readonly settles: boolean } | undefined;

  constructor(connection: Connection, channel: number, peerChannel: number | undefined) {
    this.connection = connection;
    this.channel = channel;
    this.output = connection.output;
    this.output
      .begin(channel, Descriptor.begin)
      .ushort(peerChannel)
      .uint(0)
      .uint(WINDOW)
      .uint(WINDOW)
      .uint(LINKS_MAX - 1);
    this.output.end(5);
  }

  begun(fields: Decoder): void {
    this.nextIncomingId = fields.uint() ?? missing('next-outgoing-id');
    this.window = fields.uint() ?? missing('incoming-window');
  }

  frame(performative: number | undefined, fields: Decoder, payload: Decoder): void {
    if (performative === Descriptor.transfer) {
      this.nextIncomingId = (this.nextIncomingId + 1) >>> 0;
      this.linkOf(fields.uint()).transfer(fields, payload);
    } else if (performative === Descriptor.disposition) this.disposition(fields);
    else if (performative === Descriptor.flow) this.flow(fields);
    else if (performative === Descriptor.attach) this.attach(readAttach(fields));
    else if (performative === Descriptor.detach) this.detach(fields);
    else if (performative === Descriptor.end) this.end();
    else throw new AmqpError('amqp:decode-error', 'A frame holds an unknown performative');
  }

  /** Gives a new link its handle. */
  register(link: Link): number {
    const free = this.links.indexOf(undefined);
    const handle = free < 0 ? this.links.length : free;
    this.links[handle] = link;
    this.connection.usage.links++;
    return handle;
  }

  /** The id that the next delivery gets if `sentTransfer` follows. */
  get deliveryId(): number {
    return this.nextDeliveryId;
  }

  sentTransfer(startsDelivery: boolean): void {
    this.window--;
    this.nextOutgoingId = (this.nextOutgoingId + 1) >>> 0;
    if (startsDelivery) this.nextDeliveryId = (this.nextDeliveryId + 1) >>> 0;
  }

  sendFlow(link?: { handle: number; deliveryCount: number; credit: number }, drain = false, heldFor?: string): void {
    const out = this.output.begin(this.channel, Descriptor.flow);
    out.uint(this.nextIncomingId).uint(WINDOW).uint(this.nextOutgoingId).uint(WINDOW);
    if (link) out.uint(link.handle).uint(link.deliveryCount).uint(link.credit).null().boolean(drain);
    if (heldFor === undefined) this.output.end(link ? 9 : 4);
    else {
      const properties = out.null().map();
      out.symbol(HELD_BACK).string(cutShort(heldFor)).close(properties, 2);
      this.output.end(11);
    }
  }

  /** Reports an incoming delivery as accepted. Those of one commit share a frame. */
  accept(id: number, settles: boolean): void {
    const run = this.acceptedRun;
    if (run?.settles === settles && id === run.last + 1) {
      run.last = id;
      return;
    }
    if (run) this.reportAccepted();
    else queueMicrotask(() => this.reportAccepted());
    this.acceptedRun = { first: id, last: id, settles };
  }

  sendDisposition(asReceiver: boolean, first: number, last: number, settles: boolean, state: StateWriter): void {
    state(
      this.output
        .begin(this.channel, Descriptor.disposition)
        .boolean(asReceiver)
        .uint(first)
        .uint(last)
        .boolean(settles),
    );
    this.output.end(5);
  }

  /** There may be room to send again. */
  resume(): void {
    for (const link of this.links) link?.resume();
  }

  stop(error?: AmqpError): void {
    for (const link of this.links) if (link) this.release(link, error);
  }

  private reportAccepted(): void {
    const run = this.acceptedRun;
    this.acceptedRun = undefined;
    if (run) this.sendDisposition(true, run.first, run.last, run.settles, accepted);
  }

  private linkOf(handle: number | undefined): Link {
    const link = this.peerLinks.get(handle ?? missing('handle'));
    if (!link) throw new AmqpError('amqp:session:unattached-handle', `No link has the handle ${handle}`);
    return link;
  }

  private attach(attach: Attach & { readonly handle: number }): void {
    if (this.peerLinks.has(attach.handle)) {
      throw new AmqpError('amqp:session:handle-in-use', `The handle ${attach.handle} is in use`);
    }
    if (this.connection.usage.links >= LINKS_MAX) throw overLimit(LINKS_MAX, 'links');
    let link = this.links.find((own) => own?.awaits(attach));
    if (link) link.answered(attach);
    else {
      try {
        link = this.connection.service.attach(this, attach);
      } catch (error) {
        link = new RefusedLink(this, attach, AmqpError.from(error));
      }
    }
    this.peerLinks.set(attach.handle, link);
  }

  private flow(fields: Decoder): void {
    const peerNextId = fields.uint() ?? 0;
    const peerWindow = fields.uint() ?? missing('incoming-window');
    const wasShut = this.window <= 0;
    this.window = peerWindow - ((this.nextOutgoingId - peerNextId) >>> 0);
    const handle = fields.skip(2).uint();
    const flow: Flow = {
      deliveryCount: fields.uint(),
      credit: fields.uint(),
      drain: fields.skip().boolean() ?? false,
      echo: fields.boolean() ?? false,
    };
    if (handle !== undefined) this.linkOf(handle).flow(flow);
    else if (flow.echo) this.sendFlow();
    if (wasShut && this.window > 0) this.resume();
  }

  private disposition(fields: Decoder): void {
    // We keep no state about incoming deliveries, so a sender's disposition changes nothing.
    if (!(fields.boolean() ?? missing('role'))) return;
    const first = fields.uint() ?? missing('first');
    const span = ((fields.uint() ?? first) - first) >>> 0;
    const settled = fields.boolean() ?? false;
    const stateAt = fields.at;
    const state = readState(fields);
    if (span > WINDOW) throw illegal('A disposition ends before it starts');
    if (!settled && !state?.outcome) return;
    this.onSettled?.(first, span, state);
    this.unsettled.settle(first, span, (delivery) => (delivery.consumer.sink as OutgoingLink).settle(delivery, state));
    if (settled) return;
    // The receiver waits for us to settle first, which we do once its outcome is stored.
    const encoded = Buffer.from(fields.bytes.subarray(stateAt, fields.at));
    void this.connection.service.settled().then(() => {
      if (!this.over) this.sendDisposition(false, first, (first + span) >>> 0, true, (out) => out.raw(encoded));
    });
  }

  private detach(fields: Decoder): void {
    const handle = fields.uint();
    const link = this.linkOf(handle);
    const closed = fields.boolean() ?? false;
    const peerError = AmqpError.read(fields);
    const isRequest = closed && !link.stopped && !peerError;
    let error: AmqpError | undefined;
    link.stop(peerError);
    try {
      if (isRequest) link.closedByPeer();
    } catch (refusal) {
      error = AmqpError.from(refusal);
    }
    this.connection.answerWhenSettled(() => {
      this.reportAccepted();
      link.sendDetach(closed, error);
      this.peerLinks.delete(handle as number);
      this.release(link);
    });
  }

  private end(): void {
    this.stop();
    this.connection.answerWhenSettled(() => {
      this.reportAccepted();
      this.over = true;
      this.output.begin(this.channel, Descriptor.end);
      this.output.end(0);
    });
  }

  private release(link: Link, error?: AmqpError): void {
    link.stop(error);
    link.detached = true;
    if (this.links[link.handle] !== link) return;
    if (!(link instanceof RefusedLink)) this.connection.service.linkEnded?.();
    this.links[link.handle] = undefined;
    this.connection.usage.links--;
  }
}

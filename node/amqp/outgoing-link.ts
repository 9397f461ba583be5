import {
  ACCEPTED,
  type Broker,
  type Consumer,
  type Delivery,
  FAILED,
  type Outcome,
  type Queue,
  type Reading,
  type Sink,
} from '../broker/index.ts';
import type { Content, Encoder } from '../message/index.ts';
import { type Attach, SenderMode } from './attach.ts';
import { type Flow, Link } from './link.ts';
import type { Session } from './session.ts';
import type { DeliveryState } from './states.ts';

/** Each holds a part or two of a large body, so a connection delivers nothing new while it has this many. */
const STREAMS_MAX = 64;

/** A message that needs more than one frame. */
interface Stream {
  readonly delivery: Delivery;
  /** Set by its first frame. */
  id: number | undefined;
  /** Bytes that are ready to go, and bytes in all that have not gone. */
  readonly pieces: Buffer[];
  left: number;
  readonly blob: number;
  /** A browsed message may be consumed, and any other settled, before all of it has gone. */
  readonly releaseBlob: () => void;
  unread: number;
  part: number;
  reading: boolean;
}

/** The sending end of a link: a consumer of one queue. */
export abstract class OutgoingLink extends Link implements Sink {
  protected readonly broker: Broker;
  protected readonly consumer: Consumer;
  /** What becomes of a delivery that is settled with no outcome. */
  protected defaultOutcome: Outcome = FAILED;
  private presettles = false;
  private messageBytesMax = 0;
  private drain = false;
  private stream: Stream | undefined;
  /** A message that is being converted, and then waits for credit and window. */
  private awaited: { readonly delivery: Delivery; content?: Content } | undefined;

  constructor(session: Session, broker: Broker, queue: Queue, reading?: Reading) {
    super(session);
    this.broker = broker;
    this.consumer = queue.attach(this, { ...reading, protocol: queue.kind === 'link' ? 'link' : 'amqp' });
  }

  /** Writes all that comes before the body. */
  protected abstract writeHead(out: Encoder, delivery: Delivery, content: Content): void;

  /** Answers the attach of a receiver. */
  open(attach: Attach, source: Buffer): this {
    this.presettles = attach.senderMode === SenderMode.settled;
    this.messageBytesMax = attach.messageBytesMax;
    this.sendAttach({ ...attach, role: 'sender', source, deliveryCount: 0, messageBytesMax: 0, properties: undefined });
    return this;
  }

  settle(delivery: Delivery, state: DeliveryState | undefined): void {
    this.consumer.settle(delivery, state?.outcome ?? this.defaultOutcome);
  }

  appetite(): number {
    const { window, output, connection } = this.session;
    const isBusy = this.stream !== undefined || this.awaited !== undefined || connection.usage.streams >= STREAMS_MAX;
    return isBusy || window <= 0 || output.congested ? 0 : this.credit;
  }

  deliver(delivery: Delivery, content: Content): void {
    const { output, connection, channel, deliveryId } = this.session;
    const out = output.transfer(channel, this.handle, deliveryId, this.presettles);
    const headAt = out.at;
    this.writeHead(out, delivery, content);
    const bodyBytes = content.bytes - content.bodyAt;
    const bytes = out.at - headAt + bodyBytes;
    if (bytes > this.messageBytesMax && this.messageBytesMax > 0) {
      output.discard();
      const reason = `its ${bytes} bytes exceed the recipient's limit of ${this.messageBytesMax}`;
      this.consumer.settle(delivery, { kind: 'returned', failed: true, notHere: false, reason });
    } else if (!content.blob && output.frameBytes + bodyBytes <= connection.frameBytesMax) {
      out.raw(content.sections, content.bodyAt);
      output.endFrame();
      this.started(delivery);
      this.finished(delivery);
    } else {
      const pieces = [Buffer.from(out.bytes.subarray(headAt, out.at)), content.sections.subarray(content.bodyAt)];
      output.discard();
      const { blob, blobBytes: unread } = content;
      const releaseBlob = this.broker.store.blobs.keep(blob);
      this.stream = {
        delivery,
        id: undefined,
        pieces,
        left: bytes,
        blob,
        releaseBlob,
        unread,
        part: 0,
        reading: false,
      };
      connection.usage.streams++;
      this.resume();
    }
  }

  exhausted(): void {
    if (!this.drain || this.stream || (this.awaited && this.credit > 0) || this.stopped) return;
    this.drain = false;
    this.deliveryCount = (this.deliveryCount + this.credit) >>> 0;
    this.credit = 0;
    this.session.sendFlow(this, true);
  }

  override flow({ deliveryCount = 0, credit, drain, echo }: Flow): void {
    if (this.stopped) return;
    if (credit !== undefined) this.credit = Math.max(credit - ((this.deliveryCount - deliveryCount) >>> 0), 0);
    this.drain = drain;
    if (echo) this.session.sendFlow(this, drain);
    this.proceed();
  }

  override resume(): void {
    const { session, stream } = this;
    if (this.stopped) return;
    while (stream && stream === this.stream) {
      this.readAhead(stream);
      if (stream.pieces.length === 0 || session.window <= 0 || session.output.congested) return;
      this.sendPiece(stream);
    }
    this.proceed();
  }

  protected override release(): void {
    const { unsettled, connection } = this.session;
    unsettled.forget(({ consumer }) => consumer === this.consumer);
    this.endStream();
    this.consumer.close(connection.blame && this.blamesPeer());
  }

  protected blamesPeer(): boolean {
    return true;
  }

  protected deliverLater(delivery: Delivery, converted: Promise<Content>): void {
    this.awaited = { delivery };
    void converted.then((content) => {
      this.awaited = { delivery, content };
      this.resume();
    });
  }

  private proceed(): void {
    const { awaited } = this;
    if (awaited?.content && this.credit > 0 && this.session.window > 0) {
      this.awaited = undefined;
      this.deliver(awaited.delivery, awaited.content);
    }
    if (this.credit === 0) this.exhausted();
    else this.consumer.pump();
  }

  private endStream(): void {
    if (!this.stream) return;
    const { connection } = this.session;
    this.stream.releaseBlob();
    this.stream = undefined;
    if (connection.usage.streams-- >= STREAMS_MAX) queueMicrotask(() => connection.writable());
  }

  private started(delivery: Delivery): void {
    if (!this.presettles && !this.consumer.browses) this.session.unsettled.add(this.session.deliveryId, delivery);
    this.session.sentTransfer(true);
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    this.credit--;
  }

  private finished(delivery: Delivery): void {
    if (this.presettles) this.consumer.settle(delivery, ACCEPTED);
    if (this.credit === 0) this.exhausted();
  }

  private sendPiece(stream: Stream): void {
    const { output, connection, channel, deliveryId } = this.session;
    output.transfer(channel, this.handle, stream.id ?? deliveryId, this.presettles);
    stream.left = output.endTransfer(stream.pieces, stream.left, connection.frameBytesMax);
    if (stream.id === undefined) this.started(stream.delivery);
    else this.session.sentTransfer(false);
    stream.id ??= deliveryId;
    if (stream.left > 0) return;
    this.endStream();
    this.finished(stream.delivery);
  }

  /** Keeps one part of a blob ready behind the one that is being sent. */
  private readAhead(stream: Stream): void {
    if (stream.unread === 0 || stream.reading || stream.pieces.length > 1) return;
    stream.reading = true;
    void this.broker.store.blobs.readPart(stream.blob, stream.part++).then((part) => {
      if (stream !== this.stream || !part) return;
      stream.reading = false;
      stream.unread -= part.length;
      stream.pieces.push(part);
      this.resume();
    });
  }
}

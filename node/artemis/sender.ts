import { type Arrival, type Send, SendOrder, type UnitOfWork } from '../broker/index.ts';
import { asRefusal, encodeMessage, type Head, Refusal } from '../message/index.ts';
import type { Context } from './context.ts';
import type { ProducerCredits } from './credits.ts';
import { duplicateIdOf, readCoreHead } from './heads.ts';
import { arriveInOnePiece, LargeSend, WHOLE_BYTES_MAX } from './large-send.ts';
import { PACKET_HEADER_BYTES, Version } from './packets.ts';
import type { Replies, Request } from './replies.ts';
import { CoreReader } from './wire.ts';

/** What a sender needs to know of its session. */
export interface SenderSession {
  readonly context: Context;
  readonly replies: Replies;
  readonly credits: ProducerCredits;
  /** The transaction that a send joins, unless sends commit by themselves. Throws if the session may not send. */
  unitForSend(): UnitOfWork | undefined;
}

/** Takes the messages that a session sends. A refusal always reaches the sender: by an answer, a commit or a notice. */
export class Sender {
  private readonly session: SenderSession;
  private readonly context: Context;
  private readonly order: SendOrder;
  private large: LargeSend | undefined;

  constructor(session: SenderSession) {
    this.session = session;
    this.context = session.context;
    this.order = new SendOrder(this.context.broker.store, this.context.login.intake, {
      isShared: () => session.replies.waiting > 1,
      isMidMessage: () => this.large !== undefined,
    });
  }

  /** Throws for a packet that cannot be read, and past the connection's limit on unfinished messages. */
  send(input: CoreReader, request: Request): void {
    const { broker, destinations } = this.context;
    const message = this.readTail(input, request);
    const bodyBytes = message.i32() - PACKET_HEADER_BYTES;
    if (bodyBytes < 0) throw new Refusal('malformed', "A message's body has a negative size");
    const body = message.raw(bodyBytes);
    const sent = readCoreHead(message, destinations, broker.sizeLimits);
    if (sent.compressed || bodyBytes > WHOLE_BYTES_MAX) {
      this.close();
      this.large = new LargeSend(this.context, sent);
      this.addChunk(body, true, request);
    } else this.accept(sent.head, () => arriveInOnePiece(broker, sent, body), request);
  }

  /** An unfinished message before it is one whose `send` has failed at the client. */
  beginLarge(input: CoreReader): void {
    const { broker, destinations } = this.context;
    this.close();
    this.large = new LargeSend(this.context, readCoreHead(input, destinations, broker.sizeLimits));
  }

  continueLarge(input: CoreReader, request: Request): void {
    const chunk = this.readTail(input, request);
    this.addChunk(chunk.sized(), !chunk.bool(), request);
  }

  close(): void {
    this.large?.close();
    this.large = undefined;
  }

  /** Reads the fields at the end of the packet, and returns what comes before them. */
  private readTail(input: CoreReader, request: Request): CoreReader {
    const { version } = this.context.output;
    const correlated = version >= Version.correlation;
    const tailBytes = 1 + (correlated ? 8 : 0) + (version >= Version.producerId ? 4 : 0);
    const before = new CoreReader(input.bytes, input.advance(Math.max(input.left - tailBytes, 0)), input.at);
    request.wantsAnswer = input.bool();
    if (correlated) request.correlation = input.i64();
    return before;
  }

  private addChunk(chunk: Buffer, last: boolean, request: Request): void {
    const { large } = this;
    if (!large) throw new Refusal('malformed', 'A chunk came outside a large message');
    const done = (): void => {
      if (!last) this.session.replies.finish(request);
      else {
        this.large = undefined;
        this.accept(large.sent.head, () => large.finish(), request);
        large.close();
      }
    };
    const backlog = large.add(chunk, last);
    if (backlog) this.context.holdUntil(backlog, done);
    else done();
  }

  private accept(head: Head, arrive: () => Arrival, request: Request): void {
    const { login } = this.context;
    let unit: UnitOfWork | undefined;
    let arrival: Arrival | undefined;
    try {
      unit = this.session.unitForSend();
      arrival = arrive();
      arrival.draft.dedupId ??= duplicateIdOf(head);
      const isAwaited = this.session.replies.isAwaited(request);
      const send = this.prepare(arrival, head.to, !unit && isAwaited);
      if (unit) {
        unit.send(send);
        this.session.replies.finish(request);
      } else {
        const done = (refusal?: Refusal): void =>
          refusal ? this.refuse(refusal, head, send, request, undefined) : this.session.replies.finish(request);
        // One that gets no answer is never sent again, so refusing those behind it would only make more dead letters.
        login.producer().submit([send], done, undefined, request.wantsAnswer && !isAwaited ? this.order : undefined);
      }
    } catch (error) {
      this.refuse(asRefusal(error), head, arrival, request, unit);
    }
    const { backlog } = login.intake;
    if (backlog) this.context.holdUntil(backlog);
  }

  /** A client without flow control cannot be held back, so a full queue refuses it. */
  private prepare(arrival: Arrival, to: string | undefined, awaitsEach: boolean): Send {
    const send = this.context.login.producer().prepare(arrival, to, awaitsEach);
    return this.session.credits.used ? send : { ...send, onCredit: false };
  }

  private refuse(
    refusal: Refusal,
    head: Head,
    arrival: Arrival | undefined,
    request: Request,
    unit: UnitOfWork | undefined,
  ): void {
    this.context.broker.countRefusal('core');
    unit?.spoil(refusal);
    if (unit || this.session.replies.isAwaited(request)) {
      arrival?.upload?.release();
      this.session.replies.finish(request, refusal);
    } else this.abandon(refusal, head, arrival, request);
  }

  /** The client may already count this message as sent, so it goes the way of one that is refused at a later node. */
  private abandon(
    refusal: Refusal,
    { messageId, to = '' }: Head,
    arrival: Arrival | undefined,
    request: Request,
  ): void {
    const { broker, login } = this.context;
    const producer = login.producer();
    const letter = arrival ?? broker.arriveWhole(encodeMessage({ messageId }, { kind: 'none' }));
    const reason = arrival ? refusal : new Refusal(refusal.code, `${refusal.message}; its content was not kept`);
    producer.abandon(letter, to, reason, (stored) => {
      if (stored) this.order.whenDue(refusal, () => this.session.replies.finish(request, refusal));
      else this.context.fail(refusal);
    });
  }
}

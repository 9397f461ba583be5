import { type Attach, type DeliveryState, type Flow, Unsettled } from '../../amqp/index.ts';
import { Descriptor, type Encoder, writeHeader, writeLabelledSections } from '../../message/index.ts';
import { Answers, type Awaited } from '../answers.ts';
import type { Outgoing, Target } from '../kind.ts';
import { REPEAT, withProperty } from '../properties.ts';
import { OwnLink } from './own-link.ts';

/** Artemis drops a message whose id the address has had lately. */
const DUPLICATE_ID = '_AMQ_DUPL_ID';
/** A described map's descriptor and format code, which its size follows. */
const MAP_START_BYTES = 4;

interface Parcel {
  readonly message: Outgoing;
  readonly batch: Awaited;
}

/** Sends to a queue or topic, and takes only the outcome `accepted` for a confirmation. */
export class TargetLink extends OwnLink implements Target {
  readonly messagesMax = 250;
  readonly batchesMax = 16;
  protected readonly role = 'sender';
  private readonly answers = new Answers(this.attempt);
  private waiting: Parcel[] = [];
  private readonly unsettled = new Unsettled<Parcel>();
  /** What is left of a message that needs more than one frame. */
  private rest: { readonly id: number; readonly pieces: Buffer[]; left: number } | undefined;
  private messageBytesMax = 0;

  send(messages: readonly Outgoing[]): Promise<void> {
    return this.answers.expect(messages.length, (batch) => {
      for (const message of messages) this.waiting.push({ message, batch });
      this.resume();
    });
  }

  override flow({ deliveryCount = 0, credit, echo }: Flow): void {
    if (credit !== undefined) this.credit = Math.max(credit - ((this.deliveryCount - deliveryCount) >>> 0), 0);
    if (echo) this.session.sendFlow(this);
    this.resume();
  }

  override resume(): void {
    const { session, waiting } = this;
    let started = 0;
    while (!this.stopped && session.window > 0 && !session.output.congested) {
      if (this.rest) this.sendPiece(this.rest, false);
      else if (started < waiting.length && this.credit > 0 && !this.answers.trouble)
        this.start(waiting[started++] as Parcel);
      else break;
    }
    if (started > 0) this.waiting = waiting.slice(started);
  }

  protected attached({ messageBytesMax }: Attach): void {
    this.messageBytesMax = messageBytesMax;
    this.session.onSettled = (first, span, state) =>
      this.unsettled.settle(first, span, (parcel) => this.settle(parcel, state));
  }

  private start(parcel: Parcel): void {
    const { output, connection, channel, deliveryId: id } = this.session;
    const { sections, bodyAt } = parcel.message.content;
    const out = output.transfer(channel, this.handle, id, false);
    const headAt = out.at;
    this.writeHead(out, parcel.message);
    const bytes = out.at - headAt + sections.length - bodyAt;
    this.answers.sent();
    if (bytes > this.messageBytesMax && this.messageBytesMax > 0) {
      output.discard();
      parcel.message.refuse(`its ${bytes} bytes exceed the limit of ${this.messageBytesMax}`, true);
      this.answers.answered(parcel.batch);
      return;
    }
    this.unsettled.add(id, parcel);
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    this.credit--;
    if (output.frameBytes + sections.length - bodyAt <= connection.frameBytesMax) {
      out.raw(sections, bodyAt);
      output.endFrame();
      this.session.sentTransfer(true);
      return;
    }
    const head = Buffer.from(out.bytes.subarray(headAt, out.at));
    this.rest = { id, pieces: [head, sections.subarray(bodyAt)], left: bytes };
    output.discard();
    this.sendPiece(this.rest, true);
  }

  /** It goes as durable whatever its sender said, since the confirmation must mean that it is stored. */
  private writeHead(out: Encoder, message: Outgoing): void {
    const { copy, repeats, labelled } = message;
    // A sender must not choose the id, or it could have the messages of others dropped.
    let content = this.usesIds ? withProperty(message.content, DUPLICATE_ID) : message.content;
    if (repeats > 0) content = withProperty(content, REPEAT, true);
    writeHeader(out, content.durable ? content : content.with({ durable: true }), repeats);
    const map = out.at + content.propertiesAt + MAP_START_BYTES;
    if (labelled) writeLabelledSections(out, copy, content);
    else {
      out.raw(content.sections, 0, content.propertiesAt).map(Descriptor.applicationProperties);
      out.raw(content.sections, content.pairsAt, content.bodyAt).close(map, 2 * content.pairs);
    }
    if (this.usesIds)
      out
        .ascii(DUPLICATE_ID)
        .string(message.id)
        .close(map, out.bytes.readUInt32BE(map + 4) + 2);
  }

  private sendPiece(rest: NonNullable<TargetLink['rest']>, isFirst: boolean): void {
    const { output, connection, channel } = this.session;
    output.transfer(channel, this.handle, rest.id, false);
    rest.left = output.endTransfer(rest.pieces, rest.left, connection.frameBytesMax);
    if (rest.left === 0) this.rest = undefined;
    this.session.sentTransfer(isFirst);
  }

  private settle({ message, batch }: Parcel, state: DeliveryState | undefined): void {
    const { outcome, error } = state ?? {};
    const isFull = error?.condition === 'amqp:resource-limit-exceeded';
    if (outcome?.kind === 'accepted') message.confirm();
    else if (!isFull) message.refuse(error?.message ?? `its outcome is ${outcome?.kind ?? 'missing'}`);
    this.answers.answered(batch, isFull ? new Error(`the broker is full: ${error.message}`) : undefined);
  }
}

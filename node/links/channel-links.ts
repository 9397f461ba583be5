import { type Attach, type Flow, Link, ReceiverMode, SenderMode, type Session, terminus } from '../amqp/index.ts';
import { type Decoder, Descriptor } from '../message/index.ts';
import type { Channel } from './channel.ts';
import { notANode } from './wire.ts';

/** No node has this name, which the link for messages bears. */
export const CHANNEL_NAME = 'x-aos2 calls';

/** The windows of the calls bound what is on its way, so credit never has to. */
const CREDIT = 2 ** 20;
/** Parts wait only for the first credit. */
const WAITING_MAX = 4096;
const PREFIX_BYTES = 5;

/**
 * Sends each part of a call as a settled message: a data section with the call's id, the kind of part and its payload.
 * It does not wait for the socket, where a backlog of messages would always come first.
 */
export class ChannelSender extends Link {
  private readonly waiting: Buffer[] = [];
  private isAnswered = false;

  constructor(session: Session) {
    super(session);
    this.sendAttach({
      name: CHANNEL_NAME,
      role: 'sender',
      senderMode: SenderMode.settled,
      receiverMode: ReceiverMode.first,
      source: terminus(Descriptor.source, CHANNEL_NAME),
      target: terminus(Descriptor.target, CHANNEL_NAME),
      deliveryCount: 0,
      messageBytesMax: 0,
    });
  }

  send(id: number, part: number, payload: Buffer): void {
    if (this.stopped) return;
    const prefix = Buffer.alloc(PREFIX_BYTES, part);
    prefix.writeUInt32BE(id);
    if (this.waiting.push(Buffer.concat([prefix, payload])) > WAITING_MAX) this.fail(notANode());
    this.resume();
  }

  override awaits({ role, name }: Attach): boolean {
    return role === 'receiver' && name === CHANNEL_NAME && !this.isAnswered;
  }

  override answered(): void {
    this.isAnswered = true;
  }

  override flow({ deliveryCount = 0, credit = 0 }: Flow): void {
    this.credit = Math.max(credit - ((this.deliveryCount - deliveryCount) >>> 0), 0);
    this.resume();
  }

  override resume(): void {
    const { session, waiting } = this;
    const { output, channel } = session;
    while (waiting.length > 0 && this.credit > 0 && session.window > 0 && !this.stopped) {
      const message = waiting.shift() as Buffer;
      const out = output.begin(channel, Descriptor.transfer).uint(this.handle).uint(session.deliveryId);
      out.binary(message.subarray(0, PREFIX_BYTES)).uint(0).boolean(true);
      output.endFields(5);
      out.descriptor(Descriptor.data).binary(message);
      output.endFrame();
      session.sentTransfer(true);
      this.deliveryCount = (this.deliveryCount + 1) >>> 0;
      this.credit--;
    }
  }
}

export class ChannelReceiver extends Link {
  private readonly channel: Channel;

  constructor(session: Session, attach: Attach, channel: Channel) {
    super(session);
    this.channel = channel;
    this.deliveryCount = attach.deliveryCount;
    this.sendAttach({ ...attach, role: 'receiver' });
    this.grant();
  }

  override transfer(_fields: Decoder, payload: Decoder): void {
    if (this.stopped) return;
    const message = payload.descriptor() === Descriptor.data ? payload.binary() : undefined;
    if (!message || message.length < PREFIX_BYTES) throw notANode();
    this.deliveryCount = (this.deliveryCount + 1) >>> 0;
    if (--this.credit < CREDIT / 2) this.grant();
    this.channel.receive(message.readUInt32BE(), message.readUInt8(4), message.subarray(PREFIX_BYTES));
  }

  private grant(): void {
    this.credit = CREDIT;
    this.session.sendFlow(this);
  }
}

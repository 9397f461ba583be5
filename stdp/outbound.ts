import {
  ACCEPTED,
  BODY_FRAMING_BYTES,
  type Consumer,
  type Delivery,
  type Entry,
  type Sink,
} from '../node/broker/index.ts';
import { attempt, type Content, Refusal } from '../node/message/index.ts';
import { toBody, toNoticeBody } from './conversion.ts';
import { digits, type FrameOf, OK } from './frames.ts';
import type { Terminal } from './terminal.ts';
import type { Wire } from './wire.ts';

/** What the bits mean is not known. These are the values of the one client that is known to send data. */
const CTRL = '80';
const ATTR = '00';

/** The most that a character of code page 1025 takes in a stored text. */
const STORED_BYTES_A_CHARACTER = 3;

/** Sends a terminal's queue as data frames, and removes each message when it is acknowledged. */
export class Outbound implements Sink {
  /** By message id, oldest first. */
  readonly unanswered = new Map<string, Delivery>();
  /** Called after `stop`, when nothing is unanswered. */
  private onAnswered: (() => void) | undefined;
  private readonly terminal: Terminal;
  private readonly wire: Wire;
  private readonly consumer: Consumer;
  private state: 'sending' | 'loading' | 'stopped' = 'sending';

  constructor(terminal: Terminal, wire: Wire) {
    this.terminal = terminal;
    this.wire = wire;
    this.consumer = terminal.queue.attach(this, { protocol: 'stdp' });
    wire.output.onWritable = () => this.consumer.pump();
    this.consumer.pump();
  }

  appetite(): number {
    if (this.state !== 'sending' || this.wire.output.congested) return 0;
    return Math.max(this.terminal.channel.window - this.unanswered.size, 0);
  }

  deliver(delivery: Delivery, content: Content): void {
    const storedBytesMax = STORED_BYTES_A_CHARACTER * this.terminal.channel.messageBytesMax + BODY_FRAMING_BYTES;
    if (content.blobBytes > storedBytesMax) this.reject(delivery, this.tooLarge());
    else if (content.blob) void this.sendLarge(delivery, content);
    else this.send(delivery, content);
  }

  exhausted(): void {}

  /** Returns false if no message awaits this acknowledgement. */
  acknowledged({ id, result }: FrameOf<'ack'>): boolean {
    const delivery = this.unanswered.get(id);
    if (!delivery) return false;
    this.unanswered.delete(id);
    if (result === OK) this.consumer.settle(delivery, ACCEPTED);
    else {
      const reason = `the STDP peer answered with the result ${JSON.stringify(result)}`;
      this.consumer.settle(delivery, { kind: 'returned', failed: true, notHere: false, reason });
    }
    if (this.unanswered.size === 0) this.onAnswered?.();
    this.consumer.pump();
    return true;
  }

  /** Sends nothing more. Resolves when what has been sent is answered, or given back. */
  stop(): Promise<void> {
    this.state = 'stopped';
    return new Promise((resolve) => {
      this.onAnswered = resolve;
      if (this.unanswered.size === 0) resolve();
    });
  }

  close(blame: boolean): void {
    this.state = 'stopped';
    for (const [id, { entry }] of this.unanswered) this.terminal.ids.keep(entry.seq, id);
    this.unanswered.clear();
    this.consumer.close(blame);
    this.onAnswered?.();
  }

  private async sendLarge(delivery: Delivery, content: Content): Promise<void> {
    this.state = 'loading';
    const whole = await this.terminal.broker.wholeContent(content);
    if (this.state !== 'loading') return;
    this.state = 'sending';
    this.send(delivery, whole);
    this.consumer.pump();
  }

  private send(delivery: Delivery, content: Content): void {
    const { book, channel, ids } = this.terminal;
    const { entry } = delivery;
    const parts = attempt(() => ({ from: this.senderOf(entry), body: this.bodyOf(entry, content) }));
    if (parts instanceof Refusal) {
      this.reject(delivery, parts);
      return;
    }
    const { from, body } = parts;
    const id = ids.reclaim(entry.seq) ?? ids.next();
    const to = book.idOf(entry.to) ?? channel.id;
    this.unanswered.set(id, delivery);
    this.wire.send('data', { ctrl: CTRL, attr: ATTR, from, to, length: digits(body.length, 8), id }, body);
  }

  private senderOf({ label: { fields } }: Entry): string {
    const { book, channel, broker } = this.terminal;
    const id = fields.notice ? channel.nodeId : (book.idOf(fields.from) ?? book.defaultSender);
    if (id !== undefined) return id;
    // Where the node's id stands for a subscriber, others must not pass for that one.
    if (book.addressOf(channel.nodeId) === undefined) return channel.nodeId;
    const remedy = `add it to stdp.ids at ${broker.directory.node.text}, or set stdp.defaultSender there`;
    throw new Refusal('unknown-address', `the sender ${fields.from} has no STDP id; ${remedy}`);
  }

  private bodyOf({ label }: Entry, content: Content): Buffer {
    if (label.fields.notice) return toNoticeBody(content);
    const body = toBody(content);
    if (body.length > this.terminal.channel.messageBytesMax) throw this.tooLarge();
    return body;
  }

  private tooLarge(): Refusal {
    return new Refusal(
      'too-large',
      `its body exceeds stdp.messageSize, ${this.terminal.channel.messageBytesMax} bytes`,
    );
  }

  private reject(delivery: Delivery, { message }: Refusal): void {
    this.consumer.settle(delivery, {
      kind: 'rejected',
      reason: `it cannot go to ${delivery.entry.to} by STDP: ${message}`,
    });
  }
}

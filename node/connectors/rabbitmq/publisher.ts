import type { Writable } from 'node:stream';
import type { ConfirmChannel, Message } from 'amqplib';
import { Refusal } from '../../message/index.ts';
import { Answers, type Awaited } from '../answers.ts';
import type { Attempt, Outgoing, Target } from '../kind.ts';
import { Headers } from './headers.ts';
import { DUPLICATE_ID, toPublication } from './mapping.ts';

const PRECONDITION_FAILED = 406;

interface Published {
  readonly message: Outgoing;
  readonly bodyBytes: number;
  /** Why no queue has taken it. RabbitMQ says so before it confirms. */
  returned?: string;
}

/** Publishes as mandatory, and takes only a confirm of what was not returned for a confirmation. */
export class Publisher implements Target {
  readonly messagesMax = 250;
  readonly batchesMax = 8;
  /** While RabbitMQ holds publishers back, a new connection would only repeat what it has read. */
  keepsTime = false;
  readonly close: () => unknown;
  private readonly channel: ConfirmChannel;
  private readonly route: { readonly exchange: string; readonly key: string };
  private readonly answers: Answers;
  private readonly unconfirmed = new Map<string, Published>();
  private readonly headers = new Headers();
  private readonly socket: Writable;
  private isClosed = false;

  constructor(channel: ConfirmChannel, route: Publisher['route'], attempt: Attempt, close: () => unknown) {
    this.channel = channel;
    this.route = route;
    this.answers = new Answers(attempt);
    this.close = close;
    this.socket = Reflect.get(channel.connection, 'stream');
    this.socket.prependListener('drain', () => this.gather(process.nextTick));
    channel.on('return', ({ fields, properties }: Message) => {
      const published = this.unconfirmed.get(properties.headers?.[DUPLICATE_ID]);
      if (published) published.returned = String(Reflect.get(fields, 'replyText'));
    });
    channel.prependListener('error', (error) => this.blame(error));
    channel.prependListener('close', () => Object.assign(this, { isClosed: true }));
  }

  send(messages: readonly Outgoing[]): Promise<void> {
    return this.answers.expect(messages.length, (batch) => {
      for (const message of this.answers.trouble || this.isClosed ? [] : messages) this.publish(message, batch);
      this.gather((uncork) => process.nextTick(setImmediate, uncork));
    });
  }

  /** amqplib writes each message by itself, in its next turn or when the socket drains. One write costs both sides less. */
  private gather(afterWrites: (uncork: () => void) => unknown): void {
    this.socket.cork();
    afterWrites(() => this.socket.uncork());
  }

  private publish(message: Outgoing, batch: Awaited): void {
    const { exchange, key } = this.route;
    this.answers.sent();
    try {
      const { body, options } = toPublication(message, this.headers);
      const published = { message, bodyBytes: body.length };
      this.channel.publish(exchange, key, body, options, (error) => this.answered(published, batch, Boolean(error)));
      this.unconfirmed.set(message.id, published);
    } catch (error) {
      // amqplib throws a range error, before it has written anything, for headers that do not fit.
      if (!(error instanceof Refusal || error instanceof RangeError)) throw error;
      message.refuse(error instanceof Refusal ? error.message : 'its properties do not fit into headers', true);
      this.answers.answered(batch);
    }
  }

  /** A queue that is missing or full takes no message, while an exchange may route some and not others. */
  private answered({ message, returned }: Published, batch: Awaited, isRefused: boolean): void {
    if (this.isClosed) return;
    const { exchange, key } = this.route;
    let trouble: Error | undefined;
    this.unconfirmed.delete(message.id);
    if (isRefused) trouble = new Error('RabbitMQ takes no messages there: the queue is full, or has failed');
    else if (returned === undefined) message.confirm();
    else if (exchange) message.refuse(`the exchange ${exchange} has no queue for it (${returned})`);
    else trouble = new Error(`RabbitMQ has no queue ${key}`);
    this.answers.answered(batch, trouble);
  }

  /** RabbitMQ closes the channel at a message that is too large, and names it only by its size. */
  private blame(error: Error & { readonly code?: number }): void {
    if (error.code !== PRECONDITION_FAILED) return;
    const size = Number(/message size (\d+)/.exec(error.message)?.[1]);
    for (const { message, bodyBytes } of this.unconfirmed.values()) {
      if (bodyBytes === size) message.refuse(`its ${size} bytes exceed RabbitMQ's max_message_size`, true);
    }
  }
}

import { type Arrival, arriveWhole, type Upload } from '../../node/broker/index.ts';
import { encodeMessage, parseAddress, parseRecipients, Refusal } from '../../node/message/index.ts';
import { Feedback, Format, type MqMessage, nameIn, reportOn, unwrapXqh } from '../mq/index.ts';
import { type Arriving, fromMq, type Inbound } from '../profile/index.ts';
import type { RawMessage } from './calls.ts';
import type { Context } from './context.ts';
import { backoutsOf } from './descriptor.ts';
import { addressed } from './packing.ts';
import { capture } from './reports.ts';

export interface Readable {
  readonly arrival: Arrival;
  readonly inbound: Inbound;
}

/** Its arrival holds the raw bytes. */
export interface Poison {
  readonly arrival: Arrival;
  readonly reason: string;
}

export interface Report {
  readonly arrival: Arrival;
  readonly notice: 'delivered' | 'undeliverable';
}

/** What a source of messages may leave out, and how large they may be. */
export interface Terms extends Pick<Arriving, 'from' | 'to'> {
  readonly bodyBytesMax: number;
}

/** A batch from MQ in the node's form. Large bodies are on their way into the database. */
export class Unpacked {
  readonly messages: Readable[] = [];
  readonly poison: Poison[] = [];
  /** Those that a queue manager would have written, had a channel delivered the message. */
  readonly reports: Report[] = [];
  private readonly context: Context;
  private readonly terms: Terms;
  private readonly uploads: Upload[] = [];

  constructor(context: Context, terms: Terms) {
    this.context = context;
    this.terms = terms;
  }

  /** Never throws: whatever cannot be read is poison. */
  add(raw: RawMessage): void {
    let message: MqMessage | undefined;
    try {
      const backouts = backoutsOf(raw);
      if (backouts >= this.context.queue.policy.attemptsMax) {
        throw new Refusal('limit-exceeded', `It was backed out ${backouts} times`);
      }
      const outer = this.context.client.decode(raw);
      const transmitted = nameIn(outer.md.format) === Format.xqh;
      message = transmitted ? unwrapXqh(outer).message : outer;
      this.messages.push(this.read(message, transmitted));
      if (transmitted) this.report(message, Feedback.coa, 'delivered');
    } catch (error) {
      this.poison.push({ arrival: this.arrive(capture(raw)), reason: (error as Error).message });
      if (message) this.report(message, Feedback.applFirst, 'undeliverable');
    }
  }

  stored(): Promise<unknown> {
    return Promise.all(this.uploads.map((upload) => upload.stored));
  }

  /** To be called after the commit, or on giving the batch up. */
  release(): void {
    for (const upload of this.uploads) upload.release();
  }

  private read(message: MqMessage, transmitted: boolean): Readable {
    const { from, to, bodyBytesMax } = this.terms;
    const inbound = fromMq(this.context.peer.profile, message, { from, to, transmitted });
    parseAddress(inbound.from);
    parseRecipients(inbound.to);
    return { inbound, arrival: this.arrive(encodeMessage(inbound.head, inbound.body), bodyBytesMax) };
  }

  private report(original: MqMessage, feedback: number, notice: Report['notice']): void {
    const { context } = this;
    try {
      const report = context.peer.put === undefined ? undefined : reportOn(original, feedback);
      if (!report) return;
      this.reports.push({
        arrival: this.arrive(capture(addressed(context, report.message, report.replyQueue))),
        notice,
      });
    } catch (error) {
      context.log.warn({ cause: (error as Error).message }, 'an MQ report cannot be written');
    }
  }

  private arrive(bytes: Buffer, bodyBytesMax = Number.POSITIVE_INFINITY): Arrival {
    const { sizeLimits, store } = this.context.broker;
    const arrival = arriveWhole({ ...sizeLimits, bodyBytesMax }, store.blobs, bytes);
    if (arrival.upload) this.uploads.push(arrival.upload);
    return arrival;
  }
}

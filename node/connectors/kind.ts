import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Broker } from '../broker/index.ts';
import type { ConnectorDefinition, Remote, SourceDefinition } from '../directory/index.ts';
import type { Content, Copy } from '../message/index.ts';
import type { Fault } from './dialling.ts';

/** What a kind of connector adds to the config. Its keys are optional, and what they give they must take again. */
export interface KindShape {
  /** Of its URLs, without TLS and with it. */
  readonly schemes: readonly [plain: string, secure: string];
  readonly keys: z.ZodRawShape;
  readonly targetKeys: z.ZodRawShape;
  readonly sourceKeys: z.ZodRawShape;
  check?(connector: ConnectorDefinition, fault: Fault): void;
}

/** A kind's way to another broker. Whatever it throws is shown as the cause, and so must hold no secret. */
export interface Driver {
  openTarget(remote: Remote, attempt: Attempt): Promise<Target>;
  /** `position` is that of the last batch that was stored, if any had one. */
  openSource(
    connector: ConnectorDefinition,
    source: SourceDefinition,
    attempt: Attempt,
    position: unknown,
  ): Promise<Source>;
}

/** One life of a target or a source, from opening it to its first fault. */
export interface Attempt {
  readonly broker: Broker;
  readonly log: Logger;
  /** Counts from 0, so that each can start with another URL. */
  readonly number: number;
  /** Aborts when it is over, be it before the opening has ended. */
  readonly signal: AbortSignal;
  /** The other side's words, as they may be logged. */
  safe(text: string): string;
  /** Ends it, as when a connection is lost while nothing is being sent. */
  fail(error: Error): void;
  /** For a kind that rides out a fault by itself: shows it as down, or without a cause as up again. */
  report(cause: string | undefined): void;
  /** Shows how many messages wait at a source. */
  reportWaiting(messages: number): void;
}

/** The other side is down, and has said for how long. */
export class Unavailable extends Error {
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs: number) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

export interface Target {
  /** The most messages in a batch, and the most batches under way. */
  readonly messagesMax: number;
  readonly batchesMax: number;
  /** While it is set, `send` may take longer than the connector's `timeout`. */
  readonly keepsTime?: boolean;
  /**
   * Is called in the queue's order, and resolves when each message is confirmed or refused. If it throws, the target
   * is down: it is closed, and the rest wait without using up an attempt.
   */
  send(batch: readonly Outgoing[]): Promise<void>;
  close(): unknown;
}

export interface Outgoing {
  readonly copy: Copy;
  /** Whole, however large. */
  readonly content: Content;
  /** The same whenever this copy is sent again, and different for every other. */
  readonly id: string;
  /** Earlier sendings that the other side may have got. */
  readonly repeats: number;
  /** Whether the other side is to see the node's `stmq_*` properties. */
  readonly labelled: boolean;
  /** The other side has it, under `remoteId`. `alongside` shares the commit, and does not run if the attempt is over. */
  confirm(remoteId?: string, alongside?: () => void): void;
  /** Uses up an attempt, or if it `isFinal` all of them. The reason must not quote the message. */
  refuse(reason: string, isFinal?: boolean): void;
}

export interface Source {
  /** Of a kind whose broker pushes messages. After `halt`, `next` gives the rest, and then none. */
  readonly inbox?: { readonly ageMs: number; halt(): void };
  /** Waits for messages. It is called again as soon as they are recorded, which is before their commit. */
  next(countMax: number): Promise<Brought>;
  close(): unknown;
}

export interface Brought {
  readonly messages: readonly Incoming[];
  /** Any small JSON value. It is committed with the messages. */
  readonly position?: unknown;
  /** Called after the commit, in the order of the batches, unless the attempt is over. */
  acknowledge?(): void;
}

export interface Incoming {
  /** An encoded AMQP message, as `encodeMessage` gives. The node's own properties in it count for nothing. */
  readonly bytes: Buffer;
  /** Where its body starts. Only for a message that the kind has encoded itself, as it may then go unchecked. */
  readonly headBytes?: number | undefined;
  /** A second message with this id from this source within 24 hours is dropped, unless it `isFirst`. */
  readonly id?: string | undefined;
  readonly isFirst?: boolean | undefined;
  /** Marks it for its recipient as one that may have come before. */
  readonly mayRepeat?: boolean | undefined;
  /** For an expiry that is not in `bytes`. */
  readonly expiresAt?: number | undefined;
  /** In the place of the source's `to`. */
  readonly to?: string | undefined;
  /** Makes it a dead letter, with this reason. */
  readonly fault?: string | undefined;
}

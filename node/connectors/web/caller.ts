import { setTimeout as sleep } from 'node:timers/promises';
import { backOffMs, INLINE_BYTES_MAX, Intake, isAlert, type Queue } from '../../broker/index.ts';
import type { ServiceDefinition } from '../../directory/index.ts';
import { addressKey, type Head, readHead } from '../../message/index.ts';
import { HttpError, httpErrorOf, retryAfterMs } from '../../rest/index.ts';
import { type Attempt, type Outgoing, type Target, Unavailable } from '../kind.ts';
import { Answers } from './answers.ts';
import { type Call, Calls } from './calls.ts';
import { LOOP_STATUS } from './header-rules.ts';
import { type Answer, Line } from './line.ts';
import { ENVELOPE_BYTES_MAX, inspect, type Xml } from './soap.ts';
import { countDoubt, Doubtful } from './suspects.ts';
import { termsOf } from './terms.ts';

/** These are about the server or the node's credentials, so the next message would fare no better. */
const DOWN_STATUSES = new Set([401, 407, 408, 425, 429, 502, 503, 504]);
/** A gateway also gives these when one request is too much for the server behind it. */
const DOUBTFUL_STATUSES = new Set([408, 502, 503, 504]);

/** Behind this many messages, a few more milliseconds for an answer go unnoticed. */
const BACKLOG_MIN = 256;

type Result = readonly [Answer, Xml | undefined];

/** Lets so many go on at once, in the order in which they have asked. */
class Turns {
  private free: number;
  private readonly waiting: (() => void)[] = [];

  constructor(count: number) {
    this.free = count;
  }

  take(): Promise<void> | undefined {
    return this.free-- > 0 ? undefined : new Promise((resolve) => this.waiting.push(resolve));
  }

  pass(): void {
    this.free++;
    this.waiting.shift()?.();
  }
}

/** An outbound service: each message becomes a call, and its answer commits with its removal. */
export class Caller implements Target {
  readonly messagesMax = 1;
  readonly batchesMax: number;
  readonly keepsTime = true;
  private readonly service: ServiceDefinition;
  private readonly attempt: Attempt;
  private readonly queue: Queue;
  private readonly calls: Calls;
  private readonly line: Line;
  private readonly answers: Answers;
  private readonly intake: Intake;
  private readonly underWay = new Map<Outgoing, Promise<void>>();
  private readonly turns: Turns;
  private answered = 0;
  private failure: Error | undefined;

  constructor(service: ServiceDefinition, attempt: Attempt) {
    const { broker } = attempt;
    const { concurrency = 1 } = service;
    this.batchesMax = 2 * concurrency + 1;
    this.turns = new Turns(concurrency);
    this.service = service;
    this.attempt = attempt;
    this.queue = broker.queue('service', addressKey(service.address as string));
    this.calls = new Calls(service);
    const bytesMax = Math.min(termsOf(service).bodyBytesMax, broker.sizeLimits.bodyBytesMax);
    this.line = new Line(service, this.calls.url.origin, bytesMax);
    this.answers = new Answers(broker, service);
    this.intake = new Intake(broker.store);
  }

  /** When the target is down, the other calls under way may finish first. Cut off, they would be made twice. */
  async send(batch: readonly Outgoing[]): Promise<void> {
    const outgoing = batch[0] as Outgoing;
    const carried = this.carry(outgoing);
    this.underWay.set(outgoing, carried);
    await carried;
    this.underWay.delete(outgoing);
    if (!this.failure) return;
    await Promise.all(this.underWay.values());
    throw this.failure;
  }

  close(): Promise<void> {
    return this.line.close();
  }

  /** Never rejects. A call is prepared, and its answer is recorded, while the target works on another. */
  private async carry(outgoing: Outgoing, isLastChance = false): Promise<void> {
    const turn = this.turns.take();
    let hasTurn = true;
    try {
      const head = readHead(outgoing.content);
      const call = await this.calls.callFor(outgoing, head);
      await turn;
      const { backlog } = this.intake;
      if (backlog) await backlog;
      if (this.failure) return;
      const result = await this.persist(call, outgoing);
      this.answered++;
      // A large answer takes a while to store, and the next must not pass it.
      hasTurn = result[0].body.length > INLINE_BYTES_MAX;
      if (!hasTurn) this.turns.pass();
      // undici writes the next call in an immediate, which is to come first.
      await Promise.resolve().then(() => new Promise(setImmediate));
      await this.conclude(outgoing, head, call, result);
    } catch (cause) {
      const error = httpErrorOf(cause);
      if (error) outgoing.refuse(error.message, true);
      else if (cause instanceof Doubtful && isLastChance) {
        outgoing.refuse(`its calls keep failing, though the next was answered; last, ${cause.message}`, true);
      } else if (cause instanceof Doubtful && countDoubt(this.queue, outgoing.id) >= this.queue.policy.attemptsMax) {
        hasTurn = false;
        await this.judge(outgoing, cause);
      } else this.failure ??= cause as Error;
    } finally {
      if (hasTurn) void Promise.resolve(turn).then(() => this.turns.pass());
    }
  }

  /**
   * Lets the messages behind it be tried. If the target answers one of them, it is up. An outage may have ended just
   * then, so only one more call shows that this message is at fault.
   */
  private async judge(outgoing: Outgoing, cause: Doubtful): Promise<void> {
    const { answered, underWay } = this;
    const later = [...underWay.values()].slice([...underWay.keys()].indexOf(outgoing) + 1);
    this.turns.pass();
    if (later.length > 0) await Promise.race(later);
    if (this.answered === answered) this.failure ??= cause;
    else await this.carry(outgoing, true);
  }

  private isAnswered({ copy }: Outgoing): boolean {
    return this.service.answer !== false && !isAlert(copy.label);
  }

  private async conclude(outgoing: Outgoing, head: Head, call: Call, [answer, xml]: Result): Promise<void> {
    const { answers, intake } = this;
    if (!this.isAnswered(outgoing)) {
      if (answer.status >= 300) throw new HttpError(400, `${this.line.origin} answered ${answer.status}`);
      return outgoing.confirm();
    }
    const arrival = await answers.arrivalOf(outgoing.copy, head, call, answer, xml);
    const run = (): void => {
      const { pacer } = this.attempt.broker.store.committer;
      // With a backlog, a commit for each answer would cost more than the calls do.
      const urgency = this.queue.stored.messages > BACKLOG_MIN + this.batchesMax ? 'lazy' : 'prompt';
      pacer.during(urgency, () => outgoing.confirm(undefined, () => answers.send(outgoing.copy, head, arrival)));
    };
    intake.push({ arrivals: [arrival], run });
    if (intake.draining) await intake.draining;
  }

  /** A server's error may be about this message. It is tried again in its place, as the queue would let others pass. */
  private async persist(call: Call, outgoing: Outgoing): Promise<Result> {
    const { broker, signal, report } = this.attempt;
    const { expiresAt } = outgoing.content;
    if (broker.capacity.isExhausted && this.isAnswered(outgoing)) throw new Error("the node's storage is full");
    for (let tries = 1; ; tries++) {
      if (expiresAt > 0 && expiresAt <= Date.now()) throw new HttpError(400, 'it expired while it waited for its call');
      const answer = await this.line.ask(call);
      const { status, headers } = answer;
      const isDown = DOWN_STATUSES.has(status);
      const xml = call.soap && !isDown ? await envelopeOf(answer, call.soap === 'payload') : undefined;
      if (!isDown && (status < 500 || xml?.fault !== undefined)) return [answer, xml];
      const cause = `${this.line.origin} answered ${status}`;
      if (status === LOOP_STATUS) throw new HttpError(400, `${cause}: the call goes round in a loop`);
      const retryAfter = headers['retry-after']?.toString();
      if (DOUBTFUL_STATUSES.has(status) && retryAfter === undefined) throw new Doubtful(cause);
      if (isDown) throw new Unavailable(cause, retryAfterMs(retryAfter, Number.POSITIVE_INFINITY) ?? 0);
      const { policy } = this.queue;
      if (tries >= policy.attemptsMax) throw new HttpError(400, `${tries} attempts failed; last, ${cause}`);
      report(cause);
      const usualMs = backOffMs(tries - 1, policy.retryDelayMs, policy.retryDelayMaxMs);
      await sleep(Math.max(usualMs, retryAfterMs(retryAfter, policy.retryDelayMaxMs) ?? 0), 0, { signal });
    }
  }
}

/** An answer that is no envelope, or too large to parse, goes back as it is. */
async function envelopeOf({ headers, body }: Answer, unwraps: boolean): Promise<Xml | undefined> {
  if (body.length > ENVELOPE_BYTES_MAX) return undefined;
  return inspect(body, headers['content-type']?.toString(), unwraps).catch(() => undefined);
}

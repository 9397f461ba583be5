import { setTimeout as sleep } from 'node:timers/promises';
import { backOffMs, Intake, isAlert } from '../../broker/index.ts';
import type { ServiceDefinition } from '../../directory/index.ts';
import { addressKey, readHead } from '../../message/index.ts';
import { HttpError, httpErrorOf, retryAfterMs } from '../../rest/index.ts';
import { type Attempt, type Outgoing, type Target, Unavailable } from '../kind.ts';
import { Answers } from './answers.ts';
import { type Call, Calls } from './calls.ts';
import { LOOP_STATUS } from './header-rules.ts';
import { type Answer, Line } from './line.ts';
import { ENVELOPE_BYTES_MAX, inspect, type Xml } from './soap.ts';
import { termsOf } from './terms.ts';

/** These are about the server or the node's credentials, so the next message would fare no better. */
const DOWN_STATUSES = new Set([401, 407, 408, 425, 429, 502, 503, 504]);

/** An outbound service: each message becomes a call, and its answer commits with its removal. */
export class Caller implements Target {
  readonly messagesMax = 1;
  readonly batchesMax: number;
  readonly keepsTime = true;
  private readonly service: ServiceDefinition;
  private readonly attempt: Attempt;
  private readonly calls: Calls;
  private readonly line: Line;
  private readonly answers: Answers;
  private readonly intake: Intake;
  private readonly underWay = new Set<Promise<void>>();
  private failure: Promise<never> | undefined;

  constructor(service: ServiceDefinition, attempt: Attempt) {
    const { broker } = attempt;
    this.batchesMax = service.concurrency ?? 1;
    this.service = service;
    this.attempt = attempt;
    this.calls = new Calls(service);
    const bytesMax = Math.min(termsOf(service).bodyBytesMax, broker.sizeLimits.bodyBytesMax);
    this.line = new Line(service, this.calls.url.origin, bytesMax);
    this.answers = new Answers(broker, service);
    this.intake = new Intake(broker.store);
  }

  /** When the target is down, the other calls under way may finish first. Cut off, they would be made twice. */
  async send([outgoing]: readonly Outgoing[]): Promise<void> {
    if (this.failure) return this.failure;
    const carried = this.carry(outgoing as Outgoing);
    this.underWay.add(carried);
    try {
      await carried;
    } catch (cause) {
      const error = httpErrorOf(cause);
      if (error) return outgoing?.refuse(error.message, true);
      this.failure ??= Promise.allSettled(this.underWay).then(() => Promise.reject(cause));
      await this.failure;
    } finally {
      this.underWay.delete(carried);
    }
  }

  close(): Promise<void> {
    return this.line.close();
  }

  private async carry(outgoing: Outgoing): Promise<void> {
    const { copy, content } = outgoing;
    const { answers, intake } = this;
    if (copy.label.fields.notice) throw new HttpError(400, 'a notice is not passed on to a web service');
    const isAnswered = this.service.answer !== false && !isAlert(copy.label);
    if (isAnswered && this.attempt.broker.capacity.isExhausted) throw new Error("the node's storage is full");
    const { backlog } = intake;
    if (backlog) await backlog;
    const head = readHead(content);
    const call = await this.calls.callFor(outgoing, head);
    const [answer, xml] = await this.persist(call, content.expiresAt);
    if (!isAnswered) {
      if (answer.status >= 300) throw new HttpError(400, `${this.line.origin} answered ${answer.status}`);
      return outgoing.confirm();
    }
    const arrival = await answers.arrivalOf(copy, head, call, answer, xml);
    intake.push({
      arrivals: [arrival],
      run: () => outgoing.confirm(undefined, () => answers.send(copy, head, arrival)),
    });
    if (intake.draining) await intake.draining;
  }

  /** A server's error may be about this message. It is tried again in its place, as the queue would let others pass. */
  private async persist(call: Call, expiresAt: number): Promise<readonly [Answer, Xml | undefined]> {
    const { broker, signal, report } = this.attempt;
    for (let tries = 1; ; tries++) {
      const answer = await this.line.ask(call);
      const { status, headers } = answer;
      const isDown = DOWN_STATUSES.has(status);
      const xml = call.soap && !isDown ? await envelopeOf(answer, call.soap === 'payload') : undefined;
      if (!isDown && (status < 500 || xml?.fault !== undefined)) return [answer, xml];
      const cause = `${this.line.origin} answered ${status}`;
      if (status === LOOP_STATUS) throw new HttpError(400, `${cause}: the call goes round in a loop`);
      const retryAfter = headers['retry-after']?.toString();
      if (isDown) throw new Unavailable(cause, retryAfterMs(retryAfter, Number.POSITIVE_INFINITY) ?? 0);
      const { policy } = broker.queue('service', addressKey(this.service.address as string));
      if (tries >= policy.attemptsMax) throw new HttpError(400, `${tries} attempts failed; last, ${cause}`);
      report(cause);
      const usualMs = backOffMs(tries - 1, policy.retryDelayMs, policy.retryDelayMaxMs);
      await sleep(Math.max(usualMs, retryAfterMs(retryAfter, policy.retryDelayMaxMs) ?? 0), 0, { signal });
      if (expiresAt > 0 && expiresAt <= Date.now()) throw new HttpError(400, `it expired after ${cause}`);
    }
  }
}

/** An answer that is no envelope, or too large to parse, goes back as it is. */
async function envelopeOf({ headers, body }: Answer, unwraps: boolean): Promise<Xml | undefined> {
  if (body.length > ENVELOPE_BYTES_MAX) return undefined;
  return inspect(body, headers['content-type']?.toString(), unwraps).catch(() => undefined);
}

import { once } from 'node:events';
import { Agent, type IncomingHttpHeaders, type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../processes.ts';
import { Client, SILENCE_MS, TICK_MS } from './client.ts';
import type { Inbox } from './records.ts';

const agent = new Agent({ keepAlive: true });

export interface Answer {
  /** 0 if none came. */
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

/** `login` is `user:password`. */
export async function post(
  port: number,
  login: string,
  path: string,
  body: string,
  headers: OutgoingHttpHeaders = {},
): Promise<Answer> {
  const pending = request({ host: LOOPBACK, port, path, method: 'POST', auth: login, agent, timeout: SILENCE_MS });
  for (const [name, value] of Object.entries(headers)) pending.setHeader(name, String(value));
  if (!headers['content-type']) pending.setHeader('content-type', 'application/x-www-form-urlencoded');
  pending.on('timeout', () => pending.destroy()).on('error', () => {});
  try {
    const [response] = (await once(pending.end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 0, headers: response.headers, body: await text(response) };
  } catch {
    return { status: 0, headers: {}, body: '' };
  }
}

/** Returns the delivery's place. */
export function record(inbox: Inbox, { body, headers }: Answer): number {
  const marks = { id: String(headers.stmq_id), again: Number(headers['message.delivery-count']) > 1 };
  return inbox.got(body, String(headers.stmq_from), marks);
}

function pathOf({ headers }: Answer, link: string): string | undefined {
  return headers[link] ? new URL(String(headers[link])).pathname : undefined;
}

/** Sends one message at a time, and reads through one pull consumer, which holds one at a time. */
export class RestClient extends Client {
  private readonly login = `${this.assignment.address}:${this.assignment.password}`;
  /** The link that fetches a message, and the same one again if the answer was lost. */
  private pull: string | undefined;
  private held: { readonly place: number; readonly acknowledgement: string } | undefined;

  start(): void {
    void this.keepTrying(this.assignment.sendPorts, (port) => this.send(port));
    void this.keepTrying(this.assignment.receivePorts, (port) => this.receive(port));
  }

  private async send(port: number): Promise<void> {
    for (;;) {
      const [message = this.outbox.compose(1)] = this.outbox.unconfirmed;
      if (!message) {
        await sleep(TICK_MS);
        continue;
      }
      const { lane, key, body } = message;
      const headers = { 'content-type': 'text/plain', 'message.priority': lane.priority, stmq_dedup_id: key };
      this.outbox.sending(message);
      const answer = await post(port, this.login, `/queues/${lane.to}`, body, headers);
      if (answer.status === 0 || answer.status === 503) return;
      if (answer.status !== 201) return this.outbox.refused(message, `${answer.status} ${answer.body}`);
      this.outbox.confirmed(message);
    }
  }

  private async receive(port: number): Promise<void> {
    const consumers = `/queues/${this.assignment.address}/pull-consumers`;
    this.pull ??= pathOf(await post(port, this.login, consumers, 'autoAck=false'), 'msg-acknowledge-next');
    while (this.pull) {
      if (this.held) {
        this.inbox.acknowledging();
        const { status } = await post(port, this.login, this.held.acknowledgement, 'acknowledge=true');
        if (status === 204) this.inbox.acknowledged(this.held.place);
        // The node has forgotten the consumer, which is to REST what a lost connection is to the others.
        else if (status === 412) this.inbox.connected();
        else return;
        this.held = undefined;
      }
      const answer = await post(port, this.login, this.pull, '', { 'accept-wait': 1 });
      if (answer.status === 200) this.hold(answer);
      else if (answer.status !== 503 || answer.headers['retry-after']) return;
    }
  }

  private hold(delivery: Answer): void {
    const place = record(this.inbox, delivery);
    this.held = { place, acknowledgement: pathOf(delivery, 'msg-acknowledgement') as string };
  }
}

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, ClientError } from '../../../clients/typescript/index.ts';
import { LOOPBACK } from '../../notation/index.ts';
import { FLOW, GROUP, PARTNER_QUEUE, PROCESS } from './furniture.ts';
import { type DemoLogin, type DemoNode, type DemoTree, TERMINAL } from './tree.ts';

const PAUSE_MS = 400;
/** Also the longest that a stop waits for a send. */
const SEND_TIMEOUT_MS = 20_000;
const WAVE_MS = 90_000;
const ROOT_RECIPIENTS = [GROUP, PARTNER_QUEUE, PROCESS.router, TERMINAL];

export function readTelegrams(): string[] {
  const text = readFileSync(new URL(import.meta.resolve('#examples/telegrams.txt')), 'utf8');
  return text.trim().split(/(?:\r?\n){2,}/);
}

export function logIn({ amqpPort }: DemoNode, { address, password }: DemoLogin, reconnect = false): Promise<Client> {
  return Client.connect({
    urls: `amqp://${LOOPBACK}:${amqpPort}`,
    user: address,
    password,
    reconnect,
    timeoutMs: SEND_TIMEOUT_MS,
  });
}

/** Each node's station sends a few telegrams a second to the others, and reads what it gets. */
export class Traffic {
  private readonly telegrams = readTelegrams();
  private readonly clients: Client[] = [];
  private readonly stopping = new AbortController();

  async start({ nodes }: DemoTree): Promise<void> {
    for (const node of nodes) this.clients.push(await logIn(node, node.station, true));
    const [root] = nodes as [DemoNode];
    const leaf = this.clients.at(-2) as Client;
    await Promise.all([
      ...this.telegrams.map((telegram) => leaf.send(root.subscriber.address, telegram, { type: 'telegram' })),
      // Two dead letters. The first can be retried once somebody has made its recipient.
      leaf.send('RZD.NEWCOMER', this.telegrams[0] as string, { type: 'telegram' }),
      leaf.send(FLOW, 'This is no telegram', { type: 'telegram' }),
    ]);
    for (const [place, client] of this.clients.entries()) {
      const others = nodes.filter((_, other) => other !== place).map(({ station }) => station.address);
      void this.repeat(async () => (await client.receive({ signal: this.stopping.signal }))?.acknowledge());
      void this.repeat(this.sender(client, [...others, ...(place === 0 ? ROOT_RECIPIENTS : [FLOW])], place));
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    // A node that the user has killed confirms nothing, and its data must still be removed.
    await Promise.allSettled(this.clients.map((client) => client.close()));
  }

  private sender(client: Client, recipients: readonly string[], phase: number): () => Promise<void> {
    let count = 0;
    return async () => {
      // The pace swells and ebbs, so that the charts have a shape.
      await this.pause(PAUSE_MS * (1 + Math.sin((2 * Math.PI * Date.now()) / WAVE_MS + phase / 2) / 2));
      const telegram = this.telegrams[count % this.telegrams.length] as string;
      const to = recipients[count++ % recipients.length] as string;
      await client.send(to, telegram, { type: 'telegram', properties: to === PROCESS.router ? PROCESS.headers : {} });
    };
  }

  /** A refusal is no reason to end: the user may suspend a station, or delete the flow, and undo that later. */
  private async repeat(work: () => Promise<unknown>): Promise<void> {
    while (!this.stopping.signal.aborted) {
      try {
        await work();
      } catch (error) {
        if (!(error instanceof ClientError || this.stopping.signal.aborted)) throw error;
        await this.pause(PAUSE_MS);
      }
    }
  }

  private pause(durationMs: number): Promise<void> {
    return sleep(durationMs, undefined, { signal: this.stopping.signal }).catch(() => {});
  }
}

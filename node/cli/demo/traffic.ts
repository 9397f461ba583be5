import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, ClientError } from '../../../clients/typescript/index.ts';
import { LOOPBACK } from '../../notation/index.ts';
import type { DemoLogin, DemoNode, DemoTree } from './tree.ts';

const PAUSE_MS = 400;
/** Also the longest that a stop waits for a send. */
const SEND_TIMEOUT_MS = 20_000;
const WAVE_MS = 90_000;
const FLOW = 'RZD.TO-JSON';
const GROUP = 'RZD.STATIONS';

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

/** Through the API rather than the config, so that the console may change these entries and the audit has them. */
export async function furnish({ nodes, admin }: DemoTree): Promise<void> {
  const [root] = nodes as [DemoNode];
  const owner = 'Computing centre';
  const entries = {
    archive: { name: 'everything', keep: '1h' },
    flows: { address: FLOW, steps: ['telegramToJson', { set: { type: 'json' } }, { to: root.station.address }], owner },
    groups: { address: GROUP, members: nodes.slice(1).map(({ station }) => station.address), owner },
    aliases: { address: 'RZD.DUTY', to: 'RZD.SPB.DUTY' },
    queues: { name: 'REPORTS', readers: [root.subscriber.address], owner },
  };
  for (const [collection, entry] of Object.entries(entries)) {
    const response = await fetch(`http://${LOOPBACK}:${root.httpPort}/api/${collection}`, {
      method: 'POST',
      headers: { Authorization: `Basic ${btoa(`${admin.name}:${admin.password}`)}` },
      body: JSON.stringify(entry),
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(`${root.name} has refused the demo's ${collection}: ${answer}`);
  }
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
      void this.repeat(this.sender(client, [...others, place === 0 ? GROUP : FLOW], place));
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
      await client.send(recipients[count++ % recipients.length] as string, telegram, { type: 'telegram' });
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

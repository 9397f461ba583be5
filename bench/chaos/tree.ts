import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from '../paths.ts';
import { sum } from '../statistics.ts';
import { AmqpClient } from './clients/amqp.ts';
import type { Client, Party } from './clients/client.ts';
import { CoreClients } from './clients/core.ts';
import type { Assignment } from './clients/records.ts';
import { RestClient } from './clients/rest.ts';
import { StdpClient } from './clients/stdp.ts';
import { LANES, NODES, parentOf, SLEEPER, SUBSCRIBERS, type Subscriber } from './layout.ts';
import { PASSWORD } from './postgres.ts';
import { Site } from './site.ts';
import { until } from './waiting.ts';

const CLIENTS = {
  amqp: { listener: 'amqp', Client: AmqpClient },
  core: { listener: 'amqp', Client: undefined },
  rest: { listener: 'http', Client: RestClient },
  stdp: { listener: 'stdp', Client: StdpClient },
} as const;

export interface Traffic {
  readonly seed: string;
  /** Messages a second, from all senders together. */
  readonly rate: number;
}

/** The nodes of the layout as real processes, with all their subscribers. */
export class Tree {
  readonly directory: string;
  readonly histories: string;
  readonly sites: Site[] = [];
  private readonly traffic: Traffic;
  private readonly parties = new Map<string, Party>();

  constructor(purpose: string, traffic: Traffic) {
    mkdirSync(CACHE, { recursive: true });
    this.directory = mkdtempSync(join(CACHE, `${purpose}-`));
    this.histories = join(this.directory, 'histories');
    this.traffic = traffic;
    mkdirSync(this.histories);
    writeFileSync(join(this.histories, 'lanes.json'), JSON.stringify(LANES));
  }

  site(name: string): Site {
    return this.sites.find((site) => site.name === name) as Site;
  }

  total(count: 'confirmations' | 'deliveries'): number {
    return sum([...this.parties.values()].map(({ progress }) => progress[count]));
  }

  /** `keys` are added to every node's config. */
  async start(keys: object): Promise<void> {
    for (const node of NODES) this.sites.push(await Site.at(this.directory, node));
    const starts = await Promise.allSettled(this.sites.map((site) => site.start(this.site(parentOf(site.name)), keys)));
    for (const start of starts) if (start.status === 'rejected') throw start.reason;
    const javaSubscribers = SUBSCRIBERS.filter(({ protocol }) => protocol === 'core');
    const assignments = await Promise.all(javaSubscribers.map((subscriber) => this.assign(subscriber)));
    const core = await CoreClients.start(assignments, join(this.directory, 'core-clients.log'));
    this.parties.set('core', core);
    await until('the Core clients send', () => core.progress.confirmations > 0);
    for (const subscriber of SUBSCRIBERS) await this.join(subscriber);
  }

  /** Starts a subscriber, unless it is one of the JVM's or has been started. */
  async join(subscriber: Subscriber): Promise<void> {
    const { Client } = CLIENTS[subscriber.protocol];
    if (!Client || this.parties.has(subscriber.address)) return;
    const client: Client = new Client(await this.assign(subscriber));
    this.parties.set(subscriber.address, client);
    client.start();
  }

  /** Waits until the node has confirmed more than can have been on its way to the sender. */
  async serves({ name }: Site): Promise<void> {
    const sender = this.parties.get(`${name}.AMQP`) as Party;
    for (let round = 0; round < 2; round++) {
      const before = sender.progress.confirmations;
      await until(`${name} confirms messages`, () => sender.progress.confirmations > before);
    }
  }

  /** Has everything confirmed and delivered. Returns what the nodes say went wrong. */
  async drain(): Promise<string[]> {
    await this.join(SLEEPER);
    const parties = [...this.parties.values()];
    for (const party of parties) party.stopComposing();
    await until('every send is confirmed', () => parties.every(({ progress }) => progress.finished));
    // Nodes are asked one after another, so a single round could miss a message that is moving between them.
    const isEmpty = async (): Promise<boolean> => {
      for (const site of [...this.sites, ...this.sites, ...this.sites]) {
        const { queues } = (await site.active()).status;
        if (queues.some(({ name, messages }) => name !== 'DLQ' && messages > 0)) return false;
      }
      return true;
    };
    await until('the queues are empty', isEmpty, () => this.total('deliveries'));
    const statuses = await Promise.all(this.sites.map(async (site) => (await site.active()).status));
    return statuses.flatMap(({ node, queues, events }) => [
      ...queues.filter(({ messages }) => messages > 0).map(({ name, messages }) => `${node}: ${messages} in ${name}`),
      ...events.filter(({ kind }) => kind.endsWith('-restored')).map(({ text }) => `${node}: ${text}`),
    ]);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.parties.values()].map((party) => party.close()));
    await Promise.all(this.sites.map((site) => site.stop()));
  }

  remove(): void {
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 10 });
  }

  private async assign({ address, node, protocol, share }: Subscriber): Promise<Assignment> {
    const { listener } = CLIENTS[protocol];
    return {
      address,
      password: PASSWORD,
      seed: this.traffic.seed,
      folder: this.histories,
      rate: share * this.traffic.rate,
      lanes: LANES.filter(({ from }) => from === address),
      sendPorts: await this.site(node).entrance(listener),
      // Two consumers of one queue would rightly get its messages out of order.
      receivePorts: await this.site(node).entrance(listener, listener === 'amqp'),
    };
  }
}

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from '../paths.ts';
import { sum } from '../statistics.ts';
import type { Assignment } from './clients/records.ts';
import { type Command, Crowd, coreClients, NODE_CLIENTS } from './crowd.ts';
import { LANES, NODES, parentOf, SLEEPER, SUBSCRIBERS, type Subscriber } from './layout.ts';
import { PASSWORD } from './postgres.ts';
import { Site } from './site.ts';
import { until } from './waiting.ts';

const LISTENERS = { amqp: 'amqp', core: 'amqp', rest: 'http', stdp: 'stdp' } as const;

export interface Traffic {
  readonly seed: string;
  /** Messages a second, from all senders together. */
  readonly rate: number;
  /** Whether one subscriber's backlog is to grow until the end. */
  readonly backlog: boolean;
}

/** The nodes of the layout as real processes, with all their subscribers. */
export class Tree {
  readonly directory: string;
  readonly histories: string;
  readonly sites: Site[] = [];
  private readonly traffic: Traffic;
  private readonly crowds: Crowd[] = [];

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

  get confirmations(): number {
    return sum(this.crowds.flatMap(({ progress }) => Object.values(progress.confirmations)));
  }

  get deliveries(): number {
    return sum(this.crowds.map(({ progress }) => progress.deliveries));
  }

  /** `keys` are added to every node's config. */
  async start(keys: object): Promise<void> {
    for (const node of NODES) this.sites.push(await Site.at(this.directory, node));
    const starts = await Promise.allSettled(this.sites.map((site) => site.start(this.site(parentOf(site.name)), keys)));
    for (const start of starts) if (start.status === 'rejected') throw start.reason;
    const speaksCore = ({ protocol }: Subscriber): boolean => protocol === 'core';
    await this.gather('core-clients', await coreClients(), SUBSCRIBERS.filter(speaksCore));
    await this.gather('clients', NODE_CLIENTS, [...SUBSCRIBERS.filter((each) => !speaksCore(each)), SLEEPER]);
  }

  /** Waits until the node has confirmed more than can have been on its way to the sender. */
  async serves({ name }: Site): Promise<void> {
    const confirmed = (): number => sum(this.crowds.map(({ progress }) => progress.confirmations[`${name}.AMQP`] ?? 0));
    for (let round = 0; round < 2; round++) {
      const before = confirmed();
      await until(`${name} confirms messages`, () => confirmed() > before);
    }
  }

  /** Has everything confirmed and delivered. Returns what the nodes say went wrong. */
  async drain(): Promise<string[]> {
    for (const crowd of this.crowds) crowd.stopComposing();
    await until('every send is confirmed', () => this.crowds.every(({ progress }) => progress.finished));
    // Nodes are asked one after another, so a single round could miss a message that is moving between them.
    const isEmpty = async (): Promise<boolean> => {
      for (const site of [...this.sites, ...this.sites, ...this.sites]) {
        const { queues } = (await site.active()).status;
        if (queues.some(({ name, messages }) => name !== 'DLQ' && messages > 0)) return false;
      }
      return true;
    };
    await until('the queues are empty', isEmpty, () => this.deliveries);
    const statuses = await Promise.all(this.sites.map(async (site) => (await site.active()).status));
    return statuses.flatMap(({ node, queues, events }) => [
      ...queues.filter(({ messages }) => messages > 0).map(({ name, messages }) => `${node}: ${messages} in ${name}`),
      ...events.filter(({ kind }) => kind.endsWith('-restored')).map(({ text }) => `${node}: ${text}`),
    ]);
  }

  async stop(): Promise<void> {
    await Promise.all(this.crowds.map((crowd) => crowd.close()));
    await Promise.all(this.sites.map((site) => site.stop()));
  }

  remove(): void {
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 10 });
  }

  private async gather(name: string, command: Command, subscribers: readonly Subscriber[]): Promise<void> {
    const assignments = await Promise.all(subscribers.map((subscriber) => this.assign(subscriber)));
    const crowd = new Crowd(command, assignments, join(this.directory, `${name}.log`));
    this.crowds.push(crowd);
    await until(`the ${name} receive`, () => crowd.progress.deliveries > 0);
  }

  private async assign({ address, node, protocol, share }: Subscriber): Promise<Assignment> {
    const listener = LISTENERS[protocol];
    return {
      address,
      protocol,
      password: PASSWORD,
      sleeps: this.traffic.backlog && address === SLEEPER.address,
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

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { NodeStatus } from '../../node/admin/index.ts';
import { NodeProcess } from '../../node/cli/demo/node-process.ts';
import { freePort } from '../../node/cli/demo/ports.ts';
import { NODE_COMMAND } from '../paths.ts';
import { interruption, LOOPBACK } from '../processes.ts';
import { type Database, OwnDatabase, ReplicatedDatabase } from './databases.ts';
import { FLOWS, GROUPS, NODE_STDP_ID, NODES, parentOf, SLEEPER, STDP_IDS, SUBSCRIBERS } from './layout.ts';
import { databaseUrl, PASSWORD } from './postgres.ts';
import { Relay } from './relay.ts';
import { until } from './waiting.ts';

export type Listener = 'amqp' | 'http' | 'stdp';

/** One process of a node, over all its restarts. */
export class Member {
  readonly ports: Record<Listener, number>;
  readonly databaseRelays: Relay[] = [];
  process: NodeProcess | undefined;
  private readonly path: string;

  constructor(path: string, ports: Record<Listener, number>) {
    this.path = path;
    this.ports = ports;
  }

  configure(config: object): void {
    writeFileSync(`${this.path}.yaml`, stringify({ ...config, listen: this.ports }));
  }

  start(): void {
    interruption.signal.throwIfAborted();
    const started = new NodeProcess(NODE_COMMAND, `${this.path}.yaml`, `${this.path}.log`);
    this.process = started;
    void started.exited.then((end) => {
      if (this.process === started) interruption.abort(new Error(`A node ended with ${end}; see ${started.logFile}`));
    });
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    const running = this.process;
    this.process = undefined;
    await running?.stop(signal);
  }
}

/** A node with its database, and the relays through which its subscribers and its link to the parent pass. */
export class Site {
  readonly name: string;
  readonly members: Member[] = [];
  readonly clientRelays: Relay[] = [];
  readonly linkRelays: Relay[] = [];
  readonly database: Database;

  static async at(directory: string, { name, pair }: (typeof NODES)[number]): Promise<Site> {
    const folder = join(directory, name);
    mkdirSync(folder);
    const site = new Site(name, pair ? await ReplicatedDatabase.at(folder) : new OwnDatabase(join(folder, 'data')));
    for (const file of pair ? ['node-1', 'node-2'] : ['node']) {
      const ports = { amqp: await freePort(), http: await freePort(), stdp: await freePort() };
      site.members.push(new Member(join(folder, file), ports));
    }
    return site;
  }

  private constructor(name: string, database: Database) {
    this.name = name;
    this.database = database;
  }

  /** `keys` are added to the config. */
  async start(parent: Site | undefined, keys: object): Promise<void> {
    if (this.database instanceof ReplicatedDatabase) await this.database.create();
    this.linkRelays.push(...((await parent?.relaysTo('amqp')) ?? []));
    const urls = this.linkRelays.map(({ port }) => `amqp://${LOOPBACK}:${port}`);
    const uplink = parent && { parent: { node: parent.name, urls, password: PASSWORD } };
    for (const member of this.members) {
      member.configure({ ...configOf(this.name), ...uplink, ...(await this.storageOf(member)), ...keys });
      member.start();
    }
    await this.active();
  }

  /** The ports by which one client reaches each process. */
  async entrance(listener: Listener, exclusive = false): Promise<number[]> {
    const relays = await this.relaysTo(listener);
    this.clientRelays.push(...relays);
    return relays.map((relay) => Object.assign(relay, { exclusive }).port);
  }

  /** Waits until exactly one process says that it is active. */
  async active(): Promise<{ readonly member: Member; readonly status: NodeStatus }> {
    let found: { member: Member; status: NodeStatus }[] = [];
    await until(`${this.name} is active`, async () => {
      found = [];
      for (const member of this.members) {
        const status = await member.process?.status();
        if (status?.state === 'active') found.push({ member, status });
      }
      return found.length === 1;
    });
    return found[0] as (typeof found)[number];
  }

  async stop(): Promise<void> {
    await Promise.all(this.members.map((member) => member.stop('SIGKILL')));
    const databaseRelays = this.members.flatMap((member) => member.databaseRelays);
    for (const relay of [...this.clientRelays, ...this.linkRelays, ...databaseRelays]) relay.close();
    await this.database.stop();
  }

  private relaysTo(listener: Listener): Promise<Relay[]> {
    return Promise.all(this.members.map(({ ports }) => new Relay(ports[listener]).listen()));
  }

  private async storageOf({ databaseRelays }: Member): Promise<object> {
    if (this.database instanceof OwnDatabase) return { data: this.database.folder };
    const { primary, standby } = this.database as ReplicatedDatabase;
    for (const { port } of [primary, standby]) databaseRelays.push(await new Relay(port).listen());
    return { database: databaseUrl(databaseRelays.map(({ port }) => port)) };
  }
}

/** The timeouts are short, so that silence is noticed between one fault and the next. */
function configOf(node: string): object {
  const isHere = ({ address }: { readonly address: string }): boolean => parentOf(address) === node;
  const terminal = `${node}.STDP`;
  const ids = [...STDP_IDS].filter(([address]) => address !== terminal).map(([address, id]) => ({ id, address }));
  return {
    node,
    children: NODES.filter(({ name }) => parentOf(name) === node).map(({ name }) => ({
      node: name,
      password: PASSWORD,
    })),
    subscribers: [...SUBSCRIBERS, SLEEPER].filter(isHere).map(({ address }) => ({
      address,
      password: PASSWORD,
      ...(address === terminal && { stdp: { id: STDP_IDS.get(address), from: [LOOPBACK] } }),
    })),
    groups: GROUPS.filter(isHere),
    flows: FLOWS.filter(isHere),
    stdp: { id: NODE_STDP_ID, ids, window: 64, testInterval: '1s', answerTimeout: '4s' },
    queueDefaults: { maxAttempts: 'unlimited' },
    limits: { idleTimeout: '5s', linkTimeout: '3s' },
  };
}

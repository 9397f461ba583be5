import { readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, setPriority } from 'node:os';
import { join } from 'node:path';
import { NodeProcess } from '../../node/cli/demo/node-process.ts';
import { freePort } from '../../node/cli/demo/ports.ts';
import { parentOf } from '../chaos/layout.ts';
import { databaseUrl, PASSWORD, Postgres, query } from '../chaos/postgres.ts';
import { NODE_COMMAND } from '../paths.ts';
import { interruption, LOOPBACK } from '../processes.ts';
import { family } from '../usage.ts';

/** With 72 nodes this gives 17 railways, and 54 nodes below them. */
const NODES_PER_RAILWAY = 4.2;
const CONNECTIONS_PER_NODE = 12;
/** The root, a railway and a node at the edge then share the processors as 14 to 3 to 1. */
const NICE_BY_LEVEL = [0, 7, 12];
/** While one session fills a new file of the write-ahead log with zeros, no node on the server can commit. */
const SERVER_SETTINGS = { shared_buffers: '2GB', max_wal_size: '8GB', wal_init_zero: 'off' };

interface Place {
  readonly name: string;
  readonly port: number;
  readonly subscribers: readonly string[];
}

/** Nodes on three levels, with their defaults, each with a database on one PostgreSQL server. */
export class Network {
  readonly places: Place[] = [];
  private readonly directory: string;
  private readonly processes = new Map<Place, NodeProcess>();
  private postgres: Postgres | undefined;

  constructor(directory: string) {
    this.directory = directory;
  }

  get nodePids(): number[] {
    return [...this.processes.values()].map(({ child }) => child.pid as number);
  }

  get postgresPids(): number[] {
    return family(this.server.pid);
  }

  private get server(): Postgres {
    return this.postgres as Postgres;
  }

  async start(nodes: number, subscribers: number): Promise<void> {
    const railways = Math.ceil((nodes - 1) / NODES_PER_RAILWAY);
    for (let index = 0; index < nodes; index++) {
      const railway = `RZD.R${(index - 1) % railways}`;
      const name = index === 0 ? 'RZD' : index <= railways ? railway : `${railway}.N${index}`;
      const length = Math.ceil((subscribers - index) / nodes);
      this.places.push({
        name,
        port: await freePort(),
        subscribers: Array.from({ length }, (_, at) => `${name}.S${at}`),
      });
    }
    const settings = { max_connections: 20 + CONNECTIONS_PER_NODE * nodes, ...SERVER_SETTINGS };
    this.postgres = await Postgres.at(join(this.directory, 'postgres'), settings);
    await this.postgres.create();
    const waiting = this.places.entries();
    const startEach = async (): Promise<void> => {
      for (const [index, place] of waiting) await this.startNode(place, `node_${index}`);
    };
    const starts = await Promise.allSettled(Array.from({ length: 2 * availableParallelism() }, startEach));
    for (const start of starts) if (start.status === 'rejected') throw start.reason;
    await Promise.all([...this.processes.values()].map((each) => each.linked()));
  }

  /** With equal shares the root, which nearly every message passes, gets no more time than a node at the edge. */
  favourUpperLevels(): void {
    for (const [{ name }, { child }] of this.processes) {
      const nice = NICE_BY_LEVEL[name.split('.').length - 1] as number;
      for (const thread of readdirSync(`/proc/${child.pid}/task`)) setPriority(Number(thread), nice);
    }
  }

  async databaseConnections(): Promise<number> {
    return (await query(this.server.connection, "SELECT FROM pg_stat_activity WHERE datname LIKE 'node%'")).length;
  }

  async stop(): Promise<void> {
    await Promise.all([...this.processes.values()].map((each) => each.stop('SIGKILL')));
    await this.postgres?.stop();
  }

  private async startNode(own: Place, database: string): Promise<void> {
    const { name, port, subscribers } = own;
    interruption.signal.throwIfAborted();
    await query(this.server.connection, `CREATE DATABASE ${database} TEMPLATE template0`);
    const parent = this.places.find((place) => place.name === parentOf(name));
    const children = this.places.filter((place) => parentOf(place.name) === name);
    const config = {
      node: name,
      database: databaseUrl([this.server.port], database),
      listen: { amqp: port, http: 0 },
      parent: parent && { node: parent.name, urls: [`amqp://${LOOPBACK}:${parent.port}`], password: PASSWORD },
      children: children.map((child) => ({ node: child.name, password: PASSWORD })),
      subscribers: subscribers.map((address) => ({ address, password: PASSWORD })),
    };
    const path = join(this.directory, name);
    writeFileSync(`${path}.yaml`, JSON.stringify(config));
    // Linux may share the processors by session, and a priority then counts only within one.
    const started = new NodeProcess(NODE_COMMAND, `${path}.yaml`, `${path}.log`, false);
    this.processes.set(own, started);
    await started.active();
  }
}

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile, dependenciesOf } from '../../scripts/java.js';
import { Artemis, type Program } from '../brokers/artemis.ts';
import { type Broker, endpoint, PASSWORD, type Route } from '../brokers/broker.ts';
import { NodeProcess } from '../brokers/node-process.ts';
import { SOURCES } from '../paths.ts';
import { freePorts, LOOPBACK } from '../processes.ts';
import { cpuSeconds, family } from '../usage.ts';
import { A, B, CLIENT, comparedWorks, LOOP, lookupIn, STYLESHEET, TABLE_ROWS, tableOf } from './works.ts';

/** This node with every flow of the benchmark, and default settings. */
export class FlowNode implements Broker {
  readonly certificate = undefined;
  private readonly flags: readonly string[];
  private node: NodeProcess | undefined;

  constructor(flags: readonly string[]) {
    this.flags = flags;
  }

  async start(directory: string): Promise<string> {
    const [amqp, http] = await freePorts(2);
    const works = [...Object.values(comparedWorks()), ...TABLE_ROWS.map(lookupIn), LOOP];
    const config = {
      node: 'BENCH',
      listen: { amqp: `${LOOPBACK}:${amqp}`, http: `${LOOPBACK}:${http}` },
      subscribers: [CLIENT, A, B].map((address) => ({ address, password: PASSWORD })),
      tables: TABLE_ROWS.map(tableOf),
      flows: works.map(({ address, steps }) => ({ address, steps, files: { 'order.xsl': STYLESHEET } })),
    };
    this.node = new NodeProcess(directory, JSON.parse(JSON.stringify(config)), this.flags);
    await this.node.ready();
    return `AOS-2, Node.js ${process.versions.node}, PostgreSQL ${this.node.postgresVersion()}`;
  }

  route(address: string): Route {
    const listener = this.node?.config.listen.amqp ?? '';
    return { sender: endpoint(CLIENT, listener, address), receiver: endpoint(address, listener, address) };
  }

  cpuSeconds(): Record<string, number> {
    if (!this.node) return {};
    const { pid } = this.node;
    const postgres = this.node.postgresPids();
    const sandbox = family(pid).filter((member) => member !== pid && !postgres.includes(member));
    return { broker: cpuSeconds([pid]), sandbox: cpuSeconds(sandbox), postgres: cpuSeconds(postgres) };
  }

  async stop(): Promise<void> {
    await this.node?.stop();
  }
}

/** The benchmark's Artemis with Camel in the same JVM. */
export class Camel extends Artemis {
  constructor() {
    super(false);
  }

  override async start(directory: string, queues: readonly string[]): Promise<string> {
    const artemis = await super.start(directory, queues);
    return `${await this.announcement('routes')}, ${artemis}`;
  }

  protected override async prepare(directory: string): Promise<Program> {
    const sources = [join(SOURCES, 'camel', 'Routes.java'), join(SOURCES, 'artemis', 'Launcher.java')];
    const classPath = await compile(sources, await dependenciesOf(join(SOURCES, 'camel', 'pom.xml')));
    const settings = readFileSync(join(SOURCES, 'artemis', 'broker.xml'), 'utf8');
    const inside = '<acceptor name="camel">vm://0</acceptor>';
    writeFileSync(join(directory, 'broker.xml'), settings.replace('</acceptors>', `${inside}</acceptors>`));
    writeFileSync(join(directory, 'order.xsl'), STYLESHEET);
    return { main: 'Routes', classPath: [directory, classPath] };
  }
}

import { existsSync } from 'node:fs';
import { certifyIn, type ServerCertificate } from '../certificate.ts';
import { Delay } from '../delay.ts';
import { NODE_COMMAND } from '../paths.ts';
import { freePorts, LOOPBACK } from '../processes.ts';
import { cpuSeconds } from '../usage.ts';
import { type Broker, type Ends, endpoint, PASSWORD, type Route, type Topics } from './broker.ts';
import { type NodeConfig, NodeProcess } from './node-process.ts';

const ROOT = 'BENCH';
const LAYOUTS = {
  single: { nodes: [ROOT], entry: ROOT, exit: ROOT },
  tls: { nodes: [ROOT], entry: ROOT, exit: ROOT },
  ids: { nodes: [ROOT], entry: ROOT, exit: ROOT },
  far: { nodes: [ROOT, `${ROOT}.A`], entry: `${ROOT}.A`, exit: ROOT },
  tree: { nodes: [ROOT, `${ROOT}.A`, `${ROOT}.B`], entry: `${ROOT}.A`, exit: `${ROOT}.B` },
} as const;

export type Layout = keyof typeof LAYOUTS;

/** This project's node, alone or as a parent with leaves. Each queue has a sending subscriber of its own. */
export class Aos2 implements Broker {
  certificate: ServerCertificate | undefined;
  private readonly secure: boolean;
  private readonly delay: Delay | undefined;
  private directory: string | undefined;
  private readonly layout: (typeof LAYOUTS)[Layout];
  private readonly flags: readonly string[];
  /** Further subscribers, for a single node. */
  private readonly bystanders: NonNullable<NodeConfig['subscribers']>;
  private readonly nodes = new Map<string, NodeProcess>();

  constructor(layout: Layout, flags: readonly string[], bystanders: NodeConfig['subscribers'] = []) {
    if (!existsSync(NODE_COMMAND)) throw new Error(`${NODE_COMMAND} is missing. Run npm run build.`);
    this.layout = LAYOUTS[layout];
    this.secure = layout === 'tls';
    this.delay = layout === 'far' ? new Delay() : undefined;
    this.flags = flags;
    this.bystanders = bystanders;
  }

  /** The node that holds the receivers' queues. */
  get exit(): NodeProcess {
    return this.node(this.layout.exit);
  }

  async start(directory: string, queues: readonly string[], topics: Topics = {}): Promise<string> {
    if (directory === this.directory) for (const node of this.nodes.values()) await node.restart('SIGTERM');
    else await this.create(directory, queues, Object.keys(topics));
    if (this.nodes.size > 1) for (const node of this.nodes.values()) await node.linked();
    return `AOS-2, Node.js ${process.versions.node}, PostgreSQL ${this.exit.postgresVersion()}`;
  }

  route(queue: string): Route {
    const recipient = this.recipient(queue);
    return {
      sender: endpoint(this.sender(queue), this.node(this.layout.entry).config.listen.amqp, recipient),
      receiver: endpoint(recipient, this.exit.config.listen.amqp, recipient),
    };
  }

  topic(name: string, subscribers: number): Ends {
    const end = (user: string): string => endpoint(user, this.exit.config.listen.amqp, name);
    const receivers = Array.from({ length: subscribers }, () => end(this.recipient(name)));
    return { senders: [end(this.sender(name))], receivers };
  }

  cpuSeconds(): Record<string, number> {
    const entries = [...this.nodes].flatMap(([name, node]) => {
      const prefix = this.nodes.size > 1 ? `${name} ` : '';
      return [
        [`${prefix}broker`, cpuSeconds([node.pid])],
        [`${prefix}postgres`, cpuSeconds(node.postgresPids())],
      ];
    });
    return Object.fromEntries(entries);
  }

  async stop(): Promise<void> {
    await Promise.all([...this.nodes.values()].map((node) => node.stop()));
    this.delay?.close();
  }

  private async create(directory: string, queues: readonly string[], topics: readonly string[]): Promise<void> {
    this.directory = directory;
    this.certificate = this.secure ? certifyIn(directory) : undefined;
    for (const name of this.layout.nodes) {
      const node = new NodeProcess(directory, await this.configure(name, queues, topics), this.flags);
      this.nodes.set(name, node);
      await node.ready();
    }
  }

  private async parentUrl(): Promise<string> {
    const { amqp } = this.node(ROOT).config.listen;
    return `amqp://${this.delay ? await this.delay.listen(amqp) : amqp}`;
  }

  private async configure(name: string, queues: readonly string[], topics: readonly string[]): Promise<NodeConfig> {
    const [amqpPort, httpPort] = await freePorts(2);
    const tls = this.certificate;
    const { nodes, entry, exit } = this.layout;
    const addresses = [
      ...(name === entry ? [...queues, ...topics].map((queue) => this.sender(queue)) : []),
      ...(name === exit ? [...queues, ...topics].map((queue) => this.recipient(queue)) : []),
    ];
    const neighbours =
      name === ROOT
        ? { children: nodes.slice(1).map((node) => ({ node, password: PASSWORD })) }
        : { parent: { node: ROOT, urls: [await this.parentUrl()], password: PASSWORD } };
    return {
      node: name,
      listen: { amqp: `${LOOPBACK}:${amqpPort}`, http: `${LOOPBACK}:${httpPort}`, plain: tls && ['http'] },
      tls: tls && { cert: tls.cert, key: tls.key },
      ...neighbours,
      topics: topics.map((topic) => ({ name: topic, readers: [this.recipient(topic)] })),
      subscribers: [...addresses.map((address) => ({ address, password: PASSWORD })), ...this.bystanders],
    };
  }

  private sender(queue: string): string {
    return `${this.layout.entry}.FROM-${queue}`;
  }

  private recipient(queue: string): string {
    return `${this.layout.exit}.${queue}`;
  }

  private node(name: string): NodeProcess {
    const node = this.nodes.get(name);
    if (!node) throw new Error(`${name} has not been started`);
    return node;
  }
}

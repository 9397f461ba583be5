import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { compile, dependenciesOf } from '../../../scripts/java.js';
import { Daemon, freePorts, LOOPBACK } from '../../processes.ts';

/** The peers' tests run this file from its source, and the benchmark from dist/. */
const FILES = join(dirname(createRequire(import.meta.url).resolve('#package.json')), 'bench/connectors/kafka');
const DATA = 'kafka-data';
const STARTED = 'Kafka Server started';

export const KAFKA_JARS: string = join(FILES, 'pom.xml');

export interface KafkaOptions {
  /** Makes it a second broker of that one's cluster. */
  readonly joins?: KafkaServer;
  /** Further listeners, by their security protocols. */
  readonly protocols?: readonly string[];
  readonly properties?: Readonly<Record<string, string | number | boolean>>;
  /** Of `kafka-storage format`. */
  readonly format?: readonly string[];
  readonly java?: readonly string[];
}

/** A Kafka on loopback, by default its own controller. It keeps its ports and its data over restarts. */
export class KafkaServer {
  /** `host:port` by security protocol. */
  readonly addresses: Readonly<Record<string, string>>;
  private readonly directory: string;
  private readonly parameters: readonly string[];
  private daemon: Daemon | undefined;
  private starts = 0;

  static async create(directory: string, options: KafkaOptions = {}): Promise<KafkaServer> {
    const { joins } = options;
    const names = ['CONTROLLER', 'PLAINTEXT', ...(options.protocols ?? [])];
    const ports = await freePorts(names.length);
    const addresses = Object.fromEntries(names.map((name, index) => [name, `${LOOPBACK}:${ports[index]}`]));
    const properties = {
      'process.roles': joins ? 'broker' : 'broker,controller',
      'node.id': joins ? 2 : 1,
      'controller.quorum.voters': `1@${(joins?.addresses ?? addresses).CONTROLLER}`,
      'controller.listener.names': 'CONTROLLER',
      listeners: names
        .slice(joins ? 1 : 0)
        .map((name) => `${name}://${addresses[name]}`)
        .join(),
      'listener.security.protocol.map': names
        .map((name) => `${name}:${name.replace('CONTROLLER', 'PLAINTEXT')}`)
        .join(),
      'log.dirs': join(directory, DATA),
      'auto.create.topics.enable': false,
      'log.cleaner.enable': false,
      'offsets.topic.num.partitions': 1,
      'offsets.topic.replication.factor': 1,
      'transaction.state.log.num.partitions': 1,
      'transaction.state.log.replication.factor': 1,
      'transaction.state.log.min.isr': 1,
      ...options.properties,
    };
    const file = join(directory, 'kafka.properties');
    const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}`);
    writeFileSync(file, lines.join('\n'));
    const classPath = await compile([join(FILES, 'KafkaServer.java')], await dependenciesOf(KAFKA_JARS));
    const java = [...(options.java ?? []), '-cp', classPath, 'KafkaServer', file, ...(options.format ?? [])];
    return new KafkaServer(directory, addresses, java);
  }

  private constructor(directory: string, addresses: KafkaServer['addresses'], parameters: readonly string[]) {
    this.directory = directory;
    this.addresses = addresses;
    this.parameters = parameters;
  }

  get address(): string {
    return this.addresses.PLAINTEXT as string;
  }

  get data(): string {
    return join(this.directory, DATA);
  }

  get pid(): number | undefined {
    return this.daemon?.pid;
  }

  get version(): string | undefined {
    return /Kafka version: (\S+)/.exec(this.daemon?.log() ?? '')?.[1];
  }

  async start(): Promise<void> {
    const { directory, parameters } = this;
    const daemon = new Daemon(`kafka-${++this.starts}`, { program: 'java', parameters, directory });
    this.daemon = daemon;
    await daemon.until('ready', () => daemon.log().includes(STARTED));
  }

  async kill(): Promise<void> {
    await this.daemon?.stop('SIGKILL');
  }
}

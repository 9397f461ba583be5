import { Admin, Consumer, clientSoftwareVersion, Producer } from '@platformatic/kafka';
import { installJdk } from '../../jdk.ts';
import { cpuSeconds } from '../../usage.ts';
import { type Kind, load, nextMessage } from '../kind.ts';
import { KafkaServer } from './server.ts';

const JAVA = ['-Xms1g', '-Xmx1g', '-XX:+UseParallelGC'];
/** As the connector fetches. */
const FETCHING = { maxBytes: 2 ** 21, maxWaitTime: 500, isolationLevel: 1 };

/** One partition a topic. The library writes as an idempotent producer, and reads through its stream. */
class Kafka implements Kind {
  readonly library = '@platformatic/kafka';
  private server: KafkaServer | undefined;
  private clients: { producer: Producer; consumer: Consumer } | undefined;
  private offset = 0n;

  async start(directory: string, topics: readonly string[]): Promise<string> {
    installJdk();
    // A batch of the library's is a whole window, which the default would refuse.
    const properties = { 'message.max.bytes': 2 ** 22, 'group.initial.rebalance.delay.ms': 0 };
    this.server = await KafkaServer.create(directory, { java: JAVA, properties });
    await this.server.start();
    const options = { clientId: 'bench', bootstrapBrokers: [this.server.address] };
    const admin = new Admin(options);
    await admin.createTopics({ topics: [...topics], partitions: 1, replicas: 1 }).finally(() => admin.close());
    const producer = new Producer({ ...options, idempotent: true });
    const consumer = new Consumer({ ...options, groupId: 'bench', retries: 30 });
    this.clients = { producer, consumer };
    consumer.topics.trackAll(topics[0] as string);
    await consumer.joinGroup({});
    return `Kafka ${this.server.version}, ${this.library} ${clientSoftwareVersion}`;
  }

  get keys(): object {
    return { kind: 'kafka', urls: [`kafka://${this.server?.address}`] };
  }

  async send(topic: string, count: number): Promise<void> {
    const batch = Math.min(load.window, Math.floor(FETCHING.maxBytes / load.bodyBytes));
    for (let left = count; left > 0; left -= batch) {
      const messages = Array.from({ length: Math.min(left, batch) }, () => {
        const { body, properties } = nextMessage();
        const headers = Object.entries(properties).map(
          ([name, text]) => [Buffer.from(name), Buffer.from(text)] as const,
        );
        return { topic, value: body, headers: new Map(headers) };
      });
      await this.clients?.producer.send({ messages });
    }
  }

  async receive(topic: string, count: number): Promise<void> {
    const { consumer } = this.clients as { consumer: Consumer };
    const offsets = [{ topic, partition: 0, offset: this.offset }];
    const stream = await consumer.consume({ ...FETCHING, topics: [topic], mode: 'manual', offsets, autocommit: 1000 });
    let left = count;
    await new Promise<void>((resolve, reject) =>
      stream.on('error', reject).on('data', () => --left === 0 && resolve()),
    );
    this.offset += BigInt(count);
    // Closing waits for a fetch that has nothing to bring, which is no part of the work.
    stream.close().catch(() => {});
  }

  cpuSeconds(): Record<string, number> {
    const pid = this.server?.pid;
    return pid ? { broker: cpuSeconds([pid]) } : {};
  }

  async stop(): Promise<void> {
    await Promise.allSettled([this.clients?.producer.close(true), this.clients?.consumer.close(true)]);
    await this.server?.kill();
  }
}

export function make(): Kind {
  return new Kafka();
}

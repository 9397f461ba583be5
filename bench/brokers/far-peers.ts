import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Delay } from '../delay.ts';
import { Artemis, type ArtemisOptions } from './artemis.ts';
import { type Broker, PASSWORD, type Route } from './broker.ts';
import { RabbitMq, USER } from './rabbitmq.ts';

const HEAP_MIB = 3072;
const BRIDGE_WINDOW_BYTES = 64 * 2 ** 20;
const SHOVEL_PREFETCH = 10_000;

/** Makes a broker that forwards these queues to `host:port`. */
type MakeEntry = (listener: string, queues: readonly string[]) => Broker;

/** Two brokers of one kind. The first forwards each queue to the second through a delay. */
class FarPeers implements Broker {
  readonly certificate = undefined;
  private readonly delay = new Delay();
  private readonly exit: Artemis | RabbitMq;
  private readonly makeEntry: MakeEntry;
  private entry: Broker | undefined;

  constructor(exit: Artemis | RabbitMq, makeEntry: MakeEntry) {
    this.exit = exit;
    this.makeEntry = makeEntry;
  }

  async start(directory: string, queues: readonly string[]): Promise<string> {
    const folder = (name: string): string => mkdirSync(join(directory, name), { recursive: true }) as string;
    await this.exit.start(folder('exit'), queues);
    this.entry = this.makeEntry(await this.delay.listen(this.exit.listener), queues);
    return this.entry.start(folder('entry'), queues);
  }

  route(queue: string): Route {
    if (!this.entry) throw new Error('The brokers have not been started.');
    return { sender: this.entry.route(queue).sender, receiver: this.exit.route(queue).receiver };
  }

  cpuSeconds(): Record<string, number> {
    return { entry: this.entry?.cpuSeconds().broker ?? 0, exit: this.exit.cpuSeconds().broker ?? 0 };
  }

  async stop(): Promise<void> {
    await Promise.all([this.entry?.stop(), this.exit.stop()]);
    this.delay.close();
  }
}

function bridges(listener: string, queues: readonly string[]): ArtemisOptions['properties'] {
  const [host, port] = listener.split(':');
  const section = (prefix: string, keys: object): [string, string][] =>
    Object.entries(keys).map(([key, value]) => [`${prefix}.${key}`, String(value)]);
  const factoryClassName = 'org.apache.activemq.artemis.core.remoting.impl.netty.NettyConnectorFactory';
  const windows = { producerWindowSize: BRIDGE_WINDOW_BYTES, confirmationWindowSize: BRIDGE_WINDOW_BYTES };
  return Object.fromEntries([
    ...section('connectorConfigurations.exit', { factoryClassName, 'params.host': host, 'params.port': port }),
    ...queues.flatMap((queueName) =>
      section(`bridgeConfigurations.${queueName}`, {
        queueName,
        forwardingAddress: queueName,
        staticConnectors: 'exit',
        ...windows,
      }),
    ),
  ]);
}

function shovel(listener: string, queue: string): object {
  const value = {
    'src-uri': 'amqp://',
    'src-queue': queue,
    'src-predeclared': true,
    'src-prefetch-count': SHOVEL_PREFETCH,
    'dest-uri': `amqp://${USER}:${PASSWORD}@${listener}`,
    'dest-queue': queue,
    'dest-predeclared': true,
    'ack-mode': 'on-confirm',
  };
  return { component: 'shovel', vhost: '/', name: queue, value };
}

export function farArtemis(): Broker {
  return new FarPeers(
    new Artemis(false, { heapMib: HEAP_MIB }),
    (listener, queues) => new Artemis(false, { heapMib: HEAP_MIB, properties: bridges(listener, queues) }),
  );
}

export function farRabbitMq(): Broker {
  return new FarPeers(new RabbitMq(false), (listener, queues) => {
    const parameters = queues.map((queue) => shovel(listener, queue));
    return new RabbitMq(false, { plugins: ['rabbitmq_shovel'], parameters });
  });
}

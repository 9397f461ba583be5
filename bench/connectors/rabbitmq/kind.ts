import amqplib, { type ConfirmChannel } from 'amqplib';
import { PASSWORD } from '../../brokers/broker.ts';
import { RabbitMq, USER } from '../../brokers/rabbitmq.ts';
import { type Kind, nextMessage, WINDOW } from '../kind.ts';

/** One acknowledgement covers this many, which is the fastest way. */
const ACKNOWLEDGED_AT_ONCE = 250;

export function make(): Kind {
  const server = new RabbitMq(false);
  const connected = async (work: (channel: ConfirmChannel, done: (error?: unknown) => void) => void): Promise<void> => {
    const connection = await amqplib.connect(`amqp://${USER}:${PASSWORD}@${server.listener}`, { noDelay: true });
    const channel = await connection.createConfirmChannel();
    await new Promise<void>((resolve, reject) => {
      connection.on('error', reject);
      work(channel.on('error', reject), (error) => (error ? reject(error) : resolve()));
    });
    await channel.close();
    await connection.close();
  };
  return {
    library: 'amqplib',
    start: (directory, queues) => server.start(directory, queues),
    get keys() {
      return { kind: 'rabbitmq', urls: [`amqp://${server.listener}`], user: USER, password: PASSWORD };
    },
    send: (queue, count) =>
      connected((channel, done) => {
        let [sent, confirmed] = [0, 0];
        const onConfirm = (error: unknown): void => (error || ++confirmed === count ? done(error) : pump());
        const pump = (): void => {
          for (; sent < count && sent - confirmed < WINDOW; sent++) {
            const { id, body, properties } = nextMessage();
            const headers = { ...properties, 'x-deduplication-header': id };
            channel.sendToQueue(queue, body, { persistent: true, mandatory: true, headers }, onConfirm);
          }
        };
        pump();
      }),
    receive: (queue, count) =>
      connected((channel, done) => {
        let received = 0;
        channel.prefetch(WINDOW).catch(done);
        const consuming = channel.consume(queue, (message) => {
          if (!message) return done(new Error('RabbitMQ has cancelled the consumer'));
          if (++received % ACKNOWLEDGED_AT_ONCE === 0 || received === count) channel.ack(message, true);
          if (received === count) done();
        });
        consuming.catch(done);
      }),
    cpuSeconds: () => server.cpuSeconds(),
    stop: () => server.stop(),
  };
}

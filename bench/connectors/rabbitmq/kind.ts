import amqplib, { type ConfirmChannel } from 'amqplib';
import { PASSWORD } from '../../brokers/broker.ts';
import { RabbitMq, USER } from '../../brokers/rabbitmq.ts';
import { type Kind, load, nextMessage } from '../kind.ts';

export function make(): Kind {
  const server = new RabbitMq(false);
  // One acknowledgement for many is the fastest way.
  const acknowledgedAtOnce = Math.ceil(load.window / 8);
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
          for (; sent < count && sent - confirmed < load.window; sent++) {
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
        channel.prefetch(load.window).catch(done);
        const consuming = channel.consume(queue, (message) => {
          if (!message) return done(new Error('RabbitMQ has cancelled the consumer'));
          if (++received % acknowledgedAtOnce === 0 || received === count) channel.ack(message, true);
          if (received === count) done();
        });
        consuming.catch(done);
      }),
    cpuSeconds: () => server.cpuSeconds(),
    stop: () => server.stop(),
  };
}

import { once } from 'node:events';
import rhea, { type Connection } from 'rhea';
import { Artemis, DROPS_DUPLICATES } from '../../brokers/artemis.ts';
import { type Kind, load, nextMessage } from '../kind.ts';

export function make(): Kind {
  const server = new Artemis(false, { heapMib: 2048, properties: DROPS_DUPLICATES });
  const terminus = (address: string) => ({ address, capabilities: ['queue'] });
  const connected = async (work: (connection: Connection, done: () => void) => void): Promise<void> => {
    const { hostname: host, port } = new URL(`amqp://${server.listener}`);
    const options = {
      host,
      port: Number(port),
      reconnect: false,
      tcp_no_delay: true,
      session_buffer_size: 2 * load.window,
    };
    const connection = rhea.create_container().connect(options);
    await new Promise<void>((resolve, reject) => {
      for (const event of ['disconnected', 'rejected']) connection.on(event, () => reject(new Error(`rhea: ${event}`)));
      work(connection, resolve);
    });
    connection.close();
    await once(connection, 'connection_close');
  };
  return {
    library: 'rhea',
    start: (directory, queues) => server.start(directory, queues),
    get keys() {
      return { kind: 'amqp', urls: [`amqp://${server.listener}`] };
    },
    send: (queue, count) =>
      connected((connection, done) => {
        const sender = connection.open_sender({ target: terminus(queue) });
        let [sent, confirmed] = [0, 0];
        const pump = (): void => {
          for (; sent < count && sent - confirmed < load.window && sender.sendable(); sent++) {
            const { id, body, properties } = nextMessage();
            const application_properties = { ...properties, _AMQ_DUPL_ID: id };
            sender.send({
              durable: true,
              message_id: id,
              application_properties,
              body: rhea.message.data_section(body),
            });
          }
        };
        sender.on('sendable', pump).on('accepted', () => (++confirmed === count ? done() : pump()));
      }),
    receive: (queue, count) =>
      connected((connection, done) => {
        let received = 0;
        const receiver = connection.open_receiver({ source: terminus(queue), credit_window: load.window });
        receiver.on('message', () => ++received === count && setImmediate(done));
      }),
    cpuSeconds: () => server.cpuSeconds(),
    stop: () => server.stop(),
  };
}

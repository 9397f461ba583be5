import amqplib, { type Channel, type ChannelModel, type SocketOptions } from 'amqplib';
import type { ConnectorDefinition } from '../../directory/index.ts';
import { tlsOptionsOf } from '../dialling.ts';
import type { Attempt, Driver } from '../kind.ts';
import { firstReachable, timeoutMsOf } from '../servers.ts';
import { consume } from './consumer.ts';
import { Publisher } from './publisher.ts';
import { NAME_BYTES_MAX, type RabbitKeys } from './schema.ts';

const USUAL_PREFETCH = 2000;
/** A goodbye that is not answered by then is cut short. */
const GOODBYE_MS = 1000;

interface Opened<Kind extends Channel> {
  readonly connection: ChannelModel;
  readonly channel: Kind;
  readonly close: () => Promise<unknown>;
}

/** RabbitMQ blocks a whole connection that publishes, so each target and source has its own. */
export const driver: Driver = {
  async openTarget({ connector, name, target }, attempt) {
    const { exchange = '' } = target as RabbitKeys;
    if (Buffer.byteLength(name) > NAME_BYTES_MAX)
      throw new Error(`a name in RabbitMQ may take ${NAME_BYTES_MAX} bytes`);
    const { connection, channel, close } = await open(connector, attempt, (each) => each.createConfirmChannel());
    await (exchange ? channel.checkExchange(exchange) : channel.checkQueue(name));
    const publisher = new Publisher(channel, { exchange, key: name }, attempt, close);
    const block = (reason?: string): void => {
      publisher.keepsTime = reason !== undefined;
      attempt.report(reason && `RabbitMQ holds publishers back: ${reason}`);
    };
    connection.on('blocked', block).on('unblocked', () => block());
    return publisher;
  },
  async openSource(connector, source, attempt) {
    const [{ dedup = true }, { prefetch = USUAL_PREFETCH }] = [connector as RabbitKeys, source as RabbitKeys];
    const { channel, close } = await open(connector, attempt, (each) => each.createChannel());
    return { ...(await consume(channel, { queue: source.name, prefetch, usesIds: dedup }, attempt)), close };
  },
};

async function open<Kind extends Channel>(
  connector: ConnectorDefinition,
  attempt: Attempt,
  createChannel: (connection: ChannelModel) => Promise<Kind>,
): Promise<Opened<Kind>> {
  const { connection, socket } = await firstReachable(connector, attempt, (url, signal) =>
    dial(connector, url, signal),
  );
  let channel: Kind | undefined;
  let closing: Promise<unknown> | undefined;
  // Closing the channel first lets its acknowledgements out.
  const goodbye = async (): Promise<void> => {
    const timer = setTimeout(() => socket.abort(), GOODBYE_MS).unref();
    await channel?.close().catch(() => {});
    await connection.close().catch(() => {});
    clearTimeout(timer);
    socket.abort();
  };
  const close = (): Promise<unknown> => (closing ??= goodbye());
  // A channel that ends with its connection says so first, and without the cause.
  const lose = (error?: Error): void => attempt.fail(error ?? new Error('RabbitMQ closed the connection'));
  connection.on('error', lose).on('close', lose);
  if (attempt.signal.aborted) void close();
  attempt.signal.addEventListener('abort', close);
  channel = await createChannel(connection);
  channel.on('error', lose).on('close', () => queueMicrotask(lose));
  return { connection, channel, close };
}

/** Aborting `socket` destroys it, for which amqplib has no call. */
async function dial(
  connector: ConnectorDefinition,
  url: URL,
  signal: AbortSignal,
): Promise<{ connection: ChannelModel; socket: AbortController }> {
  const { user, password = '', name } = connector;
  const socket = new AbortController();
  signal.addEventListener('abort', () => socket.abort());
  // Two missed heartbeats end the connection.
  url.searchParams.set('heartbeat', String(Math.ceil(timeoutMsOf(connector) / 2000)));
  const options = {
    ...(url.protocol === 'amqps:' && tlsOptionsOf(connector)),
    credentials: user === undefined ? amqplib.credentials.external() : amqplib.credentials.plain(user, password),
    clientProperties: { connection_name: `AOS-2 ${name}` },
    noDelay: true,
    signal: socket.signal,
  };
  return { connection: await amqplib.connect(url.href, options as SocketOptions), socket };
}

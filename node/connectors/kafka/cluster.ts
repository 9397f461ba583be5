import {
  type API,
  apiVersionsV3,
  Connection,
  type ConnectionOptions,
  fetchV13,
  metadataV12,
  protocolErrors,
  protocolErrorsCodesById,
  ResponseError,
} from '@platformatic/kafka';

const CLIENT_ID = 'aos2';

/** How old the knowledge of a topic's partitions may get. */
export const REFRESH_MS = 5000;

export interface Topic {
  readonly name: string;
  readonly id: string;
  /** `host:port` by partition. Undefined while it has none. */
  readonly leaders: readonly (string | undefined)[];
}

interface Line {
  readonly connection: Connection;
  readonly ready: Promise<void>;
}

/** What Kafka has answered with an error's code. */
export class KafkaError extends Error {
  /** Such as `NOT_LEADER_OR_FOLLOWER`. */
  readonly id: string;

  constructor(code: number, subject: string, detail?: string | null) {
    const known = protocolErrors[protocolErrorsCodesById[code] ?? ''];
    const id = known?.id ?? `error ${code}`;
    super(`Kafka answers ${id} for ${subject}: ${(detail ?? known?.message ?? 'unknown').replace(/\.$/, '')}`);
    this.id = id;
  }
}

export function addressOf({ host, port }: { host: string; port: number }): string {
  return `${host}:${port}`;
}

/** The library wraps a cause, such as a refused certificate, in errors that do not repeat it. */
function explain(error: unknown): string {
  const { message, cause, errors } = error as AggregateError;
  const inner: unknown = cause ?? errors?.[0];
  return inner === undefined ? message : explain(inner);
}

/** Connections to the brokers of one cluster, made when they are needed and dropped at their first failure. */
export class Cluster {
  private readonly seeds: readonly string[];
  private readonly optionsFor: (host: string) => ConnectionOptions;
  private readonly signal: AbortSignal;
  private readonly connections = new Map<string, Line>();
  /** The one that answered last comes first. */
  private known: readonly string[];

  constructor(seeds: readonly string[], optionsFor: Cluster['optionsFor'], signal: AbortSignal) {
    this.seeds = seeds;
    this.known = seeds;
    this.optionsFor = optionsFor;
    this.signal = signal;
    signal.addEventListener('abort', () => {
      for (const { connection } of this.connections.values()) drop(connection);
    });
  }

  /**
   * Errors that Kafka gives for parts of a request are left in the answer. A broker serves a connection's requests one
   * by one, so those that may wait take a `lane` of their own.
   */
  async ask<Request extends unknown[], Answer>(
    { broker, lane = '' }: { broker: string; lane?: string },
    api: API<Request, Answer>,
    ...request: Request
  ): Promise<Answer> {
    this.signal.throwIfAborted();
    const key = `${broker} ${lane}`;
    const open = this.connections.get(key) ?? this.dial(key, broker);
    try {
      await open.ready;
      if (open.connection.status === 'reauthenticating') await open.connection.ready();
      return await api.async(open.connection, ...request).catch((error: unknown) => {
        if (error instanceof ResponseError) return (error as unknown as { response: Answer }).response;
        throw error;
      });
    } catch (error) {
      if (this.connections.get(key) === open) this.connections.delete(key);
      drop(open.connection);
      throw new Error(`${broker}: ${explain(error)}`);
    }
  }

  async askAny<Request extends unknown[], Answer>(api: API<Request, Answer>, ...request: Request): Promise<Answer> {
    let failure: unknown;
    for (const broker of this.known) {
      try {
        const answer = await this.ask({ broker }, api, ...request);
        this.known = [...new Set([broker, ...this.known])];
        return answer;
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  /** As it is now. Asking never makes a topic. */
  async topic(name: string): Promise<Topic> {
    const answer = await this.askAny(metadataV12.api, [name], false, false);
    const brokers = new Map(answer.brokers.map((broker) => [broker.nodeId, addressOf(broker)]));
    this.known = [...new Set([this.known[0] as string, ...this.seeds, ...brokers.values()])];
    const { topicId, errorCode, partitions } = answer.topics[0] as metadataV12.MetadataResponseTopic;
    if (errorCode !== 0) throw new KafkaError(errorCode, `the topic ${name}`);
    const leaders: (string | undefined)[] = [];
    for (const { partitionIndex, leaderId } of partitions) leaders[partitionIndex] = brokers.get(leaderId);
    return { name, id: topicId, leaders };
  }

  private dial(key: string, broker: string): Line {
    const colon = broker.lastIndexOf(':');
    const host = broker.slice(0, colon);
    const connection = new Connection(CLIENT_ID, this.optionsFor(host));
    const line = { connection, ready: greet(connection, host, Number(broker.slice(colon + 1))) };
    const forget = (): boolean => this.connections.get(key) === line && this.connections.delete(key);
    connection.on('error', forget).on('close', forget);
    this.connections.set(key, line);
    return line;
  }
}

export function leaderOf({ name, leaders }: Topic, partition: number): string {
  const leader = leaders[partition];
  if (leader === undefined) throw new Error(`the partition ${name}-${partition} has no leader`);
  return leader;
}

async function greet(connection: Connection, host: string, port: number): Promise<void> {
  await connection.connect(host, port);
  const { apiKeys } = await apiVersionsV3.api.async(connection, CLIENT_ID, '1');
  const newest = apiKeys.find(({ apiKey }) => apiKey === fetchV13.api.key)?.maxVersion ?? 0;
  if (newest < fetchV13.api.version) throw new Error('it is older than Kafka 3.1, which the connector needs');
}

/** Closing alone would wait for a peer that no longer reads. */
function drop(connection: Connection): void {
  connection.close(() => {});
  connection.socket?.destroy();
}

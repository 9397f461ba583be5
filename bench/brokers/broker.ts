import { randomBytes } from 'node:crypto';
import type { ServerCertificate } from '../certificate.ts';

export const PEERS = ['artemis', 'rabbitmq'] as const;
export const BROKERS = ['aos2', ...PEERS] as const;
export type BrokerName = (typeof BROKERS)[number];

/** The password of every login in this run. */
export const PASSWORD: string = randomBytes(16).toString('hex');

/** The two ends of a queue, as the driver takes them. */
export interface Route {
  readonly sender: string;
  readonly receiver: string;
}

/** All who send to a destination and all who receive from it. */
export interface Ends {
  readonly senders: readonly string[];
  readonly receivers: readonly string[];
}

/** The names of topics, each with the number of its durable subscribers. */
export type Topics = Readonly<Record<string, number>>;

/** One life of a broker, in an empty directory. The three of `BROKERS` can start again where they stopped. */
export interface Broker {
  /** Set by `start` if it speaks TLS. */
  readonly certificate: ServerCertificate | undefined;
  /** Resolves when the queues take messages, with a line of versions and measured settings. */
  start(directory: string, queues: readonly string[], topics?: Topics): Promise<string>;
  route(queue: string): Route;
  topic?(name: string, subscribers: number): Ends;
  /** CPU seconds so far, by process. */
  cpuSeconds(): Record<string, number>;
  /** Leaves no process behind, however far `start` came. A peer is killed, unless `cleanly`. */
  stop(cleanly?: boolean): Promise<void>;
}

/** The parts of an `endpoint`. */
export function partsOf(end: string): { user: string; host: string; port: number; address: string } {
  const { username, hostname, port, pathname } = new URL(`amqp://${end}`);
  return { user: username, host: hostname, port: Number(port), address: pathname.slice(1) };
}

export function endpoint(user: string, listener: string, address: string): string {
  return `${user}:${PASSWORD}@${listener}/${address}`;
}

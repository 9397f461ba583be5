import { Faults } from './faults.ts';
import { Histogram } from './histogram.ts';
import { Traffic } from './traffic.ts';

/** The ways in which messages come and go. `link` is between nodes, and `mq` the bridge to IBM MQ. */
export const PROTOCOLS = ['amqp', 'core', 'rest', 'rest-push', 'stdp', 'mq', 'link', 'connector', 'service'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

const COMMIT_BOUNDS_MS = [0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 1000, 5000];
const WAIT_BOUNDS_MS = [2, 5, 10, 25, 100, 250, 1000, 5000, 30_000, 300_000, 3_600_000];

/** What has come and gone by one protocol. */
export class ProtocolMeter {
  received = 0;
  receivedBytes = 0;
  refused = 0;
  /** Acknowledged by the other end. */
  sent = 0;
  sentBytes = 0;
  /** From entering a queue to the first delivery. */
  readonly waits = new Histogram(WAIT_BOUNDS_MS);

  receive(bytes: number): void {
    this.received++;
    this.receivedBytes += bytes;
  }
}

/** What has passed through one queue in this activation. */
export class QueueMeter {
  added = 0;
  addedBytes = 0;
  acknowledged = 0;
  deadLettered = 0;
  /** First deliveries, and how long they had waited together. */
  waits = 0;
  waitedMs = 0;
  /** For a link's queue: the messages that have come the other way. */
  received = 0;

  add(bytes: number): void {
    this.added++;
    this.addedBytes += bytes;
  }
}

/** What the broker counts for the monitor, since the process started. Counting is a few additions a message. */
export class Meters {
  readonly protocols = Object.fromEntries(PROTOCOLS.map((name) => [name, new ProtocolMeter()])) as Readonly<
    Record<Protocol, ProtocolMeter>
  >;
  readonly commits = new Histogram(COMMIT_BOUNDS_MS);
  readonly traffic = new Traffic();
  readonly faults = new Faults();
}

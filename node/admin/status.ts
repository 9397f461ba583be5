import type { TerminalStatus } from '../../stdp/index.ts';
import type { Counters, QueueKind } from '../broker/index.ts';
import type { EndStatus } from '../connectors/index.ts';
import type { LinkStatus } from '../links/index.ts';
import type { Alert, WebhookStatus } from '../monitor/index.ts';
import type { TlsStatus } from '../socket/index.ts';

export type { Counters, LinkStatus, TerminalStatus };

export interface QueueStatus {
  /** A subscriber's or temporary address in upper case, a neighbour's, a local or a subscription's name, or `DLQ`. */
  readonly name: string;
  readonly kind: QueueKind;
  /** False for a queue that holds messages after its entry left the config. */
  readonly configured: boolean;
  /** Everything not yet acknowledged, scheduled messages included. */
  readonly messages: number;
  readonly bytes: number;
  readonly scheduled: number;
  readonly consumers: number;
  /** Whether senders are being held back. */
  readonly full: boolean;
}

export interface NodeEvent {
  readonly at: string;
  readonly kind: string;
  readonly text: string;
}

export interface NodeStatus {
  readonly node: string;
  /** Only an active node is ready. */
  readonly state: 'starting' | 'active' | 'standby' | 'no-database' | 'stopped';
  /** Why it is not active. */
  readonly cause?: string | undefined;
  /** The bound AMQP listener as `host:port`, while active. */
  readonly amqp?: string | undefined;
  /** The same for STDP, if the node listens for it. */
  readonly stdp?: string | undefined;
  /** The certificates in use, if there is TLS. */
  readonly tls?: TlsStatus | undefined;
  /** Those that are open, oldest first. */
  readonly alerts: readonly Alert[];
  /** If the config names one for alerts. */
  readonly webhook?: WebhookStatus | undefined;
  readonly connections: number;
  readonly storedBytes: number;
  readonly counters: Readonly<Counters>;
  /** Queues that hold messages or have consumers. */
  readonly queues: readonly QueueStatus[];
  readonly links: readonly LinkStatus[];
  /** The subscribers that speak STDP. */
  readonly terminals: readonly TerminalStatus[];
  /** While active: the connectors' targets and sources, and the outbound services. */
  readonly connectors?: readonly EndStatus[] | undefined;
  /** The latest few, newest first. */
  readonly events: readonly NodeEvent[];
}

/** Worst first. */
export const CONNECTOR_STATES = ['down', 'suspended', 'held', 'connecting', 'up', 'idle'] as const;

/** One target or source of a connector, or an outbound service. */
export interface EndStatus {
  /** The connector's name, or the service's address. */
  readonly connector: string;
  readonly kind: 'amqp' | 'rabbitmq' | 'kafka' | 'service';
  readonly direction: 'in' | 'out';
  /** The queue or topic at the other broker. */
  readonly remote?: string | undefined;
  /** The key of the address whose admins look after it. */
  readonly address: string;
  readonly state: (typeof CONNECTOR_STATES)[number];
  readonly since: string;
  readonly cause?: string | undefined;
  readonly waiting: number;
  /** Since the node became active. */
  readonly sent: number;
  readonly received: number;
  readonly refused: number;
}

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

export type Summary = Pick<EndStatus, 'state' | 'since' | 'cause' | 'waiting' | 'sent' | 'received' | 'refused'>;

/** A connector is in the state of its worst end. One with patterns only may have none. */
export function summarize(ends: readonly EndStatus[]): Partial<Summary> & Pick<Summary, 'state'> {
  const rank = ({ state }: EndStatus): number => CONNECTOR_STATES.indexOf(state);
  const [worst] = ends.toSorted((left, right) => rank(left) - rank(right));
  const total = (key: 'waiting' | 'sent' | 'received' | 'refused'): number =>
    ends.reduce((sum, end) => sum + end[key], 0);
  return {
    state: worst?.state ?? 'idle',
    ...(worst && { since: worst.since, cause: worst.cause }),
    waiting: total('waiting'),
    sent: total('sent'),
    received: total('received'),
    refused: total('refused'),
  };
}

/** As an operator knows it. */
export function nameOfEnd({ connector, remote }: Pick<EndStatus, 'connector' | 'remote'>): string {
  return remote === undefined ? connector : `${connector}:${remote}`;
}

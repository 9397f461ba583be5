import type { BranchPair, ProtocolMeter, QueueMeter } from '../broker/index.ts';
import type { EndStatus } from '../connectors/index.ts';
import type { Tally } from '../flows/index.ts';
import type { LinkReading, Monitor, QueueReading } from '../monitor/index.ts';
import type { TlsStatus } from '../socket/index.ts';
import type { Counters, NodeStatus, QueueStatus, TerminalStatus } from './status.ts';

/** A name that ends in `_total` is a counter, and any other a gauge. */
export type Family<Subject> = Readonly<
  Record<string, readonly [help: string, read: (subject: Subject) => number | boolean]>
>;

export const FLOW: Family<readonly [flow: string, tally: Tally]> = {
  flow_taken_total: ['Messages that have left the flow', ([, { taken }]) => taken],
  flow_sent_total: ['Its outputs, without those for its fault address', ([, { sent }]) => sent],
  flow_dropped_total: ['Messages that its rules have dropped', ([, { dropped }]) => dropped],
  flow_failed_total: ['Messages for which a step has failed', ([, { failed }]) => failed],
  flow_hindered: ['1 while it waits for room, or cannot run', ([, { hindrance }]) => hindrance !== undefined],
};

export const CONNECTOR: Family<EndStatus> = {
  connector_down: ['1 while the other side cannot be reached or takes nothing', ({ state }) => state === 'down'],
  connector_waiting_messages: ['Messages that wait to cross', ({ waiting }) => waiting],
  connector_messages_total: ['Messages that have crossed', ({ sent, received }) => sent + received],
  connector_refused_total: ['Refusals of a message by the receiving side', ({ refused }) => refused],
};

export const NODE: Family<NodeStatus & Counters & { readonly monitor: Monitor }> = {
  messages_accepted_total: ['Messages stored and confirmed', (node) => node.accepted],
  messages_duplicate_total: ['Repeats confirmed and not stored again', (node) => node.duplicates],
  messages_refused_total: ['Messages refused', (node) => node.refused],
  messages_delivered_total: ['Messages delivered to subscribers', (node) => node.delivered],
  messages_redelivered_total: ['Deliveries marked as repeats', (node) => node.redelivered],
  messages_forwarded_total: ['Messages passed to a neighbour', (node) => node.forwarded],
  messages_expired_total: ['Messages that outlived their time to live', (node) => node.expired],
  messages_dead_lettered_total: ['Messages moved to the dead-letter queue', (node) => node.deadLettered],
  commits_total: ['Transactions flushed by PostgreSQL', (node) => node.commits],
  active: ['1 while this process is the active node', (node) => node.state === 'active'],
  database_up: ['1 while it is the active node or a standby', ({ state }) => state === 'active' || state === 'standby'],
  connections: ['Open AMQP connections', (node) => node.connections],
  stored_bytes: ['Size of all waiting messages', (node) => node.storedBytes],
  storage_limit_bytes: ['The limit on that size', ({ monitor }) => monitor.storageBytesMax],
  monitor_failures_total: ['Checks and writes of the monitor that failed', ({ monitor }) => monitor.failureCount],
  monitor_dropped_total: ['Events and history rows given up unwritten', ({ monitor }) => monitor.droppedCount],
  webhook_waiting: ['Alerts that wait to be posted', (node) => node.webhook?.waiting ?? 0],
  webhook_dropped_total: ['Alerts that were never posted', (node) => node.webhook?.dropped ?? 0],
};

export const DISK: Family<NonNullable<Monitor['disk']>> = {
  disk_size_bytes: ["Size of the private cluster's disk", (disk) => disk.bytes],
  disk_free_bytes: ['What is free of it', (disk) => disk.freeBytes],
};

export const PROTOCOL: Family<Omit<ProtocolMeter, 'receive'> & { readonly logins: number }> = {
  protocol_received_messages_total: ['Messages accepted by this protocol', (meter) => meter.received],
  protocol_received_bytes_total: ['Their size', (meter) => meter.receivedBytes],
  protocol_refused_messages_total: ['Messages refused', (meter) => meter.refused],
  protocol_sent_messages_total: ['Messages delivered or forwarded, and acknowledged', (meter) => meter.sent],
  protocol_sent_bytes_total: ['Their size', (meter) => meter.sentBytes],
  protocol_logins: ['Logins in use', (meter) => meter.logins],
};

export const QUEUE: Family<QueueStatus & { readonly oldestMs: number; readonly meter: QueueMeter }> = {
  queue_messages: ['Messages not yet acknowledged', (queue) => queue.messages],
  queue_bytes: ['Size of the messages not yet acknowledged', (queue) => queue.bytes],
  queue_scheduled: ['Messages that wait for their delivery time', (queue) => queue.scheduled],
  queue_consumers: ['Attached consumers', (queue) => queue.consumers],
  queue_full: ['1 while senders are held back', (queue) => queue.full],
  queue_oldest_seconds: ['Age of the oldest message that is due', (queue) => queue.oldestMs / 1000],
  queue_added_messages_total: ['Messages that entered the queue', ({ meter }) => meter.added],
  queue_acknowledged_messages_total: ['Messages that consumers acknowledged', ({ meter }) => meter.acknowledged],
  queue_dead_lettered_messages_total: ['Messages that left as dead letters', ({ meter }) => meter.deadLettered],
  queue_first_deliveries_total: ['Messages handed to a consumer for the first time', ({ meter }) => meter.waits],
  queue_wait_seconds_total: ['How long those had waited, together', ({ meter }) => meter.waitedMs / 1000],
};

export const QUEUE_KIND: Family<readonly QueueReading[]> = {
  queues_messages: [
    'Messages in all queues of a kind',
    (all) => all.reduce((sum, { queue }) => sum + queue.stored.messages, 0),
  ],
  queues_oldest_seconds: [
    'Age of the oldest of them',
    (all) => all.reduce((most, { oldestMs }) => Math.max(most, oldestMs), 0) / 1000,
  ],
};

export const LINK: Family<LinkReading> = {
  link_up: ['1 while the link or MQ bridge works', (link) => link.state === 'up'],
  link_waiting_messages: ['Messages that wait to cross the link', (link) => link.waiting],
  link_oldest_waiting_seconds: ['Age of the oldest of them', (link) => (link.oldestWaitingMs ?? 0) / 1000],
  link_sent_messages_total: [
    'Messages that the neighbour has confirmed',
    ({ queue }) => queue?.meter.acknowledged ?? 0,
  ],
  link_received_messages_total: [
    'Messages that came from a neighbouring node',
    ({ queue }) => queue?.meter.received ?? 0,
  ],
};

export const BRANCH: Family<BranchPair> = {
  branch_messages_total: ['Messages routed from one branch to another', (pair) => pair.messages],
  branch_bytes_total: ['Their size', (pair) => pair.bytes],
};

export const TERMINAL: Family<TerminalStatus> = {
  stdp_terminal_up: ['1 while the STDP terminal is connected', (terminal) => terminal.state === 'up'],
  stdp_terminal_unacknowledged_messages: ['Messages sent to it and not acknowledged', (each) => each.unacknowledged],
  stdp_terminal_held_back: ['1 while its messages wait for room in a full queue', (terminal) => terminal.heldBack],
};

export const TLS: Family<TlsStatus> = {
  certificate_reload_failed: ['1 while changed certificate files cannot be used', (tls) => tls.fault !== undefined],
};

export const CERTIFICATE: Family<TlsStatus['certificates'][number]> = {
  certificate_expiry_timestamp_seconds: [
    'When a certificate in use expires',
    (each) => Date.parse(each.expiresAt) / 1000,
  ],
};

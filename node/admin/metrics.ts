import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { TlsStatus } from '../socket/index.ts';
import type { Counters, LinkStatus, NodeStatus, QueueStatus, TerminalStatus } from './status.ts';

type Gauges<Subject> = Readonly<Record<string, readonly [help: string, read: (subject: Subject) => number | boolean]>>;

const COUNTERS: Readonly<Record<keyof Counters, readonly [name: string, help: string]>> = {
  accepted: ['messages_accepted', 'Messages stored and confirmed'],
  duplicates: ['messages_duplicate', 'Repeats confirmed and not stored again'],
  refused: ['messages_refused', 'Messages refused'],
  delivered: ['messages_delivered', 'Messages delivered to subscribers'],
  redelivered: ['messages_redelivered', 'Deliveries marked as repeats'],
  forwarded: ['messages_forwarded', 'Messages passed to a neighbour'],
  expired: ['messages_expired', 'Messages that outlived their time to live'],
  deadLettered: ['messages_dead_lettered', 'Messages moved to the dead-letter queue'],
  commits: ['commits', 'Transactions flushed by PostgreSQL'],
};

const NODE_GAUGES: Gauges<NodeStatus> = {
  active: ['1 while this process is the active node', (node) => node.state === 'active'],
  connections: ['Open AMQP connections', (node) => node.connections],
  stored_bytes: ['Size of all waiting messages', (node) => node.storedBytes],
};

const QUEUE_GAUGES: Gauges<QueueStatus> = {
  queue_messages: ['Messages not yet acknowledged', (queue) => queue.messages],
  queue_bytes: ['Size of the messages not yet acknowledged', (queue) => queue.bytes],
  queue_scheduled: ['Messages that wait for their delivery time', (queue) => queue.scheduled],
  queue_consumers: ['Attached consumers', (queue) => queue.consumers],
  queue_full: ['1 while senders are held back', (queue) => queue.full],
};

const LINK_GAUGES: Gauges<LinkStatus> = {
  link_up: ['1 while the link or MQ bridge works', (link) => link.state === 'up'],
  link_waiting_messages: ['Messages that wait to cross the link', (link) => link.waiting],
  link_oldest_waiting_seconds: ['Age of the oldest of them', (link) => (link.oldestWaitingMs ?? 0) / 1000],
};

const TERMINAL_GAUGES: Gauges<TerminalStatus> = {
  stdp_terminal_up: ['1 while the STDP terminal is connected', (terminal) => terminal.state === 'up'],
  stdp_terminal_unacknowledged_messages: [
    'Messages sent to it and not acknowledged',
    (terminal) => terminal.unacknowledged,
  ],
  stdp_terminal_held_back: ['1 while its messages wait for room in a full queue', (terminal) => terminal.heldBack],
};

const TLS_GAUGES: Gauges<TlsStatus> = {
  certificate_reload_failed: ['1 while changed certificate files cannot be used', (tls) => tls.fault !== undefined],
};

const CERTIFICATE_GAUGES: Gauges<TlsStatus['certificates'][number]> = {
  certificate_expiry_timestamp_seconds: [
    'When a certificate in use expires',
    (each) => Date.parse(each.expiresAt) / 1000,
  ],
};

/** A status in Prometheus's text format, with the usual metrics of the process. */
export class Metrics {
  private readonly process = new Registry();

  constructor() {
    collectDefaultMetrics({ register: this.process });
  }

  /** Each scrape fills a registry of its own, so a queue that has gone leaves no series behind. */
  async render(status: NodeStatus): Promise<{ contentType: string; text: string }> {
    const registry = Registry.merge([this.process]);
    registry.setDefaultLabels({ node: status.node });
    for (const [key, [name, help]] of Object.entries(COUNTERS)) {
      const counter = new Counter({ name: `aos2_${name}_total`, help, registers: [registry] });
      counter.inc(status.counters[key as keyof Counters]);
    }
    addGauges(registry, NODE_GAUGES, [status], {});
    addGauges(registry, QUEUE_GAUGES, status.queues, { queue: 'name', kind: 'kind' });
    addGauges(registry, LINK_GAUGES, status.links, { neighbour: 'node', role: 'role' });
    addGauges(registry, TERMINAL_GAUGES, status.terminals, { terminal: 'address', role: 'role' });
    if (status.tls) {
      addGauges(registry, TLS_GAUGES, [status.tls], {});
      addGauges(registry, CERTIFICATE_GAUGES, status.tls.certificates, {
        role: 'role',
        name: 'name',
        serial: 'serial',
      });
    }
    return { contentType: registry.contentType, text: await registry.metrics() };
  }
}

function addGauges<Subject>(
  registry: Registry,
  gauges: Gauges<Subject>,
  subjects: readonly Subject[],
  labels: Readonly<Record<string, keyof Subject>>,
): void {
  for (const [name, [help, read]] of Object.entries(gauges)) {
    const gauge = new Gauge({ name: `aos2_${name}`, help, labelNames: Object.keys(labels), registers: [registry] });
    for (const subject of subjects) {
      const values = Object.entries(labels).map(([label, field]) => [label, String(subject[field])]);
      gauge.set(Object.fromEntries(values), Number(read(subject)));
    }
  }
}

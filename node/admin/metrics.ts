import { collectDefaultMetrics, Registry } from 'prom-client';
import { type BranchPair, type Histogram, PROTOCOLS, type ProtocolMeter, type QueueMeter } from '../broker/index.ts';
import { ALERT_KINDS, choose, type LinkReading, type Monitor, type QueueReading } from '../monitor/index.ts';
import type { TlsStatus } from '../socket/index.ts';
import type { ActiveNode, AdministeredNode } from './server.ts';
import type { Counters, NodeStatus, QueueStatus, TerminalStatus } from './status.ts';

export { isOpenScrape } from './metrics-access.ts';

/** A name that ends in `_total` is a counter, and any other a gauge. */
type Family<Subject> = Readonly<Record<string, readonly [help: string, read: (subject: Subject) => number | boolean]>>;
type Labels = Readonly<Record<string, string>>;

const NODE: Family<NodeStatus & Counters & { readonly monitor: Monitor }> = {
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

const DISK: Family<NonNullable<Monitor['disk']>> = {
  disk_size_bytes: ["Size of the private cluster's disk", (disk) => disk.bytes],
  disk_free_bytes: ['What is free of it', (disk) => disk.freeBytes],
};

const PROTOCOL: Family<Omit<ProtocolMeter, 'receive'> & { readonly logins: number }> = {
  protocol_received_messages_total: ['Messages accepted by this protocol', (meter) => meter.received],
  protocol_received_bytes_total: ['Their size', (meter) => meter.receivedBytes],
  protocol_refused_messages_total: ['Messages refused', (meter) => meter.refused],
  protocol_sent_messages_total: ['Messages delivered or forwarded, and acknowledged', (meter) => meter.sent],
  protocol_sent_bytes_total: ['Their size', (meter) => meter.sentBytes],
  protocol_logins: ['Logins in use', (meter) => meter.logins],
};

const QUEUE: Family<QueueStatus & { readonly oldestMs: number; readonly meter: QueueMeter }> = {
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

const QUEUE_KIND: Family<readonly QueueReading[]> = {
  queues_messages: [
    'Messages in all queues of a kind',
    (all) => all.reduce((sum, { queue }) => sum + queue.stored.messages, 0),
  ],
  queues_oldest_seconds: [
    'Age of the oldest of them',
    (all) => all.reduce((most, { oldestMs }) => Math.max(most, oldestMs), 0) / 1000,
  ],
};

const LINK: Family<LinkReading> = {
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

const BRANCH: Family<BranchPair> = {
  branch_messages_total: ['Messages routed from one branch to another', (pair) => pair.messages],
  branch_bytes_total: ['Their size', (pair) => pair.bytes],
};

const TERMINAL: Family<TerminalStatus> = {
  stdp_terminal_up: ['1 while the STDP terminal is connected', (terminal) => terminal.state === 'up'],
  stdp_terminal_unacknowledged_messages: ['Messages sent to it and not acknowledged', (each) => each.unacknowledged],
  stdp_terminal_held_back: ['1 while its messages wait for room in a full queue', (terminal) => terminal.heldBack],
};

const TLS: Family<TlsStatus> = {
  certificate_reload_failed: ['1 while changed certificate files cannot be used', (tls) => tls.fault !== undefined],
};

const CERTIFICATE: Family<TlsStatus['certificates'][number]> = {
  certificate_expiry_timestamp_seconds: [
    'When a certificate in use expires',
    (each) => Date.parse(each.expiresAt) / 1000,
  ],
};

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });
// These are gauges under the names of counters, which promtool faults. Each is the sum of another metric.
for (const name of ['handles', 'requests', 'resources']) ofProcess.removeSingleMetric(`nodejs_active_${name}_total`);

/** One scrape. It has a registry of its own, so a queue that has gone leaves no series behind. */
class Scrape {
  readonly registry = Registry.merge([ofProcess]);

  add<Subject>(
    family: Family<Subject>,
    subjects: readonly Subject[],
    labelsOf: (subject: Subject) => Labels = () => ({}),
  ): void {
    for (const [name, [help, read]] of Object.entries(family)) {
      const values = subjects.map((subject) => ({ labels: labelsOf(subject), value: Number(read(subject)) }));
      this.register(name, help, name.endsWith('_total') ? 'counter' : 'gauge', values);
    }
  }

  addCounts(name: string, help: string, label: string, counts: Readonly<Record<string, number>>): void {
    this.add({ [name]: [help, ([, count]) => count] }, Object.entries(counts), ([key]) => ({ [label]: key }));
  }

  addHistograms(name: string, help: string, histograms: readonly (readonly [Labels, Histogram])[]): void {
    const values = histograms.flatMap(([labels, { boundsMs, counts, sumMs }]) => {
      let count = 0;
      const buckets = boundsMs.map((boundMs, place) => {
        count += counts[place] as number;
        const le = Number.isFinite(boundMs) ? String(boundMs / 1000) : '+Inf';
        return { metricName: `aos2_${name}_bucket`, labels: { ...labels, le }, value: count };
      });
      const sum = { metricName: `aos2_${name}_sum`, labels, value: sumMs / 1000 };
      return [...buckets, sum, { metricName: `aos2_${name}_count`, labels, value: count }];
    });
    this.register(name, help, 'histogram', values);
  }

  /** The library's own histogram can only observe, and not be given counts. */
  private register(name: string, help: string, type: string, values: readonly object[]): void {
    const metric = { name: `aos2_${name}`, help, type, values };
    this.registry.registerMetric({ ...metric, get: () => metric } as never);
  }
}

/** In Prometheus's text format, with the usual metrics of the process. */
export async function renderMetrics(node: AdministeredNode): Promise<{ contentType: string; text: string }> {
  const { monitor, active } = node;
  const { commits, protocols, faults } = monitor.meters;
  const status = node.status();
  const scrape = new Scrape();
  scrape.registry.setDefaultLabels({ node: status.node });
  scrape.add(NODE, [{ ...status, ...status.counters, monitor }]);
  scrape.add(DISK, monitor.disk ? [monitor.disk] : []);
  scrape.add(TLS, status.tls ? [status.tls] : []);
  scrape.add(CERTIFICATE, status.tls?.certificates ?? [], ({ role, name, serial }) => ({ role, name, serial }));
  scrape.addCounts('faults_total', 'Unknown addresses, loops and other dead letters', 'kind', faults.totals);
  scrape.addCounts(
    'alerts',
    "The node's own open alerts",
    'kind',
    tally(
      ALERT_KINDS,
      status.alerts.map(({ kind }) => kind),
    ),
  );
  const logins = tally(
    PROTOCOLS,
    [...(active?.broker.logins.values() ?? [])].map(({ protocol }) => protocol),
  );
  const meters = PROTOCOLS.map((protocol) => ({ ...protocols[protocol], protocol, logins: logins[protocol] ?? 0 }));
  scrape.add<(typeof meters)[number]>(PROTOCOL, meters, ({ protocol }) => ({ protocol }));
  scrape.addHistograms('commit_duration_seconds', 'Time that PostgreSQL takes for a commit', [[{}, commits]]);
  scrape.addHistograms(
    'delivery_wait_seconds',
    'Time from entering a queue to the first delivery',
    PROTOCOLS.map((protocol) => [{ protocol }, protocols[protocol].waits]),
  );
  addBounded(scrape, monitor, active, status);
  return { contentType: scrape.registry.contentType, text: await scrape.registry.metrics() };
}

/** Of each kind of thing that there may be many of, those in trouble and the busiest are named. */
function addBounded(scrape: Scrape, monitor: Monitor, active: ActiveNode | undefined, status: NodeStatus): void {
  const { history, settings, meters } = monitor;
  const { queues = [], links = [] } = (active && monitor.read()) ?? {};
  const omitted: Record<string, number> = {};
  const bound = <Item>(
    family: string,
    items: readonly Item[],
    ...scores: ((item: Item) => number)[]
  ): readonly Item[] => {
    omitted[family] = Math.max(items.length - settings.seriesMax, 0);
    return choose(items, settings.seriesMax, scores);
  };
  const namedQueues = bound(
    'queue',
    queues.filter(({ queue }) => queue.kind !== 'temporary'),
    ({ queue }) => Number(queue.kind === 'dead' || active?.broker.capacity.isFull(queue)),
    ({ oldestMs }) => oldestMs,
    ({ queue }) => queue.stored.messages,
    ({ queue }) => history.recentActivity(queue),
  ).map(({ queue, oldestMs }) => ({ ...(active as ActiveNode).queueStatus(queue), oldestMs, meter: queue.meter }));
  scrape.add<(typeof namedQueues)[number]>(QUEUE, namedQueues, ({ name, kind }) => ({ queue: name, kind }));
  const kinds = [...new Set(queues.map(({ queue }) => queue.kind))];
  const byKind = kinds.map((kind) => queues.filter(({ queue }) => queue.kind === kind));
  scrape.add(QUEUE_KIND, byKind, ([first]) => ({ kind: String(first?.queue.kind) }));
  const namedLinks = bound(
    'link',
    links,
    ({ state }) => Number(state === 'down'),
    ({ oldestWaitingMs = 0 }) => oldestWaitingMs,
    ({ queue }) => (queue ? history.recentActivity(queue) : 0),
  );
  scrape.add(LINK, namedLinks, ({ node, role }) => ({ neighbour: node, role }));
  scrape.addCounts(
    'links',
    'All links and MQ bridges',
    'state',
    tally(
      ['up', 'down'],
      links.map(({ state }) => state),
    ),
  );
  const pairs = bound(
    'branch',
    [...meters.traffic.pairs.values()],
    (pair) => history.recentActivity(pair),
    (pair) => pair.messages,
  );
  scrape.add(BRANCH, pairs, ({ from, to }) => ({ from, to }));
  const terminals = bound(
    'terminal',
    status.terminals,
    ({ heldBack }) => Number(heldBack),
    ({ waiting }) => waiting,
    ({ state }) => Number(state === 'down'),
  );
  scrape.add(TERMINAL, terminals, ({ address, role }) => ({ terminal: address, role }));
  scrape.addCounts('series_omitted', 'How many the bound on a scrape has left out', 'family', omitted);
}

function tally(names: readonly string[], occurrences: readonly string[]): Record<string, number> {
  const counts = Object.fromEntries(names.map((name) => [name, 0]));
  for (const name of occurrences) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

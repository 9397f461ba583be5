import { collectDefaultMetrics, Registry } from 'prom-client';
import { type Histogram, PROTOCOLS } from '../broker/index.ts';
import { ALERT_KINDS, choose, type Monitor } from '../monitor/index.ts';
import {
  BRANCH,
  CERTIFICATE,
  CONNECTOR,
  DISK,
  type Family,
  FLOW,
  LINK,
  NODE,
  PROTOCOL,
  QUEUE,
  QUEUE_KIND,
  TERMINAL,
  TLS,
} from './metric-families.ts';
import type { ActiveNode, AdministeredNode } from './server.ts';
import type { NodeStatus } from './status.ts';

type Labels = Readonly<Record<string, string>>;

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
  const status = node.status(false);
  const scrape = new Scrape();
  scrape.registry.setDefaultLabels({ node: status.node });
  scrape.add(NODE, [{ ...status, ...status.counters, monitor }]);
  scrape.add(FLOW, [...(active?.flows.tallies ?? [])], ([flow]) => ({ flow }));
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
  const ends = bound(
    'connector',
    status.connectors ?? [],
    ({ state }) => Number(state === 'down'),
    ({ waiting }) => waiting,
    ({ sent, received }) => sent + received,
  );
  scrape.add(CONNECTOR, ends, ({ connector, remote = '', direction }) => ({ connector, remote, direction }));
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

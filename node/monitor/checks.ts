import type { Broker, Fault, FaultKind, Queue } from '../broker/index.ts';
import { type EndStatus, nameOfEnd } from '../connectors/index.ts';
import { connectorOf, type Directory, type Owned } from '../directory/index.ts';
import { unlessRefused } from '../message/index.ts';
import type { TlsStatus } from '../socket/index.ts';
import type { AlertKind, Verdict } from './alerts.ts';
import type { Disk } from './disk-guard.ts';
import type { LinkReading, QueueReading, Readings } from './readings.ts';
import type { RecentFaults } from './recent-faults.ts';
import type { MonitorSettings } from './settings.ts';

const DISK_CRITICAL_PERCENT = 98;
const CERTIFICATE_CRITICAL_MS = 3 * 86_400_000;

type Description = ReturnType<Verdict['describe']>;

export function checkFaults({ directory }: Broker, recent: RecentFaults, settings: MonitorSettings): Verdict[] {
  const check = (kind: FaultKind, threshold: number, what: (address: string) => string): Verdict<Fault> => ({
    kind,
    suspects: new Map([...recent.of(kind)].filter(([, { count }]) => count >= threshold)),
    weigh: ({ count }) => count,
    describe: ({ address, count, reason }) => ({
      ...concerning(directory, address),
      severity: kind === 'loop' ? 'critical' : 'warning',
      text: `${what(address)}: ${count} lately. The last: ${reason}`,
    }),
  });
  return [
    check('unknown-address', settings.unknownAddresses, (address) => `Sends from ${address} to unknown addresses`),
    check('dead-letters', settings.deadLetters, (address) => `Dead letters of ${address}`),
    check('loop', settings.loops, (address) => `Messages from ${address} that went round in a loop`),
  ];
}

/** `alertsSince` counts the node's own alerts, which must not make a link that they wait for critical. */
export function checkLinks(
  { broker, links, at }: Readings,
  { stuckLinkMs, alertsTo }: MonitorSettings,
  alertsSince: (time: number) => number,
): Verdict<LinkReading> {
  const forAlerts = queuesOf(broker, alertsTo);
  const delayed = ({ state, since, queue, waiting }: LinkReading): number =>
    state === 'down' && forAlerts.includes(queue) ? Math.max(waiting - alertsSince(Date.parse(since)), 0) : waiting;
  const stuckMs = ({ state, since, oldestWaitingMs = 0 }: LinkReading): number =>
    state === 'down' ? at - Date.parse(since) : oldestWaitingMs;
  const stuck = links.filter((link) => stuckMs(link) >= stuckLinkMs && !(link.queue && isHeld(link.queue)));
  return {
    kind: 'stuck-link',
    suspects: new Map(stuck.map((link) => [link.node, link])),
    weigh: (link) => delayed(link) + 1,
    describe: (link) => {
      const since = new Date(at - stuckMs(link)).toISOString();
      const trouble =
        link.state === 'down'
          ? `has been down since ${since} (${link.cause})`
          : `is up, but holds a message from ${since}`;
      return {
        ...concerning(broker.directory, link.address),
        severity: delayed(link) > 0 ? 'critical' : 'warning',
        text: `The link to ${link.node} ${trouble}. Waiting: ${link.waiting}`,
      };
    },
  };
}

/** A source's messages wait elsewhere, so how many they are may be unknown. */
export function checkConnectors(
  { broker, at }: Readings,
  ends: readonly EndStatus[],
  { stuckLinkMs }: MonitorSettings,
): Verdict<EndStatus> {
  const stuck = ends.filter(({ state, since }) => state === 'down' && at - Date.parse(since) >= stuckLinkMs);
  const nameOf = (end: EndStatus): string => `${end.direction === 'in' ? 'from' : 'to'} ${nameOfEnd(end)}`;
  return {
    kind: 'stuck-connector',
    suspects: new Map(stuck.map((end) => [nameOf(end), end])),
    weigh: ({ waiting }) => waiting + 1,
    describe: (end) => ({
      ...concerning(broker.directory, end.address),
      severity: end.waiting > 0 ? 'critical' : 'warning',
      text: `The way ${nameOf(end)} has been down since ${end.since} (${end.cause}). Waiting: ${end.waiting}`,
    }),
  };
}

/** Alerts that nobody reads must not cause another. Links have their own check, and dead letters are meant to wait. */
export function checkQueues({ broker, queues, links, at }: Readings, settings: MonitorSettings): Verdict<QueueReading> {
  const { alertsTo, slowDeliveryMs } = settings;
  const exempt = new Set([...queuesOf(broker, alertsTo), ...links.map(({ queue }) => queue)]);
  const slow = queues.filter(
    ({ queue, oldestMs }) =>
      oldestMs >= slowDeliveryMs && queue.kind !== 'dead' && !isHeld(queue) && !exempt.has(queue),
  );
  return {
    kind: 'slow-delivery',
    suspects: new Map(slow.map((reading) => [reading.queue.name, reading])),
    weigh: ({ queue, oldestMs }) => oldestMs + (broker.capacity.isFull(queue) ? at : 0),
    describe: ({ queue, oldestMs }) => ({
      ...concerning(broker.directory, broker.addressOf(queue)),
      severity: broker.capacity.isFull(queue) ? 'critical' : 'warning',
      text:
        `The queue ${queue.name} holds a message from ${new Date(at - oldestMs).toISOString()}. ` +
        `Waiting: ${queue.stored.messages}; consumers: ${queue.consumers.length}`,
    }),
  };
}

export function checkStorage(
  { store, directory, capacity }: Broker,
  bytesMax: number,
  settings: MonitorSettings,
): Verdict {
  const percent = Math.floor((100 * store.state.bytes) / bytesMax);
  if (percent < 100 && capacity.shortage) return ofNode('storage', directory.node.key, capacity.shortage, true);
  const text = `Waiting messages take ${percent}% of limits.storageSize. At 100% senders and links are held back`;
  return ofNode('storage', directory.node.key, percent >= settings.storagePercent && text, percent >= 100);
}

export function checkDisk(node: string, disk: Disk | undefined, { diskPercent }: MonitorSettings): Verdict {
  if (!disk) return described('disk', new Map());
  const { bytes, freeBytes } = disk;
  const percent = Math.ceil(100 - (100 * freeBytes) / bytes);
  const text = `The disk of the data folder is ${percent}% full, with ${Math.floor(freeBytes / 2 ** 20)} MiB free`;
  return ofNode('disk', node, percent >= diskPercent && text, percent >= DISK_CRITICAL_PERCENT);
}

/** `loss` says since when and why the database has been out of reach, if it is. */
export function checkDatabase(
  node: string,
  loss: { readonly since: number; readonly cause: string } | undefined,
  now: number,
  { databaseMs }: MonitorSettings,
): Verdict {
  const isLost = loss !== undefined && now - loss.since >= databaseMs;
  const text = isLost && `The node has had no database since ${new Date(loss.since).toISOString()}: ${loss.cause}`;
  return ofNode('database', node, text, true);
}

export function checkCertificates(
  node: string,
  tls: TlsStatus | undefined,
  now: number,
  { certificateMs }: MonitorSettings,
): Verdict {
  const found = new Map<string, Description>();
  for (const { role, name, serial, expiresAt } of tls?.certificates ?? []) {
    const leftMs = Date.parse(expiresAt) - now;
    if (leftMs > certificateMs) continue;
    const text = `The ${role} certificate ${name} ${leftMs > 0 ? 'expires' : 'expired'} at ${expiresAt}`;
    found.set(`${name} ${serial}`, {
      address: node,
      severity: leftMs < CERTIFICATE_CRITICAL_MS ? 'critical' : 'warning',
      text,
    });
  }
  if (tls?.fault) {
    found.set(node, {
      address: node,
      severity: 'warning',
      text: `The changed certificate files cannot be used: ${tls.fault}`,
    });
  }
  return described('certificate', found);
}

function ofNode(kind: AlertKind, node: string, text: string | false, isCritical: boolean): Verdict {
  const severity = isCritical ? 'critical' : 'warning';
  return described(kind, new Map(text ? [[node, { address: node, severity, text }]] : []));
}

function described(kind: AlertKind, suspects: ReadonlyMap<string, Description>): Verdict<Description> {
  return { kind, suspects, weigh: ({ severity }) => (severity === 'critical' ? 2 : 1), describe: (found) => found };
}

function queuesOf({ router }: Broker, address: string | undefined): (Queue | undefined)[] {
  if (address === undefined) return [];
  return unlessRefused(() => router.survey(address))?.copies.map(({ queue }) => queue) ?? [];
}

/** An operator knows why it waits. */
function isHeld({ paused, held }: Queue): boolean {
  return paused || held;
}

function concerning({ routes, entries }: Directory, address: string): Owned & { readonly address: string } {
  const { kind, name = '' } = routes.resolve({ key: address }) ?? {};
  const owners = {
    subscriber: entries.subscribers,
    link: entries.children,
    queue: entries.queues,
    topic: entries.topics,
    flow: entries.flows,
    connector: entries.connectors,
    service: entries.services,
  };
  const { owner, contacts }: Owned =
    owners[kind as keyof typeof owners]?.get(kind === 'connector' ? connectorOf(name) : name) ?? {};
  return { address, owner, contacts };
}

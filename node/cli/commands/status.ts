import { nameOfEnd } from '../../connectors/status.ts';
import { Failure, formatDuration, formatSize } from '../../notation/index.ts';
import { Control, type ProcessStatus } from '../../service/control.ts';
import { ApiClient } from '../admin/client.ts';
import type { Access } from '../admin/options.ts';
import { ALERT_COLUMNS } from '../alert-columns.ts';
import { print, table } from '../terminal.ts';

const HTTP_TIMEOUT_MS = 30_000;

export interface StatusOptions extends Access {
  readonly config: string;
  readonly json?: boolean;
}

export async function status(options: StatusOptions): Promise<void> {
  const all = options.url ? [await fetchStatus(options)] : await new Control(options.config).ask('status');
  const shown = all.find(({ state }) => state === 'active') ?? (all[0] as ProcessStatus);
  const others = all.filter((other) => other !== shown).map(({ pid, state }) => `Process ${pid} is ${state}`);
  print(options.json ? JSON.stringify(shown, null, 2) : [...describe(shown), ...others].join('\n\n'));
  if (shown.state !== 'active') throw new Failure('failed', `${shown.node} is not active`);
}

async function fetchStatus(access: Access): Promise<ProcessStatus> {
  const { user, password, token, cert } = access;
  if (!(user ? password : token || cert)) {
    throw new Failure('badInput', "--url needs an admin's --user with AOS2_PASSWORD, AOS2_TOKEN, or --cert");
  }
  const client = await ApiClient.overNetwork({ ...access, token: user ? undefined : token });
  const status = await client.json<ProcessStatus>('GET', 'api/status', { silenceMsMax: HTTP_TIMEOUT_MS });
  if (!status.counters) throw client.stranger();
  return status;
}

function describe({ counters, queues, links, terminals, events, tls, alerts = [], ...node }: ProcessStatus): string[] {
  const summary = table([
    [node.node, node.cause ? `${node.state}: ${node.cause}` : node.state],
    ['Process', node.pid],
    ['AMQP', node.amqp ? `${node.amqp}, ${node.connections} connected` : 'not listening'],
    ['HTTP', node.http ?? 'not listening'],
    ...(node.stdp ? [['STDP', node.stdp]] : []),
    ...(tls?.fault ? [['TLS', `not reloaded: ${tls.fault}`]] : []),
    ...(node.webhook?.fault ? [['Webhook', `${node.webhook.waiting} waiting; ${node.webhook.fault}`]] : []),
    ['Waiting', formatSize(node.storedBytes)],
    [
      'Since start',
      Object.entries(counters)
        .map(([name, count]) => `${count} ${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`)
        .join(', '),
    ],
  ]);
  const linkRows = links.map((link) => [
    link.node,
    link.role,
    link.state,
    link.since,
    link.waiting,
    link.oldestWaitingMs === undefined ? '-' : formatDuration(link.oldestWaitingMs),
    (link.state === 'up' ? link.peer : link.cause) ?? '',
  ]);
  const terminalRows = terminals.map((terminal) => [
    terminal.address,
    terminal.id,
    terminal.role,
    terminal.heldBack ? 'held back' : terminal.state,
    terminal.since,
    terminal.waiting,
    terminal.peer ?? terminal.cause ?? '',
  ]);
  const connectorRows = (node.connectors ?? []).map((end) => [
    nameOfEnd(end),
    `${end.kind} ${end.direction}`,
    end.state,
    end.since,
    end.waiting,
    end.sent + end.received,
    end.cause ?? '',
  ]);
  const queueRows = queues.map((queue) => [
    queue.name,
    queue.kind,
    queue.messages,
    formatSize(queue.bytes),
    queue.scheduled,
    queue.consumers,
    [queue.full && 'full', !queue.configured && 'not in the config'].filter(Boolean).join(', '),
  ]);
  const sections = [
    [Object.keys(ALERT_COLUMNS), ...alerts.map((alert) => Object.values(ALERT_COLUMNS).map((cell) => cell(alert)))],
    [['LINK', 'ROLE', 'STATE', 'SINCE', 'WAITING', 'OLDEST', 'PEER OR CAUSE'], ...linkRows],
    [['TERMINAL', 'STDP ID', 'ROLE', 'STATE', 'SINCE', 'WAITING', 'PEER OR CAUSE'], ...terminalRows],
    [['CONNECTOR', 'KIND', 'STATE', 'SINCE', 'WAITING', 'MOVED', 'CAUSE'], ...connectorRows],
    [['QUEUE', 'KIND', 'MESSAGES', 'SIZE', 'SCHEDULED', 'CONSUMERS'], ...queueRows],
    [
      ['CERTIFICATE', 'ROLE', 'EXPIRES'],
      ...(tls?.certificates ?? []).map(({ name, role, expiresAt }) => [name, role, expiresAt]),
    ],
    [['EVENT', 'AT'], ...events.map(({ kind, at, text }) => [kind, at, text])],
  ];
  return [summary, ...sections.filter((rows) => rows.length > 1).map(table)];
}

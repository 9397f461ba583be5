import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { nameOfEnd } from '../../connectors/status.ts';
import { Failure, formatDuration, formatSize } from '../../notation/index.ts';
import { Control, type ProcessStatus } from '../../service/control.ts';
import { socketCause } from '../../socket/index.ts';
import { ALERT_COLUMNS } from '../alert-columns.ts';
import type { AccessOptions } from '../client/access.ts';
import { readTlsOptions } from '../client/tls.ts';
import { print, table } from '../terminal.ts';

const HTTP_TIMEOUT_MS = 30_000;

export interface StatusOptions extends AccessOptions {
  readonly json?: boolean;
}

export async function status(options: StatusOptions): Promise<void> {
  const all = options.url ? [await fetchStatus(options.url, options)] : await new Control(options.config).ask('status');
  const shown = all.find(({ state }) => state === 'active') ?? (all[0] as ProcessStatus);
  const others = all.filter((other) => other !== shown).map(({ pid, state }) => `Process ${pid} is ${state}`);
  print(options.json ? JSON.stringify(shown, null, 2) : [...describe(shown), ...others].join('\n\n'));
  if (shown.state !== 'active') throw new Failure('failed', `${shown.node} is not active`);
}

async function fetchStatus(base: string, options: AccessOptions): Promise<ProcessStatus> {
  const { user, password } = options;
  const url = URL.canParse(base) ? new URL('api/status', base.replace(/\/?$/, '/')) : undefined;
  const secure = url?.protocol === 'https:';
  if (!url || !(secure || url.protocol === 'http:')) {
    throw new Failure('badInput', '--url: write a URL such as http://127.0.0.1:8080 or https://host:8080');
  }
  const { pem } = readTlsOptions(options, secure);
  const auth = user && password ? `${user}:${password}` : undefined;
  if (!auth && !pem.cert) {
    throw new Failure('badInput', "--url needs an admin's --user, and AOS2_PASSWORD or --password; or a --cert");
  }
  const signal = AbortSignal.timeout(HTTP_TIMEOUT_MS);
  const pending = (secure ? https : http).get(url, { ...pem, rejectUnauthorized: true, auth, signal });
  const [response] = (await once(pending, 'response').catch((error: Error) => {
    throw new Error(`No HTTP answer from ${url.host}: ${socketCause(error)}`);
  })) as [IncomingMessage];
  if (response.statusCode === 401)
    throw new Failure('refused', `${url.host} refused the admin login of ${auth ? user : options.cert}`);
  const body = (await json(response).catch(() => undefined)) as ProcessStatus | undefined;
  if (!body?.counters)
    throw new Error(`${url.origin}${url.pathname} gave no node's status (HTTP ${response.statusCode})`);
  return body;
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
        .map(([name, count]) => `${count} ${name}`)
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

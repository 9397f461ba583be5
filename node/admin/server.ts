import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { Archive } from '../archive/index.ts';
import type { Broker, Queue } from '../broker/index.ts';
import type { Settings } from '../config/index.ts';
import type { Connectors } from '../connectors/index.ts';
import type { Authenticator, Directory } from '../directory/index.ts';
import type { Flows } from '../flows/index.ts';
import type { Links } from '../links/index.ts';
import type { Monitor } from '../monitor/index.ts';
import type { Api } from './api.ts';
import { isOpenScrape } from './metrics-access.ts';
import type { NodeStatus, QueueStatus } from './status.ts';

/** The kind under which the API's requests cross a link. */
export const API_CALL = 'api';

/**
 * The routes take 10 MB, and 0.15 s to load. From this many subscribers on that is little beside the directory, and a
 * first list would be slow if it had to wait for them.
 */
const PRELOAD_SUBSCRIBERS_MIN = 1000;

/** The parts of a node that exist while it is the active one. */
export interface ActiveNode {
  readonly broker: Broker;
  readonly archive: Archive;
  readonly flows: Flows;
  readonly connectors: Connectors;
  readonly links: Links;
  /** The config's. The directory is the broker's. */
  readonly settings: Settings;
  queueStatus(queue: Queue): QueueStatus;
}

export interface AdministeredNode {
  readonly authenticator: Authenticator;
  readonly directory: Directory;
  readonly monitor: Monitor;
  readonly active: ActiveNode | undefined;
  /** There may be tens of thousands of queues, so those who ask often leave them out. */
  status(withQueues?: boolean): NodeStatus;
}

/** The node's HTTP interface, but for messages. */
export class Admin {
  private readonly node: AdministeredNode;
  private readonly log: Logger;
  private loading: Promise<Api> | undefined;

  constructor(node: AdministeredNode, log: Logger) {
    this.node = node;
    this.log = log;
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    this.route(request, response).catch((error: unknown) => this.fail(error, request, response));
  }

  /** For the private socket, which only the node's own user can reach. */
  serveLocal(request: IncomingMessage, response: ServerResponse): void {
    this.serveApi('local', request, response).catch((error: unknown) => this.fail(error, request, response));
  }

  /** Called at each activation, before any link is up. */
  activated(active: ActiveNode): void {
    const { links, broker } = active;
    if (broker.directory.entries.subscribers.size >= PRELOAD_SUBSCRIBERS_MIN) this.api().catch(() => {});
    for (const topic of ['trace', 'probe'] as const) {
      links.serve(topic, async (request, caller) => {
        const { serveNeighbour } = await import('./neighbours.ts');
        return serveNeighbour(this.node, active, topic, request, caller);
      });
    }
    links.serve(API_CALL, async (request, caller) => {
      const { serveLink } = await import('./below.ts');
      return serveLink(await this.api(), request, caller);
    });
  }

  /** Loaded when needed, to keep the routes and their schemas out of the start-up. A request reports a failure. */
  private api(): Promise<Api> {
    this.loading ??= import('./api.ts').then(({ Api }) => new Api(this.node, this.log));
    return this.loading;
  }

  /**
   * Probes and the console's files are open, and so are metrics to those whom the config names; all else goes to the
   * routes. Each part is loaded at its first request.
   */
  private async route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { node } = this;
    const path = request.method === 'GET' || request.method === 'HEAD' ? pathOf(request) : undefined;
    if (path === '/health/live') return answer(response, 200, { live: true });
    if (path === '/health/ready') {
      const { state } = node.status(false);
      return answer(response, state === 'active' ? 200 : 503, { ready: state === 'active', state });
    }
    if (path === '/metrics' && isOpenScrape(request, node.monitor.settings.openMetrics)) {
      const { contentType, text } = await (await import('./metrics.ts')).renderMetrics(node);
      return void response.setHeader('Content-Type', contentType).end(text);
    }
    if (path === '') return void response.writeHead(302, { Location: '/console/' }).end();
    if (path && /^\/console(\/|$)/.test(path))
      return (await import('./console-files.ts')).serveConsole(request, response);
    return this.serveApi('http', request, response);
  }

  private async serveApi(
    transport: 'http' | 'local',
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const { serveHttp } = await import('./http.ts');
    await serveHttp(await this.api(), transport, request, response);
  }

  private fail(error: unknown, request: IncomingMessage, response: ServerResponse): void {
    this.log.error({ err: error, path: pathOf(request) }, 'an HTTP request failed');
    if (response.headersSent) response.destroy();
    else answer(response, 500, { error: "The request failed; the node's log has the cause", code: 'failed' });
  }
}

/** Without a final slash. */
function pathOf({ url = '' }: IncomingMessage): string {
  return url.replace(/\/?(\?.*)?$/s, '');
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.statusCode = status;
  response.setHeader('Content-Type', 'application/json; charset=utf-8').end(JSON.stringify(body));
}

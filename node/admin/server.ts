import type { IncomingMessage, ServerResponse } from 'node:http';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import type { Logger } from 'pino';
import type { StdpSettings } from '../../stdp/index.ts';
import type { Broker, Queue } from '../broker/index.ts';
import type { Authenticator, Directory, DirectoryDefinition } from '../directory/index.ts';
import type { Links } from '../links/index.ts';
import { basicCredentials } from '../rest/index.ts';
import type { Metrics } from './metrics.ts';
import type { NodeStatus, QueueStatus } from './status.ts';

/** The parts of a node that exist while it is the active one. */
export interface ActiveNode {
  readonly broker: Broker;
  readonly links: Links;
  /** The config's. The directory is the broker's. */
  readonly settings: DirectoryDefinition & StdpSettings & { readonly stdpListener?: object | undefined };
  queueStatus(queue: Queue): QueueStatus;
}

export interface AdministeredNode {
  readonly authenticator: Authenticator;
  readonly directory: Directory;
  readonly active: ActiveNode | undefined;
  status(): NodeStatus;
}

/** The node's HTTP interface, but for messages. */
export class Admin {
  private readonly app: Express;

  constructor(node: AdministeredNode, log: Logger) {
    this.app = adminApp(node, log);
  }

  serve(request: IncomingMessage, response: ServerResponse): void {
    this.app(request, response);
  }

  /** For the private socket, which only the node's own user can reach. */
  serveLocal(request: IncomingMessage, response: ServerResponse): void {
    this.app(request, response);
  }

  /** Called at each activation, before any link is up. */
  activated(_active: ActiveNode): void {}
}

/** Probes and metrics are open; everything under /api takes an admin's login. */
function adminApp(node: AdministeredNode, log: Logger): Express {
  let metrics: Promise<Metrics> | undefined;
  const app = express().disable('x-powered-by').disable('etag');

  app.get('/health/live', (_request, response) => {
    response.json({ live: true });
  });
  app.get('/health/ready', (_request, response) => {
    const { state } = node.status();
    response.status(state === 'active' ? 200 : 503).json({ ready: state === 'active', state });
  });
  app.get('/metrics', async (_request, response) => {
    // Loaded at the first scrape, to keep it out of the start-up.
    metrics ??= import('./metrics.ts').then(({ Metrics }) => new Metrics());
    const { contentType, text } = await (await metrics).render(node.status());
    response.type(contentType).send(text);
  });

  app.use('/api', async (request, response, next) => {
    if (await isAdmin(node, request.get('authorization'))) return next();
    response.status(401).set('WWW-Authenticate', 'Basic realm="aos2", charset="UTF-8"');
    response.json({ error: 'Log in with the name and password of an entry of "admins"' });
  });
  app.get('/api/status', (_request, response) => {
    response.set('Cache-Control', 'no-store').json(node.status());
  });

  app.use((_request, response) => {
    response.status(404).json({ error: 'Not found. GET /health/live, /health/ready, /metrics or /api/status' });
  });
  app.use((error: Error, request: Request, response: Response, _next: NextFunction) => {
    log.error({ err: error, path: request.path }, 'an HTTP request failed');
    response.status(500).json({ error: "The request failed; the node's log has the cause" });
  });
  return app;
}

async function isAdmin(node: AdministeredNode, authorization: string = ''): Promise<boolean> {
  const credentials = basicCredentials(authorization);
  const account = credentials && (await node.authenticator.authenticate(credentials.name, credentials.password));
  return account?.principal.kind === 'admin';
}

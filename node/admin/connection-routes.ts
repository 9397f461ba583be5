import { z } from 'zod';
import type { Broker, Login } from '../broker/index.ts';
import { section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { ApiError } from './errors.ts';
import { pageOf } from './listing.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type Route, route } from './route.ts';

const connection = z
  .strictObject({
    id: z.string(),
    name: z.string().describe("A subscriber's or a child's address, or an admin's name"),
    kind: z.enum(['subscriber', 'child', 'admin']),
    protocol: z
      .string()
      .describe('amqp, core, stdp, link, rest or rest-push. All REST requests of one login count as one'),
    peer: z.string().optional(),
    since: z.iso.datetime(),
  })
  .meta({ id: 'Connection' });

/** An admin's connection is the whole node's business. */
export function addressOfLogin({ directory }: Broker, { account: { principal } }: Login): string {
  return principal.kind === 'admin' ? directory.node.key : principal.address.key;
}

export const connectionRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/connections',
    summary: 'List the connections',
    access: ['auditor'],
    query: section(listKeys),
    answer: pageSchema(connection),
    handle(request) {
      const { broker, query } = request;
      const authority = Authority.of(request);
      const page = pageOf(request, query, {
        name: 'connections',
        all: () => broker.logins,
        has: ([login]) => broker.logins.has(login) && authority.over('auditor', addressOfLogin(broker, login)),
        key: ([login, { id }]) => `${login.name.toUpperCase()} ${id}`,
        addresses: ([login]) => [addressOfLogin(broker, login)],
        texts: ([login, { protocol, peer }]) => [login.name, protocol, peer],
      });
      const items = page.items.map(([{ name, account }, { id, protocol, peer, since }]) => ({
        id,
        name,
        kind: account.principal.kind,
        protocol,
        peer,
        since: since.toISOString(),
      }));
      return { ...page, items };
    },
  }),
  route({
    method: 'DELETE',
    path: '/api/connections/{id}',
    summary: 'Close a connection. Its owner may connect again, unless it is suspended',
    access: ['operator'],
    params: section({ id: z.string() }),
    async handle(request) {
      const { broker, actor, params } = request;
      const [login, open] = [...broker.logins].find(([, { id }]) => id === params.id) ?? [];
      if (!login || !open) throw new ApiError(404, 'There is no such connection; it may have ended');
      const address = addressOfLogin(broker, login);
      Authority.of(request).require('operator', address);
      const details = { protocol: open.protocol, peer: open.peer };
      broker.store.committer.audit({
        actor: actor.name,
        action: 'connections.close',
        target: login.name,
        address,
        details,
      });
      await broker.store.guard(broker.store.committer.flushed());
      if (broker.logins.has(login)) open.cut('An operator has closed the connection');
    },
  }),
];

import { expect, it } from 'vitest';
import { ROUTES } from '../node/admin/routes.ts';
import { ROLES } from '../node/directory/index.ts';
import { CALLERS, OWN, SENDER, startStage, TARGET, TOPIC } from './access/stage.ts';
import { apiAs } from './api-kit.ts';
import { head, i32, i64, RawCore, sessionRequest, simple, TEXT, textBody } from './core/raw-core.ts';
import { Client } from './kit/client.ts';
import { httpAs } from './rest-kit.ts';

/**
 * Each file `access/*-rows.ts` exports `rows`, by "METHOD path" and any further words. A row says who may:
 * - `role`: admins with that role or a higher one over the branch `OWN`; with `wholeNode`, over more; with `anyBranch`,
 *   over any. With `bodies`, only those who may read them.
 * - `also` and `except`: callers by name. `anyone`: all.
 * - `lists`: another branch's admins, and the callers that it names, get an answer too, but nothing that `shows` matches.
 * - `hides`: another branch's admins, and the callers that it names, are told 404.
 * - `status`: what those who may are told, if not a success.
 * `prepare(stage)` gives `{ params, query, body }`. It runs again after each change that succeeds.
 */
const FILES = import.meta.glob('./access/*-rows.ts', { eager: true, import: 'rows' });
const ROWS = Object.values(FILES).flatMap(Object.entries);
const SHARES = 3;

function expected(row, { name, role, scope, bodies }) {
  if (row.anyone || row.also?.includes(name)) return 'allowed';
  if (row.lists?.includes(name)) return 'empty';
  if (Array.isArray(row.hides) && row.hides.includes(name)) return 404;
  if (name === 'anonymous') return 401;
  const hasRole = row.role && ROLES.indexOf(role) >= ROLES.indexOf(row.role) && (bodies || !row.bodies);
  if (!hasRole || row.except?.includes(name)) return 403;
  if (scope === 'all' || row.anyBranch || (scope === 'own' && !row.wholeNode)) return 'allowed';
  return row.lists ? 'empty' : row.hides ? 404 : 403;
}

function outcome({ lists, shows = /R\.N\.OWN\./, status: granted }, { status, bytes }) {
  if (status >= 300 && status !== granted) return status;
  return lists && !shows.test(String(bytes)) ? 'empty' : 'allowed';
}

it('has a row for every route, and a route for every row', () => {
  const covered = new Set(ROWS.map(([name]) => name.split(' ', 2).join(' ')));
  expect([...covered].sort()).toEqual(ROUTES.map(({ method, path }) => `${method} ${path}`).sort());
});

it.each(Array.from({ length: SHARES }, (_, share) => share))(
  'lets each caller use exactly its routes: part %i',
  async (share) => {
    const { parent, node } = await startStage();
    const stage = { parent, node, sender: await node.login(SENDER) };
    const size = Math.ceil(ROWS.length / SHARES);
    for (const [name, row] of ROWS.slice(share * size, (share + 1) * size)) {
      const [method, path] = name.split(' ');
      const isForwarded = ({ above }) => above && path.startsWith('/api/');
      const outcomes = {};
      let prepared = null;
      for (const caller of CALLERS) {
        prepared ??= { ...(await row.prepare?.(stage)) };
        const params = [...(prepared.params ?? [])];
        const query = [prepared.query ?? [], isForwarded(caller) ? 'node=R.N' : []].flat().join('&');
        const url = `${path.replace(/\{\w+\}/g, () => encodeURIComponent(params.shift()))}?${query}`;
        const api = await apiAs(isForwarded(caller) ? parent : node, caller.user);
        const { revision } = node.broker;
        const answer = await api.ask(method, url, prepared.body);
        outcomes[caller.name] = outcome(row, answer);
        if (outcomes[caller.name] !== 'allowed')
          expect(node.broker.revision, `${name} by ${caller.name}`).toBe(revision);
        else if (method !== 'GET') prepared = null;
        if (!caller.bodies) expect(String(answer.bytes), `${name} by ${caller.name}`).not.toContain('classified');
      }
      expect
        .soft(outcomes, name)
        .toEqual(Object.fromEntries(CALLERS.map((caller) => [caller.name, expected(row, caller)])));
    }
  },
);

const ACTIONS = {
  send: { send: TARGET, by: ['subscriber', 'subscriber-entitled'] },
  broadcast: { send: `${OWN}.*`, by: ['subscriber-entitled'] },
  'receive its own': { receive: `${OWN}.S`, by: ['subscriber', 'subscriber-entitled'] },
  "receive another's": { receive: TARGET, by: ['subscriber-entitled'] },
  subscribe: { subscribe: TOPIC, by: ['subscriber-entitled'] },
  'read dead letters': { receive: 'DLQ', by: ['operator-all-bodies', 'administrator-all-bodies'] },
};

const refusedWith = (pattern) => (error) => {
  expect(`${error.condition} ${error.message}`).toMatch(pattern);
  return false;
};

/** Each gives a function that tells whether an action is allowed, or nothing if the login is refused. */
const PROTOCOLS = {
  async amqp(node, user) {
    const refused = refusedWith(/unauthorized|not-allowed|authenticate|mechanism/i);
    const client = await Client.connect(node.port, user ?? 'anonymous').catch(refused);
    if (!client) return undefined;
    return ({ send, receive, subscribe }) =>
      (send ? client.send(send, 'text') : client.receiver(receive ?? subscribe)).then(() => true, refused);
  },
  async rest(node, user) {
    const http = httpAs(await node.http(), user ?? '');
    if ((await http.ask('HEAD', `/queues/${TARGET}`)).status === 401) return undefined;
    return async ({ send, receive, subscribe }) => {
      const url = send
        ? `/queues/${send}`
        : receive
          ? `/queues/${receive}/pull-consumers`
          : `/topics/${subscribe}/pull-subscriptions`;
      const { status } = await http.post(url, send ? 'text' : {});
      expect([201, 403]).toContain(status);
      return status === 201;
    };
  },
  async core(node, user) {
    const peer = await RawCore.connect(node.port);
    peer.socket.write(sessionRequest(user ?? ''));
    if ((await peer.next()).type !== 31) return undefined;
    let consumers = 0;
    return async ({ send, receive, subscribe }) => {
      if (send) peer.post(head(send, TEXT), textBody('text'));
      else if (receive) peer.write(40, i64(consumers++), simple(receive), 0, 0, 1);
      else peer.write(-12, simple(subscribe), simple('mine'), 0, 0, 1, 1, 0, 0, i32(-1), 0);
      const { type, fields } = await peer.next();
      // 105 is Artemis's SECURITY_EXCEPTION.
      if (type === 20) expect(fields.readInt32BE(), String(fields)).toBe(105);
      return type !== 20;
    };
  },
};

it.each(Object.keys(PROTOCOLS))('lets each caller do exactly its actions over %s', async (protocol) => {
  const { node } = await startStage();
  const allowed = Object.fromEntries(Object.keys(ACTIONS).map((action) => [action, []]));
  for (const { name, user } of CALLERS) {
    const attempt = await PROTOCOLS[protocol](node, user);
    for (const [action, what] of Object.entries(ACTIONS)) if (await attempt?.(what)) allowed[action].push(name);
  }
  expect(allowed).toEqual(Object.fromEntries(Object.entries(ACTIONS).map(([action, { by }]) => [action, by])));
});

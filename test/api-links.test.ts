import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import rhea from 'rhea';
import { describe, expect, it } from 'vitest';
import { API_CALL } from '../node/admin/server.ts';
import { ALL_ROLES } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD as password, range } from './kit/client.ts';
import { Relay } from './kit/proxy.ts';
import { childrenNamed, parentOf, startTree, TestNode } from './kit/tree.ts';

const allow = (node, roles) => node.reload({ parent: { ...node.settings.parent, roles } });
const linksOf = (node) => node.service.active.links;

async function pair() {
  const parent = await TestNode.start('P', { children: childrenNamed('P.K') });
  const relay = await Relay.to(parent.port);
  const child = await TestNode.start('P.K', { parent: { ...parentOf(parent, relay.url), roles: ALL_ROLES } });
  await Promise.all([parent.linked(), child.linked()]);
  return { parent, child, relay, api: await apiAs(parent, 'admin') };
}

it('runs a route two nodes below, with what every node on the way allows', async () => {
  const nodes = await startTree(['R', 'R.M', 'R.M.T']);
  const [root, middle, leaf] = nodes;
  const api = await apiAs(root, 'admin');
  const create = ['POST', '/api/subscribers?node=r.m.t', { address: 'R.M.T.D', password }];
  expect(await api.get('/api/whoami?node=R.M.T')).toEqual({
    node: 'R.M.T',
    name: 'admin@R',
    kind: 'admin',
    roles: [{ role: 'auditor' }],
  });
  allow(leaf, ALL_ROLES);
  expect(await api.refusal(...create)).toMatch(/^403 admin@R may not/);
  allow(middle, [{ role: 'administrator', branch: 'R.M.T' }]);
  const { headers } = await api.ask(...create);
  await api.patch('/api/subscribers/R.M.T.D?node=R.M.T', { owner: 'Depot' }, { 'If-Match': headers.get('etag') });
  expect(
    await api.refusal('DELETE', '/api/subscribers/R.M.T.D?node=R.M.T', undefined, { 'If-Match': headers.get('etag') }),
  ).toMatch(/^412 /);
  await leaf.login('D');
  expect((await api.get('/api/audit?node=R.M.T&search=create')).items).toMatchObject([
    { actor: 'admin@R', target: 'R.M.T.D' },
  ]);
  const roles = [{ role: 'administrator', branch: 'R.M.T' }];
  expect(await api.get('/api/nodes')).toEqual({
    node: 'R',
    state: 'up',
    roles: ALL_ROLES,
    children: [{ node: 'R.M', state: 'up', roles, children: [{ node: 'R.M.T', state: 'up', roles, children: [] }] }],
  });
  expect(await api.refusal('GET', '/api/status?node=R.M.NONE')).toMatch(/^404 R.M.NONE is no node below R.M/);
  await leaf.stop();
  await expect.poll(() => api.refusal('GET', '/api/status?node=R.M.T')).toMatch(/^502 R.M cannot reach R.M.T/);
  expect((await api.get('/api/nodes')).children[0].children).toMatchObject([{ state: 'down', roles: [] }]);
  allow(middle, []);
  expect(await api.refusal('GET', '/api/status?node=R.M.T')).toMatch(/^403 R.M allows admin@R nothing/);
  expect((await api.get('/api/nodes')).children).toMatchObject([{ state: 'up', roles: [], children: [] }]);
});

it('gives a child nothing over its parent', async () => {
  const { parent, child } = await pair();
  expect(await (await apiAs(child, 'admin')).refusal('GET', '/api/status?node=P')).toMatch(/^404 P is no node below/);
  const head = { method: 'GET', url: '/api/status', name: 'admin@P.K', roles: ALL_ROLES };
  const reply = await linksOf(child).call('P', API_CALL, { head });
  expect([reply.head.status, String(await buffer(reply.body))]).toEqual([
    403,
    expect.stringContaining('no requests from its children'),
  ]);

  const answering = (status, headers) => linksOf(child).serve(API_CALL, async () => ({ head: { status, headers } }));
  const ask = async () =>
    fetch(`${await parent.http()}/api/status?node=P.K`, {
      headers: { Authorization: `Basic ${btoa(`admin:${password}`)}` },
    });
  answering(200, { 'Set-Cookie': 'a=b', 'Content-Security-Policy': '', 'Content-Type': 'text/html' });
  const { headers } = await ask();
  expect(['set-cookie', 'content-security-policy', 'content-type'].map((name) => headers.get(name))).toEqual([
    null,
    expect.stringContaining('sandbox'),
    'application/octet-stream',
  ]);
  for (const status of [302, 401]) {
    answering(status, {});
    expect((await ask()).status).toBe(502);
  }
});

it("keeps a child from breaking, holding up or forging its parent's tree", async () => {
  const { child, api } = await pair();
  const seen = async (body, query = '') => {
    linksOf(child).serve(API_CALL, async () => ({ head: { status: 200, headers: {} }, body }));
    return (await api.get(`/api/nodes${query}`)).children;
  };
  const opening = (node) => `{"node":"${node}","state":"up","roles":[],"children":[`;
  const unread = [{ node: 'P.K', cause: expect.stringContaining('cannot be read'), children: [] }];
  expect(await seen([opening('P.K').repeat(20_000), ']}'.repeat(20_000)])).toMatchObject(unread);
  expect(await seen([opening('P.K'), opening('P.SIBLING'), ']}]}'])).toMatchObject(unread);
  expect(await seen([opening('P.K'), ' '.repeat(2 ** 24), ']}'])).toMatchObject(unread);
  async function* trickle() {
    for (;;) yield await setTimeout(20, ' ');
  }
  expect(await seen(trickle(), '?timeout=500ms')).toMatchObject([{ state: 'down' }]);
});

it('answers while the link queues are paused, and carries large bodies both ways', async () => {
  const { parent, child, api } = await pair();
  await api.patch('/api/backlogs/link/P.K', { paused: true });
  await api.patch('/api/backlogs/link/P?node=P.K', { paused: true });
  const large = randomBytes(5 * 2 ** 20);
  await (await parent.login('A')).send('P.K.A', ...range(100));
  await (await child.login('A')).send('P.B', { body: rhea.message.data_section(large) });
  const { items } = await api.get('/api/backlogs/link/P/messages?node=P.K');
  expect((await api.ask('GET', `/api/backlogs/link/P/messages/${items[0].id}/body?node=P.K`)).bytes.equals(large)).toBe(
    true,
  );
  const members = range(10_000).map((number) => `P.${'X'.repeat(200)}${number}`);
  expect((await api.post('/api/groups?node=P.K', { address: 'P.K.G', members })).members).toEqual(members);
  expect(parent.status().links[0].waiting).toBe(100);
});

it('tells of a silent child in time, and of a link that breaks under a request', async () => {
  const { relay, api } = await pair();
  relay.silence({ up: 0, down: 0 });
  const pending = api.refusal('GET', '/api/status?node=P.K');
  expect((await api.get('/api/nodes?timeout=200ms')).children).toMatchObject([
    { state: 'down', cause: expect.stringContaining('200 ms') },
  ]);
  relay.cut();
  expect(await pending).toMatch(/^502 The link to P.K went down: .*may or may not/);
  await expect.poll(async () => (await api.ask('GET', '/api/status?node=P.K')).status).toBe(200);
});

describe('the channel', () => {
  it('keeps many calls apart, in both directions', async () => {
    const { parent, child } = await pair();
    const sizes = [0, 1, 2 ** 15, 2 ** 18, 2 ** 18 + 1, 2 ** 21];
    const echo = async ({ head, body }, caller) => ({ head: { head, caller }, body: [await buffer(body)] });
    const ends = [
      [parent, 'P.K', 'parent'],
      [child, 'P', 'child'],
    ];
    for (const [node] of ends) linksOf(node).serve('echo', echo);
    const check = async ([node, neighbour, role], size) => {
      const bytes = randomBytes(size);
      const { head, body } = await linksOf(node).call(neighbour, 'echo', { head: size, body: [bytes] });
      expect([head, (await buffer(body)).equals(bytes)]).toEqual([
        { head: size, caller: { node: node.name, role } },
        true,
      ]);
    };
    await Promise.all(ends.flatMap((end) => sizes.map((size) => check(end, size))));
  });

  it('holds back a reply that is not read, and lets go of it when the caller does', async () => {
    const { parent, child, api } = await pair();
    const source = { parts: 0, ended: false };
    function* endless() {
      try {
        for (; ; source.parts++) yield Buffer.alloc(2 ** 16);
      } finally {
        source.ended = true;
      }
    }
    linksOf(child).serve('endless', async () => ({ head: {}, body: endless() }));
    const { body } = await linksOf(parent).call('P.K', 'endless', { head: {} });
    for (const _ of range(10)) await api.get('/api/whoami?node=P.K');
    expect(source.parts).toBeLessThan(10);
    body.destroy();
    await expect.poll(() => source.ended).toBe(true);
  });

  it('bounds its calls, and the link outlives every refusal', async () => {
    const { parent, child, api } = await pair();
    const call = (kind, head = {}, timeoutMs = undefined) =>
      linksOf(parent)
        .call('P.K', kind, { head }, timeoutMs)
        .then(
          ({ body }) => buffer(body),
          (error) => error.kind,
        );
    const { since } = parent.status().links[0];
    let release = () => {};
    const released = new Promise((resolve) => (release = resolve));
    linksOf(child).serve('wait', () => released);
    expect(await Promise.all([call('unknown'), call('wait', 'x'.repeat(2 ** 17)), call('wait', {}, 50)])).toEqual([
      'reset',
      'too-large',
      'timed-out',
    ]);
    await api.get('/api/whoami?node=P.K');
    const waiting = range(64).map(() => call('wait'));
    expect(await api.refusal('GET', '/api/whoami?node=P.K')).toMatch(/^503 .*64 requests/);
    release({ head: {}, body: ['done'] });
    expect((await Promise.all(waiting)).map(String)).toEqual(range(64).map(() => 'done'));
    await api.get('/api/whoami?node=P.K');
    expect(parent.status().links[0].since).toBe(since);
  });
});

it('warns of a new address that belongs to another node, as --node may have been forgotten', async () => {
  const { api } = await pair();
  const warning = async (method, address) =>
    (await api.ask(method, `/api/subscribers/${address}`, { password })).headers.get('AOS2-Warning');
  expect(await warning('PUT', 'P.K.DESK')).toMatch(/^P.K.DESK lies in the branch of P.K/);
  expect(await warning('PUT', 'Q.DESK')).toMatch(/^Q.DESK lies outside P/);
  expect([await warning('PUT', 'P.DESK'), await warning('PATCH', 'Q.DESK')]).toEqual([null, null]);
});

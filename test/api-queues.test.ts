import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, it } from 'vitest';
import { apiAs } from './api-kit.ts';
import { bodies, PASSWORD as password, range } from './kit/client.ts';
import { childrenNamed, TestNode } from './kit/tree.ts';

const B = '/api/backlogs/subscriber/n.b';

async function start(settings = {}) {
  const admins = [
    { name: 'admin', password },
    { name: 'operator', password, roles: [{ role: 'operator', branch: 'N.B' }] },
    { name: 'mixed', password, roles: [{ role: 'operator' }, { role: 'auditor', branch: 'N.C', readBodies: true }] },
  ];
  const node = await TestNode.start('N', { admins, ...settings });
  const [api, operator, mixed] = await Promise.all(admins.map(({ name }) => apiAs(node, name)));
  return { node, api, operator, mixed, a: await node.login('A') };
}
const texts = ({ items }) => items.map(({ content }) => content?.body.text);

it('lists queues of every kind, by name or by depth', async () => {
  const local = { queues: [{ name: 'orders/new', readers: [] }], topics: [{ name: 'news', readers: ['N.A'] }] };
  const { api, a } = await start({ ...local, children: childrenNamed('N.K') });
  await a.receiver('news');
  await a.link('receiver', { source: { dynamic: true } });
  await Promise.all([a.send('N.C', 1, 2, 3), a.send('N.K.X', 1, 2), a.send('orders/new', 1)]);
  const { items } = await api.get('/api/backlogs');
  expect(
    items
      .map(({ kind }) => kind)
      .sort()
      .join(' '),
  ).toBe('dead link queue subscriber subscriber subscriber subscription temporary');
  for (const item of items)
    expect(await api.get(`/api/backlogs/${item.kind}/${encodeURIComponent(item.name)}`)).toEqual(item);
  const first = await api.get('/api/backlogs?sort=messages&waiting=true&limit=2');
  expect(first).toMatchObject({ total: 3, items: [{ name: 'N.C', messages: 3 }, { name: 'N.K' }] });
  expect((await api.get(`/api/backlogs?sort=messages&waiting=true&cursor=${first.next}`)).items).toMatchObject([
    { name: 'orders/new' },
  ]);
  expect(await api.refusal('GET', '/api/backlogs/subscriber/N.NONE')).toMatch(/^404 /);
  expect(await api.refusal('POST', '/api/backlogs/link/N.K/purge', { all: true })).toMatch(/^400 .*cannot be purged/);
});

it('browses in pages, takes nothing, and shows content only with the right', async () => {
  const { node, api, operator, a } = await start();
  await a.send(
    'N.B',
    ...range(5).map((number) => ({ body: `m${number}`, application_properties: { odd: number % 2 === 1 } })),
  );
  const first = await api.get(`${B}/messages?limit=3`);
  const second = await api.get(`${B}/messages?limit=3&cursor=${first.next}`);
  expect([texts(first), texts(second), second.next]).toEqual([['m0', 'm1', 'm2'], ['m3', 'm4'], undefined]);
  expect(first.items[1]).toMatchObject({
    from: 'N.A',
    to: 'N.B',
    content: { properties: [{ name: 'odd', type: 'boolean', text: 'true' }] },
  });
  expect(texts(await api.get(`${B}/messages?selector=odd`))).toEqual(['m1', 'm3']);
  expect(await api.refusal('GET', `${B}/messages?selector=odd AND`)).toMatch(/^400 /);
  expect((await operator.get(`${B}/messages?limit=3`)).items).toEqual(
    first.items.map(({ content: _, ...envelope }) => envelope),
  );
  expect(await operator.refusal('GET', `${B}/messages?content=true`)).toMatch(/^403 .*right to read bodies/);
  expect((await api.get('/api/audit?search=messages.read')).items.map(({ details }) => details.ids.length)).toEqual([
    2, 2, 3,
  ]);
  expect(bodies(await (await node.login('B')).receive('N.B', 5))).toEqual(range(5).map((number) => `m${number}`));
});

it('leaves a large body out of a page, and gives it as a download that no browser runs', async () => {
  const { api, a } = await start();
  const large = randomBytes(3 * 2 ** 20);
  const data = (bytes) => ({ body: rhea.message.data_section(bytes), content_type: 'image/svg+xml' });
  await a.send('N.B', data(large), data(Buffer.of(0, 255)), { body: { wagons: 3 } });
  const { items } = await api.get(`${B}/messages`);
  expect(items.map(({ content }) => content.body)).toEqual([
    undefined,
    { kind: 'bytes', base64: 'AP8=' },
    { kind: 'map', text: '{"wagons":3}' },
  ]);
  const { bytes, headers } = await api.ask('GET', `${B}/messages/${items[0].id}/body`);
  expect(bytes.equals(large)).toBe(true);
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': 'attachment',
    'content-security-policy': expect.stringContaining('sandbox'),
    'x-content-type-options': 'nosniff',
  });
});

it('pauses, redirects, moves and purges, and does nothing to all unless told', async () => {
  const { node, api, operator, a } = await start();
  await operator.patch(B, { paused: true });
  await a.send('N.B', ...range(6));
  const receiver = await (await node.login('B')).receiver('N.B');
  expect(await receiver.drainAll()).toEqual([]);
  for (const body of [
    undefined,
    {},
    { all: false },
    { ids: [] },
    { selector: ' ' },
    { all: true, count: 1 },
    { id: 'x' },
  ]) {
    expect(await api.refusal('POST', `${B}/purge`, body), JSON.stringify(body)).toMatch(/^400 /);
  }
  expect(await operator.refusal('PATCH', B, { redirect: 'N.C' })).toMatch(/^403 .*operator over N.C/);
  for (const to of ['N.C', 'N.B.X,N.C'])
    expect(await operator.refusal('POST', `${B}/move`, { all: true, to })).toMatch(/^40[03] /);
  expect(await api.patch(B, { redirect: 'N.C' })).toMatchObject({ paused: true, redirect: 'N.C', messages: 6 });
  await a.send('N.B', 'new');
  const { items } = await operator.get(`${B}/messages`);
  expect(await api.post(`${B}/move`, { count: 2, to: 'N.C' })).toEqual({ count: 2 });
  expect(await operator.post(`${B}/purge`, { ids: [items[3].id] })).toEqual({ count: 1 });
  await operator.patch(B, { paused: false, redirect: null });
  expect(bodies(await receiver.take(3))).toEqual([2, 4, 5]);
  expect(bodies(await (await node.login('C')).receive('N.C', 3))).toEqual(['new', 0, 1]);
});

it("shows and retries only a branch's own dead letters, and their bodies only where that is allowed", async () => {
  const { node, api, operator, mixed, a } = await start();
  for (const to of ['N.B', 'N.C']) {
    await a.send(to, `for ${to}`);
    (await (await (await node.login(to)).receiver(to)).next()).delivery.reject({ condition: 'x', description: 'bad' });
    await expect.poll(() => node.depth(to)).toBe(0);
  }
  expect((await operator.get('/api/dead-letters')).items).toMatchObject([
    { to: 'N.B', queue: 'subscriber N.B', reason: expect.stringContaining('bad') },
  ]);
  expect(texts(await mixed.get('/api/dead-letters'))).toEqual([undefined, undefined]);
  expect(texts(await mixed.get('/api/dead-letters?content=true'))).toEqual(['for N.C']);
  expect(await operator.refusal('GET', '/api/backlogs/dead/DLQ/messages')).toMatch(/^403 /);
  expect(await operator.post('/api/dead-letters/retry', { all: true })).toEqual({ count: 1 });
  expect(await api.post('/api/dead-letters/move', { all: true, to: 'N.B' })).toEqual({ count: 1 });
  expect(bodies(await (await node.login('B')).receive('N.B', 2))).toEqual(['for N.B', 'for N.C']);
});

it('lists and closes connections, and scopes the status', async () => {
  const { node, api, operator, a } = await start();
  const b = await node.login('B');
  await a.send('N.B,N.C', 'text');
  expect((await api.get('/api/connections')).items.map(({ name }) => name)).toEqual(['N.A', 'N.B']);
  expect(await operator.get('/api/status')).toMatchObject({ connections: 1, queues: [{ name: 'N.B' }] });
  const { items } = await operator.get('/api/connections');
  expect(items).toMatchObject([{ name: 'N.B', protocol: 'amqp', peer: expect.stringContaining('127.0.0.1') }]);
  await operator.remove(`/api/connections/${items[0].id}`);
  expect((await b.ended).description).toMatch(/operator has closed/);
  expect((await operator.get('/api/audit')).items).toMatchObject([
    { actor: 'operator', action: 'connections.close', target: 'N.B' },
  ]);
});

it('keeps both of two controls that come at once', async () => {
  const { node, api } = await start();
  await api.get(B);
  for (const _ of range(5)) {
    await Promise.all([api.patch(B, { paused: true }), api.patch(B, { redirect: 'N.C' })]);
    expect(await api.get(B)).toMatchObject({ paused: true, redirect: 'N.C' });
    await api.patch(B, { paused: false, redirect: null });
  }
  await node.restart();
  expect((await api.get(B)).paused).toBe(false);
});

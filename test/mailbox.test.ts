import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { expect, it } from 'vitest';
import { Sends } from '../node/admin/sends.ts';
import { putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { basic } from './rest-kit.ts';

const subscriber = (address, rest = {}) => putting('subscribers', { address, password: PASSWORD, ...rest });

async function desks() {
  const node = await TestNode.start();
  await node.change(subscriber('N.ONE', { rights: { send: ['N.TWO', 'N.ONE'] } }), subscriber('N.TWO'));
  const [one, two, admin] = await Promise.all(['N.ONE', 'N.TWO', 'admin'].map((user) => apiAs(node, user)));
  return { node, one, two, admin };
}

it('shows a message across the tree as waiting until its recipient acknowledges it', async () => {
  const [top, child] = await startTree(['R', 'R.K']);
  await Promise.all([top.change(subscriber('R.ONE')), child.change(subscriber('R.K.TWO'))]);
  const [one, two] = await Promise.all([apiAs(top, 'R.ONE'), apiAs(child, 'R.K.TWO')]);
  const { id } = await one.post('/api/outbox?to=R.K.TWO&type=201&replyTo=R.ONE.DESK', 'Поезд прибыл');
  await expect.poll(async () => (await two.get('/api/inbox')).items.length).toBe(1);
  const letter = await two.get(`/api/inbox/${id}`);
  expect(letter).toMatchObject({
    from: 'R.ONE',
    type: '201',
    deliveries: 0,
    replyCorrelationId: letter.content.messageId,
    content: { replyTo: 'R.ONE.DESK', body: { kind: 'text', text: 'Поезд прибыл' } },
  });
  expect(Math.abs(Date.parse(letter.queuedAt) - Date.now())).toBeLessThan(60_000);
  expect(await two.get('/api/inbox')).toEqual({ items: [letter], total: 1, consumers: 0 });
  expect((await one.get('/api/outbox')).items).toMatchObject([{ id, state: 'waiting' }]);
  await two.remove(`/api/inbox/${id}`);
  expect(await two.refusal('DELETE', `/api/inbox/${id}`)).toMatch(/^404 /);
  await expect.poll(async () => (await one.get('/api/outbox')).items).toMatchObject([{ id, state: 'delivered' }]);
  expect((await two.get('/api/outbox')).items).toEqual([]);
});

it('carries a large file byte for byte, once however often it is sent, and only as a download', async () => {
  const { one, two } = await desks();
  const file = randomBytes(3 * 2 ** 20);
  const send = () => one.post('/api/outbox?to=N.TWO&fileName=a.html&dedupId=7', file, { 'Content-Type': 'text/html' });
  const { id } = await send();
  expect(await send()).toEqual({ duplicate: true });
  const { items } = await two.get('/api/inbox');
  expect(items).toHaveLength(1);
  expect(items[0].content.properties).toContainEqual({ name: 'file_name', type: 'string', text: 'a.html' });
  const { bytes, headers } = await two.ask('GET', `/api/inbox/${id}/body`);
  expect([bytes.equals(file), headers.get('content-disposition')]).toEqual([true, 'attachment']);
});

it('pages through an inbox, acknowledges one copy alone, and shows nothing while it is held', async () => {
  const { one, two, admin } = await desks();
  const { id } = await one.post('/api/outbox?to=N.TWO.A,N.TWO.B', 'both');
  await one.post('/api/outbox?to=N.TWO&correlationId=ID:AMQP_ULONG:7', 'last');
  const first = await two.get('/api/inbox?limit=2');
  const second = await two.get(`/api/inbox?limit=2&cursor=${first.next}`);
  expect([first.items.length, second.next]).toEqual([2, undefined]);
  expect(second.items).toMatchObject([{ replyCorrelationId: 'ID:AMQP_ULONG:7', content: { correlationId: '7' } }]);
  await two.remove(`/api/inbox/${id}?to=N.TWO.B`);
  expect((await two.get('/api/inbox')).items.map(({ to }) => to)).toEqual(['N.TWO.A', 'N.TWO']);
  await admin.put('/api/states/N.TWO', { state: 'held' });
  expect(await two.get('/api/inbox')).toMatchObject({ items: [], total: 2, stopped: 'held' });
  for (const method of ['GET', 'DELETE']) expect(await two.refusal(method, `/api/inbox/${id}`)).toMatch(/^409 .*held/);
});

it("lists no sub-subscriber's message as its maker's", async () => {
  const { node, two } = await desks();
  await two.post('/api/subscribers', { address: 'N.TWO.SUB', password: PASSWORD });
  await (await apiAs(node, 'N.TWO.SUB')).post('/api/outbox?to=N.TWO', 'up');
  const { id } = await two.post('/api/outbox?to=N.TWO.SUB', 'down');
  expect((await two.get('/api/outbox')).items.map((item) => item.id)).toEqual([id]);
});

it('refuses a send that is forbidden, unknown, not text, too large or one too many', async () => {
  const { node, one, two } = await desks();
  expect(await one.refusal('POST', '/api/outbox?to=N.*', 'a')).toMatch(/^403 .*no right to broadcast/);
  expect(await two.refusal('POST', '/api/outbox?to=N.NOBODY', 'a')).toMatch(/^404 /);
  expect(await one.refusal('POST', '/api/outbox?to=N.TWO', Buffer.of(0xff))).toMatch(/^400 .*UTF-8/);
  expect(await one.refusal('POST', '/api/outbox?to=N.TWO', Buffer.alloc(2 ** 24 + 1))).toMatch(/^413 /);
  expect((await two.get('/api/inbox')).total).toBe(0);
  const url = `${await node.http()}/api/outbox?to=N.TWO`;
  const slow = Array.from({ length: 4 }, () =>
    request(url, { method: 'POST', headers: { Authorization: basic('N.ONE') } }),
  );
  for (const each of slow) each.write('begun');
  await expect.poll(() => one.refusal('POST', '/api/outbox?to=N.*', 'a')).toMatch(/^429 /);
  for (const each of slow) (await once(each.end(), 'response'))[0].resume();
  await one.post('/api/outbox?to=N.TWO', 'a');
});

it("counts a sub-subscriber's files under way as its maker's, and bounds those of all", () => {
  const sends = new Sends();
  const begin = (key, createdBy, bytes = 2 ** 24, each = {}) => sends.begin(each, key, createdBy, bytes);
  const first = {};
  begin('M0.0', 'M0', 2 ** 24, first);
  for (let count = 1; count < 32; count++) begin(`M${count >> 2}.${count}`, `M${count >> 2}`);
  expect(() => begin('M0')).toThrow('M0 and its sub-subscribers may have 64 MiB');
  expect(() => begin('OTHER')).toThrow('All subscribers may have 512 MiB');
  begin('M0', undefined, 1000);
  sends.end(first);
  begin('OTHER');
});

it('tells where AMQP listens', async () => {
  const { node, one } = await desks();
  expect(await one.get('/api/endpoint')).toEqual({ host: '127.0.0.1', port: node.port, tls: false });
});

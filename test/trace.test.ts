import fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, test, vi } from 'vitest';
import { unwrapXqh } from '../legacy-aos/index.ts';
import { putting } from '../node/directory/index.ts';
import { isInside } from '../node/journal/sight.ts';
import { Draft, Label } from '../node/message/index.ts';
import { covers, parseMessageId } from '../node/store/index.ts';
import { close, PASSWORD, range } from './kit/client.ts';
import { group, quiet, state, subscriber } from './kit/directory.ts';
import { MovingTree } from './kit/moves.ts';
import { INBOX, TestManager, TO, useMq } from './kit/mq.ts';
import { seed } from './kit/property-seed.ts';
import { get, post, story, trace, traced } from './kit/tracing.ts';
import { startTree, TestNode } from './kit/tree.ts';

useMq();

const TREE = ['R', 'R.X', 'R.Y'];
const auditor = (name, branch) => putting('admins', { name, password: PASSWORD, roles: [{ role: 'auditor', branch }] });
const waitsFor = (reason, more = {}) => ({ state: 'waiting', hops: [{ reason, ...more }] });

describe('a trace', () => {
  test('is the same at every node on the way, and follows the message to its delivery', async () => {
    const nodes = await startTree([...TREE, 'R.Y.Z']);
    const [, x, , z] = nodes;
    const id = await post(x, 'A', 'R.Y.Z.B', { body: 'x', subject: 'bill' });
    await quiet(...nodes);
    const waiting = await trace(x, id);
    expect(waiting).toMatchObject({ id, state: 'waiting', complete: true, from: 'R.X.A', type: 'bill' });
    expect(waiting.hops).toMatchObject([
      { node: 'R.X', outcome: 'forwarded', queue: 'R' },
      { node: 'R', cameFrom: 'R.X', outcome: 'forwarded', queue: 'R.Y' },
      { node: 'R.Y', cameFrom: 'R' },
      { node: 'R.Y.Z', outcome: 'waiting', queue: 'R.Y.Z.B', reason: 'no consumer' },
    ]);
    const times = waiting.hops.map(({ at }) => at);
    expect(times).toEqual(times.toSorted());
    expect((await get(x, 'messages', 'R.X.A')).items).toMatchObject([{ id, state: 'forwarded', to: ['R.Y.Z.B'] }]);

    const [{ properties }] = await (await z.login('B')).receive('R.Y.Z.B');
    expect(properties.stmq_id).toBe(id);
    const delivered = await traced(x, id, { state: 'delivered', counts: { delivered: 1 } });
    for (const node of nodes) expect(await trace(node, id)).toEqual(delivered);
    expect(await trace(x, id, 'R.X.A')).toEqual(delivered);
    expect(await trace(z, id, 'R.Y.Z.B')).toEqual(delivered);
    expect((await get(x, 'messages?follow=true', 'R.X.A')).items).toMatchObject([{ id, state: 'delivered' }]);
  });

  test('says which node it cannot reach, or has no record, and why a link is down', async () => {
    const [top, x, y] = await startTree(TREE);
    const crossed = await post(x, 'A', 'R.Y.B');
    await quiet(top, x);
    await y.stop();
    const gaps = [{ node: 'R.Y', side: 'after', kind: 'unreachable' }];
    const partial = await traced(x, crossed, { state: 'waiting', complete: false, counts: { unknown: 1 }, gaps });
    expect(story(partial)).toEqual(['R.X: forwarded', 'R: forwarded']);
    const stuck = await post(x, 'A', 'R.Y.B');
    const hops = [{}, { queue: 'R.Y', reason: 'link down', detail: top.status().links[1].cause }];
    await traced(x, stuck, { state: 'waiting', complete: true, hops });
    expect(await trace(x, `${y.name}-0123456789ab-1`)).toMatchObject({
      status: 502,
      error: expect.stringContaining('R.Y'),
    });

    y.settings.journalKeepMs = 0;
    await y.start();
    await traced(x, stuck, { complete: false, gaps: [{ node: 'R.Y', kind: 'no record' }] });
    await traced(y, stuck, { state: 'waiting', counts: { unknown: 1 }, gaps: [{ node: 'R.Y', kind: 'no record' }] });
  });

  test('finds a copy that has outwaited the journal, and no longer claims to be whole', async () => {
    const node = await TestNode.start('N', { journalKeepMs: 1000 });
    await (await node.login('A')).send('N.B,N.C', 'x');
    const [{ properties }] = await (await node.login('C')).receive('N.C');
    const id = properties.stmq_id;
    await expect.poll(() => node.database.count('journal_tables')).toBe(1);
    await expect.poll(() => node.database.count('journal_tables')).toBe(0);
    const lapsed = { complete: false, gaps: [{ node: 'N', kind: 'no record' }] };
    const status = vi.spyOn(node.service, 'status');
    for (const user of ['admin', 'N.A', 'N.B']) {
      expect(await trace(node, id, user)).toMatchObject({ ...waitsFor('no consumer', { queue: 'N.B' }), ...lapsed });
      expect((await get(node, 'messages', user)).items).toMatchObject([{ id, state: 'waiting' }]);
    }
    // That would describe every queue of the node.
    expect(status).not.toHaveBeenCalledWith();
    expect([(await trace(node, id, 'N.C')).status, (await get(node, 'messages', 'N.C')).items]).toEqual([404, []]);
    await (await node.login('B')).receive('N.B');
    await traced(node, id, { state: 'delivered', ...lapsed });
  });

  test('is led by a recipient past the nodes that have forgotten the message', async () => {
    const [top, x, y] = await startTree(TREE, (name) => (name === 'R.Y' ? {} : { journalKeepMs: 0 }));
    const [sender, reader] = [await x.login('A'), await y.login('C')];
    await sender.send('R.Y.B,R.Y.C', 'x');
    const { stmq_id: id } = (await reader.receive('R.Y.C'))[0].properties;
    expect(await trace(x, id, 'R.X.A')).toMatchObject({ status: 404, error: expect.stringContaining('"to"') });
    const gaps = ['R', 'R.X'].map((node) => ({ node, kind: 'no record' }));
    const found = { ...waitsFor('no consumer', { node: 'R.Y', queue: 'R.Y.B' }), complete: false, gaps };
    await traced(x, `${id}?to=R.Y.B`, found, 'R.X.A');
    expect(await trace(top, `${id}?to=r.y`)).toMatchObject({ ...found, gaps: gaps.slice(0, 1) });
    expect((await trace(x, `${id}?to=R.Y.B`, 'R.X.B')).status).toBe(404);

    const within = await post(y, 'A', 'R.Y.B');
    await (await top.login('A')).send('R.Y.B', 'x').then(() => quiet(top));
    const [{ id: down }] = (await get(y, 'messages?from=R.A')).items;
    for (const other of [within, down]) expect((await trace(x, `${other}?to=R.Y.B`)).status).toBe(404);
    await y.stop();
    expect(await trace(x, `${id}?to=R.Y.B`, 'R.X.A')).toMatchObject({
      status: 502,
      error: expect.stringContaining('R.Y'),
    });
  });

  test('gives each reason to wait', async () => {
    const node = await TestNode.start('N', { queueDefaults: { retryDelayMs: 600_000, retryDelayMaxMs: 600_000 } });
    const id = await post(node, 'A', 'N.B');
    await node.crash();
    await traced(node, id, waitsFor('no consumer', { queue: 'N.B' }));
    for (const name of ['suspended', 'held']) {
      await node.change(state('N.B', name));
      await traced(node, id, waitsFor(name));
    }
    await node.change(state('N.B', 'active'));
    const queue = node.broker.queue('subscriber', 'N.B');
    await node.broker.operations.control(queue, { paused: true }, 'a test');
    await traced(node, id, waitsFor('paused'));
    await node.broker.operations.control(queue, { paused: false }, 'a test');

    const b = await node.login('B');
    const picky = await b.receiver({ address: 'N.B', filter: rhea.filter.selector('a = 1') }, { credit_window: 1 });
    await traced(node, id, waitsFor('not selected'));
    await close(picky);
    const link = await b.receiver('N.B');
    await traced(node, id, waitsFor('throttled'));
    for (const _ of range(2)) {
      const { delivery } = await link.next();
      await traced(node, id, waitsFor('out at a consumer'));
      delivery.modified({ delivery_failed: true });
    }
    await traced(node, id, waitsFor('backing off', { copies: [{ redeliveries: 2 }] }));

    const due = Date.now() + 3_600_000;
    const later = await post(node, 'A', 'N.C', { body: 'x', message_annotations: { 'x-opt-delivery-time': due } });
    await traced(node, later, waitsFor('scheduled', { detail: `until ${new Date(due).toISOString()}` }));
  });

  test('follows a message through expiry, a retry, a move and a purge', async () => {
    const [top, x] = await startTree(['R', 'R.X']);
    const id = await post(x, 'A', 'R.X.B', { body: 'x', ttl: 20 });
    await traced(x, id, { state: 'expired', hops: [{ queue: 'DLQ', detail: expect.stringMatching(/it expired/) }] });
    expect((await get(x, 'messages', 'R.X.A')).items).toMatchObject([
      { notice: 'expired', ref: id, state: 'waiting' },
      { id, state: 'expired' },
    ]);
    await x.broker.operations.retry({}, 'a test');
    await x.broker.operations.move(x.broker.queue('subscriber', 'R.X.B'), {}, 'R.C', 'a test');
    await quiet(x);
    expect(story(await traced(top, id, { state: 'waiting' }))).toEqual([
      'R.X: expired, retried, moved, forwarded',
      'R: waiting',
    ]);
    await top.broker.operations.purge(top.broker.queue('subscriber', 'R.C'), {}, 'a test');
    await traced(x, id, { state: 'dead', counts: { dead: 1 }, hops: [{}, { outcome: 'purged' }] });

    const lost = await post(x, 'A', 'R.NOBODY');
    await traced(x, lost, { state: 'dead', hops: [{}, { node: 'R', detail: 'R knows no address R.NOBODY' }] });
    await top.deadLetters();
    await traced(x, lost, { state: 'dead', hops: [{}, { outcome: 'collected' }] });
  });

  test('counts a dropped copy only if there is no other, and names the outputs of a transformation', async () => {
    const node = await TestNode.start('N', { topics: [{ name: 'prices', readers: [] }] });
    const [alone, both] = [await post(node, 'A', 'prices'), await post(node, 'A', 'prices,N.B')];
    expect(await trace(node, alone)).toMatchObject({ state: 'dead', complete: true, hops: [{ outcome: 'dropped' }] });
    const sequel = { kind: 'transformed', by: 'N.B', id: alone };
    await node.broker.operations.take(node.broker.queue('subscriber', 'N.B'), {}, (entry) => {
      node.broker.store.committer.sequel(entry, entry.to, sequel);
      return { kind: 'accepted' };
    });
    const copies = [{ outcome: 'dropped' }, { outcome: 'transformed', sequels: [sequel] }];
    expect(await trace(node, both)).toMatchObject({ state: 'delivered', hops: [{ copies }] });
    expect((await get(node, 'messages')).items.map(({ state }) => state)).toEqual(['delivered', 'dead']);
  });

  test('follows a message that moves with its subscriber', async () => {
    const tree = await MovingTree.start(TREE);
    const [, x, y] = tree.nodes;
    const id = await post(x, 'A', 'R.X.B');
    await tree.move('R.X.B', 'R.Y');
    await (await y.login('R.X.B')).receive('R.X.B');
    const expected = ['R.X: moved, forwarded', 'R: moved, forwarded', 'R.Y: delivered'];
    expect(story(await traced(x, id, { state: 'delivered', complete: true }, 'R.X.A'))).toEqual(expected);
    expect(story(await trace(y, id, 'R.X.B'))).toEqual(expected);
    expect((await get(x, 'messages')).items).toMatchObject([{ id }]);
  });

  test('of a broadcast counts every copy, and shows a bounded number with some in each state', async () => {
    const crowd = (name) => range(5000).map((number) => ({ address: `${name}.S${number}`, password: PASSWORD }));
    const [top, x, y] = await startTree(TREE, (name) => ({ subscribers: name === 'R' ? [] : crowd(name) }));
    await top.change(subscriber('R.HQ', { rights: { broadcast: ['R'] } }));
    const id = await post(top, 'R.HQ', 'R.*');
    await quiet(top);
    await (await y.login('R.Y.S4999')).receive('R.Y.S4999');
    await y.broker.operations.purge(y.broker.queue('subscriber', 'R.Y.S7'), {}, 'a test');
    const counts = { waiting: 9999, delivered: 1, dead: 1 };
    const { hops } = await traced(top, id, { state: 'waiting', complete: true, counts });
    expect(hops.map(({ copies, moreCopies }) => [copies.length, moreCopies])).toEqual([
      [3, undefined],
      [50, 4950],
      [50, 4950],
    ]);
    const rare = hops[2].copies.filter(({ state }) => state !== 'waiting');
    expect(rare.map(({ queue, outcome }) => `${queue} ${outcome}`)).toEqual(['R.Y.S7 purged', 'R.Y.S4999 delivered']);

    const own = await trace(y, id, 'R.Y.S4999');
    expect(own).toMatchObject({ state: 'delivered', hops: [{ node: 'R' }, { copies: [{ to: ['R.Y.S4999'] }] }] });
    expect(own.counts).toEqual({ delivered: 1 });
    expect((await trace(x, id)).counts).toEqual({ waiting: 5000 });
    expect((await get(y, 'messages')).items).toMatchObject([{ id, moreRecipients: 4990 }]);
    expect((await get(y, 'messages', 'R.Y.S4999')).items).toMatchObject([
      { id, to: ['R.Y.S4999'], state: 'delivered' },
    ]);
  });

  test('ends at IBM MQ with the MsgId there', async () => {
    const mq = await TestManager.start();
    const node = await TestNode.start('R.M', {
      legacy: mq.legacy({ nodes: ['R.S'] }),
      parent: { node: 'R', mq: mq.bridge({ put: TO, remote: { queue: 'Q', queueManager: 'FAR' } }) },
      subscribers: [
        { address: 'R.M.A', password: PASSWORD },
        { address: 'R.M.OLD', mq: mq.bridge({ put: INBOX }) },
      ],
    });
    const id = await post(node, 'A', 'R.S.DUTY,R.M.OLD');
    const [[far], [near]] = [await mq.take(TO), await mq.take(INBOX)];
    const { hops } = await traced(node, id, { state: 'handed-over', complete: true, counts: { 'handed-over': 2 } });
    expect(hops[0].copies.flatMap(({ sequels }) => sequels)).toEqual([
      { kind: 'handed-over', by: 'R.M.OLD', id: near.md.msgId.toString('hex') },
      { kind: 'handed-over', by: 'R', id: unwrapXqh(far).message.md.msgId.toString('hex') },
    ]);
    await node.crash();
    expect((await trace(node, id)).hops).toEqual(hops);
  });
});

describe('who may trace and search', () => {
  test('is told by the branches that cover an address, which are not gone through for each', () => {
    const address = fc
      .array(fc.constantFrom('A', 'B', 'AB'), { minLength: 1, maxLength: 4 })
      .map((all) => all.join('.'));
    const property = fc.property(fc.array(address), address, (branches, key) => {
      const spelled = key.toLowerCase().replace('.', ':');
      expect(isInside(branches, spelled)).toBe(branches.some((branch) => covers(branch, key)));
    });
    fc.assert(property, { seed });
    const get = vi.fn(Reflect.get);
    const many = new Proxy(
      range(100).map((number) => `R.X${number}`),
      { get },
    );
    for (const number of range(100)) expect(isInside(many, `R.Y${number}`)).toBe(false);
    expect(get.mock.calls.length).toBeLessThan(1000);
  });

  test('a subscriber: what it sent, and its own copy', async () => {
    const [top, x, y] = await startTree(TREE);
    await top.change(group('R.TEAM', 'R.Y.B', 'R.Y.B.SUB', 'R.Y.C', 'R.C'));
    await y.change(subscriber('R.Y.B.SUB', { createdBy: 'R.Y.B' }));
    const id = await post(x, 'A', 'R.TEAM,R.X.B');
    await quiet(top, x);
    expect((await trace(x, id, 'R.X.A')).counts).toEqual({ waiting: 5 });
    const own = await trace(y, id, 'R.Y.B');
    expect(story(own)).toEqual(['R.X: forwarded', 'R: forwarded', 'R.Y: waiting']);
    expect(own.counts).toEqual({ waiting: 1 });
    expect(JSON.stringify(own)).not.toMatch(/R\.Y\.C|R\.C|R\.X\.B|SUB/);
    expect(story(await trace(x, id, 'R.X.B'))).toEqual(['R.X: waiting']);
    expect((await get(x, 'messages', 'R.X.B')).items).toMatchObject([{ id, to: ['R.X.B'] }]);
    expect((await get(y, 'messages?to=R.Y.C', 'R.Y.B')).items).toEqual([]);

    const fromSub = await post(y, 'R.Y.B.SUB', 'R.X.B');
    const unused = `${id}000`;
    const refusal = async (node, asked, user) => JSON.stringify(await trace(node, asked, user)).replace(asked, '');
    for (const [node, asked, user] of [
      [x, id, 'R.X.C'],
      [top, id, 'R.A'],
      [y, id, 'R.Y.A'],
      [y, fromSub, 'R.Y.B'],
    ]) {
      expect(await refusal(node, asked, user)).toBe(await refusal(node, unused, user));
      expect((await trace(node, asked, user)).status).toBe(404);
      expect((await get(node, 'messages', user)).items.map((item) => item.id)).not.toContain(asked);
    }
    await y.stop();
    expect(await refusal(x, id, 'R.X.C')).toBe(await refusal(x, unused, 'R.X.C'));
  });

  test('a subscriber: its copies in local queues and its subscriptions', async () => {
    const queues = [{ name: 'orders.in', readers: ['N.B'] }];
    const node = await TestNode.start('N', { queues, topics: [{ name: 'prices', readers: ['N.B', 'N.C'] }] });
    for (const name of ['B', 'C']) await (await node.login(name)).receiver('prices');
    const id = await post(node, 'A', 'orders.in,prices');
    const countsFor = async (user) => (await trace(node, id, user)).counts.waiting;
    expect(await Promise.all(['N.A', 'N.B', 'N.C'].map(countsFor))).toEqual([3, 2, 1]);
    expect((await get(node, 'messages?to=orders.in', 'N.B')).items).toMatchObject([{ id, to: ['orders.in'] }]);
    expect((await get(node, 'messages?to=orders.in', 'N.C')).items).toEqual([]);
  });

  test("a child learns nothing of another's message by sending one under its id", async () => {
    const [top, x, y] = await startTree(TREE);
    const id = await post(x, 'A', 'R.B', { body: 'x', subject: 'private' });
    const { origin, counter } = parseMessageId(id);
    const { content } = Draft.parse(rhea.message.encode({ body: 'y' }));
    const label = new Label({ origin, from: 'R.Y.A', path: ['R.Y'] });
    y.broker.router.enqueue(y.broker.queue('link', 'R'), label, counter, 'R.C', content);
    await quiet(top, x, y);
    const found = await trace(y, id);
    expect(found).toMatchObject({ from: 'R.Y.A', counts: { waiting: 1 } });
    expect(JSON.stringify(found)).not.toMatch(/private|R\.X\.A|R\.B/);
  });

  test('an admin: what its branch has sent or got', async () => {
    const [top, x] = await startTree(TREE);
    await top.change(auditor('ofX', 'R.X'), auditor('ofY', 'R.Y'), auditor('ofA', 'R.A'));
    const id = await post(x, 'A', 'R.Y.B,R.B');
    await quiet(top, x);
    expect((await trace(top, id, 'ofX')).counts).toEqual({ waiting: 2 });
    const partial = await trace(top, id, 'ofY');
    expect(story(partial)).toEqual(['R.X: forwarded', 'R: forwarded', 'R.Y: waiting']);
    expect(JSON.stringify(partial)).not.toContain('R.B');
    expect((await trace(top, id, 'ofA')).status).toBe(404);
    expect((await get(top, 'messages?from=R.X', 'ofY')).items).toMatchObject([{ id, to: ['R.Y.B'] }]);
    for (const [query, user] of [
      ['to=R.B', 'ofY'],
      ['', 'ofA'],
    ]) {
      expect((await get(top, `messages?${query}`, user)).items).toEqual([]);
    }
  });

  test('a neighbour: what concerns its side, and a parent only as its child allows', async () => {
    const [top, x, y] = await startTree(TREE);
    const [atTop, toTop, withinX] = [
      await post(top, 'A', 'R.B'),
      await post(x, 'A', 'R.B'),
      await post(x, 'A', 'R.X.B'),
    ];
    const down = await post(top, 'A', 'R.X.B,R.B');
    await quiet(top, x);
    for (const id of [atTop, toTop, withinX, down]) expect((await trace(y, id)).status).toBe(404);
    expect(story(await trace(x, down))).toEqual(['R: forwarded', 'R.X: waiting']);
    expect(story(await trace(top, withinX))).toEqual(['R.X: waiting']);

    x.reload({ parent: { ...x.settings.parent, roles: [] } });
    await x.linked();
    await traced(top, down, { complete: false, hops: [{ node: 'R' }], gaps: [{ node: 'R.X', kind: 'closed' }] });
    expect(await trace(top, withinX)).toMatchObject({ status: 502, error: expect.stringContaining('parent.roles') });
    x.reload({ parent: { ...x.settings.parent, roles: [{ role: 'auditor', branch: 'R.X.C' }] } });
    await x.linked();
    await traced(top, down, { complete: false, hops: [{ node: 'R' }], gaps: [{ node: 'R.X', kind: 'no record' }] });
    expect((await trace(top, withinX)).status).toBe(404);
  });
});

test('a search pages by sender, recipient, type and time, and refuses what it cannot read', async () => {
  const node = await TestNode.start();
  await (await node.login('A')).send('N.B', ...range(7).map((body) => ({ body, subject: body % 2 ? 'odd' : 'чёт' })));
  await post(node, 'B', 'N.C.WAGONS');
  const found = async (query) =>
    (await get(node, `messages?${query}`)).items.map(({ id }) => Number(id.split('-').at(-1)));
  expect(await found('from=n:a&type=чёт')).toEqual([7, 5, 3, 1]);
  expect(await found('to=N.C')).toEqual([8]);
  expect(await found('to=N&since=2020-01-01&until=2020-01-02')).toEqual([]);
  const { next } = await get(node, 'messages?limit=3');
  await post(node, 'B', 'N.C');
  expect(await found(`limit=3&cursor=${next}`)).toEqual([5, 4, 3]);
  expect(await found(`type=${encodeURIComponent("'\0")}&to=${encodeURIComponent("'\0")}`)).toEqual([]);
  for (const path of ['?cursor=x', '?limit=1001', '?from=a b', '?since=soon', '/N-1', `/${'x'.repeat(300)}`]) {
    expect((await get(node, `messages${path}`)).status).toBe(400);
  }
});

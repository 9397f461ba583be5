import pg from 'pg';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { apiAs } from './api-kit.ts';
import { range } from './kit/client.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { checked, QUICK, scrape } from './monitor-kit.ts';

const total = ({ points }, name) => points.reduce((sum, point) => sum + point[name], 0);
const kindsOf = ({ items }) => items.map(({ kind }) => kind);

describe('the rate history', () => {
  it('counts every message once, through a crash of the database and a restart', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    const api = await apiAs(node, 'admin');
    const send = async (address, count) => (await node.login('A')).send(address, ...range(count).map(String));
    await send('N.B', 5);
    await node.crash();
    await send('N.B', 7);
    await send('N.C', 1);
    await (await node.login('B')).receive('N.B', 4);
    await node.restart();
    const [ofNode] = (await api.get('/api/history')).series;
    expect(['received', 'sent', 'failed'].map((name) => total(ofNode, name))).toEqual([13, 4, 0]);
    expect(total(ofNode, 'commitMs')).toBeGreaterThan(0);
    const { series } = await api.get('/api/history?kind=queue&step=1h');
    expect(series.map((each) => [each.name, total(each, 'received')])).toEqual([
      ['N.B', 12],
      ['N.C', 1],
    ]);
    expect((await api.get('/api/history?kind=queue&name=n.c')).series).toMatchObject([
      { name: 'N.C', qualifier: 'subscriber' },
    ]);
    expect((await api.get('/api/history?kind=protocol')).series).toMatchObject([{ name: 'amqp' }]);
    expect((await api.get('/api/traffic')).items).toEqual([
      { from: 'N', to: 'N', messages: 13, bytes: total(ofNode, 'bytes') },
    ]);
    expect((await api.get('/api/traffic?until=2020-01-01')).items).toEqual([]);
    expect(await api.refusal('GET', '/api/history?since=2020-01-01&step=1s')).toMatch(/^400 .*longer step/);
    expect(await api.refusal('GET', '/api/traffic?since=2999-01-01')).toMatch(/^400 since/);
  });

  it('samples only the queues that change, and writes idle steps together', async () => {
    const node = await TestNode.start('N', { monitoring: { ...QUICK, historyStepMs: 40 } });
    const { monitor } = node.service;
    await (await node.login('A')).send('N.B', 'one');
    await (await node.login('B')).receive('N.B', 1);
    await expect.poll(() => monitor.current().readings.queues).toEqual([]);
    expect(monitor.read().queues.map(({ queue }) => queue.name)).toContain('N.B');
    const steps = vi.spyOn(monitor.history, 'endStep');
    const connections = vi.spyOn(node.broker.store, 'search');
    await expect.poll(() => steps.mock.calls.length).toBeGreaterThan(20);
    expect(connections.mock.calls.length).toBeGreaterThan(0);
    expect(connections.mock.calls.length).toBeLessThan(steps.mock.calls.length / 4);
  });

  it('gives a map the links, queues and traffic of a node below', async () => {
    const [root, left] = await startTree(['R', 'R.L', 'R.M'], () => ({ monitoring: QUICK }));
    await (await left.login('A')).send('R.M.B', 'one', 'two');
    await (await left.login('A')).send('R.A', 'three');
    const api = await apiAs(root, 'admin');
    await expect
      .poll(() => api.get('/api/overview?node=R.M'))
      .toMatchObject({
        node: { name: 'R.M', waiting: 2 },
        links: [{ name: 'R', qualifier: 'parent', state: 'up' }],
        queues: [{ name: 'R.M.B', waiting: 2 }],
      });
    expect((await api.get('/api/traffic?branch=R.M')).items).toMatchObject([{ from: 'R.L', to: 'R.M', messages: 2 }]);
    const byLink = async () =>
      (await api.get('/api/history?kind=link')).series.map((each) => [
        each.name,
        total(each, 'received'),
        total(each, 'sent'),
      ]);
    await expect.poll(byLink).toEqual([
      ['R.L', 3, 0],
      ['R.M', 0, 2],
    ]);
  });
});

describe('the event log', () => {
  it("has the node's life and the store's notes, in pages", async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    const api = await apiAs(node, 'admin');
    await node.crash();
    node.broker.store.committer.note('restored', 'Узел N.K восстановлен (100%)');
    await node.restart();
    const { items } = await api.get('/api/events');
    expect(
      kindsOf({ items })
        .filter((kind) => !/restored|standby/.test(kind))
        .reverse(),
    ).toEqual(['activated', 'database-lost', 'database-back', 'activated', 'stopped', 'activated']);
    const paged = [];
    for (let page = {}; paged.length === 0 || page.next; paged.push(...page.items)) {
      page = await api.get(`/api/events?limit=2${page.next ? `&cursor=${page.next}` : ''}`);
    }
    expect(paged).toEqual(items);
    const found = async (search) => kindsOf(await api.get(`/api/events?search=${encodeURIComponent(search)}`));
    expect([await found('УЗЕЛ n.k'), await found('(100%'), await found('.*'), await found('\0')]).toEqual([
      ['restored'],
      ['restored'],
      [],
      [],
    ]);
    expect((await api.get(`/api/events?since=${items[0].at}`)).items[0]).toEqual(items[0]);
    expect((await api.get(`/api/events?until=${items.at(-1).at}`)).items).toEqual([]);
  });

  it('takes any text, and only so many of a kind in an hour', async () => {
    const node = await TestNode.start('N');
    const { events } = node.service.monitor;
    events.record('odd', 'zero \0, half \ud800');
    for (const _ of range(7000)) events.record('flood', 'again');
    const api = await apiAs(node, 'admin');
    expect((await api.get('/api/events?kind=odd')).items).toMatchObject([{ text: 'zero \ufffd, half \ufffd' }]);
    expect((await api.get('/api/events?kind=events-omitted')).items[0].text).toContain('3000 events "flood"');
    expect((await events.read(node.broker.store, { kind: 'flood', limit: 9000 })).length).toBeLessThanOrEqual(6000);
  });
});

describe("the monitor's tables", () => {
  it('go whole when they are old', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    await node.stop();
    for (const name of ['events', 'history'])
      await node.database.query(`CREATE TABLE ${name}_1 (LIKE ${name}_template)`);
    await node.database.query("INSERT INTO notes VALUES ('2001-01-01', 'old', ''), (now(), 'new', '')");
    await node.start();
    await expect.poll(() => node.database.count("pg_tables WHERE tablename IN ('events_1', 'history_1')")).toBe(0);
    expect(await node.database.query('SELECT kind FROM notes')).toEqual([{ kind: 'new' }]);
  });

  it('go when nothing can be written, and past one that another user has open', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    await node.stop();
    for (const period of [1, 2]) await node.database.query(`CREATE TABLE history_${period} (LIKE history_template)`);
    const today = `history_${Math.floor(Date.now() / 86_400_000)}`;
    await node.database.query(`ALTER TABLE ${today} ADD CHECK (false) NOT VALID`);
    const reader = new pg.Client(node.database.config);
    await reader.on('error', () => {}).connect();
    onTestFinished(() => reader.end());
    await reader.query('BEGIN; SELECT FROM aos2.history_1');
    await node.start();
    await expect.poll(() => node.database.count("pg_tables WHERE tablename = 'history_2'")).toBe(0);
    expect(await node.database.count("pg_tables WHERE tablename = 'history_1'")).toBe(1);
  });

  it('are read over a bounded number of connections', async () => {
    const node = await TestNode.start('N');
    const { store } = node.broker;
    const search = store.search.bind(store);
    const open = { now: 0, most: 0 };
    store.search = (work) => {
      open.most = Math.max(open.most, ++open.now);
      return search(work).finally(() => open.now--);
    };
    const reads = await Promise.allSettled(range(70).map(() => node.service.monitor.events.read(store, { limit: 1 })));
    expect(open.most).toBeLessThan(5);
    expect(reads.flatMap(({ reason }) => reason?.code ?? [])).toEqual(range(6).map(() => 'limit-exceeded'));
  });

  it('may be locked without stopping messages, and get their rows afterwards', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    const api = await apiAs(node, 'admin');
    await expect.poll(async () => (await api.get('/api/history')).series).not.toEqual([]);
    const { epoch } = node.broker.store;
    const tables = await node.database.query("SELECT tablename FROM pg_tables WHERE tablename ~ '^(events|history)_'");
    const locker = new pg.Client(node.database.config);
    await locker.connect();
    onTestFinished(() => locker.end());
    await locker.query(`BEGIN; LOCK ${tables.map(({ tablename }) => `aos2.${tablename}`)}`);
    await expect.poll(async () => (await scrape(node)).aos2_monitor_failures_total).toBeGreaterThan(0);
    await (await node.login('A')).send('N.B', 'one', 'two');
    await (await node.login('B')).receive('N.B', 2);
    await checked(node);
    await locker.query('ROLLBACK');
    await expect.poll(async () => total((await api.get('/api/history')).series[0], 'sent')).toBe(2);
    expect(node.broker.store.epoch).toBe(epoch);
  });
});

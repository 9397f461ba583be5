import fc from 'fast-check';
import pg from 'pg';
import rhea from 'rhea';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Draft, Label } from '../node/message/index.ts';
import { parseMessageId } from '../node/store/index.ts';
import { range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

const DAY_MS = 86_400_000;
const NEVER = { checkpointMs: 5000 };
const { content } = Draft.parse(rhea.message.encode({ body: 'x' }));

const journalOf = (node) => node.broker.store.journal;
const lookUp = (node, id) => journalOf(node).lookUp(parseMessageId(id));
const tablesOf = async (node) =>
  (await node.database.query('SELECT id FROM journal_tables ORDER BY id')).map(({ id }) => `journal_${id}`);

/** Puts one message into the queue of a link that nobody serves, under any envelope. */
function put(node, { from = 'N.A', to = 'X.B', queue = 'X', ...fields } = {}) {
  const { broker } = node;
  const label = new Label({ origin: broker.origin, from, path: ['N'], ...fields });
  const counter = broker.nextCounter();
  broker.router.enqueue(broker.queue('link', queue), label, counter, to, content);
  return label.id(counter);
}

function forward(node, count) {
  const outcome = () => ({ kind: 'discarded', fate: 'forwarded' });
  return node.broker.operations.take(node.broker.queue('link', 'X'), { count }, outcome);
}

async function searchAll(node, query) {
  const found = [];
  let before: unknown;
  do {
    const page = await journalOf(node).search({ ...query, before });
    expect(page.messages.length).toBeLessThanOrEqual(query.limit);
    found.push(...page.messages);
    expect(page.next ?? 'the end').not.toEqual(before);
    before = page.next;
  } while (before);
  return found;
}

test('finds an envelope and its fate before any checkpoint, and after a crash', async () => {
  const node = await TestNode.start('N', { tuning: NEVER });
  await (await node.login('A')).send('n:b', { body: 'x', subject: 'тип\0' });
  const [{ properties }] = await (await node.login('B')).receive('N.B');
  await expect.poll(() => node.depth('N.B')).toBe(0);
  const stays = await lookUp(node, properties.stmq_id);
  expect(stays).toMatchObject([
    { to: 'n:b', queue: 'subscriber N.B', label: { from: 'N.A', type: 'тип\0' }, end: { fate: 'delivered' } },
  ]);
  await node.crash();
  expect(await tablesOf(node)).toHaveLength(1);
  expect(await lookUp(node, properties.stmq_id)).toEqual(stays);
  expect(await searchAll(node, { conditions: [{ from: 'n.a', to: 'N.B', type: 'тип\0' }], limit: 5 })).toEqual([stays]);
});

test('a short rule removes and a long one keeps, with a fate that came later', async () => {
  const journalRules = [
    { type: 'ping', keepMs: 0 },
    { branch: 'x.long', keepMs: DAY_MS },
    { branch: 'N.A', type: 'bill', keepMs: DAY_MS },
  ];
  const node = await TestNode.start('N', { journalKeepMs: 300, journalRules });
  const kept = [{ to: 'X.LONG.B' }, { to: 'X.B,X.LONG' }, { from: 'X.LONG.C' }, { type: 'bill' }];
  const gone = [{}, { to: 'X.LONGER' }, { from: 'N.B', type: 'bill' }, { to: 'X.LONG', type: 'ping' }];
  const ids = [...kept, ...gone].map((envelope) => put(node, envelope));
  const fates = () => Promise.all(ids.map(async (id) => (await lookUp(node, id)).map(({ end }) => end?.fate)));
  await node.broker.store.checkpoint();
  await forward(node, ids.length);
  await node.broker.store.checkpoint();
  await expect.poll(fates).toEqual([...kept.map(() => ['forwarded']), ...gone.map(() => [])]);
  expect(await node.database.count("pg_tables WHERE tablename ~ '^journal_[0-9]'")).toBe(2);

  node.settings.journalRules = [{ branch: 'X.LONG', keepMs: 100 }];
  await node.restart();
  await expect.poll(() => tablesOf(node)).toEqual([]);
});

test("another user's open transaction delays only the dropping of the table that it has read", async () => {
  const node = await TestNode.start('N', { journalKeepMs: 500 });
  const [a, b] = [await node.login('A'), await node.login('B')];
  const exchange = () => Promise.all([a.send('N.B', ...range(20)), b.receive('N.B', 20)]);
  await exchange();
  await node.broker.store.checkpoint();
  const [held] = await tablesOf(node);
  const reader = new pg.Client(node.database.config);
  await reader.on('error', () => {}).connect();
  onTestFinished(() => reader.end());
  await reader.query(`BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM aos2.${held}`);
  const seen = new Set();
  const dropped = async () => {
    await exchange();
    await journalOf(node).search({ conditions: [{ from: 'N.A' }], limit: 1000 });
    const tables = await tablesOf(node);
    for (const table of tables) seen.add(table);
    expect(tables).toContain(held);
    return seen.size - tables.length;
  };
  await expect.poll(dropped).toBeGreaterThan(0);
  await reader.query('COMMIT');
  await expect.poll(() => tablesOf(node)).toEqual([]);
});

test('finds what still waits after its records have gone, once, and nothing of it after it has left', async () => {
  const node = await TestNode.start('N', { journalKeepMs: 100, journalRules: [{ type: 'kept', keepMs: DAY_MS }] });
  const ids = [];
  for (const round of range(3)) {
    ids.push(...range(700).map((number) => put(node, { type: number % 7 ? `t${round}` : 'kept' })));
    await node.broker.store.committer.flushed();
    ids.push(put(node, { type: 'kept' }));
    await node.broker.store.checkpoint();
  }
  const [before] = await lookUp(node, ids[700]);
  await expect.poll(() => tablesOf(node)).toHaveLength(1);
  await node.crash();
  const found = async (condition) =>
    (await searchAll(node, { conditions: [condition], limit: 333 })).map(([{ id }]) => id).sort();
  expect(await found({ from: 'N.A', to: 'X' })).toEqual(ids.toSorted());
  expect(await found({ type: 't1' })).toHaveLength(600);
  expect(await lookUp(node, ids[700])).toEqual([before]);
  expect(await lookUp(node, ids[1])).toMatchObject([{ to: 'X.B', queue: 'link X', hasLapsed: true, end: undefined }]);

  await forward(node, 2);
  await expect.poll(() => lookUp(node, ids[1])).toEqual([]);
  expect(await lookUp(node, ids[2])).toHaveLength(1);
});

test('a search gets past more old queues of one moment than a page may read', async () => {
  const node = await TestNode.start('N', { journalKeepMs: 100 });
  const ids = [];
  for (const round of range(2)) {
    ids.unshift(
      ...range(650)
        .map((number) => put(node, { queue: `X${round}.${number}` }))
        .reverse(),
    );
    await node.broker.store.checkpoint();
  }
  await expect.poll(() => tablesOf(node)).toEqual([]);
  expect((await searchAll(node, { conditions: [{}], limit: 400 })).map(([{ id }]) => id)).toEqual(ids);
});

test('a wrong clock neither costs the older records nor keeps the later ones', async () => {
  const node = await TestNode.start('N', { journalKeepMs: DAY_MS });
  const { now } = Date;
  const shift = (days) => vi.spyOn(Date, 'now').mockImplementation(() => now() + days * DAY_MS);
  onTestFinished(() => vi.restoreAllMocks());
  const pass = async () => {
    const id = put(node);
    await node.broker.store.checkpoint();
    await forward(node, 1);
    await node.broker.store.checkpoint();
    return id;
  };
  const first = await pass();
  shift(-300);
  await node.restart();
  shift(0);
  await node.broker.store.checkpoint();
  expect(await lookUp(node, first)).toMatchObject([{ end: { fate: 'forwarded' } }]);

  shift(300);
  await pass();
  shift(0);
  const later = await pass();
  shift(2);
  await node.broker.store.checkpoint();
  expect(await lookUp(node, later)).toEqual([]);
});

test('the small blocks of a quiet node are joined into one', async () => {
  const node = await TestNode.start('N', { tuning: NEVER });
  const ids = [];
  for (const _ of range(8)) {
    ids.push(...range(256).map(() => put(node)));
    await node.broker.store.checkpoint();
  }
  expect(await node.database.count((await tablesOf(node))[0])).toBe(1);
  const found = await searchAll(node, { conditions: [{}], limit: 1000 });
  expect(found.map(([{ id }]) => id)).toEqual(ids.reverse());
});

test('a page ends at its bound on blocks, and the next goes on from there', async () => {
  const journalRules = range(30).map((number) => ({ type: `t${number}`, keepMs: DAY_MS }));
  const node = await TestNode.start('N', { tuning: NEVER, journalRules });
  const ids = [];
  for (const _ of range(22)) {
    ids.unshift(...journalRules.map(({ type }) => put(node, { type })).reverse());
    await node.broker.store.checkpoint();
  }
  const query = { conditions: [{}], limit: 1000 };
  expect((await journalOf(node).search(query)).messages.length).toBeLessThan(ids.length);
  expect((await searchAll(node, query)).map(([{ id }]) => id)).toEqual(ids);
});

test('agrees with a model under any mix of puts, fates, checkpoints and crashes', async () => {
  const many = range(30).map((number) => `X.L${number}`);
  const senders = ['N.A', 'n:a.sub', 'N.AB', 'M.A.B.C.D.E.F.G'];
  const lists = ['X.B', 'X.B.C', 'X.BC,Y.D', 'X.B;G.ALL=Y.D', many.join()];
  const envelope = fc.record({
    from: fc.constantFrom(...senders),
    to: fc.constantFrom(...lists),
    type: fc.constantFrom(undefined, 'a', 'я'),
    via: fc.constantFrom(undefined, 'G.ONE'),
  });
  const step = fc.oneof(
    {
      weight: 5,
      arbitrary: fc.record({ envelopes: fc.array(envelope, { minLength: 1 }), rounds: fc.constantFrom(1, 1, 9, 500) }),
    },
    { weight: 2, arbitrary: fc.record({ take: fc.constantFrom(1, 40, 3000) }) },
    { weight: 3, arbitrary: fc.record({ event: fc.constantFrom('checkpoint', 'checkpoint', 'crash') }) },
  );
  const condition = fc.record({
    from: fc.constantFrom(undefined, 'N', 'N.A', 'N.A.SUB', 'M.A.B.C.D.E.F.G', 'M.A.B.C.D.E.F.H'),
    to: fc.constantFrom(undefined, 'x', 'X.B', 'Y.D', 'G', 'G.ONE', 'X.L29', 'X.L'),
    type: fc.constantFrom(undefined, 'a', 'я'),
  });
  const query = fc.record({
    conditions: fc.array(condition, { minLength: 1, maxLength: 2 }),
    from: fc.nat(),
    to: fc.nat(),
  });
  const key = (address) => `${address.replace(':', '.').toUpperCase()}.`;
  const isIn = (branch, ...names) => !branch || names.some((name) => name && key(name).startsWith(key(branch)));
  const meets = (message, { from, to, type }) =>
    isIn(from, message.from) && isIn(to, message.via, ...message.to.split(/[,;=]/)) && (!type || type === message.type);

  const plans = [fc.array(step, { minLength: 6, maxLength: 12 }), fc.array(query, { minLength: 8 })];
  const property = fc.asyncProperty(...plans, async (plan, queries) => {
    const node = await TestNode.start('N', { tuning: NEVER, journalRules: [{ type: 'a', keepMs: DAY_MS }] });
    const model = [];
    let taken = 0;
    for (const { envelopes, rounds, take, event } of plan) {
      if (event === 'crash') await node.crash();
      else if (event) await node.broker.store.checkpoint();
      else if (take) taken += await forward(node, take);
      else {
        for (const _ of range(rounds)) model.push(...envelopes.map((each) => ({ ...each, id: put(node, each) })));
        await node.broker.store.committer.flushed();
      }
    }
    const describe = ([{ id, label, to, end }, ...more]) =>
      [id, label.from, to, label.type, end?.fate, more.length].join();
    const line = ({ id, from, to, type }, place) => [id, from, to, type, place < taken ? 'forwarded' : '', 0].join();
    const all = (await searchAll(node, { conditions: [{}], limit: 1000 })).reverse();
    expect(all.map(describe)).toEqual(model.map(line));
    for (const { conditions, from, to } of model.length > 0 ? queries : []) {
      const place = from % model.length;
      expect(await lookUp(node, model[place].id)).toEqual(all[place]);
      const [since, until] = [from, to].map((each) => (each % 3 ? all[each % all.length][0].queuedAt : undefined));
      const expected = all.filter(
        ([{ queuedAt }], at) =>
          !(queuedAt < since || queuedAt >= until) && conditions.some((each) => meets(model[at], each)),
      );
      const found = await searchAll(node, { conditions, since, until, limit: 1 + (expected.length >> 2) });
      expect(found.reverse().map(describe)).toEqual(expected.map(describe));
    }
    await node.stop();
  });
  await fc.assert(property, { seed, numRuns: 5, endOnFailure: true });
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { DAY_MS, startArchive } from './kit/archive.ts';
import { group, subscriber } from './kit/directory.ts';
import { seed } from './kit/property-seed.ts';

const SENDERS = ['N.A', 'N.X.ONE', 'N.X.TWO', 'N.XX'];
const REACHES = {
  'N.B': ['N.B'],
  'N.X.ONE': ['N.X.ONE'],
  'N.XX,N.B': ['N.XX', 'N.B'],
  'N.ALL': ['N.ALL', 'N.C', 'N.X.TWO'],
};
const WORDS = ['вагон', 'Поезд', 'cargo'];

const maybe = (...values) => fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 });
const conditions = {
  from: maybe('N.X', 'n.a', 'N.X.TWO'),
  to: maybe('N.X', 'N.B', 'N.ALL', 'N.C'),
  type: maybe('a', 'b'),
};
const message = fc.record({
  from: fc.constantFrom(...SENDERS),
  to: fc.constantFrom(...Object.keys(REACHES)),
  type: maybe('a', 'b'),
  correlationId: maybe('c1', 'c2'),
  word: fc.constantFrom(...WORDS),
  padding: fc.constantFrom(0, 300, 9000, 60_000),
});
const round = fc.record({
  rules: fc.array(fc.record({ ...conditions, days: fc.integer({ min: 1, max: 3 }) }), { minLength: 1, maxLength: 4 }),
  messages: fc.array(message, { minLength: 5, maxLength: 25 }),
  end: fc.constantFrom('nothing', 'nothing', 'checkpoint', 'crash'),
  query: fc.record({
    ...conditions,
    correlationId: maybe('c1'),
    text: maybe(...WORDS.map((word) => word.toUpperCase())),
  }),
  order: fc.constantFrom('oldest', 'newest'),
  limit: fc.integer({ min: 5, max: 60 }),
});

const lies = (address, branch) => !branch || `${address}.`.startsWith(`${branch.toUpperCase()}.`);
const fits = ({ from, to, type, correlationId, text }, sent) =>
  lies(sent.from, from) &&
  REACHES[sent.to].some((each) => lies(each, to)) &&
  (!type || type === sent.type) &&
  (!correlationId || correlationId === sent.correlationId) &&
  (!text || sent.word.toUpperCase() === text);
const given = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

/** The rounds share one node, so that later ones search through runs of many keeps, in the log and on shelves. */
test('a search finds what a list of the accepted messages would, through changes of rules and crashes', async () => {
  const { node, archive } = await startArchive({ archive: [], tuning: { segmentBytes: 2 ** 18 } });
  await node.change(...SENDERS.slice(1).map((address) => subscriber(address)), group('N.ALL', 'N.C', 'N.X.TWO'));
  const model = [];
  let clients = new Map();
  let count = 0;
  const play = async ({ rules, messages, end, query, order, limit }) => {
    const stored = rules.map(({ days, ...rule }, place) => ({
      ...given(rule),
      name: `r${place}`,
      keep: days * DAY_MS,
    }));
    await node.change(...stored.map((rule) => putting('archive', rule)));
    for (const sent of messages) {
      const name = `m${count++}`;
      const body = `${'.'.repeat(sent.padding)} ${sent.word} ${name}`;
      if (!clients.has(sent.from)) clients.set(sent.from, await node.login(sent.from));
      await clients
        .get(sent.from)
        .send(sent.to, { message_id: name, subject: sent.type, correlation_id: sent.correlationId, body });
      const days = Math.max(0, ...rules.filter((rule) => fits(rule, sent)).map((rule) => rule.days));
      if (days > 0) model.push({ ...sent, name, body, days });
    }
    await node.change(...stored.map(({ name }) => removing('archive', name)));
    if (end === 'checkpoint') await node.broker.store.checkpoint();
    if (end === 'crash') [clients] = [new Map(), await node.crash()];
    for (const asked of [given(query), given({ from: query.from })]) {
      const expected = model.filter((sent) => fits(asked, sent));
      if (order === 'newest') expected.reverse();
      const found = await archive.search({ ...asked, order, limit });
      const seen = found.map((each) => [
        each.messageId,
        (Date.parse(each.keptUntil) - Date.parse(each.acceptedAt)) / DAY_MS,
      ]);
      expect(seen).toEqual(expected.map(({ name, days }) => [name, days]));
    }
  };
  await fc.assert(fc.asyncProperty(round, play), { seed, numRuns: 20, endOnFailure: true });

  const all = await archive.search();
  const [since, until] = [0.3, 0.7].map((share) => all[Math.floor(all.length * share)].acceptedAt);
  expect(await archive.search({ since, until })).toEqual(
    all.filter(({ acceptedAt }) => acceptedAt >= since && acceptedAt < until),
  );
  const rows = await node.database.query(
    "SELECT message_id, convert_from(body, 'UTF8') AS body FROM archive_messages ORDER BY accepted_at, number",
  );
  expect(rows).toEqual(model.map(({ name, body }) => ({ message_id: name, body })));
  expect(await node.database.count('archive_runs WHERE shelf IS NOT NULL')).toBeGreaterThan(2);
});

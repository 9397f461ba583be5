import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { pageOf } from '../node/admin/listing.ts';
import { putting, removing } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD, range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

const numbered = (count) => range(count).map((number) => `N.S${String(number).padStart(4, '0')}`);

/** A list of the texts in a set, which counts how often one is looked at. */
function listOf(texts) {
  const list = { items: new Set(texts), looks: 0, broker: {} };
  const has = (item) => ++list.looks && list.items.has(item);
  const listing = { name: 'texts', all: () => list.items, has, key: (item) => item, texts: (item) => [item] };
  list.page = (query, name = 'admin') => pageOf({ actor: { name }, broker: list.broker }, query, listing);
  return list;
}

function walk(list, query, between = () => {}) {
  const pages = [list.page(query)];
  while (pages.at(-1).next) {
    between(pages.length);
    pages.push(list.page({ ...query, cursor: pages.at(-1).next }));
  }
  return pages;
}

const itemsOf = (pages) => pages.flatMap(({ items }) => items);

it('pages through any list in order, and gives each item once', () => {
  const lists = fc.uniqueArray(fc.string({ minLength: 1, unit: 'grapheme' }), { maxLength: 60, size: 'max' });
  fc.assert(
    fc.property(lists, fc.integer({ min: 1, max: 9 }), (items, limit) => {
      const pages = walk(listOf(items), { limit });
      expect(itemsOf(pages)).toEqual(items.toSorted());
      expect(pages).toHaveLength(Math.max(Math.ceil(items.length / limit), 1));
    }),
    { seed },
  );
});

it('looks at each item of a long list a few times, however many pages it takes and whatever changes', () => {
  const all = numbered(5000);
  const list = listOf(all.toReversed());
  const pages = walk(list, { limit: 50 }, (count) => list.items.delete(all.at(-count)));
  expect(itemsOf(pages)).toEqual(all.filter((item) => list.items.has(item)));
  expect(list.looks).toBeLessThan(4 * all.length);
});

it('gives every reader all that was there at its first page, in any interleaving', () => {
  const steps = fc.array(fc.record({ reader: fc.nat(11), added: fc.nat(1199) }), { minLength: 60, maxLength: 90 });
  fc.assert(
    fc.property(steps, (steps) => {
      const list = listOf(numbered(1200));
      const readers = [];
      for (const { reader, added } of steps) {
        list.items.add(`${numbered(1200)[added]}+`);
        const search = reader % 3 ? undefined : 'n';
        readers[reader] ??= { due: [...list.items], got: [] };
        const { due, got, cursor } = readers[reader];
        const { items, next } = list.page({ limit: 300, cursor, search }, `admin ${reader % 5}`);
        got.push(...items);
        readers[reader] = next && { due, got, cursor: next };
        if (!next) expect(got.filter(Set.prototype.has, new Set(due))).toEqual(due.sort());
      }
    }),
    { seed, numRuns: 10 },
  );
});

it('keeps an order for one actor and one search, and for half a minute', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const list = listOf(numbered(2000));
  const query = { limit: 10, cursor: list.page({ limit: 10 }).next };
  list.page(query);
  list.items.add('N.T');
  const totals = [list.page(query), list.page(query, 'another'), list.page({ ...query, search: 't' })];
  vi.advanceTimersByTime(30_000);
  expect([...totals, list.page(query)].map(({ total }) => total)).toEqual([2000, 2001, 1, 2001]);
});

it('shows on later pages what an entry or a queue is by then, and none that has gone', async () => {
  const subscribers = numbered(1100).map((address) => ({ address, password: PASSWORD }));
  const node = await TestNode.start('N', { subscribers });
  const api = await apiAs(node, 'admin');
  await node.change(...['N.Y', 'N.Z'].map((address) => putting('subscribers', { address, password: PASSWORD })));
  const thirdPages = [];
  for (const path of ['/api/subscribers?', '/api/backlogs?kind=subscriber&']) {
    const { next } = await api.get(`${path}limit=550`);
    thirdPages.push(`${path}cursor=${(await api.get(`${path}limit=550&cursor=${next}`)).next}`);
  }
  await node.change(removing('subscribers', 'N.Y'));
  await api.patch('/api/subscribers/N.Z', { owner: 'Wagons' });
  await api.patch('/api/backlogs/subscriber/N.Z', { paused: true });
  expect(await Promise.all(thirdPages.map((path) => api.get(path)))).toMatchObject([
    { total: 1102, items: [{ address: 'N.Z', owner: 'Wagons' }] },
    { total: 1102, items: [{ name: 'N.Z', paused: true }] },
  ]);
});

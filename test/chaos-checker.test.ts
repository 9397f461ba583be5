import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { check } from '../bench/chaos/checker/check.ts';
import { trendOf } from '../bench/soak/trend.ts';
import { scratchDirectory } from './kit/scratch.ts';

const SENT = [0, 1, 2].flatMap((number) => [`sent 0 ${number} 7${number}`, `confirmed 0 ${number}`]);

const got = (number, { id = `id${number}`, mark = 'first', checksum = `7${number}`, from = 'A' } = {}) =>
  `got 0 ${number} ${checksum} ${from} ${id} ${mark}`;
const again = (number, changes = {}) => got(number, { mark: 'again', ...changes });
const atTerminal = (number) => got(number, { id: '-', mark: '-' });
const ACKNOWLEDGING = 'acknowledging';
const ALL = [got(0), got(1), got(2)];

/** A sends three messages to B, which tries to acknowledge each unless it is `lazy`. Counts each kind of breach. */
async function breachesOf(received, { sent = SENT, lazy = false, ...lane } = {}, folder = scratchDirectory()) {
  const lanes = [{ from: 'A', to: 'B', priority: 4, recipients: ['B'], deduplicated: true, ...lane }];
  writeFileSync(join(folder, 'lanes.json'), JSON.stringify(lanes));
  writeFileSync(join(folder, 'A.sent'), `${sent.join('\n')}\n`);
  const records = received.flatMap((line) => (line.startsWith('got') && !lazy ? [line, ACKNOWLEDGING] : line));
  writeFileSync(join(folder, 'B.received'), `${['connected', ...records].join('\n')}\n`);
  return Object.fromEntries(Object.entries((await check(folder)).breaches).map(([kind, { count }]) => [kind, count]));
}

describe('the checker of histories', () => {
  const resent = { sent: [...SENT, 'sent 0 2 72'] };
  const resentByTerminal = { ...resent, deduplicated: false };
  const lazy = { lazy: true };

  test.each([
    ['each message once', ALL],
    ['a marked repeat of what was unsettled', [got(0), got(1), 'acknowledged 0', 'connected', again(1), got(2)]],
    ['the return of what was not acknowledged', [got(0), 'connected', again(0), got(1), got(2), ACKNOWLEDGING], lazy],
    ['a mark on a first delivery', [again(0), again(1), again(2)]],
    ["a second copy of a terminal's resent message", [...ALL, got(2, { id: 'other' })], resentByTerminal],
    ["a repeat on a terminal's next connection", [...[0, 1].map(atTerminal), 'connected', ...[1, 2].map(atTerminal)]],
  ])('passes %s', async (_, received, options = {}) => {
    expect(await breachesOf(received, options)).toEqual({});
  });

  test('refuses histories with no message', async () => {
    await expect(breachesOf([], { sent: ['refused "all"'] })).rejects.toThrow(/no message/);
  });

  test.each([
    ['lost', 'in the middle', [got(0), got(2)]],
    ['lost', 'at the end', [got(0), got(1)]],
    ['lost', 'after a delivery that was not acknowledged', [got(0), 'connected', got(1), got(2), ACKNOWLEDGING], lazy],
    ['lost', 'after two such deliveries', [got(0), got(1), ACKNOWLEDGING, got(2), 'connected', again(2)], lazy],
    ['lost', 'after one to a terminal', [atTerminal(0), 'connected', ...[1, 2].map(atTerminal), ACKNOWLEDGING], lazy],
    ['duplicated', 'with no mark', [...ALL, 'connected', got(2)]],
    ['duplicated', 'with a mark and another id', [...ALL, 'connected', again(2, { id: 'other' })], resent],
    ['duplicated', 'with a mark, on one connection', [...ALL, again(2)]],
    ['duplicated', 'with a mark, twice on the next connection', [...ALL, 'connected', again(2), again(2)]],
    ['duplicated', 'with a mark, after its acknowledgement', [...ALL, 'acknowledged 2', 'connected', again(2)]],
    ['duplicated', 'at a terminal', [0, 1, 2, 2].map(atTerminal)],
    ['duplicated', 'beyond its resends', [...ALL, got(2, { id: 'b' }), got(2, { id: 'c' })], resentByTerminal],
    ['reordered', 'on one connection', [got(0), got(2), got(1)]],
    ['reordered', 'with a mark', [got(0), got(2), 'connected', again(1)]],
    ['corrupted', 'in its body', [got(0), got(1, { checksum: 1 }), got(2)]],
    ['corrupted', 'when redelivered', [...ALL, 'connected', again(2, { checksum: 1 })]],
    ['corrupted', 'in its sender', [got(0), got(1, { from: 'C' }), got(2)]],
    ['invented', 'with an unused number', [...ALL, got(3)]],
    ['invented', 'with no number', [...ALL, 'got ? ? 1 A id first']],
    ['refused', 'by the node', ALL, { sent: [...SENT, 'refused 0 2 "full"'] }],
    ['unconfirmed', 'at the end', ALL, { sent: SENT.slice(0, -1) }],
  ])('finds a message %s %s', async (kind, _, received, options = {}) => {
    expect(await breachesOf(received, options)).toEqual({ [kind]: 1 });
  });

  test("finds a group's member that got nothing, and a message at the wrong recipient", async () => {
    expect(await breachesOf(ALL, { recipients: ['B', 'C'] })).toEqual({ lost: 3 });
    expect(await breachesOf(ALL, { recipients: ['C'] })).toEqual({ lost: 3, invented: 3 });
  });

  test('refuses a history that it cannot read', async () => {
    await expect(breachesOf([...ALL, 'acknowledged 3'])).rejects.toThrow('makes no sense');
    await expect(breachesOf([...ALL, 'acknowledged 0'], lazy)).rejects.toThrow('makes no sense');
    await expect(breachesOf(ALL, { sent: ['confirmed 0 0'] })).rejects.toThrow('makes no sense');
  });

  test('passes only the exact sequence on one connection, however it is marked', async () => {
    const folder = scratchDirectory();
    const deliveries = fc.array(fc.tuple(fc.nat(2), fc.constantFrom(got, again)), { minLength: 2, maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(deliveries, async (list) => {
        const breaches = await breachesOf(
          list.map(([number, record]) => record(number)),
          {},
          folder,
        );
        expect(Object.keys(breaches).length === 0).toBe(list.map(([number]) => number).join() === '0,1,2');
      }),
    );
  });

  test('imports nothing but Node.js and itself', () => {
    const folder = new URL('../bench/chaos/checker/', import.meta.url);
    const sources = readdirSync(folder).map((file) => readFileSync(new URL(file, folder), 'utf8'));
    const imports = sources.flatMap((text) => [...text.matchAll(/from '(.*)';/g)].map(([, path]) => path));
    expect(imports).toContain('node:fs');
    expect(imports.filter((path) => !/^(node:|\.\/[\w-]+\.ts$)/.test(path))).toEqual([]);
  });
});

describe("the soak's verdict on 30 minutes of samples", () => {
  const series = (megabytesAt) => Array.from({ length: 360 }, (_, index) => megabytesAt(index / 12));

  test.each([
    ['memory', 'that levels off', true, (minute) => 100 + 10 * Math.min(minute, 8)],
    ['memory', 'with a spike', true, (minute) => (minute === 25 ? 300 : 100)],
    ['memory', 'that leaks 2 MB a minute', false, (minute) => 100 + 2 * minute],
    ['disk', 'whose tables are dropped in turn', true, (minute) => 50 + 32 * (minute % 2)],
    ['disk', 'that also keeps 2 MB a minute', false, (minute) => 50 + 32 * (minute % 2) + 2 * minute],
    ['disk', 'that could not be measured', false, () => Number.NaN],
  ])('%s %s: flat is %s', (kind, _, isFlat, megabytesAt) => {
    expect(trendOf(kind, series(megabytesAt)).isFlat).toBe(isFlat);
  });
});

import { createHash, randomBytes } from 'node:crypto';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { readFile } from '../node/archive/index.ts';
import { putting, removing } from '../node/directory/index.ts';
import { DAY_MS, named, startArchive } from './kit/archive.ts';
import { PASSWORD } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';

const RESTORE = '/api/archived/restore';

/** With a checksum that fits, made as the manual describes it. */
function resealed(file, change) {
  const lines = String(file)
    .trimEnd()
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  change(lines);
  const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  const sha256 = createHash('sha256').update(text).digest('hex');
  return `${text}${JSON.stringify({ messages: lines.filter((line) => line.id).length, sha256 })}\n`;
}

test('another node restores an export once, with every byte, for the keep that is asked', async () => {
  const { archive, sender } = await startArchive();
  const large = randomBytes(2 ** 21 + 7);
  const properties = { count: rhea.types.wrap_short(3), stmq_type: 'bill' };
  await sender.send('N.B,N.C', named('first', { application_properties: properties, ttl: DAY_MS, priority: 7 }));
  await sender.send('N.B', named('large', { body: rhea.message.data_section(large) }), named('last'));
  const [file, originals] = [await archive.exported(), await archive.search()];
  const other = await startArchive({}, 'M');
  await other.sender.send('M.B', named('its own'));
  const part = await archive.exported({ type: 'bill' });
  expect(await other.archive.post(`${RESTORE}?keep=2d`, part)).toMatchObject({ messages: 1, restored: 1 });
  const twice = await Promise.all([file, file].map((bytes) => other.archive.post(RESTORE, bytes)));
  expect(twice.map(({ restored }) => restored).sort()).toEqual([0, 2]);
  expect(await archive.post(RESTORE, file)).toMatchObject({ messages: 3, restored: 0 });
  await other.node.crash();
  const found = await other.archive.search();
  const kept = { keptUntil: expect.any(String), bytes: expect.any(Number) };
  expect(found.slice(0, 3)).toEqual(originals.map((each) => ({ ...each, ...kept, restored: true })));
  expect(found.map(({ keptUntil }) => Math.round((Date.parse(keptUntil) - Date.now()) / DAY_MS))).toEqual([
    2, 30, 30, 1,
  ]);
  expect((await other.archive.body(found[1].id)).equals(large)).toBe(true);
  expect(await other.archive.names({ messageId: 'last', text: 'BODY' })).toEqual(['last']);
  const path = `/api/archived/messages/${found[0].id}`;
  expect((await other.archive.get(path)).content).toEqual((await archive.get(path)).content);
  const messagesOf = (bytes) => String(bytes).split('\n').slice(1, -2).join();
  expect(messagesOf(await other.archive.exported({ from: 'N' })) === messagesOf(file)).toBe(true);
});

test('a restored message does not stand in for the real one that comes later under its id', async () => {
  const { node, archive, sender } = await startArchive({ archive: [{ to: 'N.C', keep: DAY_MS }] });
  await sender.send('N.C', named('forged'));
  await sender.send('N.B', named('real'));
  const next = (id) => id.replace(/\d+$/, (counter) => Number(counter) + 1);
  const forged = resealed(await archive.exported(), ([, line]) => Object.assign(line, { id: next(line.id) }));
  expect(await archive.post(RESTORE, forged)).toMatchObject({ restored: 1 });
  await archive.post('/api/backlogs/subscriber/N.B/move', { to: 'N.C', all: true });
  await node.crash();
  expect((await archive.search()).map(({ messageId, restored }) => [messageId, restored])).toEqual([
    ['forged', undefined],
    ['real', undefined],
  ]);
});

test('an export breaks off once its admin is removed', async () => {
  const { node, sender } = await startArchive();
  await node.change(putting('admins', { name: 'olga', password: PASSWORD }));
  await sender.send('N.B', { body: rhea.message.data_section(Buffer.alloc(2 ** 25)) });
  const headers = { authorization: `Basic ${btoa(`olga:${PASSWORD}`)}` };
  const response = await fetch(`${await node.http()}/api/archived/export`, { headers });
  await node.change(removing('admins', 'olga'));
  await expect(response.text().then(({ length }) => length)).rejects.toThrow(/terminated/);
});

test('refuses a damaged file with the cause, and restores nothing of it', async () => {
  const source = await startArchive();
  await source.sender.send('N.B', named('one'), named('two'));
  const file = await source.archive.exported();
  const { archive } = await startArchive({}, 'M');
  const text = String(file);
  const tomorrow = new Date(Date.now() + DAY_MS).toISOString();
  const faults = [
    ['', /no archive file/],
    ['id,from\n', /no archive file/],
    [text.replaceAll('\n', '\r\n'), /copied as text/],
    [`\ufeff${text}`, /copied as text/],
    [Buffer.from(`\ufeff${text}`, 'utf16le'), /copied as text/],
    [text.slice(0, -30), /truncated: it ends in line 4/],
    [text.slice(0, text.lastIndexOf('{')), /truncated: it ends in line 3/],
    [text.replace('"N.A"', '"N.C"'), /Line 4 .* checksum that does not match/],
    [text.replace(/\n.*\n/, '\n'), /Line 3 .* does not count the 1 messages/],
    [text + text, /Line 5 .* follows the checksum/],
    [text.replace('"version":1', '"version":2'), /version 2, and this release reads 1/],
    [resealed(file, (lines) => Object.assign(lines[2], { amqp: 'AFN1sP//' })), /Line 3 .* no valid message/],
    [resealed(file, (lines) => Object.assign(lines[2], { from: 'no address' })), /Line 3 .* no valid message/],
    [resealed(file, (lines) => Object.assign(lines[2], { id: 'no id' })), /Line 3 .* no valid message/],
    [resealed(file, (lines) => Object.assign(lines[2], { acceptedAt: 5 })), /Line 3 .* no valid message/],
    [resealed(file, (lines) => Object.assign(lines[2], { acceptedAt: tomorrow })), /Line 3 .* in the future/],
  ];
  for (const [bytes, cause] of faults) expect(await archive.refusal('POST', RESTORE, bytes)).toMatch(cause);
  expect(await archive.search()).toEqual([]);
  expect(
    await archive.post(
      RESTORE,
      resealed(file, () => {}),
    ),
  ).toMatchObject({ restored: 2 });

  const read = async (bytes, cut) => {
    let messages = 0;
    for await (const _ of readFile([bytes.subarray(0, cut), bytes.subarray(cut)])) messages++;
    return messages;
  };
  await fc.assert(
    fc.asyncProperty(fc.nat(file.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
      const altered = Buffer.from(file);
      altered[at] ^= bits;
      expect(await read(file, at)).toBe(2);
      await expect(read(altered, at)).rejects.toMatchObject({ code: 'malformed' });
      await expect(read(file.subarray(0, at), 0)).rejects.toMatchObject({ code: 'malformed' });
    }),
    { seed, numRuns: 300 },
  );
});

test('a CSV export has the envelopes, and no cell that a spreadsheet would run', async () => {
  const { archive, sender } = await startArchive();
  await sender.send('N.B', named('=1+1', { subject: 'счёт;"@x"\n', correlation_id: '-2' }));
  const file = await archive.exported({ format: 'csv', delimiter: ';' });
  expect(parse(file, { bom: true, columns: true, delimiter: ';' })).toMatchObject([
    { from: 'N.A', recipients: 'N.B', messageId: "'=1+1", type: 'счёт;"\'@x"\n', correlationId: "'-2" },
  ]);
});

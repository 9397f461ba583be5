import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import pg from 'pg';
import rhea from 'rhea';
import { expect, onTestFinished, test } from 'vitest';
import { BLOB_PART_BYTES as PART } from '../node/store/index.ts';
import { range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

const stacks = (node) => node.database.count("pg_tables WHERE tablename ~ '^blobs_[0-9]'");
const data = (body) => ({ body: rhea.message.data_section(body) });
const start = () => TestNode.start('N', { tuning: { segmentBytes: 8 * PART } });

async function receives(node, name, ...sent) {
  const received = await (await node.login(name)).receive(`N.${name}`, sent.length);
  expect(received.map(({ body }, place) => body.content.equals(sent[place]))).toEqual(sent.map(() => true));
}

test('a body that outlives the rest of its table moves out, and the table goes', async () => {
  const node = await start();
  const [stays, passes] = [randomBytes(1.2 * PART), randomBytes(7.5 * PART)];
  const a = await node.login('A');
  await a.send('N.C', data(stays));
  await a.send('N.B', data(passes));
  expect(await stacks(node)).toBe(2);
  await receives(node, 'B', passes);
  await expect.poll(() => node.database.count('blobs WHERE data IS NOT NULL')).toBe(2);
  await node.crash();
  await expect.poll(() => stacks(node)).toBe(0);
  await receives(node, 'C', stays);
  await expect.poll(() => node.database.count('blobs')).toBe(0);
});

test('a reader that holds a table, as a backup does, delays only its removal', async () => {
  const node = await start();
  const bodies = range(2).map(() => randomBytes(8.5 * PART));
  await (await node.login('A')).send('N.B', ...bodies.map(data));
  const backup = new pg.Client(node.database.config);
  await backup.connect();
  onTestFinished(() => backup.end());
  await backup.query('BEGIN; SELECT count(*) FROM aos2.blobs_1');
  await receives(node, 'B', ...bodies);
  await expect.poll(() => stacks(node)).toBe(1);
  expect(await node.database.count("pg_tables WHERE tablename = 'blobs_1'")).toBe(1);
  await backup.query('COMMIT');
  await expect.poll(() => stacks(node)).toBe(0);
});

test('the open table stays while it holds a waiting body, and goes with the last one', async () => {
  const node = await start();
  const a = await node.login('A');
  const [stays, passes, later] = range(3).map(() => randomBytes(1.2 * PART));
  await a.send('N.C', data(stays));
  await a.send('N.B', data(passes));
  await receives(node, 'B', passes);
  await expect.poll(() => node.database.count('blobs')).toBe(2);
  await node.broker.store.checkpoint();
  expect(await node.database.count('blobs WHERE stack = 1')).toBe(2);
  await receives(node, 'C', stays);
  await expect.poll(() => stacks(node)).toBe(0);
  await a.send('N.A', data(later));
  await node.crash();
  await receives(node, 'A', later);
});

test('a part that has lost bytes is an error, and never a shorter body', async () => {
  const node = await start();
  await (await node.login('A')).send('N.B', data(randomBytes(1.5 * PART)));
  await node.database.query('DELETE FROM blobs_1 WHERE at = 0');
  await expect(node.database.query('SELECT blob_bytes(blobs) FROM blobs')).rejects.toThrow('missing from blobs_1');
});

test('uploads that interleave read back alike from memory and from the database', async () => {
  const node = await start();
  const pool = randomBytes(4 * PART);
  const size = fc.oneof(fc.integer({ min: 1, max: 3 * PART }), fc.constantFrom(8112, PART - 1, PART, 2 * PART + 1));
  const sent = new Map();
  const readBack = async () => {
    for (const [id, body] of sent) {
      const parts = [];
      for (const part of range(Math.ceil(body.length / PART)))
        parts.push(await node.broker.store.blobs.readPart(id, part));
      expect(Buffer.concat(parts).equals(body)).toBe(true);
    }
  };
  // More parts than memory keeps, so that buffers are used again.
  for (const sizes of fc.sample(fc.array(size, { minLength: 4, maxLength: 6 }), { seed, numRuns: 10 })) {
    const uploads = sizes.map((bytes, place) => {
      const from = 1000 * (sent.size + place);
      return { upload: node.broker.store.blobs.upload(), body: pool.subarray(from, from + bytes) };
    });
    for (let at = 0; at < 3 * PART; at += 300_000) {
      for (const { upload, body } of uploads) {
        if (at < body.length) upload.write(body, at, Math.min(at + 300_000, body.length));
      }
    }
    for (const { upload, body } of uploads) {
      upload.flush();
      await upload.stored;
      sent.set(upload.id, body);
    }
  }
  await readBack();
  for (const _ of range(2)) node.broker.store.blobs.recent.age();
  await readBack();
});

import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { parseAddress } from '../node/message/index.ts';
import { backUp, checkBackup, restore, verifyBackup } from '../node/store/backup/index.ts';
import { digestOf } from '../node/store/backup/manifest.ts';
import { EVERYTHING } from './kit/archive.ts';
import { bodies, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { logIn } from './kit/load.ts';
import { SpawnedNode } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { TestNode } from './kit/tree.ts';

const N = parseAddress('N');
const { signal } = new AbortController();
const newFolder = () => join(scratchDirectory(), 'backup');

async function backupOf(node) {
  const folder = newFolder();
  await backUp(node.database.config, N, folder, signal);
  return folder;
}

async function putBack(folder, database, replaces = false, node = N) {
  await restore(database.config, node, folder, await checkBackup(folder, node), { replaces, signal });
}

test('the commands back up a running node, and restore it only when it is stopped and they are told to', async () => {
  const node = await SpawnedNode.start('N');
  const folder = join(node.folder, 'backup');
  const refusal = async (...parameters) => {
    const { status, stderr } = await node.run(...parameters);
    return `${status} ${stderr}`;
  };
  await (await logIn(node, 'N.A')).send('N.B', 'kept');
  expect((await node.run('backup', [folder])).stdout).toMatch(/^Wrote and verified .*: N as of 2/);
  const modes = ['.', ...readdirSync(folder)].map((name) => statSync(join(folder, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  await (await logIn(node, 'N.A')).send('N.B', 'later');
  const [again, unasked, running] = await Promise.all([
    refusal('backup', [folder]),
    refusal('restore', [folder]),
    refusal('restore', [folder, '--replace']),
  ]);
  expect(again).toMatch(/^1 .* exists\. Name a new folder/);
  expect(unasked).toMatch(/^1 .* add --replace/);
  expect(running).toMatch(/^1 A node is active/);

  await node.stop();
  expect(await refusal('restore', [folder, '--replace'])).toBe('0 ');
  const { events, queues } = await node.start();
  expect(queues).toMatchObject([{ name: 'N.B', messages: 1 }]);
  expect(events).toMatchObject([{ kind: 'restored', text: expect.stringContaining('waited in it then (1)') }]);
  expect(node.log()).toContain('restored from its backup of');
  const [{ message }] = await (await logIn(node, 'N.B')).receive('N.B');
  expect(message).toMatchObject({ body: 'kept', delivery_count: 1 });
});

test('a backup under load has one moment of the queues, although tables come and go', async () => {
  const node = await TestNode.start('N', { tuning: { checkpointMs: 10, segmentBytes: 2 ** 14, sparsePatienceMs: 0 } });
  const [sender, drain] = await Promise.all([node.login('A'), node.login('C')]);
  const bodyOf = (number) => `${number}`.padEnd(200, '.');
  const large = randomBytes(2 ** 20 + 1);
  await sender.send('N.A', { body: rhea.message.data_section(large) });
  await (await drain.receiver('N.C', { autoaccept: true, credit_window: 100 })).removeAllListeners('message');
  let [confirmed, isLoaded] = [0, true];
  const load = (async () => {
    for (; isLoaded; confirmed++) {
      await Promise.all([sender.send('N.B', bodyOf(confirmed)), sender.send('N.C', 'x'.repeat(20_000))]);
    }
  })();
  const compacted = () => node.database.count('segments WHERE kept_bytes IS NOT NULL');
  await expect.poll(compacted).toBeGreaterThan(2);
  const least = confirmed;
  const folder = await backupOf(node);
  isLoaded = false;
  await load;
  expect(confirmed).toBeGreaterThan(least + 1);

  const database = await Database.create();
  await database.query('CREATE SCHEMA aos2; CREATE TABLE aos2.foreign_table AS SELECT 1');
  await putBack(folder, database);
  expect(await database.count('foreign_table'), 'only --replace drops anything').toBe(1);
  const restored = await TestNode.start('N', { database });
  const count = restored.depth('N.B');
  expect(count).toBeGreaterThanOrEqual(least);
  expect(bodies(await (await restored.login('B')).receive('N.B', count))).toEqual(range(count).map(bodyOf));
  expect((await (await restored.login('A')).receive('N.A'))[0].body.content.equals(large)).toBe(true);
  await restored.restart();
  expect(restored.status().events.map(({ kind }) => kind)).toEqual(['restored']);
});

test('a damaged, foreign or newer backup is refused, and a restore that fails changes nothing', async () => {
  const node = await TestNode.start('N', { archive: EVERYTHING });
  await (await node.login('A')).send('N.B', 'old');
  const folder = await backupOf(node);
  await (await node.login('A')).send('N.B', 'new');
  await node.stop();
  const [dumpFile, manifestFile] = ['database.dump', 'backup.json'].map((name) => join(folder, name));
  const [dump, manifest] = [readFileSync(dumpFile), await verifyBackup(folder)];
  const claim = (changes) => writeFileSync(manifestFile, JSON.stringify({ ...manifest, ...changes }));

  await expect(putBack(folder, node.database, true, parseAddress('M'))).rejects.toThrow('a backup of N');
  await expect(verifyBackup(scratchDirectory())).rejects.toThrow('is no finished backup');
  claim({ schemaVersion: 999 });
  await expect(putBack(folder, node.database, true)).rejects.toThrow('Restore it with a newer release');
  claim({});
  writeFileSync(dumpFile, dump.subarray(0, -40));
  await expect(putBack(folder, node.database, true)).rejects.toThrow('is damaged');
  claim({ sha256: await digestOf(dumpFile) });
  await expect(verifyBackup(folder)).rejects.toThrow('pg_restore failed');
  await expect(putBack(folder, node.database, true)).rejects.toThrow('pg_restore failed');
  await node.start();
  expect(node.depth('N.B')).toBe(2);

  await node.stop();
  claim({});
  writeFileSync(dumpFile, dump);
  await putBack(folder, node.database, true);
  const open = "pg_proc WHERE prosecdef AND has_function_privilege('public', oid, 'execute')";
  expect(await node.database.count(open)).toBe(0);
  await node.start();
  expect(await node.database.query('SELECT body FROM archive_messages')).toEqual([{ body: Buffer.from('old') }]);

  const unwritten = newFolder();
  await expect(backUp((await Database.create()).config, N, unwritten, signal)).rejects.toThrow('holds nothing');
  expect(existsSync(unwritten)).toBe(false);
});

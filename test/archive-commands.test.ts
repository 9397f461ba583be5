import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { named } from './kit/archive.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { aos2 } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { TestNode } from './kit/tree.ts';

async function shell(node, folder) {
  const env = { XDG_CONFIG_HOME: folder, AOS2_PASSWORD: PASSWORD };
  const access = ['--url', await node.http(), '--user', 'admin'];
  return async (line) => {
    const words = [...line.split(' '), ...(line.includes('verify') ? [] : access)];
    const { status, stdout, stderr } = await aos2(words, { cwd: folder, env });
    return status === 0 ? stdout : `${status} ${stderr}`;
  };
}

test('sets rules, searches, exports, restores at another node and replays there', async () => {
  const [node, other, folder] = [await TestNode.start(), await TestNode.start('M'), scratchDirectory()];
  const [here, there] = [await shell(node, folder), await shell(other, folder)];
  expect(await here('archive rule add b --to N.B --keep 90d')).toBe('N: added the rule b\n');
  expect(await here('archive rule list')).toMatch(/^NAME +TO +KEEP +SOURCE\nb +N.B +90d +stored\n$/);
  const texts = range(4).map(() => randomBytes(750_000).toString('hex'));
  await (await node.login('A')).send('N.B', named('\x1b[2J', { body: 'Вагон\x1b[2J' }), ...texts);
  const listed = await here('archive search --text вагон --since 1h');
  const [, id] = /\n\S+ +(\S+) +N.A +N.B +\\u001b\[2J /.exec(listed);
  expect(await here(`archive show ${id}`)).toMatch(/from +N.A\n.*\n\nВагон\\u001b\[2J\n$/s);
  expect(await here(`archive body ${id}`)).toBe('Вагон\x1b[2J');

  expect(await here('archive export all.ndjson')).toMatch(/^N: exported 5 messages to all.ndjson/);
  expect(await here('archive export all.ndjson')).toMatch(/all.ndjson exists/);
  expect(await here('archive export bad.ndjson --from N..')).toMatch(/from: Bad address/);
  expect(readdirSync(folder)).toEqual(['all.ndjson']);
  expect(statSync(join(folder, 'all.ndjson')).mode & 0o077).toBe(0);
  expect(await here('archive verify all.ndjson')).toBe('all.ndjson is whole, with 5 messages\n');
  writeFileSync(join(folder, 'cut.ndjson'), readFileSync(join(folder, 'all.ndjson')).subarray(0, -200));
  expect(await there('archive restore cut.ndjson')).toMatch(/^\d .*cut.ndjson: The archive file is truncated/);
  expect(await there('archive status')).toMatch(/^M: 0 messages/);
  expect(await there('archive restore all.ndjson --keep 1d')).toMatch(/^M: restored 5 messages, kept until .*; 0 were/);

  expect(await there('replay start M.C')).toMatch(/Say which messages/);
  expect(await there('replay start M.C --from N')).toBe('M: replayed 5 messages to M.C\n');
  const received = bodies(await (await other.login('C')).receive('M.C', 5));
  expect(received.join() === ['Вагон\x1b[2J', ...texts].join()).toBe(true);
  const slow = JSON.parse(await there('replay start M.C --all --rate 0.1 --detach --json'));
  expect(await there(`replay cancel ${slow.id}`)).toMatch(/^M: cancelled the replay/);
  expect(await there('replay list')).toMatch(/cancelled .*\n.* done +5 sent, 5 of 5 examined\n$/);
});

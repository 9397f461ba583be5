import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { SILENCE_MS_MAX } from '../../node/store/database/tenure.ts';
import { bodies, range } from '../kit/client.ts';
import { expectNoRestores, THREE_LEVELS } from '../kit/faults.ts';
import { Load, logIn } from '../kit/load.ts';
import { isStandby, readiness, spawnPair } from '../kit/pair.ts';
import { PASSWORD, SpawnedNode, spawnTree } from '../kit/processes.ts';
import { Dice } from '../kit/seed.ts';
import { TestNode } from '../kit/tree.ts';

/** Freezes `old` until `successor` has taken its place, and thaws it with unread messages waiting in its socket. */
async function takeOver(old, successor, load, dice) {
  await successor.process.until('the standby', isStandby);
  const witness = await logIn(old, `${old.name}.B`);
  const link = await witness.sender('RZD.A');
  await expect.poll(() => link.credit).toBeGreaterThanOrEqual(20);
  await load.flows(1 + dice.below(300));

  old.process.child.kill('SIGSTOP');
  await successor.process.active();
  const answers = Promise.allSettled(range(20).map((number) => link.post({ message_id: `late ${number}` })));
  load.failOver(successor);
  await load.flows(1 + dice.below(300));

  old.process.child.kill('SIGCONT');
  expect((await answers).map(({ status }) => status)).toEqual(range(20).map(() => 'rejected'));
  await old.process.until('the standby', isStandby);
  await load.flows(1 + dice.below(300));
}

test('a node that was frozen while its standby took over confirms nothing when thawed, and can take over again', {
  timeout: 300_000,
}, async ({ annotate }) => {
  const dice = Dice.forTest();
  const [root, msk, tula] = await spawnTree(THREE_LEVELS, { limits: { linkTimeout: '3s' } });
  const { listen: _, ...shared } = parse(readFileSync(msk.configFile, 'utf8'));
  const twin = await SpawnedNode.create(msk.name, shared);
  twin.spawn();
  tula.configure({ parent: { node: msk.name, urls: [msk.url, twin.url], password: PASSWORD } });
  expect((await tula.run('reload')).status).toBe(0);
  const load = new Load([root, msk, tula], dice);

  await takeOver(msk, twin, load, dice);
  await takeOver(twin, msk, load, dice);

  // A late message that arrived would count as one that nobody sent.
  const counts = await load.verify();
  await expectNoRestores([root, msk, tula]);
  await annotate(JSON.stringify(counts));
});

test.each(['SIGCONT', 'SIGKILL'])(
  'a standby on the same config waits for the port of a frozen node, and serves once that gets %s',
  async (signal) => {
    const node = await SpawnedNode.start('N');
    const [old, standby] = [node.process, node.spawn()];
    await standby.until('the standby', isStandby);
    await (await logIn(node, 'N.A')).send('N.B', 'kept');

    old.child.kill('SIGSTOP');
    await expect.poll(() => node.log()).toContain(`another process still holds 127.0.0.1:${node.amqpPort}`);
    old.child.kill(signal);
    await standby.active();
    expect(bodies(await (await logIn(node, 'N.B')).receive('N.B'))).toEqual(['kept']);
  },
);

test('a thawed node that was replaced answers no waiting request as the active one, and delivers nothing', async () => {
  const [old, standby] = await spawnPair('N');
  const link = await (await logIn(old, 'N.B')).receiver('N.B');
  const sender = await logIn(old, 'N.A');
  await sender.send('N.B', 'first', 'second');
  // The second is then in memory and leased, so that only credit is lacking.
  expect((await link.next()).body).toBe('first');

  old.process.child.kill('SIGSTOP');
  await standby.process.active();
  expect(bodies(await (await logIn(standby, 'N.B')).receive('N.B', 2))).toEqual(['first', 'second']);
  link.add_credit(1);
  const probe = readiness(old);
  expect(await readiness(standby)).toBe(200);
  old.process.child.kill('SIGCONT');

  expect(await probe).toBe(503);
  await link.closed;
  expect(link.arrived).toEqual([]);
});

/** The last bytes of a commit are its Sync, before which the server's idle timeouts do not run. */
const withoutSync = (tap) => (chunk) => {
  if (chunk.subarray(-15, -14).toString() !== 'E' || !chunk.includes('cut short')) return chunk;
  tap.silence();
  return chunk.subarray(0, -5);
};

test.each([
  ['between commits', (tap) => tap.silence()],
  ['in the middle of a commit', (tap) => Object.assign(tap, { filter: withoutSync(tap) })],
])('a node that is cut off from its database %s steps down before its standby takes over', async (_, cut) => {
  const [old, standby] = await spawnPair('N');
  const sender = await logIn(old, 'N.A');
  await sender.send('N.B', 'kept');
  cut(old.tap);
  const answer = expect(sender.send('N.B', 'cut short')).rejects.toThrow();

  await expect.poll(() => readiness(standby), { timeout: 60_000 }).toBe(200);
  expect(await readiness(old)).toBe(503);
  await answer;
  old.tap.mend();
  await old.process.until('the standby', isStandby);
  expect(bodies(await (await (await logIn(standby, 'N.B')).receiver('N.B')).drainAll())).toEqual(['kept']);
});

test('a commit that is only slow keeps the node active', async () => {
  const node = await TestNode.start('N', { tuning: { segmentBytes: 2 ** 26 } });
  const sender = await node.login('A');
  const pause = node.database.query(`BEGIN; LOCK log_1; SELECT pg_sleep(${SILENCE_MS_MAX / 1000 + 2}); COMMIT`);
  await expect.poll(() => node.database.count("pg_stat_activity WHERE wait_event = 'PgSleep'")).toBe(1);
  await sender.send('N.B', 'slow');
  expect(await node.database.count("pg_stat_activity WHERE wait_event = 'PgSleep'")).toBe(0);
  await pause;
});

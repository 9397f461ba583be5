import { execFileSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { signalAll } from '../../node/store/cluster/processes.ts';
import { connect, Lock, TOOL_NAME } from '../../node/store/database/channel.ts';
import { EVERYTHING } from '../kit/archive.ts';
import { bodies, range } from '../kit/client.ts';
import { Database } from '../kit/database.ts';
import { quiet } from '../kit/directory.ts';
import { eventsOf, freezePostgres } from '../kit/faults.ts';
import { logIn } from '../kit/load.ts';
import { spawnTree } from '../kit/processes.ts';
import { startTree, TestNode } from '../kit/tree.ts';

const PRIORITIES = [0, 4, 9];

const login = (node) => logIn(node, `${node.name}.A`);
const batch = (name, count) =>
  range(count).map((number) => ({ body: `${name} ${number}`, priority: PRIORITIES[number % 3] }));
const lanesOf = (messages) => PRIORITIES.map((lane) => bodies(messages.filter(({ priority }) => priority === lane)));

async function send(from, to, messages) {
  await (await login(from)).send(`${to.name}.A`, ...messages);
}

/** Expects these messages, each priority in order, and no others. Returns their ids. */
async function expectOnly(node, sender, messages) {
  await sender.process.until('rid of its backlog', ({ links }) => links.every(({ waiting }) => waiting === 0));
  const { queues } = await node.process.active();
  expect(queues.find(({ name }) => name === `${node.name}.A`)?.messages).toBe(messages.length);
  const received = await (await login(node)).receive(`${node.name}.A`, messages.length);
  expect(lanesOf(received.map(({ message }) => ({ priority: 4, ...message })))).toEqual(lanesOf(messages));
  return received.map(({ properties }) => properties.stmq_id);
}

async function exchange(parent, child, messages) {
  await Promise.all([send(parent, child, messages), send(child, parent, messages)]);
  return [...(await expectOnly(child, parent, messages)), ...(await expectOnly(parent, child, messages))];
}

async function whileFrozen(node, work) {
  node.process.child.kill('SIGSTOP');
  await work();
  node.process.child.kill('SIGCONT');
}

/** A snapshot of the disk of a running node, which goes on in the same epoch. */
function snapshot(node, path) {
  const frozen = freezePostgres(node);
  try {
    execFileSync('cp', ['-a', node.data, path]);
  } finally {
    signalAll(frozen, 'SIGCONT');
  }
}

describe.each([
  ['rebuilt from empty', false, 'was rebuilt from an empty database'],
  ['restored from an old copy', true, 'was restored from a backup'],
])('a child %s', (_, restores, diagnosis) => {
  // The child forgets over 150 numbers, so its new messages reuse either some of them or all.
  test.each([0, 30, 600])('resumes unaided, having taken %i messages before it reconnects', async (earlyCount) => {
    const [parent, child] = await spawnTree(['RZD', 'RZD.MSK']);
    const backup = join(child.folder, 'backup');
    const ids = await exchange(parent, child, batch('old', 60));

    // The copy holds messages that are yet to be forwarded. Restored, it must not deliver them again.
    await whileFrozen(parent, async () => {
      await send(child, parent, batch('in the copy', 30));
      snapshot(child, backup);
    });
    ids.push(...(await expectOnly(parent, child, batch('in the copy', 30))));
    ids.push(...(await exchange(parent, child, batch('forgotten', 150))));

    await child.kill();
    await child.stopPostgres();
    rmSync(child.data, { recursive: true });
    if (restores) renameSync(backup, child.data);
    await send(parent, child, batch('waiting', 30));
    await whileFrozen(parent, async () => {
      await child.start();
      await send(child, parent, batch('early', earlyCount));
    });

    await child.process.linked();
    await send(child, parent, batch('late', 30));
    ids.push(...(await expectOnly(parent, child, [...batch('early', earlyCount), ...batch('late', 30)])));
    ids.push(...(await expectOnly(child, parent, batch('waiting', 30))));
    ids.push(...(await exchange(parent, child, batch('new', 60))));
    expect(new Set(ids).size).toBe(ids.length);

    for (const node of [parent, child]) {
      const events = (await eventsOf(node)).toSorted((one, other) => one.kind.localeCompare(other.kind));
      expect(events, `the events of ${node.name}`).toMatchObject([
        { kind: 'receiver-restored', text: expect.stringMatching(/^RZD\.MSK was restored .* numbers \d+ to \d+/) },
        ...(restores ? [{ kind: 'resent', text: expect.stringContaining('not in its archive: 150,') }] : []),
        { kind: 'sender-restored', text: expect.stringContaining(`RZD.MSK ${diagnosis}`) },
      ]);
    }
  });
});

test("a restored parent gets back more than one reply's worth from its child's archive", async () => {
  const [parent, child] = await startTree(['P', 'P.K'], () => ({ archive: EVERYTHING }));
  const sender = await child.login('A');
  await sender.send('P.B', ...batch('before', 3));
  await quiet(child);
  await parent.stop();
  const backup = await parent.database.copy();
  await parent.start();
  await sender.send('P.B', ...batch('after', 45_000));
  await quiet(child);
  await parent.stop();

  parent.database = backup;
  await parent.start();
  const resent = () => parent.status().events.find(({ kind }) => kind === 'resent')?.text;
  await expect.poll(resent, { timeout: 90_000 }).toMatch(/P\.K: 45000\..*archive: 0$/);
  expect(parent.depth('P.B')).toBe(45_003);
  const received = await (await parent.login('B')).receive('P.B', 45_003);
  const messages = received.map(({ message }) => ({ priority: 4, ...message }));
  expect(lanesOf(messages)).toEqual(lanesOf([...batch('before', 3), ...batch('after', 45_000)]));
});

test('a node that starts during a restore waits, however long that waits for its input', async () => {
  const database = await Database.create();
  const tool = await connect({ ...database.config, application_name: TOOL_NAME }, () => {});
  await tool.query(`SET idle_in_transaction_session_timeout = 0; BEGIN; SELECT pg_advisory_xact_lock(${Lock.active})`);
  const node = await TestNode.create('N', { database });
  void node.run();
  const stalled = `pg_stat_activity WHERE application_name = '${TOOL_NAME}' AND datname = current_database()
                   AND now() - state_change > '12 s'`;
  await expect.poll(() => database.count(stalled), { timeout: 30_000 }).toBe(1);
  expect(node.status().state).toBe('standby');
  await tool.end();
  await node.active();
});

import { appendFileSync, mkdirSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import rhea from 'rhea';
import { expect, onTestFinished, test } from 'vitest';
import { Client, PASSWORD, range } from '../kit/client.ts';
import { launch, MAIN, SpawnedNode } from '../kit/processes.ts';
import { seededBytes } from '../kit/seed.ts';
import { httpAs } from '../rest-kit.ts';

const MIB = 2 ** 20;
const PATIENT = { timeout: 120_000, interval: 100 };
const NOISE = seededBytes('disk', 3 * MIB);

/** A node whose data folder is a tmpfs that only it can see. It goes when the node and its PostgreSQL have ended. */
async function onSmallDisk(sizeMib, keys = {}) {
  const node = await SpawnedNode.create('N', {
    admins: [{ name: 'admin', password: PASSWORD }],
    subscribers: ['N.A', 'N.B'].map((address) => ({ address, password: PASSWORD })),
    monitoring: { checkEvery: '200ms' },
    ...keys,
  });
  mkdirSync(node.data);
  const asUser = process.getuid() === 0 ? [] : ['--map-current-user', '--keep-caps'];
  const script = `mount -t tmpfs -o size=${sizeMib}m tmpfs "$0" && exec "$@"`;
  const command = [process.execPath, MAIN, 'start', '--config', node.configFile];
  const running = launch('unshare', [...asUser, '--mount', 'sh', '-c', script, node.data, ...command]);
  const log = () => running.output().stdout + running.output().stderr;
  const base = `http://127.0.0.1:${node.httpPort}`;
  const isReady = async () => {
    if (running.ended()) throw new Error(`The node has ended:\n${log()}`);
    return (await fetch(`${base}/health/ready`).catch(() => undefined))?.ok;
  };
  await expect.poll(isReady, PATIENT).toBe(true);
  const disk = `/proc/${running.child.pid}/root${node.data}`;
  expect(statfsSync(disk).blocks * statfsSync(disk).bsize).toBe(sizeMib * MIB);
  const other = join(disk, 'other');
  return {
    log,
    isReady,
    login: (name) => Client.connect(node.amqpPort, name),
    alerts: async () => (await httpAs(base, 'admin').ask('GET', '/api/status')).text,
    fill: () => expect(() => range(sizeMib + 1).map(() => appendFileSync(other, NOISE))).toThrow('ENOSPC'),
    free: () => rmSync(other),
  };
}

/** Sends numbered messages, a few at a time and over any number of connections, and remembers the confirmed ones. */
function flood(node, bodyBytes) {
  const state = { confirmed: [], isOver: false };
  const body = rhea.message.data_section(NOISE.subarray(0, bodyBytes));
  let next = 0;
  const sendOn = async (link) => {
    while (!state.isOver) {
      const id = next++;
      await link.post({ message_id: id, body });
      state.confirmed.push(id);
    }
  };
  const round = async () => {
    const client = await node.login('N.A');
    const link = await client.sender('N.B');
    await Promise.allSettled(range(8).map(() => sendOn(link)));
    client.drop();
  };
  const ended = (async () => {
    while (!state.isOver) await round().catch(() => new Promise((resolve) => setTimeout(resolve, 100)));
  })();
  onTestFinished(() => {
    state.isOver = true;
  });
  const stop = () => {
    state.isOver = true;
    return ended;
  };
  return { confirmed: state.confirmed, stop };
}

/** Takes messages until it has all of `ids`, and gives the ids in the order of their arrival. */
async function drain(node, ids, bodyBytes) {
  const link = await (await node.login('N.B')).receiver('N.B');
  const [missing, arrived] = [new Set(ids), []];
  while (missing.size > 0) {
    for (const { message, delivery } of await link.take(Math.min(missing.size, 20))) {
      expect(message.body.content.equals(NOISE.subarray(0, bodyBytes))).toBe(true);
      arrived.push(message.message_id);
      missing.delete(message.message_id);
      delivery.accept();
    }
  }
  return arrived;
}

const expectOrderedOnce = (ids) => expect(ids).toEqual([...new Set(ids)].sort((left, right) => left - right));

test.each([
  ['small', 200_000],
  ['large', 3 * MIB],
])(
  '%s messages fill the disk only to its reserve, and draining lets senders go on',
  { timeout: 400_000 },
  async (_, bytes) => {
    const node = await onSmallDisk(1024);
    const { confirmed, stop } = flood(node, bytes);
    await expect.poll(node.log, PATIENT).toContain('senders are held back');
    await expect.poll(node.alerts, PATIENT).toContain('disk is nearly full');
    const held = [...confirmed];
    expect(held.length * bytes).toBeGreaterThan(200 * MIB);
    const stopped = stop();
    expectOrderedOnce(await drain(node, held, bytes));
    await expect.poll(node.log, PATIENT).toContain('the disk has room again');
    await stopped;
    await (await node.login('N.A')).send('N.A', 'again');
    expect(node.log()).not.toContain('node has no database');
  },
);

test.each([
  ['while messages flow', {}],
  ['with no reserve', { limits: { diskReserve: '0' } }],
])('a disk that another file fills %s loses nothing, and service returns', { timeout: 400_000 }, async (_, keys) => {
  const node = await onSmallDisk(400, keys);
  const { confirmed, stop } = flood(node, 20_000);
  await expect.poll(() => confirmed.length, PATIENT).toBeGreaterThan(200);
  node.fill();
  await expect.poll(node.log, PATIENT).toContain('node has no database');
  node.free();
  await expect.poll(node.isReady, PATIENT).toBe(true);
  const before = confirmed.length;
  await expect.poll(() => confirmed.length, PATIENT).toBeGreaterThan(before + 100);
  await stop();
  expectOrderedOnce(await drain(node, confirmed, 20_000));
});

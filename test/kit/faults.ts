import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { signalAll } from '../../node/store/cluster/processes.ts';
import { Load } from './load.ts';
import { spawnTree } from './processes.ts';
import { Dice } from './seed.ts';

export const THREE_LEVELS = ['RZD', 'RZD.MSK', 'RZD.MSK.TULA'];

/** Stops a node's postmaster, so that it starts no more processes, and then those that it has. Returns their ids. */
export function freezePostgres(node) {
  const postmaster = node.postgresPid();
  process.kill(postmaster, 'SIGSTOP');
  const children = execFileSync('ps', ['-axo', 'pid=,ppid='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, parent]) => parent === postmaster)
    .map(([pid]) => pid);
  signalAll(children, 'SIGSTOP');
  return [postmaster, ...children];
}

const recoveries = (node) =>
  readFileSync(join(node.data, 'postgres.log'), 'utf8').split('automatic recovery in progress').length - 1;

/** No process of the server gets to write anything more, and its log must show a crash recovery afterwards. */
async function killPostgres(node) {
  const before = recoveries(node);
  const frozen = freezePostgres(node);
  // However fast the machine, the kill then finds sends that await their commit.
  await sleep(50);
  signalAll(frozen, 'SIGKILL');
  await expect.poll(() => recoveries(node), { timeout: 90_000 }).toBeGreaterThan(before);
  await node.process.active();
}

/** Each is a kill -9, and resolves when the node is active again. */
export const KILLS = {
  node: (node) => node.restart(),
  postgres: killPostgres,
};

/** The events in `aos2 status --json`. */
export async function eventsOf(node) {
  const { status, stdout, stderr } = await node.run('status', ['--json']);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout).events;
}

/** A crash must not be mistaken for a restore from backup. */
export async function expectNoRestores(nodes) {
  const events = (await Promise.all(nodes.map(eventsOf))).flat();
  expect(events.filter(({ kind }) => kind.endsWith('-restored'))).toEqual([]);
}

/** Under load, each round strikes every node of a three-level tree with every one of `kills`, in a seeded order. */
export async function survive(kills, { rounds, messagesBetweenMax }) {
  const dice = Dice.forTest();
  const nodes = await spawnTree(THREE_LEVELS);
  const load = new Load(nodes, dice);
  const blows = nodes.flatMap((node) => kills.map((kill) => () => kill(node)));
  for (let round = 0; round < rounds; round++) {
    for (const blow of dice.shuffle(blows)) {
      await load.flows(1 + dice.below(messagesBetweenMax));
      await blow();
    }
  }
  await load.flows();
  const counts = await load.verify();
  await expectNoRestores(nodes);
  return { blows: rounds * blows.length, ...counts };
}

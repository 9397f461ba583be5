// How long a pair takes to serve again after each kind of fault, with a busy client and a linked child.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { Client } from '../clients/typescript/index.ts';
import { NodeProcess } from '../node/cli/demo/node-process.ts';
import { freePort } from '../node/cli/demo/ports.ts';
import { table } from '../node/cli/terminal.ts';
import { PrivateCluster } from '../node/store/cluster/index.ts';
import { ROLE, SOCKET_NAME } from '../node/store/cluster/settings.ts';
import { PASSWORD } from './brokers/broker.ts';
import { Tap } from './tap.ts';
import { withDirectory } from './workspace.ts';

const MAIN = fileURLToPath(new URL('../node/cli/main.js', import.meta.url));
const ROUNDS = 2;
const POLL_MS = 10;
const WAIT_MS_MAX = 60_000;

interface Member {
  readonly file: string;
  readonly url: string;
  readonly readyUrl: string;
  readonly tap: Tap;
  process: NodeProcess;
}

const FAULTS: Readonly<Record<string, (member: Member) => unknown>> = {
  'clean stop': ({ process }) => process.child.kill('SIGTERM'),
  crash: ({ process }) => process.child.kill('SIGKILL'),
  freeze: ({ process }) => process.child.kill('SIGSTOP'),
  'cut off from PostgreSQL': ({ tap }) => tap.silence(),
};

function launch(file: string): NodeProcess {
  return new NodeProcess(MAIN, file, `${file}.log`);
}

async function startMember(file: string, socketFolder: string): Promise<Member> {
  const tap = await Tap.to({ path: join(socketFolder, SOCKET_NAME) });
  const [amqp, http] = [await freePort(), await freePort()];
  const config = {
    node: 'P',
    database: `postgres://${ROLE}@127.0.0.1:${tap.port}/postgres`,
    listen: { amqp, http },
    children: [{ node: 'P.K', password: PASSWORD }],
    subscribers: [{ address: 'P.A', password: PASSWORD }],
  };
  writeFileSync(file, JSON.stringify(config));
  const readyUrl = `http://127.0.0.1:${http}/health/ready`;
  return { file, url: `amqp://127.0.0.1:${amqp}`, readyUrl, tap, process: launch(file) };
}

async function secondsUntil(startedAt: number, isMet: () => Promise<boolean> | boolean): Promise<number> {
  while (!(await isMet())) {
    if (performance.now() - startedAt > WAIT_MS_MAX) throw new Error(`Waited in vain for ${isMet}`);
    await sleep(POLL_MS);
  }
  return (performance.now() - startedAt) / 1000;
}

/** Returns the seconds until the standby is ready, the child is linked to it, and it has confirmed a client's send. */
async function strike(fault: string, old: Member, next: Member, child: NodeProcess): Promise<number[]> {
  await next.process.until('the standby', ({ state }) => state === 'standby');
  await child.linked();
  let [hasMoved, isServed, confirmed] = [false, false, 0];
  const onConnectionChange = (loss: unknown): void => {
    hasMoved = !loss;
  };
  const urls = [old.url, next.url];
  const client = await Client.connect({ urls, user: 'P.A', password: PASSWORD, onConnectionChange });
  const load = (async (): Promise<void> => {
    for (; !isServed; confirmed++) {
      await client.send('P.K.A', 'x'.repeat(500));
      isServed = hasMoved;
    }
  })();
  await secondsUntil(performance.now(), () => confirmed >= 500);
  const startedAt = performance.now();
  FAULTS[fault]?.(old);
  const isLinked = async (): Promise<boolean> => (await child.status())?.links[0]?.peer === next.url;
  const times = await Promise.all([
    secondsUntil(startedAt, async () => (await fetch(next.readyUrl, { method: 'HEAD' })).ok),
    secondsUntil(startedAt, isLinked),
    load.then(() => (performance.now() - startedAt) / 1000),
  ]);
  await client.close();
  await old.process.stop('SIGKILL');
  old.tap.mend();
  old.process = launch(old.file);
  return times;
}

async function measure(directory: string, cluster: PrivateCluster): Promise<void> {
  const members: Member[] = [];
  let child: NodeProcess | undefined;
  try {
    for (const name of ['one', 'two']) {
      members.push(await startMember(join(directory, `${name}.yaml`), cluster.connection.host as string));
      await members[0]?.process.active();
    }
    const file = join(directory, 'child.yaml');
    const parent = { node: 'P', urls: members.map(({ url }) => url), password: PASSWORD };
    const subscribers = [{ address: 'P.K.A', password: PASSWORD }];
    writeFileSync(
      file,
      JSON.stringify({ node: 'P.K', listen: { amqp: await freePort(), http: 'off' }, parent, subscribers }),
    );
    child = launch(file);
    const rows = [['Fault', 'Standby ready', 'Child linked', 'Client confirmed']];
    for (const fault of Object.keys(FAULTS)) {
      let worst = [0, 0, 0];
      for (let round = 0; round < ROUNDS; round++, members.reverse()) {
        const times = await strike(fault, members[0] as Member, members[1] as Member, child);
        worst = times.map((seconds, place) => Math.max(seconds, worst[place] as number));
      }
      rows.push([fault, ...worst.map((seconds) => `${seconds.toFixed(1)} s`)]);
    }
    console.log(`The longer of ${ROUNDS} rounds, with default timeouts:\n${table(rows)}`);
  } finally {
    await Promise.all([child?.stop(), ...members.map(({ process }) => process.stop('SIGKILL'))]);
    for (const { tap } of members) tap.close();
  }
}

await withDirectory(async (directory) => {
  const cluster = await PrivateCluster.start(join(directory, 'shared'), pino({ level: 'silent' }));
  await measure(directory, cluster).finally(() => cluster.stop());
});

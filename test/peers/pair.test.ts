import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../clients/typescript/index.ts';
import { bodies, range } from '../kit/client.ts';
import { logIn } from '../kit/load.ts';
import { readiness, spawnPair } from '../kit/pair.ts';
import { PASSWORD, SpawnedNode } from '../kit/processes.ts';

test.each(['SIGKILL', 'SIGSTOP'])('after %s of the active process, a client and a child move over', async (signal) => {
  const [old, standby] = await spawnPair('P', { children: [{ node: 'P.K', password: PASSWORD }] });
  const urls = [old.url, standby.url];
  const parent = { node: 'P', urls, password: PASSWORD };
  const child = await SpawnedNode.start('P.K', { parent, limits: { linkTimeout: '5s' } });
  expect([await readiness(old), await readiness(standby)]).toEqual([200, 503]);
  const client = await Client.connect({ urls, user: 'P.A', password: PASSWORD, idleTimeoutMs: 6000 });
  onTestFinished(() => client.close());

  const numbers = range(400).map(String);
  const sends = numbers.map((number) => client.send('P.K.B', number));
  await sends[0];
  old.process.child.kill(signal);
  await Promise.all([...sends, client.send('P.K.B', 'last')]);

  expect(await readiness(standby)).toBe(200);
  expect(bodies(await (await logIn(child, 'P.K.B')).receive('P.K.B', 401))).toEqual([...numbers, 'last']);
  expect((await child.process.linked()).links).toMatchObject([{ peer: standby.url }]);
});

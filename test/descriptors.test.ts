import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { bodies, Client, PASSWORD, range } from './kit/client.ts';
import { launch, MAIN, SpawnedNode } from './kit/processes.ts';
import { httpAs } from './rest-kit.ts';

const OPEN_FILES = 400;

test('more sockets than the process has descriptors cost it neither its database nor its clients', async () => {
  const node = await SpawnedNode.create('N', {
    admins: [{ name: 'admin', password: PASSWORD }],
    subscribers: [{ address: 'N.A', password: PASSWORD }],
  });
  const command = [process.execPath, MAIN, 'start', '--config', node.configFile];
  const running = launch('sh', ['-c', `ulimit -n ${OPEN_FILES} && exec "$@"`, 'sh', ...command]);
  const log = () => running.output().stdout + running.output().stderr;
  await expect.poll(log).toContain('node is active');
  const early = await Client.connect(node.amqpPort, 'N.A');
  const refusals = [];
  for (const _ of range(200)) await Client.connect(node.amqpPort, 'N.A').catch((error) => refusals.push(error));
  expect(refusals.map(({ description }) => description)).toEqual(
    range(51).map(() => 'The node has the 150 connections that its limit of open files allows'),
  );
  const silent = [node.amqpPort, node.httpPort].flatMap((port) =>
    range(OPEN_FILES).map(() =>
      connect(port, '127.0.0.1')
        .on('error', () => {})
        .resume(),
    ),
  );
  onTestFinished(() => silent.forEach((socket) => void socket.destroy()));
  await expect.poll(() => silent.filter((socket) => !socket.destroyed).length).toBeLessThanOrEqual(50);
  await early.send('N.A', 'still served');
  expect(bodies(await early.receive('N.A'))).toEqual(['still served']);
  // It opens a further connection to the database, and loads modules.
  expect((await httpAs(`http://127.0.0.1:${node.httpPort}`, 'admin').ask('GET', '/api/audit')).status).toBe(200);
  expect(log()).not.toMatch(/no database|EMFILE/);
});

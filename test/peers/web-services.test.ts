import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ensure } from '../../bench/install.ts';
import { succeeds } from '../../scripts/system.js';
import { bodies, Client, PASSWORD, range } from '../kit/client.ts';
import { launch, ROOT, SpawnedNode, spawnTree } from '../kit/processes.ts';
import { httpAs, startServer } from '../rest-kit.ts';
import { quote, respondWith, WSDL } from '../web/kit.ts';

const PYTHON = '/usr/bin/python3';

const login = (node, last) => Client.connect(node.amqpPort, `${node.name}.${last}`);
const subscribersOf = (name) => ['A', 'B'].map((last) => ({ address: `${name}.${last}`, password: PASSWORD }));

test('zeep calls a service by the WSDL that the config names, in both versions of SOAP', async () => {
  const packages = { 'apt-get': ['python3-zeep'], dnf: ['python3-zeep'] };
  ensure('zeep', () => succeeds(PYTHON, ['-c', 'import zeep']), packages);
  const node = await SpawnedNode.create('N', {
    subscribers: subscribersOf('N'),
    services: [{ name: 'rates', to: 'N.B', wsdl: 'a.wsdl', unwrap: true }],
  });
  writeFileSync(join(node.folder, 'a.wsdl'), '<definitions>');
  expect((await node.run('start')).stderr).toContain('its WSDL cannot be read');
  writeFileSync(join(node.folder, 'a.wsdl'), WSDL);
  await node.start();
  await respondWith(await login(node, 'B'), 'N.B', quote);
  const url = `http://127.0.0.1:${node.httpPort}/services/rates?wsdl`;
  const { stdout, stderr } = await launch(PYTHON, [join(ROOT, 'test/web/zeep_client.py'), url, 'N.A', PASSWORD])
    .finished;
  expect(stdout, stderr).not.toBe('');
  expect(JSON.parse(stdout)).toEqual([
    ...['Тула: 7', 'soap:Client: no <such> station'],
    ...['Тула: 7', 'soap:Sender: no <such> station'],
  ]);
});

test('stored messages cross the tree to a web service, and each is answered once and in order through kills', {
  timeout: 180_000,
}, async () => {
  const COUNT = 600;
  const keys = new Map();
  let calls = 0;
  const url = await startServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    keys.set(request.headers['idempotency-key'], body);
    if (++calls % 97 === 0) request.socket.destroy();
    else setTimeout(() => response.writeHead(200, { 'Content-Type': 'text/plain' }).end(body), 2);
  });
  const [root, leaf] = await spawnTree(['R', 'R.L']);
  root.configure({ services: [{ address: 'R.WEB', url }] });
  leaf.configure({ subscribers: subscribersOf('R.L') });
  for (const node of [root, leaf]) expect((await node.run('reload')).status).toBe(0);

  const a = httpAs(`http://127.0.0.1:${leaf.httpPort}`, 'R.L.A', PASSWORD);
  const firstMs = Date.now();
  for (const reqid of range(COUNT)) {
    const headers = { sys_id: 'S', reqid, waitbefore: firstMs + 20 * reqid, queuename: 'R.WEB' };
    expect((await a.post('/store/message', `${reqid}`, { ...headers, 'Content-Type': 'text/plain' })).status).toBe(200);
    if (reqid === 200) await leaf.restart();
    if (reqid === 400) await root.restart();
  }
  await leaf.restart();
  const before = calls;
  await expect.poll(() => calls > before || keys.size === COUNT, { interval: 1 }).toBe(true);
  await root.restart();

  const client = await login(leaf, 'A');
  const sent = range(COUNT).map(String);
  expect(bodies(await client.receive('R.L.A', COUNT))).toEqual(sent);
  expect([...keys.values()]).toEqual(sent);
  await client.send('R.WEB', 'last');
  expect(bodies(await client.receive('R.L.A'))).toEqual(['last']);
});

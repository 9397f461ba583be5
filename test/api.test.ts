import { once } from 'node:events';
import { request } from 'node:http';
import { userInfo } from 'node:os';
import { expect, it, vi } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { apiAs, OPENAPI, validatorOf } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { TestNode } from './kit/tree.ts';
import { answerTo, basic, startServer } from './rest-kit.ts';

const OPERATIONS = Object.entries(OPENAPI.paths).flatMap(([path, methods]) =>
  Object.values(methods).map((operation) => ({ path, ...operation })),
);

it('serves an OpenAPI document whose names, parameters and schemas are sound', async () => {
  const api = await apiAs(await TestNode.start());
  expect(await api.get('/api/openapi.json')).toEqual(OPENAPI);
  expect(new Set(OPERATIONS.map(({ operationId }) => operationId)).size).toBe(OPERATIONS.length);
  expect(new Set(OPERATIONS.map(({ path }) => path.replace(/\{\w+\}/g, '{}'))).size).toBe(
    Object.keys(OPENAPI.paths).length,
  );
  for (const { path, parameters, requestBody, responses } of OPERATIONS) {
    const inPath = parameters.filter((each) => each.in === 'path' && each.required).map(({ name }) => `{${name}}`);
    expect(inPath, path).toEqual(path.match(/\{\w+\}/g) ?? []);
    expect(new Set(parameters.map((each) => `${each.in} ${each.name}`)).size, path).toBe(parameters.length);
    const media = [requestBody, ...Object.values(responses)].flatMap((each) => Object.values(each?.content ?? {}));
    // This throws on a reference that leads nowhere.
    for (const { schema } of [...parameters, ...media]) if (schema) validatorOf(schema);
  }
  const taken = validatorOf(OPENAPI.paths['/api/subscribers'].post.requestBody.content['application/json'].schema);
  const documents = [
    { queue: { maxSize: 1024, maxMessages: 'unlimited', nodeProperties: false } },
    { queue: { size: 1 } },
    { mq: {} },
  ];
  expect(documents.map((each) => taken.safeParse({ address: 'N.D', ...each }).success)).toEqual([true, false, false]);
});

it('gives only the status while it is the standby', async () => {
  const { database } = await TestNode.start();
  const standby = await TestNode.create('N', { database });
  void standby.run();
  const api = await apiAs(standby, 'admin');
  await expect.poll(async () => (await api.get('/api/status')).state).toBe('standby');
  for (const url of ['/api/whoami', '/api/subscribers', '/api/status?node=N.K']) {
    const { status, body, headers } = await api.ask('GET', url);
    expect([status, body.code, headers.get('retry-after')]).toEqual([503, 'unavailable', '1']);
  }
});

it('answers 503 to a change whose database fails under it', async () => {
  const node = await TestNode.start();
  const api = await apiAs(node, 'admin');
  const { store } = node.broker;
  const { audit } = store.committer;
  store.committer.audit = (record) => {
    audit.call(store.committer, record);
    store.fail(new Error('the connection was lost'));
  };
  expect(await api.refusal('PUT', '/api/states/N.A', { state: 'held' })).toMatch(/^503 .*may or may not be stored/);
});

it("refuses another site's page, and a body past its bound that states no length", async () => {
  const node = await TestNode.start();
  const api = await apiAs(node, 'admin');
  const hold = (Origin) => api.refusal('PUT', '/api/states/N.A', { state: 'held' }, { Origin });
  expect(await hold('http://elsewhere.example')).toMatch(/^403 A page of another site/);
  expect(await hold(await node.http())).toMatch(/^200 /);
  const upload = request(`${await node.http()}/api/groups`, {
    method: 'POST',
    headers: { Authorization: basic('admin') },
  });
  upload.write(Buffer.alloc(5 * 2 ** 20));
  expect((await answerTo(upload)).status).toBe(413);
  await once(upload.end(), 'close');
});

it('refuses a request whose admin is deleted while its body is on the way', async () => {
  const node = await TestNode.start();
  await node.change(putting('admins', { name: 'leaver', password: PASSWORD }));
  const proving = vi.spyOn(node.service.authenticator, 'ofRequest');
  const slow = request(`${await node.http()}/api/states/N.A`, {
    method: 'PUT',
    headers: { Authorization: basic('leaver') },
  });
  slow.write('{"state":');
  await expect.poll(() => proving.mock.settledResults[0]?.type).toBe('fulfilled');
  await node.change(removing('admins', 'leaver'));
  expect(await answerTo(slow.end('"held"}'))).toMatchObject({ status: 403, text: expect.stringContaining('removed') });
});

it("gives the private socket every role, under the name of the system's user", async () => {
  const node = await TestNode.start();
  const base = await startServer((incoming, response) => node.service.admin.serveLocal(incoming, response));
  const local = await apiAs({ http: () => base });
  await local.put('/api/states/N.A', { state: 'held' });
  expect((await local.get('/api/audit')).items).toMatchObject([{ actor: `local:${userInfo().username}` }]);
});

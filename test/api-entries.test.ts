import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readDocument, toDocument } from '../node/admin/documents.ts';
import { hashPassword, putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

async function start(settings = {}) {
  const node = await TestNode.start('N', settings);
  return { node, api: await apiAs(node, 'admin') };
}
const names = ({ items }) => items.map((item) => item.address ?? item.name);
const subscriber = (address, rest = {}) => ({ address, password: PASSWORD, ...rest });

describe('a collection', () => {
  it('takes a document of each kind, gives it back, keeps it over a crash and deletes it', async () => {
    const { node, api } = await start();
    const documents = [
      ['children', 'N.K', { node: 'N.K', owner: 'Depot' }, { password: PASSWORD }],
      ['routes', 'X.Y', { prefix: 'X.Y', via: 'N.K' }],
      [
        'admins',
        'eve',
        { name: 'eve', roles: [{ role: 'operator', branch: 'N.K', readBodies: true }] },
        { password: '7' },
      ],
      [
        'subscribers',
        'n:d',
        {
          address: 'N.D',
          login: 'desk',
          contacts: ['+7 495 000'],
          rights: { send: ['N'], broadcast: ['N.K'] },
          queue: {
            maxSize: 1_234_567,
            maxMessages: 'unlimited',
            maxAttempts: 3,
            retryDelay: '1234ms',
            nodeProperties: false,
          },
        },
        { password: PASSWORD },
      ],
      ['groups', 'N.G', { address: 'N.G', members: ['N.A', 'N.K.*'] }],
      ['aliases', 'N.OLD', { address: 'N.OLD', to: 'N.D' }],
      ['queues', 'заказы/1?', { name: 'заказы/1?', readers: ['N.A'], queue: { maxSize: '64MiB' } }],
      ['topics', 'news', { name: 'news', readers: ['*'] }],
    ];
    for (const [collection, , document, secret] of documents) {
      const created = await api.ask('POST', `/api/${collection}`, { ...document, ...secret });
      expect(created).toMatchObject({ status: 201, body: { ...document, fromConfig: false } });
      expect(await api.refusal('POST', `/api/${collection}`, { ...document, ...secret })).toMatch(
        /^409 .*exists already/,
      );
    }
    await node.crash();
    const recorded = (await api.get('/api/audit')).items.length;
    for (const [collection, name, document] of documents) {
      const url = `/api/${collection}/${encodeURIComponent(name)}`;
      const read = await api.get(url);
      expect(read).toMatchObject(document);
      expect(await api.put(url, read)).toEqual(read);
    }
    expect((await api.get('/api/audit')).items).toHaveLength(recorded);
    await (await node.login('A')).send('N.OLD', 'by its alias');
    expect(bodies(await (await node.login('desk')).receive('N.D'))).toEqual(['by its alias']);
    expect((await (await apiAs(node, 'eve', '7')).get('/api/whoami')).roles).toEqual(documents[2][2].roles);
    for (const [collection, name] of documents.toReversed()) {
      const url = `/api/${collection}/${encodeURIComponent(name)}`;
      await api.remove(url);
      expect([(await api.ask('GET', url)).status, (await api.ask('DELETE', url)).status]).toEqual([404, 404]);
    }
  });

  it('writes every queue policy so that it reads the same again', () => {
    const limit = (max) => fc.oneof(fc.integer({ min: 1, max }), fc.constant(Number.POSITIVE_INFINITY));
    const delay = fc.integer({ min: 0, max: 24 * 86_400_000 });
    const keys = { bytesMax: limit(2 ** 50), messagesMax: limit(2 ** 40), retryDelayMs: delay, retryDelayMaxMs: delay };
    fc.assert(
      fc.property(fc.record(keys, { requiredKeys: [] }), (queue) => {
        const entry = { name: 'q', readers: [], queue };
        expect(readDocument('queues', JSON.parse(JSON.stringify(toDocument('queues', entry))))).toEqual({
          value: entry,
        });
      }),
      { seed },
    );
  });

  it('merges patches, loses none that come together, and honours If-Match', async () => {
    const { api } = await start();
    const url = '/api/subscribers/N.D';
    const created = await api.ask('PUT', url, {
      password: PASSWORD,
      login: 'desk',
      queue: { maxMessages: 5, maxAttempts: 2 },
    });
    expect(created.status).toBe(201);
    const patches = [{ owner: 'Depot' }, { login: null }, { queue: { maxAttempts: null } }, { password: 'another' }];
    await Promise.all(patches.map((patch) => api.patch(url, patch)));
    const read = await api.ask('GET', url);
    expect(read.body).toEqual({
      address: 'N.D',
      owner: 'Depot',
      queue: { maxMessages: 5 },
      fromConfig: false,
      effectiveState: 'active',
    });
    const since = ({ headers }) => ({ 'If-Match': headers.get('etag') });
    expect(await api.refusal('PATCH', url, { owner: 'Late' }, since(created))).toMatch(/^412 .*read it again/);
    expect((await api.patch(url, { owner: 'Next' }, since(read))).owner).toBe('Next');
    const rivals = await Promise.all(range(5).map(() => api.ask('POST', '/api/subscribers', subscriber('N.E'))));
    expect(rivals.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409, 409]);
  });

  it('names the fault in bad input, and changes nothing', async () => {
    const { api } = await start();
    const refused = (body) => api.refusal('POST', '/api/subscribers', body);
    expect(await refused({ address: 'N.D' })).toMatch(/^400 password: it is missing/);
    expect(await refused(subscriber('N.С'))).toMatch(/^400 address: .*Cyrillic/);
    expect(await refused(subscriber('N.D', { onwer: 'x' }))).toMatch(/^400 onwer: .*did you mean "owner"/);
    expect(await refused(subscriber('N.D', { queue: { maxSize: 'big' } }))).toMatch(
      /^400 queue.maxSize: write a number/,
    );
    expect(await refused(subscriber('N.D', { mq: {} }))).toMatch(/^400 mq: .*only the config/);
    expect(await refused({ address: 'N.D', ldap: true })).toMatch(/^400 .*section "ldap"/);
    expect(await refused(subscriber('N.D', { login: 'admin' }))).toMatch(/^409 admin is taken/);
    expect(await refused(`{"owner":${'['.repeat(50_000)}${']'.repeat(50_000)}}`)).toMatch(/^400 /);
    for (const body of [undefined, [], 'null', '{"address"', Buffer.of(0x22, 0xff, 0x22)]) {
      expect(await refused(body)).toMatch(/^400 /);
    }
    expect(await refused(' '.repeat(4 * 2 ** 20 + 1))).toMatch(/^413 /);
    expect(await api.refusal('PUT', '/api/subscribers/N.D', subscriber('N.E'))).toMatch(/^400 .*cannot be renamed/);
    expect(await api.refusal('PATCH', '/api/subscribers/N.D', {})).toMatch(/^404 N has no subscriber N.D/);
    expect(await api.refusal('PATCH', '/api/subscribers/N.A', { owner: 'x' })).toMatch(/^409 .*from the config/);
    expect(await api.refusal('GET', '/api/subscribers?limit=1001')).toMatch(/^400 limit: use at most 1000/);
    expect(await api.refusal('GET', '/api/subscribers?serach=A')).toMatch(/^400 .*did you mean "search"/);
    expect(await api.refusal('GET', '/api/queues/%E0')).toMatch(/^400 .*percent/);
    expect(await api.refusal('DELETE', '/api/subscribers')).toBe('405 This URL takes GET, POST');
    expect((await api.get('/api/subscribers')).items).toMatchObject(range(3).map(() => ({ fromConfig: true })));
  });

  it('deletes what holds messages only by force', async () => {
    const { node, api } = await start();
    await api.post('/api/subscribers', subscriber('N.D'));
    await (await node.login('A')).send('N.D', 'left');
    expect(await api.refusal('DELETE', '/api/subscribers/N.D')).toMatch(/^409 N.D holds 1 message; force/);
    await api.remove('/api/subscribers/N.D?force=true');
    expect(bodies(await node.deadLetters())).toEqual(['left']);
  });

  it('is paged, searched and filtered, and a change between pages skips nothing', async () => {
    const all = range(25).map((number) =>
      subscriber(`N.${number % 2 ? 'ODD' : 'ODDS'}.S${number}`, { owner: `Цех ${number}` }),
    );
    const { node, api } = await start({ subscribers: all });
    await node.change(putting('subscribers', subscriber('N.A')));
    const first = await api.get('/api/subscribers?limit=13');
    await api.remove('/api/subscribers/N.A');
    const second = await api.get(`/api/subscribers?limit=13&cursor=${first.next}`);
    expect([first.total, second.total, second.next]).toEqual([26, 25, undefined]);
    expect([...names(first), ...names(second)]).toEqual(['N.A', ...all.map(({ address }) => address).sort()]);
    expect((await api.get('/api/subscribers?branch=n:odd&limit=1')).total).toBe(12);
    expect(names(await api.get('/api/subscribers?search=цех 2&branch=N.ODD'))).toEqual(['N.ODD.S21', 'N.ODD.S23']);
    expect((await api.get(`/api/subscribers?search=${PASSWORD}`)).total).toBe(0);
  });

  it("holds terminals to the config's rules", async () => {
    const [id, own] = ['(11 8004 7)15', '(11 8000 5)00'];
    const { node, api } = await start({ stdp: { id: own }, stdpListener: { host: '127.0.0.1', port: 0 } });
    const terminal = (address, stdp) => [
      'POST',
      '/api/subscribers',
      { address, stdp: { from: ['127.0.0.1'], ...stdp } },
    ];
    expect(await api.refusal(...terminal('N.T', { id: own }))).toMatch(/^400 .*the node's own id/);
    expect(await api.refusal(...terminal('N.T', { id, from: null }))).toMatch(/^400 .*STDP has no password/);
    const { body } = await api.ask(...terminal('N.T', { id, window: 4, uniqueIds: true }));
    expect(await api.put('/api/subscribers/N.T', body)).toMatchObject({ stdp: { id, window: 4, uniqueIds: true } });
    expect(await api.refusal(...terminal('N.U', { id }))).toMatch(/^400 .*is taken by N.T/);
    expect((await api.get('/api/status')).terminals).toMatchObject([{ address: 'N.T', id }]);
    await node.stop();
    const dialled = { address: 'N.T', stdp: { id, connect: '[::1]:8085' } };
    expect(toDocument('subscribers', readDocument('subscribers', dialled).value)).toEqual(dialled);
  });
});

it("sets the state of a config's entry or a branch, and shows the effective one", async () => {
  const { node, api } = await start();
  const sender = await node.login('A');
  await api.put('/api/states/N.B', { state: 'suspended', reason: 'unpaid' });
  await expect(sender.send('N.B', 'no')).rejects.toThrow(/suspended/);
  await api.put('/api/states/N', { state: 'held' });
  expect((await api.get('/api/subscribers')).items.map((each) => each.effectiveState)).toEqual([
    'held',
    'suspended',
    'held',
  ]);
  const read = await api.get('/api/states/N.B');
  expect(await api.put('/api/states/N.B', read)).toMatchObject({ state: 'suspended', reason: 'unpaid' });
  expect(await api.put('/api/states/N.B', { state: 'active' })).toMatchObject({
    state: 'active',
    effectiveState: 'held',
  });
  expect(names(await api.get('/api/states'))).toEqual(['N']);
  expect(await api.refusal('PUT', '/api/states/N.NONE', { state: 'held' })).toMatch(/^400 .*nothing at or below/);
  expect(await api.refusal('PUT', '/api/states/N.B', { state: 'off' })).toMatch(
    /^400 state: write one of active, held/,
  );
});

it('says where an address would go', async () => {
  const { api } = await start({
    groups: [{ address: 'N.G', members: ['N.A.DESK', 'N.NONE'] }],
    topics: [{ name: 'news', readers: [] }],
  });
  expect(await api.get('/api/routing?to=N.G,news')).toEqual({
    destinations: [
      { kind: 'subscriber', name: 'N.A', to: 'N.A.DESK', via: 'N.G' },
      { kind: 'topic', name: 'news', to: 'news' },
    ],
    failures: [{ to: 'N.NONE', via: 'N.G', reason: 'N knows no address N.NONE' }],
    total: 2,
  });
  expect(await api.refusal('GET', '/api/routing?to=N..A')).toMatch(/^400 Bad address/);
});

it('audits changes in the shape of documents, paged and searched', async () => {
  const { api } = await start();
  await api.post('/api/subscribers', subscriber('N.D', { queue: { maxSize: 'unlimited' } }));
  await api.patch('/api/subscribers/N.D', { queue: { maxSize: '1GiB' }, password: 'another' });
  await api.post('/api/groups', { address: 'N.G', members: ['N.D'] });
  const first = await api.get('/api/audit?search=SUBSCRIBERS.&limit=1');
  expect(first.items).toMatchObject([{ actor: 'admin', action: 'subscribers.update', target: 'N.D' }]);
  expect(first.items[0].details).toEqual({
    before: { address: 'N.D', queue: { maxSize: 'unlimited' } },
    after: { address: 'N.D', queue: { maxSize: '1GiB' } },
    secretChanged: true,
  });
  expect(await api.get(`/api/audit?search=subscribers.&limit=1&cursor=${first.next}`)).toEqual({
    items: [expect.objectContaining({ action: 'subscribers.create' })],
  });
  expect((await api.get('/api/audit?branch=N.G')).items).toMatchObject([{ action: 'groups.create' }]);
  expect((await api.get('/api/audit?until=2001-01-01')).items).toEqual([]);
});

it('lets no secret into an answer or the audit', async () => {
  const [plain, hashed] = ['plain-secret-1', await hashPassword('plain-secret-2')];
  const { node, api } = await start({
    subscribers: [subscriber('N.A', { password: plain }), { address: 'N.B', passwordHash: hashed }],
    children: [{ node: 'N.K', password: plain }],
  });
  const answers = [];
  const ask = async (...request) => answers.push(String((await api.ask(...request)).bytes));
  for (const [collection, field, rest] of [
    ['subscribers', 'address'],
    ['children', 'node'],
    ['admins', 'name', { roles: [{ role: 'auditor' }] }],
  ]) {
    const url = `/api/${collection}/N.${collection}`;
    await ask('POST', `/api/${collection}`, { [field]: `N.${collection}`, password: plain, ...rest });
    for (const patch of [
      { passwordHash: hashed },
      { password: plain },
      { password: `${plain}\n` },
      { passwordHash: plain },
    ]) {
      await ask('PATCH', url, patch);
    }
    await ask('PUT', url, `{"password": ${plain}}`);
    await ask('GET', url);
    await ask('GET', `/api/${collection}`);
    await ask('DELETE', url);
  }
  await ask('PUT', '/api/subscribers/N.A', {});
  for (const url of ['audit', 'status', 'whoami', 'nodes', 'connections', 'export?withConfig=true'])
    await ask('GET', `/api/${url}`);
  const stored = JSON.stringify(await node.broker.store.audit({ limit: 100 }));
  expect(JSON.parse(stored)).toHaveLength(12);
  expect([...answers, stored].filter((text) => /plain-secret|SCRAM-SHA-256\$\d/.test(text))).toEqual([]);
});

it('refuses a body by its bulk before it looks at each part', async () => {
  const node = await TestNode.start('N');
  const [api, subscriber] = [await apiAs(node, 'admin'), await apiAs(node, 'N.A')];
  const listing = (count) => ({ address: 'N.A.X', contacts: Array(count).fill(0) });
  expect(await subscriber.refusal('POST', '/api/subscribers', listing(40_000))).toMatch(/^413 .*65536 bytes/);
  expect(await api.refusal('POST', '/api/subscribers', listing(300_000))).toMatch(/^413 .*262144 values/);
  expect(await api.refusal('POST', '/api/subscribers', listing(100_001))).toMatch(/^400 .*100000 values/);
  const keys = Object.fromEntries(range(5000).map((number) => [`k${number}`, 0]));
  expect((await subscriber.ask('PUT', '/api/password', { password: 'x', ...keys })).body.problems).toHaveLength(20);
});

it('searches the audit in any case, in Cyrillic too', async () => {
  const api = await apiAs(await TestNode.start('N'), 'admin');
  await api.post('/api/queues', { name: 'Заказы (1)', readers: [] });
  expect((await api.get(`/api/audit?search=${encodeURIComponent('зАКАЗЫ (')}`)).items).toHaveLength(1);
});

it('takes no number for a password, as JSON may have changed its digits', async () => {
  const api = await apiAs(await TestNode.start('N'), 'admin');
  expect(await api.refusal('POST', '/api/subscribers', '{"address": "N.X", "password": 1.50}')).toMatch(
    /^400 password: write a text/,
  );
});

it('holds a terminal to the rules of the config, and names no terminal of another branch', async () => {
  const roles = [{ role: 'administrator', branch: 'N.X' }];
  const id = '(11 8004 7)15';
  const node = await TestNode.start('N', {
    admins: [{ name: 'local', password: PASSWORD, roles }],
    stdp: { id: '(11 8000 5)00' },
    stdpListener: { host: '127.0.0.1', port: 0 },
    subscribers: [{ address: 'N.HIDDEN', stdp: { id, from: ['127.0.0.1'] } }],
  });
  const api = await apiAs(node, 'local');
  const add = (stdp) => api.refusal('POST', '/api/subscribers', { address: 'N.X.T', stdp });
  expect(await add({ id: '(11 8004 7)16', from: ['127.0.0.1'], tls: true })).toMatch(/^400 it goes with "connect"/);
  expect(await add({ id, from: ['127.0.0.1'] })).toMatch(/^400 .* is taken by another terminal/);
});

it('has its routes ready before the first request only where the directory is large', async () => {
  const subscribers = Array.from({ length: 1000 }, (_, number) => ({ address: `N.S${number}`, password: PASSWORD }));
  const nodes = await Promise.all([TestNode.start('N'), TestNode.start('N', { subscribers })]);
  expect(nodes.map(({ service }) => service.admin.loading !== undefined)).toEqual([false, true]);
});

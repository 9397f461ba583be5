import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hashPassword, putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { TestNode } from './kit/tree.ts';

const ADMINS = [
  { name: 'admin', password: PASSWORD },
  { name: 'east', password: PASSWORD, roles: [{ role: 'administrator', branch: 'N.EAST' }] },
];

async function clientOf(node, user = 'admin') {
  const api = await apiAs(node, user);
  const ended = async ({ id }) => {
    await expect.poll(async () => (await api.get(`/api/jobs/${id}`)).state, { interval: 5 }).not.toBe('running');
    return api.get(`/api/jobs/${id}`);
  };
  return {
    ...api,
    ended,
    import: async (text, query = '') => ended(await api.post(`/api/import?${query}`, text)),
    apply: async (document, query = '') => ended(await api.post(`/api/apply?${query}`, document)),
  };
}

async function start(name = 'N') {
  const node = await TestNode.start(name, { admins: ADMINS });
  return { node, api: await clientOf(node) };
}

const counts = ({ outcome, failure }) =>
  failure ?? [outcome.created, outcome.updated, outcome.deleted, outcome.unchanged];
const cells = ({ failure }) => failure.problems.map(({ row, letter, text }) => `${letter ?? ''}${row}: ${text}`);
const stored = async (api) => (await api.get('/api/export')).subscribers.map(({ address }) => address);
const manyRows = (count, prefix) =>
  `address,password\n${Array.from({ length: count }, (_, index) => `N.${prefix}${index},secret-${index}\n`).join('')}`;

describe('the import', () => {
  test('takes the example, whose subscribers log in, also after a restart', async () => {
    const { node, api } = await start('RZD.MSK');
    const example = readFileSync(new URL('../examples/subscribers.csv', import.meta.url));
    const dry = await api.import(example, 'dryRun=true');
    expect([counts(dry), await stored(api)]).toEqual([[4, 0, 0, 0], []]);
    const done = await api.import(example);
    expect(done.outcome).toEqual(dry.outcome);
    expect(JSON.stringify(done)).not.toMatch(/change-me|SCRAM/);
    await node.restart();
    await node.login('orders', { password: 'change-me-2' });
    expect(await api.get('/api/subscribers/RZD.MSK.ORDERS')).toMatchObject({
      owner: 'Sales, freight',
      rights: { send: ['RZD.MSK', 'RZD.SPB.DUTY'] },
      queue: { maxMessages: 50_000 },
    });
    expect((await api.get('/api/subscribers/RZD.MSK.BOARD')).rights).toEqual({ send: [] });
  });

  test('names every fault by row and column, quotes no password, and stores nothing', async () => {
    const { api } = await start();
    const rows = ['N.OK;hush-1;;', 'hush 2;N.SWAPPED;;', 'N.A;hush-3;;', 'n.ok;hush-4;;', 'N.BARE;;;'];
    const more = ['N.ROUNDED;1,23E+11;;', 'N.BIG;hush-5;;many', 'N.THIEF;hush-6;admin;'];
    const job = await api.import(['Title', 'address;password;login;maxSize', ...rows, ...more].join('\n'));
    expect(cells(job)).toEqual([
      expect.stringMatching(/^A4: it is no address: /),
      expect.stringMatching(/^A5: N.A exists; .*--update/),
      expect.stringMatching(/^A6: it stands in row 3 too/),
      expect.stringMatching(/^B7: it is missing/),
      expect.stringMatching(/^B8: a spreadsheet has rounded it/),
      expect.stringMatching(/^D9: write a number/),
      expect.stringMatching(/^C10: admin is taken/),
    ]);
    expect(job.failure).toMatchObject({ status: 400, problemCount: 7 });
    expect(JSON.stringify(job)).not.toContain('hush');
    expect(await stored(api)).toEqual([]);
  });

  test('updates only when asked, and then only the columns that the file has', async () => {
    const { node, api } = await start();
    await api.import('address,password,owner,login,send,broadcast\nN.X,first,Old,x,N.A,N\nN.Y,second,Old,,,');
    const update = 'address,password,owner,broadcast\nN.X,,New,\nN.Y,second,Old,\nN.Z,third,,';
    expect((await api.import(update)).failure.status).toBe(409);
    expect(counts(await api.import(update, 'update=true'))).toEqual([1, 1, 0, 1]);
    expect((await api.get('/api/export')).subscribers[0]).toEqual({
      address: 'N.X',
      login: 'x',
      owner: 'New',
      rights: { send: ['N.A'] },
    });
    await node.login('x', { password: 'first' });
  });

  test('takes back what was exported as CSV, with no change', async () => {
    const { api } = await start();
    const queue = { maxSize: 1_234_567, maxMessages: 'unlimited', retryDelay: '1500ms', nodeProperties: false };
    const entry = { owner: '=1+1', contacts: ['+7 495; 1', '@home'], rights: { send: [], receive: ['a, b'] }, queue };
    await api.post('/api/subscribers', { address: 'N.X', password: 'hush', certificate: true, ...entry });
    const { bytes } = await api.ask('GET', '/api/export/subscribers.csv?withConfig=true&delimiter=semicolon');
    expect(String(bytes)).toContain(";'=1+1;");
    expect(String(bytes)).not.toMatch(/hush|secret|SCRAM/);
    expect(counts(await api.import(bytes, 'update=true'))).toEqual([0, 0, 0, 4]);
  });

  test('runs two jobs at most, shows progress, and does not overwrite what was made meanwhile', async () => {
    const { node, api } = await start();
    const release = {};
    const turn = node.broker.registry.inTurn(() => new Promise((resolve) => Object.assign(release, { resolve })));
    const rival = node.change(putting('subscribers', { address: 'N.P7', certificate: true }));
    const jobs = [await api.post('/api/import', manyRows(50, 'P')), await api.post('/api/import', manyRows(50, 'Q'))];
    expect(await api.refusal('POST', '/api/import', manyRows(1, 'R'))).toMatch(/^429 2 imports or applies are running/);
    await expect
      .poll(() => api.get(`/api/jobs/${jobs[0].id}`))
      .toMatchObject({ phase: 'storing', done: 50, total: 50 });
    release.resolve();
    await Promise.all([turn, rival]);
    expect((await api.ended(jobs[0])).failure.error).toMatch(/^N.P7 was changed meanwhile/);
    expect(counts(await api.ended(jobs[1]))).toEqual([50, 0, 0, 0]);
    expect(await stored(api)).toHaveLength(51);
    expect((await api.get('/api/jobs')).items.map(({ state }) => state)).toEqual(['done', 'failed']);
    for (let more = 0; more < 20; more++) await api.import('address');
    expect((await api.get('/api/jobs')).items).toHaveLength(20);
    expect(await api.refusal('GET', `/api/jobs/${jobs[1].id}`)).toMatch(/^404/);
  });
});

describe('apply', () => {
  const directory = {
    children: [{ node: 'N.KID', password: 'hush' }],
    routes: [{ prefix: 'N.FAR', via: 'N.KID' }],
    admins: [{ name: 'ops', password: 'hush', roles: [{ role: 'operator', readBodies: true }] }],
    subscribers: [
      { address: 'N.X', password: 'hush', owner: 'Old', queue: { maxSize: '1000001' } },
      { address: 'N.Y', password: 'hush' },
    ],
    groups: [{ address: 'N.ALL', members: ['N.X', 'N.Y'] }],
    aliases: [{ address: 'N.NICK', to: 'N.X' }],
    queues: [{ name: 'orders in', readers: ['N.X', 'N.Y'] }],
    topics: [{ name: 'news', readers: ['*'] }],
    states: [{ address: 'N.Y', state: 'held', reason: 'repairs' }],
  };

  test('changes nothing the second time, nor with an export, and cuts no connection', async () => {
    const { node, api } = await start();
    expect(counts(await api.apply(directory))).toEqual([10, 0, 0, 0]);
    await node.login('N.X', { password: 'hush' });
    const [connections, audit] = [await api.get('/api/connections'), await api.get('/api/audit')];
    expect(counts(await api.apply(directory, 'prune=true'))).toEqual([0, 0, 0, 10]);
    const exported = await api.get('/api/export?withConfig=true');
    expect(JSON.stringify(exported)).not.toMatch(/hush|secret|SCRAM/);
    expect(counts(await api.apply(exported, 'prune=true'))).toEqual([0, 0, 0, 15]);
    expect(await api.get('/api/audit')).toEqual(audit);

    const changed = { subscribers: [{ address: 'N.X', password: 'hush', owner: 'New' }] };
    expect((await api.apply(changed)).outcome.changes[0].fields).toEqual([
      { path: 'owner', before: 'Old', after: 'New' },
      { path: 'queue.maxSize', before: 1_000_001 },
    ]);
    expect(await api.get('/api/connections')).toEqual(connections);

    const renewed = { subscribers: [{ address: 'N.X', passwordHash: await hashPassword('new'), owner: 'New' }] };
    expect((await api.apply(renewed)).outcome.changes[0].fields).toEqual([{ path: 'password', secret: true }]);
    await expect.poll(async () => (await api.get('/api/connections')).total).toBe(0);
  });

  test('deletes only when pruning, in the collections given, and what holds messages only by force', async () => {
    const { node, api } = await start();
    await api.apply(directory);
    await (await apiAs(node, 'N.X', 'hush')).post('/api/subscribers', { address: 'N.X.OWN', password: 'hush' });
    node.broker.registry.place([putting('routes', { prefix: 'N.MOVED', via: 'N.KID' })], 'a move');
    await (await node.login('A')).send('N.Y', { body: 'kept' });
    const fewer = { subscribers: [directory.subscribers[0]], routes: [] };
    expect(counts(await api.apply(fewer))).toEqual([0, 0, 0, 1]);
    expect((await api.apply(fewer, 'prune=true')).failure).toMatchObject({
      status: 409,
      error: expect.stringContaining('N.Y holds 1 message'),
    });
    expect((await api.get('/api/routes')).total).toBe(2);
    const { changes } = (await api.apply(fewer, 'prune=true&force=true')).outcome;
    expect(changes.map(({ action, collection, name }) => `${action} ${collection} ${name}`)).toEqual([
      'delete routes N.FAR',
      'delete subscribers N.Y',
      'delete states N.Y',
      'update queues orders in',
    ]);
    expect((await node.deadLetters())[0].body).toBe('kept');
  });

  test("refuses the whole of a faulty document, another node's, and a change to the config's entry", async () => {
    const { api } = await start();
    const fine = { address: 'N.X', password: 'hush' };
    const paths = async (document) => (await api.apply(document)).failure.problems.map(({ path }) => path.join('.'));
    expect(await paths({ subscribers: [fine, { ...fine, address: 'N.Y', ownr: 'me' }, null, fine] })).toEqual([
      'subscribers.1.ownr',
      'subscribers.2',
      'subscribers.3.address',
    ]);
    expect(await paths({ subscribers: [fine], routes: [{ prefix: 'N.FAR', via: 'N.NOBODY' }] })).toEqual([
      'routes.0.via',
    ]);
    expect(await paths({ subscribers: [fine, { address: 'N.A', owner: 'me' }] })).toEqual(['subscribers.1.address']);
    expect((await api.apply({})).failure.error).toMatch(/^there is nothing to apply/);
    expect(await paths({ node: 'M', subscribers: [fine] })).toEqual(['node']);
    expect(await api.refusal('POST', '/api/apply', { subscriber: [fine] })).toMatch(
      /^400 .*did you mean "subscribers"/,
    );
    expect(await stored(api)).toEqual([]);
  });
});

test('the admin of a branch exports, changes and prunes only there, and cannot test passwords elsewhere', async () => {
  const { node, api } = await start();
  const others = await api.import('address,password\nN.EAST.X,hush\nN.WEST.X,hush');
  const east = await clientOf(node, 'east');
  expect(await stored(east)).toEqual(['N.EAST.X']);
  expect(String((await east.ask('GET', '/api/export/subscribers.csv')).bytes)).not.toContain('WEST');
  for (const row of ['N.WEST.X,hush', 'N.WEST.X,wrong', 'N.WEST.NEW,hush']) {
    const job = await east.import(`address,password\nN.EAST.Y,hush\n${row}`, 'update=true');
    expect([job.failure.status, cells(job)]).toEqual([403, [expect.stringMatching(/^A3: This takes the role/)]]);
  }
  expect((await east.apply({ admins: [{ name: 'mine', password: 'hush' }] })).failure.status).toBe(403);
  expect(counts(await east.apply({ subscribers: [] }, 'prune=true'))).toEqual([0, 0, 1, 0]);
  expect(await stored(api)).toEqual(['N.WEST.X']);
  expect(await east.refusal('GET', `/api/jobs/${others.id}`)).toMatch(/^404/);
});

test('an export keeps a sub-subscriber bound to its maker at an empty node, as YAML and as CSV', async () => {
  const [{ node, api }, json, csv] = await Promise.all([start(), start(), start()]);
  await api.post('/api/subscribers', { address: 'N.X', password: 'hush', rights: { send: ['N.A'] } });
  await (await apiAs(node, 'N.X', 'hush')).post('/api/subscribers', { address: 'N.X.SUB', password: 'hush' });
  const subscribers = (await api.get('/api/export')).subscribers.map((entry) => ({ ...entry, password: 'hush' }));
  const sheet = String((await api.ask('GET', '/api/export/subscribers.csv')).bytes).replace(
    /^(N\.[^,]*,,)/gm,
    '$1hush',
  );
  expect((await json.api.apply({ subscribers: subscribers.slice(1) })).failure?.error).toMatch(
    /createdBy: N.X is no subscriber/,
  );
  expect(counts(await json.api.apply({ subscribers }))).toEqual([2, 0, 0, 0]);
  expect(counts(await csv.api.import(sheet))).toEqual([2, 0, 0, 0]);
  for (const each of [json, csv]) expect(each.node.broker.directory.rightsOf('N.X.SUB').send).toEqual(['N.A']);
  const put = (address, createdBy) => api.refusal('PUT', `/api/subscribers/${address}`, { password: 'x', createdBy });
  expect(await put('N.X.SUB', 'N.A')).toMatch(/^400 createdBy: .*cannot be changed/);
  expect(await put('N.Y', 'N.X')).toMatch(/^400 .*does not lie below/);
  expect(await put('N.X.SUB.DEEP', 'N.X.SUB')).toMatch(/^400 .*cannot make others/);
});

test('a file cannot prune a maker and keep its sub-subscriber', async () => {
  const { node, api } = await start();
  await api.post('/api/subscribers', { address: 'N.X', password: 'hush' });
  await (await apiAs(node, 'N.X', 'hush')).post('/api/subscribers', { address: 'N.X.SUB', password: 'hush' });
  const [, made] = (await api.get('/api/export')).subscribers;
  const job = await api.apply({ subscribers: [{ ...made, owner: 'Wagons' }] }, 'prune=true');
  expect(job.failure?.error).toMatch(/createdBy: N.X is no subscriber/);
  const unchanged = await api.apply({ subscribers: [made] }, 'prune=true&force=true');
  expect(unchanged.failure?.error).toMatch(/N.X.SUB depends on an entry that the file lacks/);
  expect(await stored(api)).toEqual(['N.X', 'N.X.SUB']);
});

test("pruning leaves a sub-subscriber suspended, and lifts another's suspension", async () => {
  const { node, api } = await start();
  const suspended = ['N.A.SUB', 'N.B'].map((address) => putting('states', { address, state: 'suspended' }));
  await node.change(putting('subscribers', { address: 'N.A.SUB', password: PASSWORD, createdBy: 'N.A' }), ...suspended);
  expect(counts(await api.apply({ states: [] }, 'prune=true'))).toEqual([0, 0, 1, 0]);
  expect([...node.broker.directory.entries.states.keys()]).toEqual(['N.A.SUB']);
});

test("a file changes or removes a service's token alone", async () => {
  const { node, api } = await start();
  const service = { address: 'N.WEB', url: 'http://127.0.0.1:1/' };
  const apply = (token) => api.apply({ services: [{ ...service, token }] });
  const token = () => node.broker.directory.entries.services.get('N.WEB').token;
  expect(counts(await apply('old'))).toEqual([1, 0, 0, 0]);
  expect([counts(await apply('old')), counts(await apply(undefined))]).toEqual([
    [0, 0, 0, 1],
    [0, 0, 0, 1],
  ]);
  const changed = await apply('hush-hush');
  expect([counts(changed), token()]).toEqual([[0, 1, 0, 0], 'hush-hush']);
  expect(JSON.stringify(changed)).toContain('{"path":"token","secret":true}');
  expect(JSON.stringify(changed)).not.toContain('hush-hush');
  expect([counts(await apply(null)), token()]).toEqual([[0, 1, 0, 0], undefined]);
});

test("a file's new credential in the header of a stored service is refused, not passed over", async () => {
  const { node, api } = await start();
  const service = (key) => ({ address: 'N.WEB', url: 'http://127.0.0.1:1/', headers: { 'X-Api-Key': key } });
  await api.post('/api/services', { ...service(), headers: {} });
  const entry = node.broker.directory.entries.services.get('N.WEB');
  await node.change(putting('services', { ...entry, ...service('old') }));
  expect((await api.apply({ services: [service('new')] })).failure?.error).toMatch(/X-Api-Key looks like a credential/);
  expect(counts(await api.apply({ services: (await api.get('/api/export')).services }))).toEqual([0, 0, 0, 1]);
});

test('no admin gets every role by an omission, and one that has them so keeps them', async () => {
  const { node, api } = await start();
  const olga = { name: 'olga', password: PASSWORD };
  expect(await api.refusal('POST', '/api/admins', olga)).toMatch(/^400 .*needs "roles"/);
  expect((await api.apply({ admins: [olga] })).failure.error).toMatch(/needs "roles"/);
  await api.post('/api/admins', { ...olga, roles: [{ role: 'auditor' }] });
  expect(await api.refusal('PUT', '/api/admins/olga', olga)).toMatch(/^400 .*needs "roles"/);
  expect(await api.refusal('PATCH', '/api/admins/olga', { roles: null })).toMatch(/^400 .*needs "roles"/);
  await node.change(putting('admins', { name: 'elder', password: PASSWORD }));
  await api.patch('/api/admins/elder', { password: 'another' });
});

test.each(['Total,2', 'text,text', ',2'])('the import makes no subscriber of the row %s', async (row) => {
  const { api } = await start();
  const job = await api.import(`${manyRows(2, 'P')}${row}\n`);
  expect(cells(job)).toEqual([expect.stringMatching(/^A4: .*a row of totals or of units/)]);
});

test('a job stores nothing once its admin is removed, and is hidden from a lesser one who gets the name', async () => {
  const { node, api } = await start();
  await api.post('/api/admins', { name: 'ivan', password: PASSWORD, roles: [{ role: 'administrator' }] });
  const ivan = await clientOf(node, 'ivan');
  const release = {};
  const turn = node.broker.registry.inTurn(() => new Promise((resolve) => Object.assign(release, { resolve })));
  const removal = node.change({ collection: 'admins', key: 'IVAN' });
  const job = await ivan.post('/api/import', manyRows(2, 'P'));
  await expect.poll(() => api.get(`/api/jobs/${job.id}`)).toMatchObject({ phase: 'storing' });
  release.resolve();
  await Promise.all([turn, removal]);
  expect.soft((await api.ended(job)).failure?.status).toBe(403);
  await api.post('/api/admins', { ...ADMINS[1], name: 'ivan' });
  expect((await ivan.get('/api/jobs')).items).toEqual([]);
});

test('applies a rule with no name twice, and prunes only the others', async () => {
  const { api } = await start();
  const [kept, other] = ['N.A', 'N.B'].map((to) => ({ to, keep: '90d' }));
  expect(counts(await api.apply({ archive: [kept, other] }))).toEqual([2, 0, 0, 0]);
  expect(counts(await api.apply({ archive: [kept] }, 'prune=true'))).toEqual([0, 0, 1, 1]);
});

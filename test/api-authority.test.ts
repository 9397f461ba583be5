import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { commonRoles } from '../node/admin/common-roles.ts';
import { hashPassword, permits, putting, ROLES } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { bodies, PASSWORD as password, range } from './kit/client.ts';
import { settingsOf } from './kit/logins.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

describe("a branch's administrator", () => {
  async function start() {
    const node = await TestNode.start('N', { queues: [{ name: 'payroll', readers: [] }] });
    const root = await apiAs(node, 'admin');
    const roles = [{ role: 'administrator', branch: 'N.X' }];
    await root.post('/api/admins', { name: 'local', password, roles });
    await root.post('/api/admins', {
      name: 'node',
      password,
      roles: [{ role: 'administrator', branch: 'N', readBodies: true }],
    });
    await root.post('/api/subscribers', { address: 'N.X.A', password });
    return { node, root, roles, api: await apiAs(node, 'local') };
  }

  it('makes the node dial nobody', async () => {
    const { node, root, api } = await start();
    node.reload({ stdp: { id: '(11 8000 5)00' } });
    const stdp = { id: '(11 8004 7)15', connect: '127.0.0.1:1', closed: true };
    expect(await api.refusal('POST', '/api/subscribers', { address: 'N.X.T', stdp })).toMatch(/^403 .*over N,/);
    await root.post('/api/subscribers', { address: 'N.X.T', stdp });
    const patch = (keys) => api.ask('PATCH', '/api/subscribers/N.X.T', { stdp: keys });
    expect((await patch({ connect: '127.0.0.1:2' })).status).toBe(403);
    expect((await patch({ window: 2 })).status).toBe(200);
  });

  it("takes no name that may be an admin's in LDAP", async () => {
    const { node, root, api, roles } = await start();
    await api.post('/api/subscribers', { address: 'N.X.OLD', login: 'old', password });
    const groups = [{ dn: 'cn=chiefs,dc=org', roles: [{ role: 'administrator' }] }];
    node.reload({ logins: settingsOf({ ldap: { urls: ['ldap://127.0.0.1:1'], base: 'dc=org', groups } }).logins });
    const subscriber = { address: 'N.X.NEW', login: 'olga', password };
    expect(await api.refusal('POST', '/api/subscribers', subscriber)).toMatch(/^403 .*over N,/);
    expect(await api.refusal('POST', '/api/admins', { name: 'olga', password, roles })).toMatch(/^403 .*over N,/);
    await api.post('/api/admins', { name: 'N.X.OLGA', password, roles });
    await api.put('/api/subscribers/N.X.OLD', { address: 'N.X.OLD', login: 'old', password: 'another' });
    await root.post('/api/subscribers', subscriber);
  });

  it('grants nothing beyond its branch', async () => {
    const { node, api, roles } = await start();
    const entry = (rest) => ['subscribers', { address: 'N.X.NEW', password, ...rest }];
    const admin = (rest) => ['admins', { name: 'new', password, ...rest }];
    const { revision } = node.broker;
    for (const [collection, document] of [
      admin({}),
      admin({ roles: [] }),
      admin({ roles: [{ role: 'auditor' }] }),
      admin({ roles: [...roles, { role: 'auditor', branch: 'N.XY' }] }),
      admin({ roles: [{ ...roles[0], readBodies: true }] }),
      admin({ name: 'N.Y.FUTURE', roles }),
      admin({ name: 'boss@N', roles }),
      entry({ address: 'N.XY' }),
      entry({ login: 'n.y.future' }),
      ...['receive', 'subscribe', 'broadcast'].flatMap((right) =>
        ['*', 'N', 'N.B', 'payroll'].map((prefix) => entry({ rights: { [right]: ['N.X', prefix] } })),
      ),
      ['groups', { address: 'N.X.G', members: ['N.B', 'N.*'] }],
      ['aliases', { address: 'N.B.DESK', to: 'N.X.A' }],
      ['routes', { prefix: 'N.B.DESK', via: 'N.X.K' }],
      ['children', { node: 'N.Y', password }],
      ['queues', { name: 'orders', readers: ['N.X.A'] }],
      ['queues', { name: 'N.X.Q', readers: ['N.B'] }],
      ['topics', { name: 'N.X.T', readers: ['*'] }],
    ]) {
      const refusal = await api.refusal('POST', `/api/${collection}`, document);
      expect(refusal, JSON.stringify(document)).toMatch(/^403 /);
    }
    expect(await api.refusal('PATCH', '/api/admins/local', { roles: null })).toMatch(/^403 .*every branch/);
    expect(node.broker.revision).toBe(revision);
    await api.post('/api/admins', admin({ roles: [{ role: 'operator', branch: 'N.X.A' }] })[1]);
    await api.post('/api/subscribers', entry({ login: 'desk', rights: { send: ['*'], broadcast: ['N.X.*'] } })[1]);
    await api.post('/api/groups', { address: 'N.X.G', members: ['N.B', 'N.X.*'] });
  });

  it('cannot take over a login that has more', async () => {
    const { root, api, roles } = await start();
    await root.post('/api/admins', { name: 'reader', password, roles: [{ ...roles[0], readBodies: true }] });
    await root.post('/api/subscribers', { address: 'N.X.LOUD', password, rights: { broadcast: ['N'] } });
    await root.post('/api/queues', { name: 'orders', readers: ['N.X.A'] });
    await root.post('/api/children', { node: 'N.X.K', password });
    await root.post('/api/routes', { prefix: 'N.Y', via: 'N.X.K' });
    for (const url of ['admins/node', 'admins/reader', 'subscribers/N.X.LOUD', 'subscribers/N.X.A', 'children/N.X.K']) {
      for (const patch of [{ password: 'mine' }, { certificate: true }]) {
        expect(await api.refusal('PATCH', `/api/${url}`, patch), url).toMatch(/^403 /);
      }
    }
    for (const subject of ['reader', 'N.X.LOUD'])
      expect(await api.refusal('POST', '/api/tokens', { subject })).toMatch(/^403 /);
    expect(await api.refusal('PATCH', '/api/admins/reader', { roles })).toMatch(/^403 .*read bodies/);
    for (const url of ['admins/reader', 'children/N.X.K?force=true'])
      expect(await api.refusal('DELETE', `/api/${url}`)).toMatch(/^403 /);
    expect((await api.get('/api/admins')).items.map(({ name }) => name)).toEqual(['local', 'reader']);
    await api.patch('/api/subscribers/N.X.LOUD', { owner: 'Depot' });
    await api.patch('/api/subscribers/N.X.LOUD', { password: 'mine', rights: null });
  });

  it("hides no other branch's address behind a local name, though it has the whole node", async () => {
    const node = await TestNode.start('R.N', {
      admins: [{ name: 'node', password, roles: [{ role: 'administrator', branch: 'R.N' }] }],
    });
    const api = await apiAs(node, 'node');
    expect(await api.refusal('POST', '/api/queues', { name: 'R.FAR.ASOUP', readers: [] })).toMatch(
      /^403 .*over R.FAR.ASOUP/,
    );
    expect(await api.refusal('POST', '/api/subscribers', { address: 'R.FAR.ASOUP', password })).toMatch(/^403 /);
    await api.post('/api/queues', { name: 'orders.in', readers: ['*'] });
    await api.patch('/api/queues/orders.in', { readers: ['R.N.A'] });
  });
});

it('narrows roles to exactly what both sides allow', () => {
  const branch = fc.constantFrom(undefined, 'R', 'R.A', 'r:a', 'R.A.B', 'R.AB', 'X');
  const grants = fc.array(fc.record({ role: fc.constantFrom(...ROLES), branch, readBodies: fc.boolean() }), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(grants, grants, fc.constantFrom(...ROLES, 'readBodies'), branch, (left, right, need, address = '*') => {
      expect(permits(commonRoles(left, right), need, address)).toBe(
        permits(left, need, address) && permits(right, need, address),
      );
    }),
    { seed, numRuns: 1000 },
  );
});

describe('a subscriber', () => {
  async function start(own = {}) {
    const node = await TestNode.start('N');
    await node.change(putting('subscribers', { address: 'N.D', password, ...own }));
    return { node, root: await apiAs(node, 'admin'), api: await apiAs(node, 'N.D') };
  }
  const create = (api, address, rest) => api.refusal('POST', '/api/subscribers', { address, password, ...rest });

  it('changes its own password, which cuts its connections', async () => {
    const { node, root, api } = await start();
    const { token } = await root.post('/api/tokens', { subject: 'N.D' });
    const { access_token } = await root.post('/auth-common/auth', { ident_token: token });
    const change = ['PUT', '/api/password', { password: 'another' }];
    expect(await api.refusal(...change, { Authorization: `Bearer ${access_token}` })).toMatch(
      /^403 .*with the password/,
    );
    const client = await node.login('D');
    await api.put(...change.slice(1));
    expect((await client.ended).description).toMatch(/changed/);
    expect((await api.ask('GET', '/api/whoami')).status).toBe(401);
    await node.login('D', { password: 'another' });
    expect(await (await apiAs(node, 'N.A')).refusal(...change)).toMatch(/^409 .*from the config/);
  });

  it('makes sub-subscribers with their own queues and passwords, which stay its own', async () => {
    const { node, root, api } = await start();
    const url = '/api/subscribers/N.D.DESK';
    await api.post('/api/subscribers', { address: 'N.D.DESK', password: 'own', createdBy: 'N.A' });
    await (await node.login('A')).send('N.D.DESK', 'for the desk');
    expect(bodies(await (await node.login('N.D.DESK', { password: 'own' })).receive('N.D.DESK'))).toEqual([
      'for the desk',
    ]);
    await root.put(url, { queue: { maxMessages: 5 } });
    expect(await api.put(url, { ...(await api.get(url)), owner: 'Desk' })).toMatchObject({
      createdBy: 'N.D',
      owner: 'Desk',
    });
    expect(await api.refusal('PUT', url, {})).toMatch(/^403 queue: only an administrator/);
    expect(await create(await apiAs(node, 'N.D.DESK', 'own'), 'N.D.DESK.X')).toMatch(/^403 .*cannot make others/);
    await root.post('/api/subscribers', { address: 'N.D.ADMINS', password });
    expect((await api.get('/api/subscribers')).items.map(({ address }) => address)).toEqual(['N.D.DESK']);
    for (const method of ['GET', 'PUT', 'PATCH', 'DELETE']) {
      for (const address of ['N.D.ADMINS', 'N.D', 'N.A']) {
        expect(
          await api.refusal(method, `/api/subscribers/${address}`, method === 'GET' ? undefined : { password }),
        ).toMatch(/^403 /);
      }
    }
    await api.remove(url);
    expect((await root.get('/api/audit?limit=1')).items).toMatchObject([
      { actor: 'N.D', action: 'subscribers.delete' },
    ]);
    await root.put('/api/states/N.D', { state: 'suspended' });
    expect(await create(api, 'N.D.LATE')).toBe('403 N.D is suspended');
  });

  it('gives them no address, key or right that is not its own', async () => {
    const { root, api } = await start({ rights: { send: ['N.A'], broadcast: ['N.D'] } });
    await root.post('/api/groups', { address: 'N.D.G', members: ['N.A'] });
    for (const address of ['N.DX', 'N.A.X', 'N.D.G', 'N.D.G.X'])
      expect(await create(api, address), address).toMatch(/^403 /);
    for (const keys of [
      { login: 'desk' },
      { password: null, ldap: true },
      { password: null, passwordHash: await hashPassword('x') },
      { certificate: true },
      { stdp: { id: '(11 8004 7)15', connect: '127.0.0.1:1' } },
      { queue: { maxSize: 'unlimited' } },
      { rights: { send: ['N'] } },
      { rights: { receive: ['N.A'] } },
    ]) {
      expect(await create(api, 'N.D.X', keys), JSON.stringify(keys)).toMatch(/^403 /);
    }
    expect(await create(api, 'N.D.X', { rights: { send: ['N.A.DESK'], broadcast: ['N.D.X'] } })).toMatch(/^201 /);
  });

  it('makes at most 1,000, however many it asks for at once', async () => {
    const { node, api } = await start();
    const made = { passwordHash: await hashPassword(password), createdBy: 'N.D' };
    await node.change(...range(998).map((number) => putting('subscribers', { address: `N.D.S${number}`, ...made })));
    const answers = await Promise.all(range(5).map((number) => create(api, `N.D.LATE${number}`)));
    expect(answers.filter((answer) => /^403 .*may make 1000/.test(answer))).toHaveLength(3);
    expect((await api.get('/api/subscribers')).total).toBe(1000);
  });
});

describe("a branch's administrator who may read the whole node", () => {
  async function start() {
    const own = { role: 'administrator', branch: 'N.X' };
    const node = await TestNode.start('N', {
      admins: [
        { name: 'admin', password },
        { name: 'local', password, roles: [own] },
        { name: 'wide', password, roles: [own, { role: 'auditor' }] },
      ],
      subscribers: [{ address: 'N.X.STRONG', password: 'right', rights: { receive: ['N'] } }],
    });
    const [root, api, wide] = await Promise.all(['admin', 'local', 'wide'].map((name) => apiAs(node, name)));
    return { node, root, api, wide };
  }

  it("cannot tell a config's password from a wrong guess", async () => {
    const { wide } = await start();
    const failureOf = async (document) => {
      const { id } = await wide.post('/api/apply?dryRun=true', document);
      await expect.poll(async () => (await wide.get(`/api/jobs/${id}`)).state).not.toBe('running');
      return (await wide.get(`/api/jobs/${id}`)).failure?.status;
    };
    for (const guess of [password, 'wrong'])
      expect(await failureOf({ admins: [{ name: 'admin', password: guess }] }), guess).toBe(403);
    for (const guess of ['right', 'wrong'])
      expect(await wide.refusal('PATCH', '/api/subscribers/N.X.STRONG', { password: guess }), guess).toMatch(/^403 /);
  });

  it("finds its work on admins and dead letters in the audit, and not others'", async () => {
    const { node, root, api } = await start();
    const roles = ['N.X.A', 'N.X.B'].map((branch) => ({ role: 'auditor', branch }));
    await api.post('/api/admins', { name: 'deputy', password, roles });
    await api.post('/api/tokens', { subject: 'deputy' });
    await root.patch('/api/admins/deputy', { roles: [{ role: 'auditor', branch: 'N.XY' }] });
    await api.post('/api/subscribers', { address: 'N.X.GONE', password });
    await (await node.login('N.X.STRONG', { password: 'right' })).send('N.X.GONE', 'lost');
    await api.remove('/api/subscribers/N.X.GONE?force=true');
    await expect.poll(() => api.post('/api/dead-letters/purge', { all: true })).toEqual({ count: 1 });
    expect((await api.get('/api/audit')).items.map(({ action }) => action).join(' ')).toBe(
      'messages.purge subscribers.delete subscribers.create tokens.create admins.create',
    );
  });

  it('cannot reach a queue of the node through the maker of its reader', async () => {
    const { root, api } = await start();
    await api.post('/api/subscribers', { address: 'N.X.A', password });
    await root.post('/api/subscribers', { address: 'N.X.A.SUB', password, createdBy: 'N.X.A' });
    await root.post('/api/queues', { name: 'payroll', readers: ['N.X.A.SUB'] });
    expect(await api.refusal('PATCH', '/api/subscribers/N.X.A', { password: 'mine' })).toMatch(/^403 /);
  });

  it("learns neither who has a login, nor where others' groups and aliases lead", async () => {
    const { root, api } = await start();
    await root.post('/api/subscribers', { address: 'N.HIDDEN', login: 'desk', password });
    for (const [collection, document] of [
      ['subscribers', { address: 'N.X.A', login: 'desk', password }],
      ['admins', { name: 'desk', password, roles: [{ role: 'auditor', branch: 'N.X' }] }],
    ]) {
      expect(await api.refusal('POST', `/api/${collection}`, document)).toMatch(/^409 desk is taken(?!.*HIDDEN)/);
    }
    await root.post('/api/groups', { address: 'N.GROUP', members: ['N.HIDDEN'] });
    await root.post('/api/aliases', { address: 'N.ALIAS', to: 'N.HIDDEN' });
    for (const to of ['N.GROUP', 'N.ALIAS']) {
      await api.put('/api/aliases/N.X.PEEK', { to });
      expect(await api.refusal('GET', '/api/routing?to=N.X.PEEK')).toMatch(
        `403 This takes the role auditor over ${to}`,
      );
    }
    await api.put('/api/aliases/N.X.PEEK', { to: 'N.HIDDEN' });
    expect((await api.get('/api/routing?to=N.X.PEEK')).total).toBe(1);
  });
});

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { RawCore } from './core/raw-core.ts';
import { PASSWORD } from './kit/client.ts';
import { ask, greeted, keptLog, settingsOf, statusOf, unauthorized } from './kit/logins.ts';
import { TestPki } from './kit/pki.ts';
import { seed } from './kit/property-seed.ts';
import { BASE, groupDn, personDn, SERVICE, Slapd } from './kit/slapd.ts';
import { TestNode } from './kit/tree.ts';

const pki = new TestPki();
const otherPki = new TestPki('Another CA');
const ONE = ['one', 'password one'];
const GROUPS = [
  { dn: groupDn('chiefs'), roles: [{ role: 'administrator', readBodies: true }] },
  { dn: groupDn('watchers'), roles: [{ role: 'auditor', branch: 'N.A' }] },
  { dn: groupDn('deleted'), roles: [{ role: 'operator' }] },
];

const loginsOf = (server, keys = {}) =>
  settingsOf({ ldap: { urls: [server.url], bind: SERVICE, base: BASE, groups: GROUPS, ...keys } }).logins;

async function start(keys = {}, settings = {}, tls = undefined) {
  const server = await Slapd.start(tls);
  for (const name of ['one', 'two', 'outsider', 'admin', 'app']) await server.addPerson(name, `password ${name}`);
  await server.addGroup('chiefs', 'one', 'admin');
  await server.addGroup('watchers', 'two');
  const { lines, log } = keptLog();
  const node = await TestNode.start('N', { logins: loginsOf(server, keys), log, ...settings });
  return { server, node, lines };
}

const as = (node, [name, password]) => node.login(name, { password });
const principals = (node) => [...node.broker.logins.keys()].map(({ account }) => account.principal);

describe('a person in a mapped group', () => {
  test("logs in with the group's roles, and nobody else does", async () => {
    const { node } = await start();
    await as(node, ['TWO', 'password two']);
    expect(principals(node)).toEqual([{ kind: 'admin', name: 'two (LDAP)', roles: GROUPS[1].roles }]);
    await (await as(node, ONE)).receiver('DLQ');
    expect(await statusOf(node, ONE)).toBe(200);
    expect((await ask(node, ['two', 'password two'], '/api/tokens', { subject: 'N.A' })).status).toBe(403);
    expect((await greeted(node)).mechanisms).toEqual(['PLAIN']);
    const refused = [
      ['one', 'password two'],
      ['outsider', 'password outsider'],
      ['nobody', 'password one'],
    ];
    expect(await Promise.all(refused.map((each) => statusOf(node, each)))).toEqual([401, 401, 401]);
  });

  test('is not let in by an empty password, by a filter in the name, or by a name that two have', async () => {
    const { server, node } = await start();
    await server.addPerson('odd', 'пароль', 'o*(d)\\$&');
    await server.addPerson('twin', 'password two', 'two');
    await server.modify(groupDn('chiefs'), 'add', 'member', personDn('odd'));
    const names = ['on*', '*ne', 'one)(uid=*', 'one\0', '\\6fne', '$`one'];
    const refused = [['one', ''], ['two', 'password two'], ...names.map((name) => [name, ONE[1]])];
    expect(await Promise.all(refused.map((each) => statusOf(node, each)))).toEqual(refused.map(() => 401));
    expect(await statusOf(node, ['o*(d)\\$&', 'пароль'])).toBe(200);
    expect(server.logged(/BIND dn="cn=(one|two|twin)/)).toEqual([]);
  });

  test('cannot take the name of an entry, in any spelling, and gives way to a new one', async () => {
    const { node } = await start();
    for (const name of ['admin', ' Admin ']) expect(await statusOf(node, [name, 'password admin'])).toBe(401);
    const one = await as(node, ONE);
    await node.change(putting('admins', { name: 'one', password: PASSWORD, roles: [] }));
    expect(await one.ended).toMatchObject(unauthorized);
    expect(await statusOf(node, ['one ', ONE[1]])).toBe(401);
  });

  test('is cut on leaving the group or its mapping, and not by an outage', async () => {
    const { server, node, lines } = await start({ recheck: '100ms' });
    const [one, two] = [await as(node, ONE), await as(node, ['two', 'password two'])];
    await server.stop();
    await expect.poll(() => lines.join()).toContain('the LDAP server cannot be used');
    await server.run();
    await expect.poll(() => lines.join()).toContain('the LDAP server is back');
    expect(principals(node)).toHaveLength(2);
    await server.modify(groupDn('chiefs'), 'delete', 'member', personDn('one'));
    expect(await one.ended).toMatchObject(unauthorized);
    expect(await statusOf(node, ONE)).toBe(401);
    expect(principals(node)).toHaveLength(1);
    node.reload({ logins: loginsOf(server, { groups: GROUPS.slice(0, 1) }) });
    expect(await two.ended).toMatchObject(unauthorized);
  });
});

test("a recheck cuts a disabled account and an old password, but not one that a stranger's guesses have locked", async () => {
  const subscribers = [{ address: 'N.A', login: 'app', ldap: true }];
  const { server, node } = await start({ recheck: '100ms' }, { subscribers });
  await server.addLockOut();
  const [one, two, app] = await Promise.all(['one', 'two', 'app'].map((name) => as(node, [name, `password ${name}`])));
  for (const guess of 'abc') await statusOf(node, ['app', guess]);
  const locked = () => server.edit((client) => client.search(BASE, { filter: '(pwdAccountLockedTime=*)' }));
  expect((await locked()).searchEntries).toMatchObject([{ dn: personDn('app') }]);
  await server.modify(personDn('one'), 'replace', 'pwdAccountLockedTime', '000001010000Z');
  await expect.poll(() => principals(node)).toHaveLength(2);
  expect(await one.ended).toMatchObject(unauthorized);
  expect(await statusOf(node, ONE)).toBe(401);
  // The server keeps the time of a change in whole seconds.
  await expect
    .poll(async () => {
      await server.modify(personDn('two'), 'replace', 'userPassword', `new ${Date.now()}`);
      return principals(node);
    })
    .toHaveLength(1);
  expect(await two.ended).toMatchObject(unauthorized);
  await app.send('N.A', 'still here');
});

test('no name that a stranger gives makes the server count as down', async () => {
  const { node, lines } = await start();
  const odd = fc.string({ unit: fc.constantFrom(...' \\*()=~<>&|!$,+"#;a2я\u00a0\u2028\u{1f682}'), minLength: 1 });
  const names = [...fc.sample(odd, { seed, numRuns: 100 }), 'я'.repeat(255)];
  const statuses = await Promise.all(names.map((name) => statusOf(node, [name, 'guess'])));
  expect(names.filter((_, index) => statuses[index] !== 401)).toEqual([]);
  expect(lines.join()).not.toContain('cannot be used');
});

test('an entry with ldap: true has its password checked there, and is cut when its person goes', async () => {
  const subscribers = [{ address: 'N.A', login: 'app', ldap: true }];
  const { server, node } = await start({ recheck: '100ms' }, { subscribers });
  const a = await as(node, ['N.A', 'password app']);
  await a.send('N.A', 'by AMQP');
  expect((await ask(node, ['app', 'password app'], '/queues/N.A', { by: 'REST' })).status).toBe(201);
  const core = await RawCore.open(node.port, 'app', { password: 'password app' });
  expect(await statusOf(node, ['app', 'password one'], '/queues/N.A')).toBe(401);
  await server.edit((client) => client.del(personDn('app')));
  expect(await a.ended).toMatchObject(unauthorized);
  await core.closed;
  expect(await statusOf(node, ['app', 'password app'], '/queues/N.A')).toBe(401);
});

test('a login is remembered for the time of the cache, and a new password works at once', async () => {
  const { server, node } = await start();
  await Promise.all([1, 2, 3].map(() => statusOf(node, ONE)));
  await server.modify(personDn('one'), 'replace', 'userPassword', 'new');
  expect(await statusOf(node, ONE)).toBe(200);
  expect(await statusOf(node, ['one', 'new'])).toBe(200);
  expect(await statusOf(node, ONE)).toBe(401);
  node.reload({ logins: loginsOf(server, { cache: '200ms' }) });
  expect(await statusOf(node, ['one', 'new'], '/queues/N.A')).toBe(200);
  await server.modify(personDn('one'), 'replace', 'userPassword', 'newer');
  await expect.poll(() => statusOf(node, ['one', 'new'], '/queues/N.A')).toBe(401);
});

test('local accounts do not wait for a server that hangs or is down, and LDAP recovers after a restart', async () => {
  const { server, node, lines } = await start({ timeout: '10s', cache: '0s' });
  void server.process.signal('SIGSTOP');
  const answers = [];
  const waiting = Array.from({ length: 20 }, async () => answers.push(await ask(node, ONE, '/api/status')));
  await (await node.login('A')).send('N.B', 'meanwhile');
  expect(await statusOf(node, ['admin'])).toBe(200);
  expect(answers).toEqual([]);
  await server.process.signal('SIGKILL');
  await Promise.all(waiting);
  expect(new Set(answers.map(({ status, headers }) => `${status} ${headers.get('retry-after')}`))).toEqual(
    new Set(['503 1']),
  );
  await server.run();
  await expect.poll(() => statusOf(node, ONE)).toBe(200);
  for (const secret of [SERVICE.password, ONE[1]]) expect(lines.join()).not.toContain(secret);
});

test('the next server is asked when one does not answer in time', async () => {
  const { server, node, lines } = await start();
  const hung = await Slapd.start();
  void hung.process.signal('SIGSTOP');
  node.reload({ logins: loginsOf(server, { urls: [hung.url, server.url], timeout: '1s' }) });
  expect(await statusOf(node, ONE)).toBe(200);
  expect(lines.join()).toContain('no answer within 1000 ms');
});

test('StartTLS and ldaps carry the password only to a server that the CA vouches for', async () => {
  const { server, node } = await start({ ca: pki.ca }, {}, pki.node('LDAP'));
  for (const url of [server.url, server.secureUrl]) {
    node.reload({ logins: loginsOf(server, { urls: [url], ca: otherPki.ca }) });
    expect(await statusOf(node, ONE)).toBe(503);
    node.reload({ logins: loginsOf(server, { urls: [url], ca: pki.ca }) });
    expect(await statusOf(node, ONE)).toBe(200);
  }
  const binds = () => server.logged(/BIND dn="cn=one.* ssf=/).map((line) => / ssf=[1-9]/.test(line));
  await expect.poll(binds).toEqual([true, true]);
});

test.each([
  ['has no TLS', () => undefined],
  ["shows another host's certificate", () => pki.node('ELSEWHERE', ['ldap.example.org'])],
])('a server that %s gets no password after StartTLS', async (_, tls) => {
  const { server, node } = await start({ ca: pki.ca }, {}, tls());
  expect(await statusOf(node, ONE)).toBe(503);
  expect(server.logged(/BIND dn="cn=one/)).toEqual([]);
});

test('the config starts TLS beyond loopback unless told not to, and refuses what cannot be safe', () => {
  const far = { urls: ['ldap://ldap.example.org'], base: BASE };
  const serversOf = (ldap) => settingsOf({ ldap }).logins.ldap.servers;
  expect(serversOf(far)).toMatchObject([{ startTls: true }]);
  expect(() => serversOf({ ...far, startTls: false })).toThrow(/ldap.urls\[0\].*in the clear/);
  expect(serversOf({ ...far, startTls: false, allowPlaintext: true })).toMatchObject([{ startTls: false }]);
  expect(() => serversOf({ ...far, userFilter: '(uid=*)' })).toThrow(/fit everyone/);
  expect(() => serversOf({ ...far, bind: { dn: SERVICE.dn, password: '' } })).toThrow(/it is (empty|missing)/);
  expect(() => settingsOf({ admins: [{ name: 'x', ldap: true }] })).toThrow(/needs the section "ldap"/);
  expect(() => settingsOf({ ldap: far, admins: [{ name: 'x', ldap: true, password: 'p' }] })).toThrow(/keep either/);
});

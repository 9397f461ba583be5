import { expect, it } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import {
  ACCOUNT_SESSIONS_MAX,
  SESSION_IDLE_MS,
  SESSION_LIFETIME_MS,
  Sessions,
} from '../node/directory/login/sessions.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { settingsOf } from './kit/logins.ts';
import { BASE, groupDn, personDn, SERVICE, Slapd } from './kit/slapd.ts';
import { TestNode } from './kit/tree.ts';
import { basic } from './rest-kit.ts';

const CONSOLE = { 'AOS2-Console': '1' };
const DESK = { address: 'N.DESK', password: PASSWORD };

/** Keeps its cookie as a browser would. */
async function browserAt(node, user, password = PASSWORD) {
  const api = await apiAs(node, undefined);
  const browser = {
    cookie: '',
    async ask(method, url, body = undefined, headers = CONSOLE) {
      const answer = await api.ask(method, url, body, { Cookie: `other=1; ${browser.cookie}`, ...headers });
      browser.cookie = answer.headers.get('set-cookie')?.split(';')[0] ?? browser.cookie;
      return answer;
    },
    status: async () => (await browser.ask('GET', '/api/whoami')).status,
  };
  browser.login = await browser.ask('POST', '/api/session', { user, password });
  return browser;
}

it('logs a browser in and out, with a cookie that no script and no other site gets', async () => {
  const node = await TestNode.start();
  const browser = await browserAt(node, 'admin');
  const { login, cookie } = browser;
  expect(login.body).toMatchObject({ node: 'N', name: 'admin', kind: 'admin' });
  expect(login.headers.get('set-cookie')).toMatch(/^aos2-\w+=[\w-]{43}; Path=\/api; HttpOnly; SameSite=Strict$/);
  expect((await browser.ask('GET', '/api/whoami', undefined, {})).body).toEqual(login.body);
  expect((await browser.ask('DELETE', '/api/session')).headers.get('set-cookie')).toContain('Max-Age=0');
  browser.cookie = cookie;
  expect(await browser.status()).toBe(401);
  const behindTls = { Origin: (await node.http()).replace('http:', 'https:') };
  const secure = await browser.ask('POST', '/api/session', { user: 'admin', password: PASSWORD }, behindTls);
  expect(secure.headers.get('set-cookie')).toMatch(/; Secure$/);
  const other = await browserAt(await TestNode.start(), 'admin');
  expect(other.cookie.split('=')[0]).not.toBe(cookie.split('=')[0]);
});

it("never calls up the browser's own prompt, nor takes its cached credentials", async () => {
  const browser = await browserAt(await TestNode.start(), 'admin', 'wrong');
  const cached = await browser.ask('GET', '/api/whoami', undefined, { ...CONSOLE, Authorization: basic('admin') });
  for (const { status, headers } of [browser.login, cached]) {
    expect([status, headers.get('www-authenticate'), headers.get('set-cookie')]).toEqual([401, null, null]);
  }
});

it("downloads as the session's account, whatever credentials the browser has cached", async () => {
  const browser = await browserAt(await TestNode.start(), 'N.A');
  expect((await browser.ask('GET', '/api/export', undefined, { Authorization: basic('admin') })).status).toBe(403);
});

it("takes a change only with the console's header, and only from its own site", async () => {
  const browser = await browserAt(await TestNode.start(), 'admin');
  const statuses = [];
  for (const headers of [{}, { ...CONSOLE, 'Sec-Fetch-Site': 'same-site' }, CONSOLE]) {
    statuses.push((await browser.ask('POST', '/api/subscribers', DESK, headers)).status);
  }
  expect(statuses).toEqual([403, 403, 201]);
});

it('renews the session that changes the password, given the old one, and ends the others', async () => {
  const node = await TestNode.start();
  await node.change(putting('subscribers', DESK));
  const [one, other] = [await browserAt(node, 'n.desk'), await browserAt(node, 'N.DESK')];
  const statuses = [];
  for (const current of [undefined, 'wrong', PASSWORD]) {
    statuses.push((await one.ask('PUT', '/api/password', { current, password: 'another one' })).status);
  }
  expect([...statuses, await one.status(), await other.status()]).toEqual([400, 403, 204, 200, 401]);
});

it('changes the password of an entry that has been edited since the login, and keeps the edit', async () => {
  const node = await TestNode.start();
  const admin = await apiAs(node, 'admin');
  await admin.post('/api/subscribers', DESK);
  const browser = await browserAt(node, 'N.DESK');
  await admin.patch('/api/subscribers/N.DESK', { rights: { send: [] } });
  expect((await browser.ask('PUT', '/api/password', { current: PASSWORD, password: 'another one' })).status).toBe(204);
  expect((await admin.get('/api/subscribers/N.DESK')).rights).toEqual({ send: [] });
});

it('ends a session for good at a suspension or a removal', async () => {
  const node = await TestNode.start();
  const admin = await apiAs(node, 'admin');
  await node.change(putting('subscribers', DESK));
  const first = await browserAt(node, 'N.DESK');
  await admin.put('/api/states/N.DESK', { state: 'suspended' });
  expect((await browserAt(node, 'N.DESK')).login.status).toBe(403);
  await admin.put('/api/states/N.DESK', { state: 'active' });
  const second = await browserAt(node, 'N.DESK');
  expect([await first.status(), await second.status()]).toEqual([401, 200]);
  await node.change(removing('subscribers', 'N.DESK'));
  expect(await second.status()).toBe(401);
});

it('lets in a person from LDAP, until a recheck finds that they have left their group', async () => {
  const server = await Slapd.start();
  for (const name of ['one', 'two']) await server.addPerson(name, 'in LDAP');
  await server.addGroup('duty', 'one', 'two');
  const groups = [{ dn: groupDn('duty'), roles: [{ role: 'operator' }] }];
  const { logins } = settingsOf({ ldap: { urls: [server.url], bind: SERVICE, base: BASE, groups, recheck: '100ms' } });
  const browser = await browserAt(await TestNode.start('N', { logins }), 'one', 'in LDAP');
  expect((await browser.ask('GET', '/api/whoami')).body).toMatchObject({ name: 'one (LDAP)', roles: groups[0].roles });
  await server.modify(groupDn('duty'), 'delete', 'member', personDn('one'));
  await expect.poll(browser.status).toBe(401);
});

it('ends sessions that are idle, old or too many, and with the access token that opened them', () => {
  let now = 0;
  const sessions = new Sessions(() => now);
  const account = { key: 'A', principal: { kind: 'admin' }, proof: { method: 'password' } };
  const [idle, busy] = [sessions.open(account), sessions.open(account)];
  const byToken = sessions.open({ ...account, proof: { method: 'token', expiresAt: 5 } });
  now = 5;
  expect(sessions.use(byToken)).toBeUndefined();
  for (; now < SESSION_LIFETIME_MS; now += SESSION_IDLE_MS - 1) {
    expect(sessions.use(busy)).toBe(account);
    if (now > SESSION_IDLE_MS) expect(sessions.use(idle)).toBeUndefined();
  }
  now = SESSION_LIFETIME_MS;
  expect(sessions.use(busy)).toBeUndefined();
  const another = sessions.open({ ...account, key: 'B' });
  const secrets = Array.from({ length: ACCOUNT_SESSIONS_MAX + 1 }, () => sessions.open(account));
  expect([another, ...secrets].filter((secret) => !sessions.use(secret))).toEqual([secrets[0]]);
});

it('lets no subscriber fill the node with the sessions of those that it has made', () => {
  const sessions = new Sessions(() => 0, 4);
  const open = (key, createdBy = undefined) =>
    sessions.open({ key, secret: { createdBy }, principal: { kind: 'subscriber' }, proof: { method: 'password' } });
  const secrets = [open('A'), open('B.1', 'B'), open('B.2', 'B'), open('B.3', 'B'), open('C'), open('D')];
  expect(secrets.map((secret) => sessions.use(secret)?.key)).toEqual(['A', undefined, undefined, 'B.3', 'C', 'D']);
  expect(() => open('E')).toThrow('The node has 4 sessions already');
});

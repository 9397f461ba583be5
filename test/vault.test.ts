import { generateKeyPairSync } from 'node:crypto';
import { SignJWT } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { ask, buyTokens, settingsOf, statusOf } from './kit/logins.ts';
import { TestNode } from './kit/tree.ts';

const [ONE, TWO] = ['1', '2'].map((digit) => digit.repeat(32));
const FAR = { name: 'FAR', kind: 'amqp', urls: ['amqp://127.0.0.1:1'], user: 'aos', password: 'hush-hush' };
const CONNECTOR = { ...FAR, targets: [{ name: 'IN.*', senders: ['N.A'] }] };
const LEAK = /hush-hush|PRIVATE KEY/;

const passwordOf = (node) => node.broker.directory.entries.connectors.get('FAR').password;
const publicKeyOf = async (node) => (await ask(node, null, '/auth-common/key')).text;
const kidsOf = async (node) => (await ask(node, null, '/auth-common/jwks')).json.keys.map(({ kid }) => kid);
const eventsOf = (node) => JSON.stringify(node.status().events);
const marksOf = async (node) => {
  await node.broker.store.committer.flushed();
  return [...node.broker.store.state.marks].join();
};

async function everythingIn({ database }) {
  let everything = '';
  for (const { name } of await database.query("SELECT tablename name FROM pg_tables WHERE schemaname = 'aos2'")) {
    for (const row of await database.query(`SELECT * FROM "${name}"`)) {
      for (const value of Object.values(row)) everything += Buffer.isBuffer(value) ? value : JSON.stringify(value);
    }
  }
  return everything;
}

async function startWith(node, secrets) {
  await node.stop();
  node.settings.secrets = secrets;
  return node.start();
}

test('a secret reaches no table as it is, and a copy of the database opens with the same config', async () => {
  const node = await TestNode.start('N', { secrets: { key: ONE } });
  await (await apiAs(node, 'admin')).post('/api/connectors', CONNECTOR);
  const { access } = await buyTokens(node, 'admin');
  await node.stop();
  const everything = await everythingIn(node);
  expect(everything).toContain('127.0.0.1:1');
  expect(everything).not.toMatch(LEAK);
  const restored = await TestNode.start('N', { database: await node.database.copy(), secrets: { key: ONE } });
  expect([passwordOf(restored), await statusOf(restored, access)]).toEqual(['hush-hush', 200]);
  await restored.change(removing('connectors', 'FAR'));
  expect(await marksOf(restored)).not.toContain('connectors FAR');
});

test('without a key a secret is refused, and a reload brings one', async () => {
  const node = await TestNode.start('N', { secrets: undefined });
  const api = await apiAs(node, 'admin');
  expect(await api.refusal('POST', '/api/connectors', CONNECTOR)).toMatch(/^400 .*add "secrets: /);
  await api.post('/api/connectors', { ...CONNECTOR, user: undefined, password: undefined });
  const publicKey = await publicKeyOf(node);
  node.reload({ secrets: settingsOf({ secrets: { key: ONE } }).secrets });
  await api.put('/api/connectors/FAR', CONNECTOR);
  expect(await marksOf(node)).not.toMatch(LEAK);
  expect(await publicKeyOf(await node.restart())).toBe(publicKey);
  expect(() => settingsOf({ secrets: { key: 'short' } })).toThrow(/secrets.key: it is too short/);
});

test('without a key no table has what signs tokens, and they still hold wherever the node goes on', async () => {
  const node = await TestNode.start('N', { secrets: undefined });
  const first = await buyTokens(node, 'N.A');
  const [kid] = await kidsOf(node);
  const running = await everythingIn(node);
  expect(running).toContain('PUBLIC KEY');
  for (const secret of [LEAK, first.identity.slice(-43), first.access, first.refresh])
    expect(running).not.toMatch(secret);

  const standby = await TestNode.create('N', { database: node.database, secrets: undefined });
  void standby.run();
  await node.stop();
  await standby.active();
  const open = await standby.login('A', { password: first.access });
  const second = await buyTokens(standby, 'admin');
  await open.send('N.B', 'a further key cuts nothing');
  expect(await kidsOf(standby)).toEqual([expect.not.stringContaining(kid), kid]);
  await standby.stop();
  expect(await everythingIn(node)).not.toMatch(LEAK);

  const restored = await TestNode.start('N', { database: await node.database.copy(), secrets: undefined });
  const statuses = async () => [
    await statusOf(restored, first.access, '/api/whoami'),
    await statusOf(restored, second.access),
  ];
  expect(await statuses()).toEqual([200, 200]);
  await ask(restored, ['admin'], '/api/token-key', undefined, 'POST');
  expect(await statuses()).toEqual([401, 401]);
  await restored.restart();
  expect(await statuses()).toEqual([401, 401]);
});

test('a public key is forgotten with the last token that it can have signed', async () => {
  const node = await TestNode.start('N', { secrets: undefined });
  const { access } = await buyTokens(node, 'admin', { accessLifetime: '10m' });
  await node.restart();
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 540_000);
  onTestFinished(() => clock.mockRestore());
  expect([await statusOf(node, access), (await kidsOf(node)).length]).toEqual([200, 2]);
  clock.mockReturnValue(Date.now() + 60_000);
  expect([await statusOf(node, access), (await kidsOf(node)).length]).toEqual([401, 1]);
});

test('the signing key alone holds up no standby and no reload, whatever their keys', async () => {
  const node = await TestNode.start('N', { secrets: { key: ONE } });
  const { access } = await buyTokens(node, 'admin');
  await node.broker.store.checkpoint();
  const standby = await TestNode.create('N', { database: node.database, secrets: { key: TWO } });
  void standby.run();
  await expect.poll(() => standby.status().cause).toBe('another process is active on this database');
  await node.stop();
  await standby.active();
  await expect.poll(() => eventsOf(standby)).toMatch(/signs tokens is replaced, as no key in the config opens it/);
  await buyTokens(standby, 'admin');
  standby.reload({ secrets: undefined });
  expect(await marksOf(standby)).not.toMatch(/PRIVATE KEY|secret token key/);
  expect(await statusOf(standby, access)).toBe(200);
});

test("a credential is refused in a stored service's headers and URL", async () => {
  const node = await TestNode.start();
  const api = await apiAs(node, 'admin');
  const service = { address: 'N.WEB', url: 'http://127.0.0.1:1/' };
  const joined = ['X-Authorization', 'authtoken', 'CLIENTSECRET', 'X-AuthKey', 'jwt', 'sig', 'pwd'];
  for (const name of ['X-Api-Key', 'apikey', 'X-Auth-Token', 'clientSecret', 'access_token', 'key', ...joined]) {
    for (const keys of [{ headers: { [name]: 'hush-hush' } }, { url: `${service.url}?a=1&${name}=hush-hush` }]) {
      const refusal = await api.refusal('POST', '/api/services', { ...service, ...keys });
      expect(refusal).toMatch(new RegExp(`^400 .*${name} looks like a credential.*"tokenHeader"`));
    }
  }
  const headers = { 'X-Routing-Key': 'a', 'X-Author': 'b' };
  await api.post('/api/services', { ...service, headers, token: 'hush-hush', tokenHeader: 'X-Api-Key' });
  expect(await marksOf(node)).not.toMatch(LEAK);
});

test("a credential in the headers or URL of a config's service is not shown, exported or found", async () => {
  const url = 'http://127.0.0.1:1/?a=1&access_token=';
  const listed = { address: 'N.WEB', url: `${url}hush-hush`, headers: { 'X-Api-Key': 'hush-hush', 'X-Author': 'b' } };
  const node = await TestNode.start('N', { services: settingsOf({ services: [listed] }).services });
  const api = await apiAs(node, 'admin');
  const shown = { url: `${url}***`, headers: { 'X-Api-Key': '***', 'X-Author': 'b' } };
  expect(await api.get('/api/services/N.WEB')).toMatchObject(shown);
  expect((await api.get('/api/export?withConfig=true')).services).toMatchObject([shown]);
  const found = async (text) => (await api.get(`/api/services?search=${text}`)).items.length;
  expect([await found('access_token'), await found('hush')]).toEqual([1, 0]);
  expect(JSON.stringify([await api.get('/api/services'), node.status()])).not.toMatch(LEAK);
  expect(node.broker.directory.entries.services.get('N.WEB')).toMatchObject(listed);
});

test('a wrong key loses nothing, and an old one is replaced', async () => {
  const node = await TestNode.start('N', { secrets: { key: ONE } });
  await node.change(putting('connectors', CONNECTOR));
  for (const secrets of [undefined, { key: TWO }]) {
    expect(() => node.reload({ secrets })).toThrow(/lacks the key of .*connectors FAR/);
    await expect(startWith(node, secrets)).rejects.toThrow(/lacks the key of .*connectors FAR/);
    await startWith(node, { key: ONE });
  }
  node.reload({ secrets: { key: TWO, oldKeys: [ONE] } });
  await startWith(node, { key: TWO });
  await startWith(node, { key: ONE, oldKeys: [TWO] });
  expect(passwordOf(await startWith(node, { key: ONE }))).toBe('hush-hush');
});

test('a standby says that its key is wrong before it is needed, and a reload mends that', async () => {
  const node = await TestNode.start('N', { secrets: { key: ONE } });
  await node.change(putting('connectors', CONNECTOR));
  await expect.poll(() => node.database.query("SELECT FROM marks WHERE name LIKE 'secret %'")).toHaveLength(1);
  const standby = await TestNode.create('N', { database: node.database, secrets: { key: TWO } });
  void standby.run();
  await expect.poll(() => standby.status().cause).toMatch(/cannot take over.*lacks the key of .*connectors FAR/);
  standby.reload({ secrets: { key: ONE } });
  await expect.poll(() => standby.status().cause).toBe('another process is active on this database');
  await node.stop();
  await standby.active();
  expect(passwordOf(standby)).toBe('hush-hush');
});

test('a lost key costs the secrets alone, and the node says which', async () => {
  const node = await TestNode.start('N', { secrets: { key: ONE } });
  await node.change(putting('connectors', CONNECTOR));
  await startWith(node, { key: TWO, discardUnreadable: true });
  await expect.poll(() => eventsOf(node)).toMatch(/give them again: entry connectors FAR/);
  await startWith(node, { key: TWO });
  expect(node.broker.directory.entries.connectors.get('FAR')).toEqual({ ...CONNECTOR, password: undefined });
});

test.each([
  [undefined, 'token key', (pem) => pem],
  [undefined, 'secret token key', (plain) => ({ plain })],
  [{ key: ONE }, 'secret token key', (plain) => ({ plain })],
])(
  'what an earlier release stored opens with the keys %j, but its open "%s" is given up',
  async (secrets, mark, stored) => {
    const node = await TestNode.start('N', { secrets });
    const { id } = (await ask(node, ['admin'], '/api/tokens', { subject: 'admin' })).json;
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const token = await new SignJWT({ authID: id })
      .setProtectedHeader({ alg: 'RS256' })
      .setExpirationTime('5m')
      .sign(privateKey);
    node.broker.store.committer.mark('entry connectors FAR', putting('connectors', CONNECTOR));
    node.broker.store.committer.mark(mark, stored(privateKey.export({ type: 'pkcs8', format: 'pem' })));
    await (await node.restart()).restart();
    await (await apiAs(node, 'admin')).put('/api/connectors/FAR', {
      ...CONNECTOR,
      password: undefined,
      owner: 'Wagons',
    });
    expect(passwordOf(node)).toBe('hush-hush');
    expect([await statusOf(node, token), await statusOf(node, (await buyTokens(node, 'admin')).access)]).toEqual([
      401, 200,
    ]);
    expect(await marksOf(node)).not.toContain('PRIVATE KEY');
    expect(eventsOf(node).match(/replaced, as it was stored unencrypted/g)).toHaveLength(1);
    const isExposed = [
      (await marksOf(node)).includes('hush-hush'),
      /add secrets.key: entry connectors FAR/.test(eventsOf(node)),
    ];
    expect(isExposed).toEqual([!secrets, !secrets]);
  },
);

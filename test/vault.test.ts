import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { ask, buyTokens, settingsOf, statusOf } from './kit/logins.ts';
import { TestNode } from './kit/tree.ts';

const [ONE, TWO] = ['1', '2'].map((digit) => digit.repeat(32));
const FAR = { name: 'FAR', kind: 'amqp', urls: ['amqp://127.0.0.1:1'], user: 'aos', password: 'hush-hush' };
const CONNECTOR = { ...FAR, targets: [{ name: 'IN.*', senders: ['N.A'] }] };
const LEAK = /hush-hush|PRIVATE KEY/;

const passwordOf = (node) => node.broker.directory.entries.connectors.get('FAR').password;
const marksOf = async (node) => {
  await node.broker.store.committer.flushed();
  return [...node.broker.store.state.marks].join();
};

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
  let everything = '';
  for (const { name } of await node.database.query("SELECT tablename name FROM pg_tables WHERE schemaname = 'aos2'")) {
    for (const row of await node.database.query(`SELECT * FROM "${name}"`)) {
      for (const value of Object.values(row)) everything += Buffer.isBuffer(value) ? value : JSON.stringify(value);
    }
  }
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
  await buyTokens(node, 'admin');
  expect(await marksOf(node)).toMatch(LEAK);
  node.reload({ secrets: settingsOf({ secrets: { key: ONE } }).secrets });
  await api.put('/api/connectors/FAR', CONNECTOR);
  expect(await marksOf(node)).not.toMatch(LEAK);
  expect(() => settingsOf({ secrets: { key: 'short' } })).toThrow(/secrets.key: it is too short/);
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
  await expect.poll(() => JSON.stringify(node.status().events)).toMatch(/give them again: entry connectors FAR/);
  await startWith(node, { key: TWO });
  expect(node.broker.directory.entries.connectors.get('FAR')).toEqual({ ...CONNECTOR, password: undefined });
});

test.each([[undefined], [{ key: ONE }]])(
  'what an earlier release stored still works, with the keys %j',
  async (secrets) => {
    const node = await TestNode.start('N', { secrets });
    const pem = {
      privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
      publicKeyEncoding: { type: 'spki', format: 'pem' },
    };
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048, ...pem });
    node.broker.store.committer.mark('entry connectors FAR', putting('connectors', CONNECTOR));
    node.broker.store.committer.mark('token key', privateKey);
    await (await node.restart()).restart();
    await (await apiAs(node, 'admin')).put('/api/connectors/FAR', {
      ...CONNECTOR,
      password: undefined,
      owner: 'Wagons',
    });
    expect(passwordOf(node)).toBe('hush-hush');
    expect((await ask(node, null, '/auth-common/key')).text).toContain(publicKey);
    expect(LEAK.test(await marksOf(node))).toBe(!secrets);
  },
);

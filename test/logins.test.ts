import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { deriveVerifier, hashPassword } from '../node/directory/index.ts';
import { Brake } from '../node/directory/login/brake.ts';
import { Scram } from '../node/directory/login/scram.ts';
import { Refusal } from '../node/message/index.ts';
import { RawCore, sessionRequest } from './core/raw-core.ts';
import { Jms, useJms } from './jms/remote.ts';
import { PASSWORD } from './kit/client.ts';
import { state, subscriber } from './kit/directory.ts';
import { CLIENTS } from './kit/java.ts';
import { ask, buyTokens, greeted, keptLog, scram, settingsOf, statusOf, unauthorized } from './kit/logins.ts';
import { TestPki } from './kit/pki.ts';
import { launch, ROOT } from './kit/processes.ts';
import { seed } from './kit/property-seed.ts';
import { TestNode } from './kit/tree.ts';

const pki = new TestPki();
const otherPki = new TestPki('Another CA');
const ODD = 'a=b,c =2C';

useJms();

/** The mechanism that Proton has used, or its error. */
async function proton(node, user, password) {
  const parameters = [join(ROOT, 'test/interop/proton_login.py'), String(node.port), user, password];
  const { stdout, stderr } = await launch('/usr/bin/python3', parameters).finished;
  return stdout.trim() || stderr;
}

describe('SCRAM-SHA-256', () => {
  test('gives the messages of the example in RFC 7677', async () => {
    const nonce = 'rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0';
    const salting = { salt: Buffer.from('W22ZaJ0SNY7soEsUEjb6gQ==', 'base64'), iterations: 4096 };
    const exchange = new Scram('n,,n=user,r=rOprNGfwEbeRWgbNEkqO', nonce.slice(20));
    expect(exchange.challenge(salting)).toBe(`r=${nonce},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`);
    const proof = 'p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=';
    for (const wrong of [`c=biws,r=${nonce}x,${proof}`, `c=eSws,r=${nonce},${proof}`]) {
      expect(() => exchange.answer(wrong)).toThrow(Refusal);
    }
    exchange.answer(`c=biws,r=${nonce},${proof}`);
    expect(exchange.verify(await deriveVerifier('pencil', salting))).toBe(
      'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=',
    );
    expect(exchange.verify(await deriveVerifier('pen', salting))).toBeUndefined();
  });

  test('reads any escaped name, and refuses what it cannot honour', () => {
    const names = fc.string({ unit: fc.constantFrom(...'=,2C3Dя'), minLength: 1 });
    const read = (name) => new Scram(`y,,n=${name.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=x`).name;
    fc.assert(
      fc.property(names, (name) => read(name) === name),
      { seed },
    );
    for (const first of ['p=tls-unique,,n=a,r=x', 'n,a=b,n=a,r=x', 'n,,m=x,n=a,r=x', 'n,,n=a=,r=x', 'n,,n=a,r=']) {
      expect(() => new Scram(first)).toThrow(Refusal);
    }
  });

  test('treats an unknown name like a known one, with a salt that outlasts a restart', async () => {
    const node = await TestNode.start();
    await node.change(subscriber('N.D'));
    const answers = () => Promise.all(['N.A', 'N.D', 'N.NOBODY', 'n:nobody'].map((name) => scram(node, name, 'wrong')));
    const before = await answers();
    const alike = { code: 1, data: 'The user name or the password is wrong', iterations: '4096' };
    expect(before).toEqual(before.map(() => ({ ...alike, salt: expect.stringMatching(/^.{22}==$/) })));
    expect(new Set(before.map(({ salt }) => salt)).size).toBe(3);
    await node.restart();
    expect(await answers()).toEqual(before);
  });

  test('prepares a password as PostgreSQL does', async () => {
    const node = await TestNode.create('N');
    const [{ name }, password] = [node.database, 'Ⅸ\u00a0па\u00adроль'];
    await node.database.query(`CREATE ROLE ${name} PASSWORD '${password}'`);
    const [{ rolpassword }] = await node.database.query('SELECT rolpassword FROM pg_authid WHERE rolname = $1', [name]);
    node.settings.subscribers = [{ address: 'N.A', passwordHash: rolpassword }];
    await node.start();
    expect(await statusOf(node, ['N.A', password], '/queues/N.A')).toBe(200);
    expect((await scram(node, 'N.A', 'IX пароль')).code).toBe(0);
  });

  test('serves Qpid JMS a password, a hash and an access token, which work with Proton and Core too', async () => {
    const subscribers = [
      { address: 'N.A', password: ODD },
      { address: 'N.B', login: 'a=b,c', passwordHash: await hashPassword(PASSWORD) },
    ];
    const node = await TestNode.start('N', { subscribers });
    const { access } = await buyTokens(node, 'N.B');
    const logins = [
      ['N.A', ODD],
      ['a=b,c', PASSWORD],
      ['N.B', access],
    ];
    expect((await greeted(node)).mechanisms).toEqual(['SCRAM-SHA-256', 'PLAIN']);
    // Only a Proton that is built with Cyrus SASL has SCRAM.
    for (const [name, password] of logins)
      expect(await proton(node, name, password)).toMatch(/^(SCRAM-SHA-256|PLAIN)$/);
    expect(await proton(node, 'N.A', 'wrong')).toMatch(/Authentication failed/);
    node.reload({ logins: settingsOf({ sasl: { mechanisms: ['SCRAM-SHA-256'] } }).logins });
    for (const client of CLIENTS) {
      for (const [name, password] of logins)
        await (await Jms.connect(client, node, name, { password })).send('N.A', '');
    }
    expect(node.depth('N.A')).toBe(6);
    await expect(Jms.connect('Qpid', node, 'A')).rejects.toThrow(/SecurityException|SecuritySaslException/);
    await expect(node.login('B')).rejects.toThrow();
  });

  test('is not offered where Qpid JMS would take it and fail', async () => {
    const subscribers = [{ address: 'N.A', password: 'пароль' }];
    const node = await TestNode.start('N', { subscribers });
    expect((await greeted(node)).mechanisms).toEqual(['PLAIN']);
    await Jms.connect('Qpid', node, 'A', { password: 'пароль' });
    node.reload({ logins: { mechanisms: ['SCRAM-SHA-256', 'PLAIN'] } });
    await expect(Jms.connect('Qpid', node, 'A', { password: 'пароль' })).rejects.toThrow(/ASCII/);
  });

  test('stays on offer when a subscriber takes a password outside ASCII, which is warned of while it does', async () => {
    const node = await TestNode.start();
    await node.change(subscriber('N.D'));
    const warningOf = async (from, password) =>
      (await ask(node, ['N.D', from], '/api/password', { password }, 'PUT')).headers.get('aos2-warning');
    expect(await warningOf(PASSWORD, 'пароль')).toMatch(/Qpid JMS/);
    expect((await greeted(node)).mechanisms).toEqual(['SCRAM-SHA-256', 'PLAIN']);
    expect(await warningOf('пароль', 'latin')).toBeNull();
    node.reload({ logins: { mechanisms: ['PLAIN'] } });
    expect(await warningOf('latin', 'пароль')).toBeNull();
  });
});

test('a suspended subscriber is told so, once it has proved itself', async () => {
  const node = await TestNode.start();
  await node.change(state('N.A', 'suspended'));
  for (const client of CLIENTS) await expect(Jms.connect(client, node, 'A')).rejects.toThrow(/N.A is suspended/);
  expect(await proton(node, 'N.A', PASSWORD)).toMatch(/N.A is suspended/);
  expect(await ask(node, ['N.A'], '/queues/N.A')).toMatchObject({ status: 403, text: 'N.A is suspended\n' });
  expect(await statusOf(node, ['N.A', 'wrong'], '/queues/N.A')).toBe(401);
});

test("a fault of the node's own in a check ends that connection alone", async () => {
  const node = await TestNode.start();
  const enter = vi.spyOn(Brake.prototype, 'enter').mockRejectedValue(new Error('a bug'));
  onTestFinished(() => enter.mockRestore());
  expect((await scram(node, 'N.A', PASSWORD)).code).toBe(3);
  await (await RawCore.connect(node.port, sessionRequest('N.A'))).closed;
  enter.mockRestore();
  await node.login('A');
});

describe('a certificate', () => {
  const EXTERNAL = { username: undefined, password: undefined, enable_sasl_external: true };
  const byCertificate = (node, name) => node.login(name, { ...pki.pem(name), ...EXTERNAL });

  async function curl(node, path, files, ...more) {
    const parameters = ['--cacert', pki.ca, '--cert', files.cert, '--key', files.key, (await node.http()) + path];
    const { finished } = launch('curl', [
      '-s',
      '--noproxy',
      '*',
      '-o',
      '/dev/null',
      '-w',
      '%{http_code}',
      ...parameters,
      ...more,
    ]);
    return Number((await finished).stdout);
  }

  test('logs in only an entry that allows it, only from the CA, and yields to a password', async () => {
    const { subscribers, admins } = settingsOf({
      admins: [{ name: 'admin', certificate: true }],
      subscribers: [
        { address: 'N.A', certificate: true },
        { address: 'N.B', password: PASSWORD },
      ],
    });
    const node = await TestNode.start('N', { tls: pki.node('N'), subscribers, admins });
    await (await byCertificate(node, 'N.A')).send('N.B', 'certified');
    await expect(byCertificate(node, 'N.B')).rejects.toThrow();
    const [{ properties }] = await (await node.login('B', pki.pem('N.B'))).receive('N.B');
    expect(properties.stmq_from).toBe('N.A');
    await expect(node.login('A', { password: '' })).rejects.toThrow();
    expect(await curl(node, '/api/status', pki.client('admin'))).toBe(200);
    expect(await curl(node, '/queues/N.A', pki.client('N.A'))).toBe(200);
    expect(await curl(node, '/queues/N.A', pki.client('N.B'))).toBe(401);
    expect(await curl(node, '/queues/N.A', otherPki.client('N.A'))).toBe(401);
    expect(await curl(node, '/queues/N.A', pki.client('N.A'), '-u', 'N.A:wrong')).toBe(401);
  });

  test("is revoked by a pin, which leaves the entry's other logins alone", async () => {
    const pinning = (name) => {
      const fingerprints = [new X509Certificate(pki.pem(name).cert).fingerprint256.replaceAll(':', '').toLowerCase()];
      const entry = { address: 'N.A', login: 'spare', password: PASSWORD, certificate: true, fingerprints };
      return settingsOf({ subscribers: [entry] }).subscribers;
    };
    const subscribers = [{ ...pinning('spare')[0], fingerprints: undefined }];
    const node = await TestNode.start('N', { tls: pki.node('N'), subscribers });
    const [stolen, spare] = [await byCertificate(node, 'N.A'), await byCertificate(node, 'spare')];
    const byPassword = await node.login('A');
    expect(await curl(node, '/queues/N.A', pki.client('N.A'))).toBe(200);
    node.reload({ subscribers: pinning('spare') });
    expect(await stolen.ended).toMatchObject(unauthorized);
    expect(await curl(node, '/queues/N.A', pki.client('N.A'))).toBe(401);
    await expect(byCertificate(node, 'N.A')).rejects.toThrow();
    for (const client of [spare, byPassword]) await client.send('N.A', 'still here');
    expect(await curl(node, '/queues/N.A', pki.client('spare'))).toBe(200);
  });
});

test('the config examples in docs/logins.md are valid', () => {
  const examples = [...readFileSync(join(ROOT, 'docs/logins.md'), 'utf8').matchAll(/```yaml\n(.*?)```/gs)];
  const [sasl, pinned, ldap] = examples.map(([, text]) => settingsOf(parse(text.replace(/\$\{\w+\}/, 'secret'))));
  expect(sasl.logins.mechanisms).toEqual(['SCRAM-SHA-256']);
  expect(pinned.subscribers[0].fingerprints).toHaveLength(1);
  expect(ldap.logins.ldap.servers).toMatchObject([{ startTls: true }, { startTls: false }]);
});

test('no secret reaches the log, the audit or a list, even from the wrong field', async () => {
  const { lines, log } = keptLog();
  const node = await TestNode.start('N', { log });
  const [right, typo] = ['RIGHT-PASSWORD', 'MISTYPED-PASSWORD'];
  await node.change(subscriber('N.D', { password: right }));
  const { identity, access, refresh } = await buyTokens(node, 'N.D');
  const tryEverywhere = async ([name, password]) => {
    const core = await RawCore.connect(node.port, sessionRequest(name, { password }));
    await Promise.allSettled([
      core.next(),
      node.login(name, { password }),
      scram(node, name, password),
      ...['/api/status', '/queues/N.A'].map((path) => ask(node, [name, password], path)),
    ]);
  };
  await Promise.all(
    [
      [right, 'N.D'],
      ['N.D', typo],
    ].map(tryEverywhere),
  );
  await Promise.all(
    [
      ['N.D', right],
      ['N.B', access],
      [identity, refresh],
    ].map(tryEverywhere),
  );
  await ask(node, null, '/auth-common/refresh', { refresh_token: identity });
  const listed = (await ask(node, ['admin'], '/api/tokens')).text;
  const audit = JSON.stringify(await node.database.query('SELECT * FROM audit'));
  const failures = lines
    .map((line) => JSON.parse(line))
    .filter(({ level, msg }) => level === 40 && msg === 'login failed');
  expect(failures.filter(({ login }) => login === 'N.D')).toHaveLength(5);
  expect(audit).toContain('tokens.create');
  const { tokenHash } = [...node.broker.directory.entries.tokens.values()][0];
  const secrets = [right, typo, identity.slice(-43), access.slice(-43), refresh, tokenHash, 'PRIVATE KEY', 'SHA-256$'];
  for (const secret of secrets) expect(`${lines}${audit}${listed}`.toLowerCase()).not.toContain(secret.toLowerCase());
});

import { createHmac, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { RawCore, sessionRequest } from './core/raw-core.ts';
import { PASSWORD } from './kit/client.ts';
import { state, subscriber } from './kit/directory.ts';
import { ask, buyTokens, scram, statusOf, unauthorized } from './kit/logins.ts';
import { TestNode } from './kit/tree.ts';

const ADMIN = ['admin'];
const DAY_MS = 86_400_000;
const partsOf = (token) => token.split('.', 2).map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const renew = (node, refresh_token) => ask(node, null, '/auth-common/refresh', { refresh_token });
const exchange = (node, ident_token) => ask(node, null, '/auth-common/auth', { ident_token });
const onRest = (node, as) => statusOf(node, as, '/queues/N.A');

test('a new signing key ends what the old one signed, for good, and leaves the other tokens', async () => {
  const node = await TestNode.start();
  const old = await buyTokens(node, 'N.A');
  const [byToken, byPassword] = [await node.login('A', { password: old.access }), await node.login('A')];
  expect(await onRest(node, old.access)).toBe(200);
  const { json } = await ask(node, ADMIN, '/api/token-key', undefined, 'POST');
  expect(await byToken.ended).toMatchObject(unauthorized);
  await byPassword.send('N.A', 'still here');
  expect([await onRest(node, old.access), (await scram(node, 'N.A', old.access)).code]).toEqual([401, 1]);
  const { access_token: access } = (await renew(node, old.refresh)).json;
  expect(partsOf(access)[0].kid).toBe(json.kid);
  await node.crash();
  expect((await ask(node, null, '/auth-common/jwks')).json.keys).toMatchObject([{ kid: json.kid }]);
  expect([await onRest(node, old.access), await onRest(node, access)]).toEqual([401, 200]);
  const audit = JSON.stringify(await node.database.query('SELECT * FROM audit'));
  expect(audit).toContain('tokens.replace-key');
  expect(audit).not.toContain('PRIVATE');
});

describe('an access token', () => {
  test('has the claims of its identity token, and is signed by the served key, also after a crash', async () => {
    const node = await TestNode.start();
    const terms = {
      services: ['rest', 'billing'],
      claims: { depot: { код: 7, odd: '\0\ud800' } },
      accessLifetime: '10m',
    };
    const { id, access, refresh } = await buyTokens(node, 'n:a', terms);
    const [header, claims] = partsOf(access);
    await node.crash();
    const [jwk] = (await ask(node, null, '/auth-common/jwks')).json.keys;
    expect(Object.keys(jwk).sort()).toEqual(['alg', 'e', 'kid', 'kty', 'n', 'use']);
    expect(header).toEqual({ alg: 'RS256', typ: 'JWT', kid: jwk.kid });
    const own = { iss: 'N', sub: 'N.A', iat: expect.any(Number), exp: claims.iat + 600, authID: id };
    expect(claims).toEqual({ ...own, ...terms.claims, services_access: terms.services });
    expect(refresh).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
    const [signed, signature] = access.split(/\.(?=[^.]*$)/);
    for (const key of [
      (await ask(node, null, '/auth-common/key')).text,
      createPublicKey({ key: jwk, format: 'jwk' }),
    ]) {
      expect(verify('sha256', Buffer.from(signed), key, Buffer.from(signature, 'base64url'))).toBe(true);
    }
    await node.restart();
    expect(await onRest(node, access)).toBe(200);
  });

  test('logs in wherever services_access says, even at its largest, and never as another', async () => {
    const node = await TestNode.start();
    const { access: password } = await buyTokens(node, 'N.A', { claims: { pad: 'x'.repeat(1500) } });
    await (await node.login('anything', { password })).send('N.B', 'by token');
    const [{ properties }] = await (await node.login('B')).receive('N.B');
    expect(properties.stmq_from).toBe('N.A');
    await RawCore.open(node.port, 'N.A', { password });
    expect((await scram(node, 'N.A', password)).code).toBe(0);
    expect((await scram(node, 'N.B', password)).code).toBe(1);
    await expect(node.login('B', { password })).rejects.toMatchObject(unauthorized);
    expect([await onRest(node, password), await onRest(node, ['', password])]).toEqual([200, 200]);
    const [narrow, wide] = [await buyTokens(node, 'admin', { services: ['rest'] }), await buyTokens(node, 'admin')];
    expect([await statusOf(node, narrow.access), await statusOf(node, wide.access)]).toEqual([403, 200]);
    await expect(node.login('admin', { password: narrow.access })).rejects.toMatchObject(unauthorized);
    expect((await scram(node, 'admin', narrow.access)).data).toMatch(/does not name "amqp"/);
  });

  test('is refused when forged, and no other token stands in for it', async () => {
    const node = await TestNode.start();
    const [own, admin] = [await buyTokens(node, 'N.A'), await buyTokens(node, 'admin')];
    const [header, , signature] = own.access.split('.');
    const claims = encoded(partsOf(admin.access)[1]);
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const confused = `${encoded({ alg: 'HS256' })}.${claims}`;
    const key = (await ask(node, null, '/auth-common/key')).text;
    const forged = [
      `${header}.${claims}.${signature}`,
      `${encoded({ alg: 'none' })}.${claims}.`,
      `${encoded({ alg: 'none' })}.${claims}.${signature}`,
      `${confused}.${createHmac('sha256', key).update(confused).digest('base64url')}`,
      `${header}.${claims}.${sign('sha256', Buffer.from(`${header}.${claims}`), privateKey).toString('base64url')}`,
      admin.identity,
      admin.refresh,
    ];
    expect(await Promise.all(forged.map((token) => statusOf(node, token)))).toEqual(forged.map(() => 401));
    expect((await exchange(node, `aos2_${admin.id}_${own.identity.slice(-43)}`)).status).toBe(401);
  });

  test('opens nothing once it has expired, while its connections go on', async () => {
    const node = await TestNode.start();
    const { access: password } = await buyTokens(node, 'N.A', { accessLifetime: '1m' });
    const [a, core] = [await node.login('A', { password }), await RawCore.open(node.port, 'N.A', { password })];
    const clock = vi.spyOn(Date, 'now').mockReturnValue(partsOf(password)[1].exp * 1000 - 1);
    onTestFinished(() => clock.mockRestore());
    expect(await onRest(node, password)).toBe(200);
    clock.mockReturnValue(Date.now() + 1);
    expect(await onRest(node, password)).toBe(401);
    await expect(node.login('A', { password })).rejects.toMatchObject(unauthorized);
    expect((await scram(node, 'N.A', password)).code).toBe(1);
    await node.change(subscriber('N.D'));
    await a.send('N.B', 'still here');
    core.socket.write(sessionRequest('N.A', { channel: 11, password }));
    expect((await core.next()).type).toBe(31);
    core.socket.write(sessionRequest('N.A', { channel: 12 }));
    expect(await core.answer()).toMatch(/began with other credentials/);
  });
});

describe('a refresh token', () => {
  test('is spent once, in a race and across a crash', async () => {
    const node = await TestNode.start();
    const { refresh } = await buyTokens(node, 'N.A');
    const answers = await Promise.all([1, 2, 3].map(() => renew(node, refresh)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401]);
    await node.crash();
    expect((await renew(node, refresh)).status).toBe(401);
    const next = await renew(node, answers.find(({ status }) => status === 200).json.refresh_token);
    expect(await onRest(node, next.json.access_token)).toBe(200);
  });

  test('is one of at most 32, and ends with its lifetime', async () => {
    const node = await TestNode.start();
    const { identity, refresh: oldest } = await buyTokens(node, 'N.A');
    const kept = [];
    while (kept.length < 32) kept.push((await exchange(node, identity)).json.refresh_token);
    expect((await renew(node, oldest)).status).toBe(401);
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 29 * DAY_MS);
    onTestFinished(() => clock.mockRestore());
    expect((await renew(node, kept[0])).status).toBe(200);
    clock.mockReturnValue(Date.now() + DAY_MS);
    expect((await renew(node, kept[1])).status).toBe(401);
    await exchange(node, identity);
    expect(node.broker.store.marksUnder('token refresh ').size).toBe(2);
  });

  test('waits unspent while its subject is suspended', async () => {
    const node = await TestNode.start();
    const { access, refresh } = await buyTokens(node, 'N.A');
    await node.change(state('N.A', 'suspended'));
    expect(await renew(node, refresh)).toMatchObject({ status: 403, json: { error: 'N.A is suspended' } });
    expect(await onRest(node, access)).toBe(403);
    await node.change(removing('states', 'N.A'));
    expect((await renew(node, refresh)).status).toBe(200);
  });
});

describe('an identity token', () => {
  test("takes all that it has bought with it, and leaves its subject's other logins alone", async () => {
    const node = await TestNode.start();
    const [doomed, other] = [await buyTokens(node, 'N.A'), await buyTokens(node, 'N.A')];
    const [amqp, byPassword] = [await node.login('A', { password: doomed.access }), await node.login('A')];
    const core = await RawCore.open(node.port, 'N.A', { password: doomed.access });
    const polls = [doomed.access, other.access, ['N.A']].map((as) =>
      ask(node, as, '/queues/N.A/receive?autoAck=true&wait=60', undefined, 'POST'),
    );
    await expect.poll(() => node.broker.queue('subscriber', 'N.A').consumers).toHaveLength(3);
    expect((await ask(node, ADMIN, `/api/tokens/${doomed.id}`, undefined, 'DELETE')).status).toBe(204);
    expect(await amqp.ended).toMatchObject(unauthorized);
    await core.closed;
    expect((await polls[0]).status).not.toBe(200);
    await byPassword.send('N.A', 'one', 'two');
    expect((await Promise.all(polls.slice(1))).map(({ text }) => text).sort()).toEqual(['one', 'two']);
    expect(await onRest(node, doomed.access)).toBe(401);
    expect((await renew(node, doomed.refresh)).status).toBe(401);
    expect((await exchange(node, doomed.identity)).status).toBe(401);
  });

  test('is made, listed and deleted only by those who have all that its subject has', async () => {
    const node = await TestNode.start();
    const roles = [{ role: 'administrator', branch: 'N.A' }];
    await node.change(putting('admins', { name: 'local', password: PASSWORD, roles }));
    const make = async (subject) => (await ask(node, ['local'], '/api/tokens', { subject })).status;
    expect([await make('N.A'), await make('N.B'), await make('admin')]).toEqual([201, 403, 403]);
    const { id } = await buyTokens(node, 'N.B');
    expect((await ask(node, ['local'], '/api/tokens')).json.items).toMatchObject([{ subject: 'N.A' }]);
    expect((await ask(node, ADMIN, '/api/tokens?subject=n.b')).json.items).toMatchObject([{ id }]);
    const { next } = (await ask(node, ADMIN, '/api/tokens?limit=1')).json;
    expect((await ask(node, ADMIN, `/api/tokens?cursor=${next}`)).json).toMatchObject({ items: [{ id }], total: 2 });
    expect((await ask(node, ['local'], `/api/tokens/${id}`, undefined, 'DELETE')).status).toBe(404);
    for (let count = 1; count < 16; count++) expect(await make('N.A')).toBe(201);
    expect(await make('N.A')).toBe(409);
  });

  test('is made for a login, but tells no outsider whose login that is', async () => {
    const node = await TestNode.start();
    const roles = [{ role: 'administrator', branch: 'N.A' }];
    await node.change(
      putting('admins', { name: 'local', password: PASSWORD, roles }),
      subscriber('N.PAY', { login: 'app7' }),
    );
    const refusal = async (subject) => (await ask(node, ['local'], '/api/tokens', { subject })).text;
    expect((await refusal('app7')).replace(/app7/gi, 'APP8')).toBe((await refusal('app8')).replace(/app8/gi, 'APP8'));
    expect((await ask(node, ADMIN, '/api/tokens', { subject: 'app7' })).json.subject).toBe('N.PAY');
  });

  test("does not pass to an admin that takes its subscriber's name in the config", async () => {
    const node = await TestNode.start();
    const { identity } = await buyTokens(node, 'N.A');
    node.reload({ subscribers: [], admins: [...node.settings.admins, { name: 'N.A', password: PASSWORD }] });
    expect((await exchange(node, identity)).status).toBe(401);
  });

  test('stays removed if its subject leaves the config while it is being stored', async () => {
    const node = await TestNode.start();
    const { committer } = node.broker.store;
    const audit = committer.audit.bind(committer);
    let reloading = Promise.resolve();
    vi.spyOn(committer, 'audit').mockImplementationOnce((record) => {
      audit(record);
      reloading = reloading.then(() => node.service.reloadInTurn({ ...node.settings, subscribers: [] }));
    });
    await node.change(putting('tokens', { id: 'late', subject: 'N.A', tokenHash: '00' }));
    await reloading;
    expect([node.broker.directory.entries.subscribers.size, node.broker.directory.entries.tokens.size]).toEqual([0, 0]);
  });

  test.each([
    [{ subject: 'N.NOBODY' }, /neither a subscriber/],
    [{ accessLifetime: '11m' }, /at most 10m/],
    [{ refreshLifetime: '1d' }, /at least 30d/],
    [{ claims: { exp: 1 } }, /the node sets/],
    [{ claims: { pad: 'я'.repeat(800) } }, /1536 bytes/],
  ])('is refused with the cause: %#', async (terms, cause) => {
    const answer = await ask(await TestNode.start(), ADMIN, '/api/tokens', { subject: 'N.A', ...terms });
    expect(answer).toMatchObject({ status: 400, json: { error: expect.stringMatching(cause) } });
  });
});

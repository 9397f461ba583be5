import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { putting, removing } from '../node/directory/index.ts';
import { archiveOf, EVERYTHING, named, startArchive } from './kit/archive.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { alias, depths, group, quiet, state, subscriber } from './kit/directory.ts';
import { buyTokens } from './kit/logins.ts';
import { startTree } from './kit/tree.ts';

const REPLAYS = '/api/replays';

async function reaches(archive, { id }, status) {
  await expect.poll(() => archive.get(`${REPLAYS}/${id}`)).toMatchObject(status);
}

test('replays across a link in the original order, marked, unexpired, and unknown to the sender', async () => {
  const [parent, node] = await startTree(['R', 'R.N'], (name) => (name === 'R' ? {} : { archive: EVERYTHING }));
  const [archive, sender] = [await archiveOf(node), await node.login('A')];
  const large = randomBytes(2 ** 21);
  const own = { stmq_dedup_id: 'once', stmq_receipt: 'delivered', stmq_replay_of: 'forged', kept: 1 };
  await sender.send(
    'R.N.B',
    named('low', { priority: 0, application_properties: own, subject: 'bill', group_id: 'g' }),
    named('large', { body: rhea.message.data_section(large) }),
    named('expired', {
      priority: 9,
      ttl: 1,
      absolute_expiry_time: new Date(Date.now() + 1),
      creation_time: new Date(5),
    }),
  );
  await sender.receive('R.N.A');
  const originals = await archive.search({ to: 'R.N.B' });
  for (const _ of range(2)) {
    const replay = await archive.post(REPLAYS, { recipient: 'R.B', selection: { to: 'R.N.B' } });
    await reaches(archive, replay, { state: 'done', total: 3, examined: 3, sent: 3 });
  }
  await quiet(parent, node);
  const recipient = await parent.login('B');
  const received = await recipient.receive('R.B', 5);
  const ids = originals.map(({ id }) => id);
  expect(received.map(({ properties }) => properties.stmq_replay_of)).toEqual([...ids, ...ids].slice(0, 5));
  expect(new Set([...ids, ...received.map(({ properties }) => properties.stmq_id)]).size).toBe(8);
  const { stmq_id: _, ...properties } = received[0].properties;
  const marks = { stmq_from: 'R.N.A', stmq_to: 'R.B', stmq_via: 'R.N', stmq_path: 'R.N,R', stmq_type: 'bill' };
  expect(properties).toEqual({ ...marks, stmq_replay_of: ids[0], kept: 1 });
  expect(received[0].message).toMatchObject({ message_id: 'low', group_id: 'g', body: 'body of low' });
  expect(received[1].body.content.equals(large)).toBe(true);
  expect(received[2].message).toMatchObject({ creation_time: new Date(5) });
  expect(received[2].message.absolute_expiry_time ?? received[2].message.ttl).toBeUndefined();
  (await (await recipient.receiver('R.B')).next()).delivery.reject();
  await expect.poll(() => parent.depth('DLQ')).toBe(1);
  await quiet(parent, node);
  expect(node.depth('R.N.A')).toBe(0);
  expect(await archive.search({ to: 'R.B' })).toEqual([]);
  const audit = (await archive.get('/api/audit?search=replays')).items.map(({ action, actor }) => `${action} ${actor}`);
  expect(audit.slice(0, 2)).toEqual(['replays.finish admin', 'replays.start admin']);
});

test("waits at the recipient's limit beside live traffic, and goes on after crashes without a repeat", async () => {
  const { node, archive, sender } = await startArchive();
  await node.change(subscriber('N.SMALL', { queue: { messagesMax: 40 } }));
  await sender.send('N.B', ...range(300));
  const replay = await archive.post(REPLAYS, { recipient: 'N.SMALL', all: true, rate: 1000 });
  await reaches(archive, replay, { sent: 40, total: 300, waiting: 'the queue for N.SMALL is full' });
  await sender.send('N.C', 'live');
  expect(depths(node)).toEqual({ 'N.B': 300, 'N.SMALL': 40, 'N.C': 1 });
  const received = [];
  for (const rounds of [1, 2, 3, 4]) {
    await node.crash();
    const recipient = await node.login('N.SMALL');
    for (const _ of range(rounds)) received.push(...bodies(await recipient.receive('N.SMALL', 30)));
  }
  expect(received).toEqual(range(300));
  await reaches(archive, replay, { state: 'done', sent: 300, examined: 300 });
  expect(node.depth('N.SMALL')).toBe(0);
});

test('keeps to its rate until it is cancelled, for good', async () => {
  const { node, archive, sender } = await startArchive();
  await sender.send('N.B', ...range(50));
  const order = { recipient: 'N.C', all: true, rate: 0.1 };
  const replays = [];
  for (const _ of range(4)) replays.push(await archive.post(REPLAYS, order));
  expect(await archive.refusal('POST', REPLAYS, order)).toMatch(/^503 4 replays are running/);
  for (const replay of replays) {
    await reaches(archive, replay, { state: 'running', sent: 1 });
    expect(await archive.post(`${REPLAYS}/${replay.id}/cancel`)).toMatchObject({ state: 'cancelled', sent: 1 });
  }
  await node.restart();
  expect(await archive.refusal('POST', `${REPLAYS}/${replays[0].id}/cancel`)).toMatch(/^409 .* has ended/);
  expect((await archive.get(REPLAYS)).items.map(({ state }) => state)).toEqual(Array(4).fill('cancelled'));
  expect(node.depth('N.C')).toBe(4);
});

test('goes only to one recipient in the branch of whoever orders it, and takes only what that one may read', async () => {
  const { node, archive, sender } = await startArchive();
  const roles = [{ role: 'operator', branch: 'N.OWN', readBodies: true }];
  await node.change(
    putting('admins', { name: 'olga', password: PASSWORD, roles }),
    subscriber('N.OWN.A'),
    subscriber('N.OWN.B', { queue: { messagesMax: 1 } }),
    group('N.OWN.ALL', 'N.OWN.A'),
    alias('N.OWN.OUT', 'N.C'),
    alias('N.OWN.IN', 'N.OWN.B'),
  );
  await sender.send('N.B', 'foreign');
  await sender.send('N.OWN.A', 'own', 'own too');
  const olga = await archiveOf(node, 'olga');
  const refusal = (api, recipient) => api.refusal('POST', REPLAYS, { recipient, all: true });
  for (const recipient of ['N.C', 'N.OWN.OUT']) expect(await refusal(olga, recipient)).toMatch(/^403 .* over N.C/);
  for (const many of ['N.OWN.ALL', 'N.*', 'N.B,N.C'])
    expect(await refusal(archive, many)).toMatch(/^400 .* stands for many/);
  expect(await refusal(archive, 'N.NONE')).toMatch(/^404 N knows no address/);
  expect(await archive.refusal('POST', REPLAYS, { recipient: 'N.C' })).toMatch(/^400 Say which messages/);
  const replay = await olga.post(REPLAYS, { recipient: 'N.OWN.IN', all: true });
  await reaches(olga, replay, { total: 2, sent: 1 });
  await node.change(alias('N.OWN.IN', 'N.C'));
  await reaches(olga, replay, { state: 'failed', sent: 1, cause: 'N.OWN.IN now leads to N.C; start a new replay' });
  await node.change(state('N.C', 'test'));
  await reaches(archive, await archive.post(REPLAYS, { recipient: 'N.C', selection: { text: 'FOREIGN' } }), {
    state: 'done',
    sent: 1,
    examined: 3,
  });
  expect(bodies(await (await node.login('C')).receive('N.C'))).toEqual(['foreign']);
});

test('fails once the token that ordered it is revoked, or the parent is allowed less', async () => {
  const [parent, node] = await startTree(['R', 'R.N'], () => ({ archive: EVERYTHING }));
  const allow = (readBodies) =>
    node.reload({ parent: { ...node.settings.parent, roles: [{ role: 'operator', readBodies }] } });
  allow(true);
  await node.change(subscriber('R.N.SMALL', { queue: { messagesMax: 1 } }));
  await (await node.login('A')).send('R.N.B', 'first', 'second', 'third');
  const [archive, order] = [await archiveOf(node), { recipient: 'R.N.SMALL', all: true }];
  const { id, access } = await buyTokens(node, 'admin');
  const byToken = (await archive.ask('POST', REPLAYS, order, { Authorization: `Bearer ${access}` })).body;
  const byParent = await (await archiveOf(parent)).post(`${REPLAYS}?node=R.N`, order);
  await archive.remove(`/api/tokens/${id}`);
  await reaches(archive, byToken, { state: 'failed' });
  await reaches(archive, byParent, { state: 'running', waiting: expect.stringMatching(/is full/) });
  allow(false);
  await reaches(archive, byParent, { state: 'failed', cause: expect.stringMatching(/^admin@R no longer has/) });
});

test('fails once its actor is removed or loses a right that it took, also across a restart', async () => {
  const { node, sender } = await startArchive();
  const operator = (branch, readBodies = true) => ({ role: 'operator', branch, readBodies });
  const olga = (...roles) => putting('admins', { name: 'olga', password: PASSWORD, roles });
  await node.change(subscriber('N.SMALL', { queue: { messagesMax: 1 } }));
  await sender.send('N.B', 'first', 'second');
  await sender.send('N.SMALL', 'in the way');
  const losses = [
    olga(operator('N.SMALL'), operator('N.B', false)),
    olga(operator('N.B'), { ...operator('N.SMALL'), role: 'auditor' }),
    removing('admins', 'olga'),
  ];
  for (const loss of losses) {
    await node.change(olga(operator('N.B'), operator('N.SMALL')));
    const replay = await (await archiveOf(node, 'olga')).post(REPLAYS, { recipient: 'N.SMALL', all: true });
    await node.restart();
    const archive = await archiveOf(node);
    await reaches(archive, replay, { state: 'running', waiting: 'the queue for N.SMALL is full' });
    await node.change(loss);
    await reaches(archive, replay, { state: 'failed', sent: 0, cause: expect.stringMatching(/^olga no longer has/) });
  }
});

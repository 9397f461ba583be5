import rhea from 'rhea';
import { expect, test } from 'vitest';
import { TestPki } from '../kit/pki.ts';
import { artemisForFile, endOf } from './broker-kit.ts';
import { connectorSuite, farAmqp, killSuite, nodeWith, numbered } from './connector-suite.ts';

const { types } = rhea;
const pki = new TestPki();
const peer = artemisForFile({
  secure: true,
  properties: {
    'addressSettings.small.maxSizeMessages': 5,
    'addressSettings.small.addressFullMessagePolicy': 'FAIL',
    'addressSettings.missing.autoCreateQueues': false,
    'addressSettings.missing.autoCreateAddresses': false,
  },
});
const far = farAmqp(peer, true);

connectorSuite(peer, far);
killSuite(peer, far);

test("a message keeps its types, goes as durable, and has the node's duplicate id in the place of its sender's", async () => {
  const node = await nodeWith(peer, { targets: [{ name: 'typed' }] });
  const properties = { big: types.wrap_long(2 ** 40), ratio: 0.5, flag: true, text: 'Вагон', _AMQ_DUPL_ID: 'same' };
  const message = { body: { wagon: 7 }, priority: 7, correlation_id: 'c', application_properties: properties };
  await (await node.login('A')).send('FAR:typed', message, message);
  const [first, second] = await far.drain('typed', (all) => all.length === 2);
  expect(second.message).toMatchObject({ body: { wagon: 7 }, durable: true, priority: 7, correlation_id: 'c' });
  const _AMQ_DUPL_ID = `${first.properties.stmq_id}/FAR:typed`;
  expect(first.properties).toMatchObject({ ...properties, big: 2 ** 40, stmq_from: 'N.A', _AMQ_DUPL_ID });
});

test('a full address and a missing queue hold up only their own messages, and none is lost', async () => {
  const queue = { attemptsMax: 1, retryDelayMs: 20, retryDelayMaxMs: 200 };
  const node = await nodeWith(peer, { timeout: '2s', queue, targets: [{ name: '*', senders: ['N'] }] });
  await (await node.login('A')).send('FAR:small,FAR:missing,FAR:roomy', ...numbered(30));
  await far.drain('roomy', (all) => all.length === 30);
  await expect
    .poll(() => endOf(node.status(), 'missing'))
    .toMatchObject({ state: 'down', cause: expect.stringMatching(/does not exist/) });
  await expect.poll(() => endOf(node.status(), 'small').state).toBe('down');
  const arrived = await far.drain('small', (all) => all.length >= 30);
  expect(new Set(arrived.map(({ body }) => body)).size).toBe(30);
  expect([node.depth('DLQ'), node.depth('FAR:missing')]).toEqual([0, 30]);
});

test('a server whose certificate another authority has signed is not trusted', async () => {
  const node = await nodeWith(peer, {
    tls: { ca: String(pki.pem().ca) },
    targets: [{ name: 'typed' }],
  });
  await expect
    .poll(() => endOf(node.status(), 'typed'))
    .toMatchObject({ state: 'down', cause: expect.stringMatching(/certificate/) });
});

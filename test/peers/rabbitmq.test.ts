import amqplib from 'amqplib';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { PASSWORD, range } from '../kit/client.ts';
import { endOf, rabbitMqForFile } from './broker-kit.ts';
import { connectorSuite, killSuite, nodeWith, numbered, QUICK_RETRY } from './connector-suite.ts';

const { types } = rhea;
const peer = rabbitMqForFile({ secure: true });

async function withChannel(use) {
  const { urls, user, password } = peer.keys;
  const credentials = amqplib.credentials.plain(user, password);
  const connection = await amqplib.connect(urls[0], { ca: peer.ca, credentials });
  const channel = await connection.createConfirmChannel();
  const result = await use(channel);
  await channel.close();
  await connection.close();
  return result;
}

const declare = (queue, settings) => withChannel((channel) => channel.assertQueue(queue, { arguments: settings }));

const far = {
  dropsRepeats: false,
  declare: (queue) => declare(queue, { 'x-queue-type': 'quorum' }),
  put: (queue, messages) =>
    withChannel((channel) => {
      for (const { body, message_id: messageId, options } of messages) {
        channel.sendToQueue(queue, Buffer.from(body), { persistent: true, messageId, ...options });
      }
      return channel.waitForConfirms();
    }),
  drain: (queue, isDone) =>
    withChannel(async (channel) => {
      const all = [];
      await channel.consume(queue, (message) => {
        all.push({ body: String(message.content), properties: message.properties.headers, message });
        channel.ack(message);
      });
      await expect.poll(() => isDone(all), { timeout: 60_000 }).toBe(true);
      return all;
    }),
};

connectorSuite(peer, far);
killSuite(peer, far);

test('fields and properties map both ways, a body of values comes back, and CC sends no copy', async () => {
  await Promise.all(['mapped', 'round', 'private'].map(far.declare));
  const node = await nodeWith(peer, {
    targets: [{ name: 'mapped' }, { name: 'round' }],
    sources: [{ name: 'round', to: 'N.B' }],
  });
  const properties = {
    big: types.wrap_long(2 ** 40),
    ratio: 0.5,
    flag: true,
    text: 'Вагон',
    at: new Date(1e12),
    CC: 'private',
    no: types.wrap_double(Number.POSITIVE_INFINITY),
  };
  const fields = { correlation_id: 'c', message_id: 'm', subject: 'order', priority: 7, reply_to: 'mapped' };
  const a = await node.login('A');
  await a.send('FAR:mapped,FAR:round', { ...fields, body: 'Вагон', ttl: 60_000, application_properties: properties });
  await a.send('FAR:round', { priority: 7, body: { wagon: 7 } });

  const [{ message, body }] = await far.drain('mapped', (all) => all.length === 1);
  expect(body).toBe('Вагон');
  expect(message.properties).toMatchObject({
    deliveryMode: 2,
    correlationId: 'c',
    messageId: 'm',
    type: 'order',
    priority: 7,
    headers: { big: 2 ** 40, ratio: 0.5, flag: true, no: 'Infinity', stmq_from: 'N.A' },
  });
  expect(message.properties.headers).not.toHaveProperty('CC');
  const [text, map] = await (await node.login('B')).receive('N.B', 2);
  expect(text.message).toMatchObject({ ...fields, reply_to: 'FAR:mapped', content_type: 'text/plain; charset=utf-8' });
  expect(text.message.ttl).toBeGreaterThan(0);
  expect(text.properties).toMatchObject({
    big: 2 ** 40,
    ratio: 0.5,
    text: 'Вагон',
    at: new Date(1e12),
    stmq_from: 'N.FAR',
    stmq_type: 'order',
  });
  expect(map.body).toEqual({ wagon: 7 });
});

test('what RabbitMQ cannot carry or route becomes a dead letter with the reason, and the rest goes on', async () => {
  await far.declare('picky');
  const targets = [{ name: 'picky' }, { name: 'nowhere', exchange: 'amq.direct' }];
  const node = await nodeWith(peer, { targets, queue: { ...QUICK_RETRY, attemptsMax: 2 } });
  const a = await node.login('A');
  const unfit = [
    { correlation_id: 'c'.repeat(256) },
    { application_properties: { long: 'p'.repeat(70_000) } },
    { body: 'b'.repeat(2 ** 24 + 1) },
  ];
  await a.send('FAR:picky', ...unfit, 'last');
  await far.drain('picky', (all) => all.at(-1)?.body === 'last');
  await a.send('FAR:nowhere', 'lost');
  expect((await node.deadLetters(4)).map(({ properties }) => properties.stmq_reason)).toEqual(
    [/longer than 255 bytes/, /do not fit into headers/, /max_message_size/, /^2 attempts .* has no queue for it/].map(
      (reason) => expect.stringMatching(reason),
    ),
  );
});

test('messages wait for a queue that is missing or full, and use up no attempt', async () => {
  const node = await nodeWith(peer, { targets: [{ name: 'late' }], queue: { ...QUICK_RETRY, attemptsMax: 1 } });
  const end = () => endOf(node.status(), 'late');
  await (await node.login('A')).send('FAR:late', ...numbered(30));
  await expect.poll(end).toMatchObject({ state: 'down', cause: expect.stringContaining("no queue 'late'") });
  await declare('late', { 'x-max-length': 5, 'x-overflow': 'reject-publish' });
  await expect.poll(end).toMatchObject({ state: 'down', cause: expect.stringContaining('full'), sent: 5 });
  const arrived = await far.drain('late', (all) => all.length >= 30);
  expect(new Set(arrived.map(({ body }) => body)).size).toBe(30);
  expect(node.depth('DLQ')).toBe(0);
});

test.each([
  ['small', 100],
  ['large', 600_000],
])('a full recipient costs no %s message, though the queue allows no second delivery', async (queue, bytes) => {
  await declare(queue, { 'x-queue-type': 'quorum', 'x-delivery-limit': 0 });
  await far.put(
    queue,
    range(30).map((number) => ({ body: String(number).padEnd(bytes) })),
  );
  const subscribers = [{ address: 'N.B', password: PASSWORD, queue: { messagesMax: 1 } }];
  const sources = [{ name: queue, to: 'N.B', prefetch: 20 }];
  const node = await nodeWith(peer, { sources, timeout: '6s' }, { subscribers });
  const stateThere = () => withChannel((channel) => channel.checkQueue(queue));
  await expect.poll(() => node.depth('N.B')).toBeGreaterThanOrEqual(20);
  await expect.poll(stateThere).toMatchObject({ consumerCount: 0, messageCount: 9 });
  const receiver = await (await node.login('B')).receiver('N.B', { autoaccept: true });
  expect((await receiver.take(30)).map(({ body }) => Number(String(body.content)))).toEqual(range(30));
});

test('a header that is nested too deeply makes a dead letter, and the rest goes on', async () => {
  await far.declare('deep');
  const deep = range(12_000).reduce((inner) => [inner], []);
  await far.put('deep', [{ body: 'deep', options: { headers: { deep } } }, { body: 'plain' }]);
  const node = await nodeWith(peer, { sources: [{ name: 'deep', to: 'N.B' }] });
  await expect.poll(() => node.depth('N.B')).toBe(1);
  expect((await node.deadLetters())[0].properties.stmq_reason).toContain('nested too deeply');
});

test('a refused login is the cause, without the password', async () => {
  const node = await nodeWith(peer, { password: 'not-the-password', targets: [{ name: 'late' }] });
  await expect.poll(() => endOf(node.status(), 'late').cause).toMatch(/ACCESS.REFUSED/);
  expect(JSON.stringify(node.status())).not.toContain('not-the-password');
});

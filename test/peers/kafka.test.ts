import { readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import rhea from 'rhea';
import { describe, expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { Client, PASSWORD } from '../kit/client.ts';
import { TestPki } from '../kit/pki.ts';
import { SpawnedNode } from '../kit/processes.ts';
import { TestNode } from '../kit/tree.ts';
import { KAFKA_USER, TestKafka } from './kafka/kit.ts';

const pki = new TestPki();
const kafka = new TestKafka(pki);

const QUICK_RETRY = { retryDelay: '50ms', maxRetryDelay: '200ms' };
const numbers = (count, first = 0) => Array.from({ length: count }, (_, index) => String(first + index));
const textOf = ({ body }) => String(body?.content ?? body);
const valuesIn = async (topic) => (await kafka.read(topic)).map(({ value }) => value);
const into = (name, more = {}) => ({ sources: [{ name, to: 'N.B', ...more }] });
const connectorWith = (keys) => ({
  name: 'Kafka',
  kind: 'kafka',
  urls: [`kafka://${kafka.address}`],
  queue: QUICK_RETRY,
  ...keys,
});

/** `N.A` sends, and `N.B` gets what comes in. */
async function start(keys) {
  const node = await TestNode.start('N');
  const api = await apiAs(node, 'admin');
  await api.post('/api/connectors', connectorWith(keys));
  const [a, b] = [await node.login('A'), await node.login('B')];
  return {
    node,
    send: (topic, ...messages) => a.send(`Kafka:${topic}`, ...messages),
    sendTo: (address, message) => a.send(address, message),
    take: (count = 1) => b.receive('N.B', count),
    takeTexts: async (count = 1) => (await b.receive('N.B', count)).map(textOf),
    ends: () => node.service.active.connectors.status(),
    drained: (topic) => expect.poll(() => node.depth(`Kafka:${topic}`)).toBe(0),
    reasons: async (count) => (await node.deadLetters(count)).map(({ properties }) => properties.stmq_reason),
    replace: (changed) => api.put('/api/connectors/Kafka', connectorWith(changed)),
  };
}

/** Runs `act` while the node reads nothing of `topic`. */
async function whileAway({ replace, ends }, topic, act) {
  await replace({ targets: [{ name: topic }] });
  await expect.poll(() => ends().map(({ direction, state }) => `${direction} ${state}`)).toEqual(['out up']);
  await act();
  await replace(into(topic));
}

describe('to Kafka', () => {
  it("gives Kafka's client the body, key and headers, in the partition that it would choose itself", async () => {
    await Promise.all([kafka.create('keyed', 7), kafka.create('keyed.java', 7)]);
    const { send, drained } = await start({ targets: [{ name: 'keyed', keyProperty: 'wagon' }] });
    const keys = numbers(40).map((number) => `w${'é'.repeat(number % 5)}${number}`);
    await send('keyed', ...keys.map((wagon) => ({ body: 'тело', subject: 'T', application_properties: { wagon } })));
    const bytes = Buffer.from([0, 255]);
    await send('keyed', { body: rhea.message.data_section(bytes), application_properties: { wagon: 7, bytes } });
    await send('keyed', { application_properties: { wagon: 'gone' } });
    await drained('keyed');
    const records = await kafka.read('keyed');
    const latin1 = (text) => Buffer.from(text).toString('latin1');
    expect(records.find(({ key }) => key === 'w0')).toMatchObject({
      value: latin1('тело'),
      headers: { 'content-type': 'text/plain;charset=utf-8', stmq_type: 'T', stmq_from: 'N.A', wagon: 'w0' },
    });
    expect(records.find(({ key }) => key === '7')).toMatchObject({ value: '\0\xff', headers: { bytes: '\0\xff' } });
    expect(records.find(({ key }) => key === 'gone').value).toBe(null);
    await kafka.produce(
      'keyed.java',
      [...keys, '7', 'gone'].map((key) => ({ key: latin1(key) })),
    );
    const places = (all) => all.map(({ key, partition }) => `${key} ${partition}`);
    expect(places(records)).toEqual(expect.arrayContaining(places(await kafka.read('keyed.java'))));
  });

  it.each(['gzip', 'snappy', 'lz4'])(
    "compresses with %s, and keeps a sender's order without keys",
    async (compression) => {
      const name = `out.${compression}`;
      await kafka.create(name, 3);
      const { send, drained } = await start({ targets: [{ name, compression }] });
      await send(name, ...numbers(300));
      await drained(name);
      expect(await valuesIn(name)).toEqual(numbers(300));
    },
  );

  it('makes dead letters of what Kafka refuses, and sends the rest in order', async () => {
    const config = { 'max.message.bytes': '3000', 'cleanup.policy': 'compact' };
    const { send, drained, reasons, ends } = await start({ targets: [{ name: 'strict' }] });
    const keyed = (body) => ({ body, group_id: 'key' });
    const [before, between, after] = [0, 100, 200].map((first) => numbers(100, first).map(keyed));
    // They gather while there is no topic, and so go in one batch.
    await send(
      'strict',
      ...before,
      keyed('x'.repeat(2 ** 21)),
      keyed('x'.repeat(4000)),
      ...between,
      'no key',
      keyed({ map: 1 }),
      ...after,
    );
    await expect.poll(() => ends()[0].cause).toMatch(/UNKNOWN_TOPIC_OR_PARTITION for the topic strict/);
    await kafka.create('strict', 1, config);
    await drained('strict');
    expect(await valuesIn('strict')).toEqual(numbers(300));
    expect((await reasons(4)).map((reason) => /TOO_LARGE|without key|"map"/.exec(reason)?.[0]).sort()).toEqual([
      '"map"',
      'TOO_LARGE',
      'TOO_LARGE',
      'without key',
    ]);
  });

  it('holds the messages of a missing topic alone, and refuses a name that no topic can have', async () => {
    await kafka.create('any.there');
    const { node, send, drained, reasons } = await start({ targets: [{ name: 'any.*', senders: ['*'] }] });
    for (const topic of ['any.missing', 'any.п', 'any.there']) await send(topic, topic);
    await drained('any.there');
    expect(await valuesIn('any.there')).toEqual(['any.there']);
    expect((await reasons(1))[0]).toMatch(/a topic is named with Latin letters/);
    expect(node.depth('Kafka:any.missing')).toBe(1);
  });

  it('writes nothing twice when a confirmation is lost', async () => {
    await kafka.create('unheard');
    const { send, drained, ends } = await start({ timeout: '1s', targets: [{ name: 'unheard' }] });
    await send('unheard', '0');
    await drained('unheard');
    // The request waits in Kafka's socket until the node has given up on it, and is carried out then.
    process.kill(kafka.server.pid, 'SIGSTOP');
    try {
      await send('unheard', ...numbers(50, 1));
      await expect.poll(() => ends()[0].state).toBe('down');
    } finally {
      process.kill(kafka.server.pid, 'SIGCONT');
    }
    await drained('unheard');
    expect(await valuesIn('unheard')).toEqual(numbers(51));
  });
});

describe('from Kafka', () => {
  it('keeps keys, binary headers and tombstones, and lets no record speak for the node', async () => {
    await kafka.create('shapes');
    const headers = [
      ['bytes', '\xff\0'],
      ['none', null],
      ['stmq_type', 'T'],
      ['stmq_from', 'N.A'],
      ['stmq_to', 'N.C'],
      ['kafka_topic', 'forged'],
      ['correlation-id', 'c1'],
    ];
    await kafka.produce('shapes', [{ key: 'k', value: '{}', headers }, { key: '\xfe' }, '']);
    const [full, tombstone, empty] = await (await start(into('shapes', { contentType: 'application/json' }))).take(3);
    expect(full.message).toMatchObject({ subject: 'T', correlation_id: 'c1', content_type: 'application/json' });
    expect(Number(full.message.creation_time)).toBe((await kafka.read('shapes'))[0].timestamp);
    expect(full.properties).toMatchObject({
      bytes: Buffer.from([255, 0]),
      none: null,
      stmq_from: 'N.Kafka',
      stmq_to: 'N.B',
      kafka_topic: 'shapes',
      kafka_key: 'k',
      kafka_offset: 0,
    });
    expect([textOf(full), textOf(empty), tombstone.body]).toEqual(['{}', '', null]);
    expect(tombstone.properties.kafka_key).toEqual(Buffer.from([254]));
  });

  it("reads each compression of Kafka's client, and a record larger than a fetch", async () => {
    await kafka.create('packed', 1, { 'max.message.bytes': '9000000' });
    const values = ['x'.repeat(100_000), ...numbers(500)];
    const codecs = ['gzip', 'snappy', 'lz4', 'zstd'];
    for (const codec of codecs) {
      await kafka.produce('packed', values, { config: { 'compression.type': codec, 'batch.size': '500000' } });
    }
    const large = 'y'.repeat(3_000_000);
    await kafka.produce('packed', [large], { config: { 'max.request.size': '9000000' } });
    const expected = [...codecs.flatMap(() => values), large];
    expect(await (await start(into('packed'))).takeTexts(expected.length)).toEqual(expected);
  });

  it('takes only committed records, and shows its place in a consumer group', async () => {
    await kafka.create('deals');
    const { node, takeTexts } = await start(into('deals'));
    await kafka.produce('deals', ['aborted 1'], { transaction: 'one' });
    await kafka.produce('deals', ['committed 1'], { transaction: 'two' });
    await kafka.produce('deals', ['plain']);
    await kafka.ask('commit', { transaction: 'two' });
    await kafka.ask('abort', { transaction: 'one' });
    await kafka.produce('deals', ['committed 2'], { transaction: 'one' });
    await kafka.ask('commit', { transaction: 'one' });
    await kafka.produce('deals', ['aborted 2'], { transaction: 'two' });
    await kafka.ask('abort', { transaction: 'two' });
    expect(await takeTexts(3)).toEqual(['committed 1', 'plain', 'committed 2']);
    // Five records, and the four marks that end transactions.
    await expect
      .poll(async () => (await kafka.ask('offsets', { group: 'aos2.N.Kafka' }))['deals-0'], { interval: 200 })
      .toBe(9);
    expect(node.depth('N.B')).toBe(0);
  });

  it('starts at the end or at the offsets of a group, and finds partitions that are added', async () => {
    await kafka.create('growing', 2);
    await kafka.produce('growing', ['old']);
    const first = await start({ group: 'earlier', ...into('growing', { start: 'latest' }) });
    await expect
      .poll(async () => Object.keys(await kafka.ask('offsets', { group: 'earlier' })), { interval: 200 })
      .toHaveLength(2);
    await first.node.stop();
    await kafka.produce('growing', ['new']);
    const second = await start({ group: 'earlier', ...into('growing', { start: 'group' }) });
    expect(await second.takeTexts()).toEqual(['new']);
    await kafka.ask('grow', { topic: 'growing', partitions: 4 });
    await kafka.produce('growing', [{ value: 'added', partition: 3 }]);
    expect(await second.takeTexts()).toEqual(['added']);
    await first.node.start();
    expect((await (await first.node.login('B')).receive('N.B', 2)).map(textOf).sort()).toEqual(['added', 'new']);
  });

  it('reports records that Kafka removed before they were read', async () => {
    await kafka.create('brief');
    await kafka.produce('brief', ['0']);
    const started = await start(into('brief'));
    expect(await started.takeTexts()).toEqual(['0']);
    await whileAway(started, 'brief', async () => {
      await kafka.produce('brief', numbers(6, 1));
      await kafka.ask('trim', { topic: 'brief', offset: 5 });
    });
    expect(await started.takeTexts(2)).toEqual(['5', '6']);
    expect((await started.reasons(1))[0]).toMatch(/removed the offsets 1 to 4 of brief-0 before they were read/);
  });

  it('goes on inside a compacted log, with no repeat and no report of a gap', async () => {
    const config = { 'cleanup.policy': 'compact', 'segment.ms': '1', 'min.cleanable.dirty.ratio': '0' };
    await kafka.create('latest', 1, config);
    const keyed = (...values) => values.map((value) => ({ key: value[0], value }));
    await kafka.produce('latest', keyed('a1', 'b1'));
    const started = await start(into('latest'));
    expect(await started.takeTexts(2)).toEqual(['a1', 'b1']);
    await whileAway(started, 'latest', async () => {
      await kafka.produce('latest', keyed('c1', 'd1', 'e1'), { config: { 'compression.type': 'lz4' } });
      await kafka.produce('latest', keyed('f1'));
      await kafka.produce('latest', keyed('d9'), { transaction: 'compacted' });
      await kafka.ask('abort', { transaction: 'compacted' });
      await kafka.produce('latest', keyed('c2', 'e2', 'f2'));
      await kafka.produce('latest', keyed('g1'));
      await expect.poll(() => valuesIn('latest'), { interval: 200 }).not.toContain('f1');
    });
    expect(await started.takeTexts(5)).toEqual(['d1', 'c2', 'e2', 'f2', 'g1']);
    expect(started.ends()).toMatchObject([{ refused: 0 }]);
    expect(started.node.depth('N.B')).toBe(0);
  });

  it('reads a topic that was made again from its start, and says so', async () => {
    await kafka.create('reborn');
    await kafka.produce('reborn', ['a', 'b']);
    const { takeTexts, reasons } = await start(into('reborn'));
    expect(await takeTexts(2)).toEqual(['a', 'b']);
    await kafka.ask('delete', { topic: 'reborn' });
    await kafka.create('reborn');
    await kafka.produce('reborn', numbers(3));
    expect(await takeTexts(3)).toEqual(numbers(3));
    expect((await reasons(1))[0]).toMatch(/reborn is now another topic.* from the offsets 2 on/);
  });
});

describe('logins', () => {
  const tls = { ca: readFileSync(pki.ca, 'utf8') };
  const at = (protocol) => ({ urls: [`kafkas://${kafka.server.addresses[protocol]}`], tls });
  const { cert, key } = pki.pem('N');

  it.each([
    ['scram', () => ({ ...at('SASL_SSL'), ...KAFKA_USER })],
    ['plain', () => ({ ...at('SASL_SSL'), ...KAFKA_USER, sasl: 'plain' })],
    ['certificate', () => ({ ...at('SSL'), tls: { ...tls, cert: String(cert) }, tlsKey: String(key) })],
  ])('passes a message there and back over TLS, with %s', async (name, keys) => {
    await kafka.create(name);
    const { send, takeTexts } = await start({ ...keys(), targets: [{ name }], ...into(name) });
    await send(name, 'there and back');
    expect(await takeTexts()).toEqual(['there and back']);
  });

  it.each([
    [/Authentication failed/i, () => ({ ...at('SASL_SSL'), ...KAFKA_USER, password: 'wrong' })],
    [/certificate/, () => ({ ...at('SASL_SSL'), ...KAFKA_USER, tls: undefined })],
    [/altnames/, () => ({ ...at('SASL_SSL'), ...KAFKA_USER, tls: { ...tls, serverName: 'other' } })],
    [/certificate|closed/, () => at('SSL')],
  ])('stays down and names the cause %s', async (cause, keys) => {
    const { ends } = await start({ ...keys(), ...into('scram') });
    await expect.poll(() => ends()[0].cause).toMatch(cause);
  });
});

describe('a kill in mid-stream', () => {
  const COUNT = 12_000;
  const padded = (number) => number.padEnd(200);
  /** Keys enough for every partition, each with rising numbers. */
  const laneOf = (number) => String(number % 32);
  const inLanes = (texts) => texts.map(Number).sort((left, right) => (left % 32) - (right % 32));

  it('of the node loses nothing, and brings nothing in twice', async () => {
    await Promise.all([kafka.create('node.in', 3), kafka.create('node.out', 3)]);
    // What comes in goes out again, so each kill meets both directions at work.
    const flow = { address: 'N.FORK', steps: [{ route: [{ to: 'N.B,Kafka:node.out' }] }] };
    const connector = connectorWith({ targets: [{ name: 'node.out' }], sources: [{ name: 'node.in', to: 'N.FORK' }] });
    const subscribers = [{ address: 'N.B', password: PASSWORD }];
    const node = await SpawnedNode.create('N', { connectors: [connector], flows: [flow], subscribers });
    for (const first of [0, COUNT / 2]) {
      const records = numbers(COUNT / 2, first).map((number) => ({ key: laneOf(number), value: padded(number) }));
      await kafka.produce('node.in', records);
      const before = logBytes('node.out');
      node.spawn();
      await expect.poll(() => logBytes('node.out'), { interval: 1, timeout: 90_000 }).toBeGreaterThan(before);
      await node.kill();
    }
    await node.start();
    const b = await Client.connect(node.amqpPort, 'N.B');
    expect(inLanes((await b.receive('N.B', COUNT)).map(textOf))).toEqual(inLanes(numbers(COUNT)));
    const distinct = async () => new Set(await valuesIn('node.out'));
    await expect.poll(async () => (await distinct()).size, { interval: 500 }).toBe(COUNT);
    expect(inLanes([...(await distinct())])).toEqual(inLanes(numbers(COUNT)));
    expect(await (await b.receiver('N.B')).drainAll()).toEqual([]);
  });

  it('of Kafka loses and repeats nothing, delays no other queue, and reports a log that has lost its end', async () => {
    await Promise.all([kafka.create('round', 3), kafka.create('torn')]);
    const sources = [
      { name: 'round', to: 'N.B' },
      { name: 'torn', to: 'N.C' },
    ];
    const { node, send, sendTo, takeTexts, ends, reasons, drained } = await start({
      targets: [{ name: 'round' }],
      sources,
    });
    await kafka.produce('torn', ['kept']);
    const keptBytes = logBytes('torn');
    await kafka.produce('torn', ['lost 1', 'lost 2']);
    const c = await node.login('C');
    await c.receive('N.C', 3);
    const sent = send('round', ...numbers(COUNT).map((number) => ({ body: padded(number), group_id: laneOf(number) })));
    await expect.poll(() => node.depth('N.B'), { interval: 2 }).toBeGreaterThan(0);
    await kafka.server.kill();
    await sent;
    await expect.poll(() => ends().map(({ state }) => state)).toEqual(['down', 'down', 'down']);
    expect(node.depth('Kafka:round')).toBeGreaterThan(0);
    await sendTo('N.C', 'meanwhile');
    expect((await c.receive('N.C')).map(textOf)).toEqual(['meanwhile']);
    // As after a power cut.
    truncateSync(logFiles('torn')[0], keptBytes);
    await kafka.server.start();
    await kafka.produce('torn', ['new 1', 'new 2', 'new 3']);
    expect((await c.receive('N.C', 3)).map(textOf)).toEqual(['new 1', 'new 2', 'new 3']);
    expect((await reasons(1))[0]).toMatch(
      /lost the end of torn-0, which was read up to the offset 2; reading goes on from 1/,
    );
    await drained('round');
    expect(inLanes(await takeTexts(COUNT))).toEqual(inLanes(numbers(COUNT)));
    expect(inLanes(await valuesIn('round'))).toEqual(inLanes(numbers(COUNT)));
    expect(node.depth('N.B')).toBe(0);
  });

  it('of one broker of two is ridden out, with nothing lost or repeated', async () => {
    const second = await kafka.addBroker();
    await kafka.ask('create', { topic: 'pair', partitions: 8, replicas: 2 });
    const { node, send, takeTexts, drained } = await start({ targets: [{ name: 'pair' }], ...into('pair') });
    const sent = send('pair', ...numbers(COUNT).map((number) => ({ body: padded(number), group_id: laneOf(number) })));
    await expect.poll(() => node.depth('N.B'), { interval: 2 }).toBeGreaterThan(0);
    await second.kill();
    await sent;
    await drained('pair');
    expect(inLanes(await takeTexts(COUNT))).toEqual(inLanes(numbers(COUNT)));
    expect(inLanes(await valuesIn('pair'))).toEqual(inLanes(numbers(COUNT)));
    expect(node.depth('N.B')).toBe(0);
  });
});

function logFiles(topic) {
  const folders = readdirSync(kafka.server.data).filter((name) => name.startsWith(`${topic}-`));
  return folders.map((name) => join(kafka.server.data, name, `${'0'.repeat(20)}.log`));
}

function logBytes(topic) {
  return logFiles(topic).reduce((sum, file) => sum + statSync(file).size, 0);
}

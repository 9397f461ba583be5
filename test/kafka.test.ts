import { once } from 'node:events';
import { createServer } from 'node:net';
import { compatibilityPartitioner, createRecordsBatch, Reader, readRecordsBatch } from '@platformatic/kafka';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { toRecord } from '../node/connectors/kafka/outgoing.ts';
import { hashOf } from '../node/connectors/kafka/partitioner.ts';
import { Batch, batchesIn, encodeBatch, encodeRecord } from '../node/connectors/kafka/records.ts';
import { stepsIn } from '../node/connectors/kafka/steps.ts';
import { ByteWriter, Draft, encodeMessage, readBody, readHead } from '../node/message/index.ts';
import { apiAs } from './api-kit.ts';
import { TestNode } from './kit/tree.ts';

const SEQUENCE = { producerId: 7n, producerEpoch: 1, first: 5 };
const ORIGIN = { topic: 't', partition: 0, contentType: undefined };

const bytes = fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array));
const header = fc.tuple(fc.string({ unit: 'grapheme' }), fc.option(bytes));
const record = fc.record({ key: fc.option(bytes), value: fc.option(bytes), headers: fc.array(header) });
const records = fc.array(record, { minLength: 1, maxLength: 80 });
const compression = fc.constantFrom('none', 'gzip', 'snappy', 'lz4');
const plain = ({ key, value, headers }) => ({
  key,
  value,
  headers: headers.map(([name, value]) => [String(name), value]),
});

const hex = (bytes) => bytes.toString('hex');
const encoded = (record) => encodeRecord(record, new ByteWriter());

function partsOf({ bytes, spans }) {
  const pairs = (items) => items.flatMap((item, at) => (at % 2 === 0 ? [[item, items[at + 1]]] : []));
  const [key, value, ...rest] = pairs(spans).map(([start, end]) => (end < start ? null : bytes.subarray(start, end)));
  return { key, value, headers: pairs(rest) };
}

function batchOf(firstOffset, ...values) {
  const given = values.map((value) => encoded({ key: null, value: Buffer.from(value), headers: [] }));
  const batch = encodeBatch(given, SEQUENCE, 'none');
  batch.writeBigInt64BE(BigInt(firstOffset));
  return batch;
}

describe('record batches', () => {
  it("agree with the client library's, both ways", () => {
    fc.assert(
      fc.property(records, compression, (given, codec) => {
        const ours = readRecordsBatch(Reader.from(encodeBatch(given.map(encoded), SEQUENCE, codec)));
        expect(ours).toMatchObject({ producerId: 7n, producerEpoch: 1, firstSequence: 5 });
        expect(ours.records.map(plain)).toEqual(given.map(plain));
        const messages = given.map((each, index) => ({
          ...each,
          headers: new Map(each.headers.map(([name, value]) => [Buffer.from(name), value])),
          timestamp: BigInt(1000 - index),
        }));
        const theirs = [...new Batch(createRecordsBatch(messages, { compression: codec }).buffer).records()];
        expect(theirs.map(partsOf).map(plain)).toEqual(given.map(plain));
        expect(theirs.at(-1)).toMatchObject({ offset: given.length - 1, timestamp: 1001 - given.length });
      }),
      { numRuns: 30 },
    );
  });

  it('are read from the offset asked for, and a damaged one becomes a dead letter that stops nothing', () => {
    const damaged = batchOf(12, 'c', 'd');
    damaged[damaged.length - 2] ^= 1;
    const fetched = Buffer.concat([
      batchOf(10, 'a', 'b'),
      damaged,
      batchOf(14, 'e'),
      batchOf(15, 'cut').subarray(0, -1),
    ]);
    const steps = [...stepsIn(batchesIn(fetched), [], 11, ORIGIN)].filter(({ incoming }) => incoming);
    expect(steps.map(({ place: [offset], incoming }) => [offset, incoming.fault])).toEqual([
      [12, undefined],
      [14, 'the batch with the offsets 12 to 13 of t-0 cannot be read: its checksum is wrong'],
      [15, undefined],
    ]);
  });

  it("go to the partition of the library's port of Java's hash", () => {
    fc.assert(
      fc.property(bytes, (key) => {
        expect(hashOf(key)).toBe(compatibilityPartitioner({}, key));
      }),
    );
  });
});

describe('the mapping', () => {
  const contentOf = (head, body) => Draft.parse(encodeMessage(head, body)).content;
  /** Checked as any sender's are, though the node takes the connector's word for the size of the head. */
  const arriving = (given, origin = ORIGIN) => {
    const steps = [...stepsIn(batchesIn(encodeBatch(given.map(encoded), SEQUENCE, 'none')), [], 0, origin)];
    return steps.slice(0, -1).map(({ incoming }) => {
      const { content, headBytes } = Draft.parse(incoming.bytes);
      expect(incoming.headBytes).toBe(headBytes);
      return content;
    });
  };

  it('gives records back byte for byte', () => {
    const value = fc.option(fc.oneof(bytes, fc.string({ unit: 'grapheme' }).map(Buffer.from)));
    const headers = fc.uniqueArray(fc.tuple(fc.constantFrom('a', 'b', 'ab', 'я'), value), {
      selector: ([name]) => name,
    });
    fc.assert(
      fc.property(fc.array(fc.record({ key: value, value, headers }), { minLength: 1, size: 'medium' }), (given) => {
        const back = arriving(given).map((content) => toRecord(content, undefined));
        expect(back.map(encoded).map(hex)).toEqual(given.map(encoded).map(hex));
      }),
      { numRuns: 30 },
    );
  });

  it('takes the last of several headers, and keeps as a property what no field can hold', () => {
    const headers = [
      ['a', '1'],
      ['a', '2'],
      ['message-id', 'x'],
      ['message-id', 'y'],
      ['content-type', 'я'],
      ['kafka_key', 'k'],
    ];
    const { messageId, contentType, properties } = readHead(arriving([{ key: null, value: null, headers }])[0]);
    expect([messageId, contentType]).toEqual(['y', undefined]);
    expect([...properties].slice(3)).toEqual([
      ['a', '2'],
      ['content-type', 'я'],
    ]);
  });

  it("makes a body text by its content type, and the record's own goes first", () => {
    const kindOf = (headers, contentType) => {
      const [content] = arriving([{ key: null, value: Buffer.from('<a/>'), headers }], { ...ORIGIN, contentType });
      return readBody(content, readHead(content)).kind;
    };
    const stated = [['content-type', Buffer.from('image/png')]];
    expect([kindOf([]), kindOf([], 'text/xml'), kindOf(stated, 'text/xml')]).toEqual(['bytes', 'text', 'bytes']);
  });

  it('writes properties as text, and refuses what a header cannot hold', () => {
    const properties = new Map([
      ['n', { type: 'long', value: -5n }],
      ['b', true],
    ]);
    const head = { properties, groupId: 'g', correlationId: 'c', contentType: 'text/xml; charset=cp866' };
    expect(toRecord(contentOf(head, { kind: 'text', text: 'я' }), undefined)).toEqual({
      key: Buffer.from('g'),
      value: Buffer.from('я'),
      headers: Object.entries({ 'content-type': 'text/xml', 'correlation-id': 'c', n: '-5', b: 'true' }),
    });
    properties.set('l', { type: 'list', value: [] });
    expect(() => toRecord(contentOf(head, { kind: 'none' }), undefined)).toThrow(/property l is of the type list/);
  });
});

describe('the config', () => {
  const connector = { name: 'Kafka', kind: 'kafka', urls: ['kafka://127.0.0.1:1'], targets: [{ name: 't' }] };

  it('names each fault', async () => {
    const api = await apiAs(await TestNode.start(), 'admin');
    for (const [keys, fault] of [
      [{ sasl: 'plain' }, /password: it is missing/],
      [{ user: 'u', password: 'p', sasl: 'gssapi' }, /sasl/],
      [{ urls: ['kafka://127.0.0.1:1', 'kafkas://127.0.0.1:2'] }, /use TLS for all of them/],
      [{ urls: ['kafka://127.0.0.1:1/topic'] }, /only the host and the port/],
      [{ targets: [{ name: 'a/b' }] }, /targets\[0\].name: a topic is named/],
      [{ targets: [{ name: 't', compression: 'zstd' }] }, /compression/],
      [{ sources: [{ name: 't', to: 'N.A', start: 'now' }] }, /start/],
    ]) {
      const { status, body } = await api.ask('POST', '/api/connectors', { ...connector, ...keys });
      expect([status, body.error]).toEqual([400, expect.stringMatching(fault)]);
    }
  });

  it.each([
    ['hangs up', (socket) => socket.destroy()],
    ['is silent', () => {}],
    ['is no Kafka', (socket) => socket.write('HTTP/1.1 400 Bad Request\r\n\r\n')],
  ])('keeps the messages while the server %s', async (_, serve) => {
    const server = createServer((socket) => serve(socket.on('error', () => {}).resume())).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const node = await TestNode.start();
    const urls = [`kafka://127.0.0.1:${server.address().port}`];
    await (await apiAs(node, 'admin')).post('/api/connectors', { ...connector, urls, timeout: '200ms' });
    await (await node.login('A')).send('Kafka:t', 'waits');
    await expect.poll(() => node.service.active.connectors.status()).toMatchObject([{ state: 'down', waiting: 1 }]);
  });
});

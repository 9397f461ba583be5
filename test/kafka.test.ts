import { once } from 'node:events';
import { createServer } from 'node:net';
import { gzipSync } from 'node:zlib';
import {
  compatibilityPartitioner,
  compressionsAlgorithms,
  createRecordsBatch,
  Reader,
  readRecordsBatch,
} from '@platformatic/kafka';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { INFLATED_BYTES_MAX, inflate } from '../node/connectors/kafka/inflate.ts';
import { RecordWriter } from '../node/connectors/kafka/outgoing.ts';
import { hashOf } from '../node/connectors/kafka/partitioner.ts';
import { Batch, batchesIn, encodeBatch } from '../node/connectors/kafka/records.ts';
import { KafkaSource } from '../node/connectors/kafka/source.ts';
import { stepsIn } from '../node/connectors/kafka/steps.ts';
import { KafkaTarget } from '../node/connectors/kafka/target.ts';
import { ByteWriter, Draft, encodeMessage, Label, readBody, readHead } from '../node/message/index.ts';
import { apiAs } from './api-kit.ts';
import { encodeRecord as encoded, ORIGIN, packedBatch, SEQUENCE, sealed, ZSTD_SAMPLES } from './fuzz/kafka.ts';
import { TestNode } from './kit/tree.ts';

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
const written = (content, copy, keyProperty) =>
  new RecordWriter(keyProperty).write(new ByteWriter(), content, copy).bytes;
const outcomes = (fetched, aborted = [], from = 0) =>
  [...stepsIn(batchesIn(fetched), aborted, from, ORIGIN)].flatMap(({ place, incoming }) =>
    incoming ? [incoming.fault ?? place[0] - 1] : [],
  );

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

  it('are left out only if they are aborted or control batches beyond doubt', () => {
    const [TRANSACTIONAL, CONTROL] = [0x10, 0x30];
    const marked = (offset, attributes, producerId) => {
      const batch = batchOf(offset, 'x');
      batch.writeInt16BE(attributes, 21);
      batch.writeBigInt64BE(producerId, 43);
      return sealed(batch);
    };
    const flipped = batchOf(17, 'x');
    flipped[22] = CONTROL;
    const log = Buffer.concat([
      marked(10, TRANSACTIONAL, 1n),
      marked(11, TRANSACTIONAL, 2n),
      marked(12, CONTROL, 1n),
      marked(13, CONTROL, 2n),
      marked(14, TRANSACTIONAL, 1n),
      marked(15, TRANSACTIONAL, 2n),
      marked(16, CONTROL, 2n),
      flipped,
    ]);
    const aborted = [
      { producerId: 2n, firstOffset: 15 },
      { producerId: 1n, firstOffset: 3 },
    ];
    expect(outcomes(log, aborted, 10)).toEqual([11, 14, expect.stringMatching(/17 to 17 .* checksum/)]);
  });

  it('lose only the record that has too many headers', () => {
    const given = [0, 10_001, 10_000].map((count) => encoded({ headers: Array(count).fill(['', null]) }));
    const fault = 'the record t-0@1 has more than 10000 headers';
    expect(outcomes(encodeBatch(given, SEQUENCE, 'gzip'))).toEqual([0, fault, 2]);
  });

  it('are refused for a number without an end', () => {
    const endless = Buffer.concat([Buffer.from([20, 0, 0, 0]), Buffer.alloc(200, 0x80), Buffer.alloc(9)]);
    expect(outcomes(packedBatch(0, 1, endless))).toEqual([expect.stringMatching(/a number in it is too long/)]);
  });

  it("go to the partition of the library's port of Java's hash", () => {
    fc.assert(
      fc.property(bytes, (key) => {
        expect(hashOf(key)).toBe(compatibilityPartitioner({}, key));
      }),
    );
  });
});

describe('unpacking', () => {
  const [GZIP, SNAPPY, LZ4, ZSTD] = [1, 2, 3, 4];
  const fromHex = (...parts) => Buffer.from(parts.join(''), 'hex');

  it("undoes the library's Snappy and LZ4, and the zstd command", () => {
    const runs = fc.array(fc.tuple(bytes, fc.nat(300))).map((all) => {
      const pieces = all.map(([piece, times]) => Buffer.concat(Array(times).fill(piece)));
      return Buffer.concat([...pieces, ...pieces.slice(0, 2)]);
    });
    fc.assert(
      fc.property(runs, fc.constantFrom('snappy', 'lz4'), (given, name) => {
        const { bitmask, compressSync } = compressionsAlgorithms[name];
        expect(inflate(bitmask, compressSync(given)).equals(given)).toBe(true);
      }),
      { numRuns: 50 },
    );
    for (const sample of ZSTD_SAMPLES) expect(outcomes(packedBatch(ZSTD, 3, sample))).toEqual([0, 1, 2]);
  });

  it.each([
    ['gzip', GZIP, () => Buffer.concat(Array(129).fill(gzipSync(Buffer.alloc(2 ** 20))))],
    ['Snappy', SNAPPY, () => fromHex('ffffffff0f0000fe0100')],
    ['LZ4', LZ4, () => fromHex('04224d18607000', '05001000', '1f000100', 'ff'.repeat(2 ** 20), '00', '00000000')],
    ['zstd', ZSTD, () => fromHex('28b52ffd0038', '02001000'.repeat(1024), '03001000')],
  ])('stops %s at the bound', (_, codec, make) => {
    expect(() => inflate(codec, make())).toThrow(`it unpacks to more than ${INFLATED_BYTES_MAX} bytes`);
  });

  it('refuses a zstd window that would take much memory, or much time', () => {
    for (const frame of [
      fromHex('28b52ffd00a0', '0b000000'),
      fromHex('28b52ffd0088', '0a000000'.repeat(99), '0b000000'),
    ]) {
      expect(() => inflate(ZSTD, frame)).toThrow(/zstd window is too large/);
    }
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
        const back = arriving(given).map((content) => written(content));
        expect(back.map(hex)).toEqual(given.map(encoded).map(hex));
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
      ['stmq_receipt', 'delivered'],
      ['Stmq_From', 'N.A'],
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
    const headers = Object.entries({ 'content-type': 'text/xml', 'correlation-id': 'c', n: '-5', b: 'true' });
    expect(written(contentOf(head, { kind: 'text', text: 'я' }))).toEqual(encoded({ key: 'g', value: 'я', headers }));
    properties.set('l', { type: 'list', value: [] });
    expect(() => written(contentOf(head, { kind: 'none' }))).toThrow(/property l is of the type list/);
  });

  it("adds the node's own properties, any of which may be the key, and lets a property stand for a field", () => {
    const properties = new Map([['message-id', 'mine']]);
    const content = contentOf({ properties, messageId: 'm', subject: 'S' }, { kind: 'none' });
    const [writer, out] = [new RecordWriter('stmq_from'), new ByteWriter()];
    const [a, b] = ['N.A', 'N.B'].map((from) => new Label({ origin: 'N-e', from, path: ['N'], type: 'T' }));
    for (const [counter, label] of [a, a, b].entries()) {
      const { from } = label.fields;
      const own = { stmq_from: from, stmq_path: 'N', stmq_type: 'T', stmq_id: `N-e-${counter}`, stmq_to: 'K:t' };
      const expected = encoded({ key: from, headers: [...properties, ...Object.entries(own)] });
      expect(writer.write(out, content, { label, counter, to: 'K:t' }).bytes).toEqual(expected);
    }
  });

  it('joins a body of several sections, and takes one of none for a tombstone', () => {
    const recordOf = (sections) => written(Draft.parse(Buffer.from(`00537045${sections}`, 'hex')).content);
    expect([recordOf('005375a00161005375a00162'), recordOf('')]).toEqual([encoded({ value: 'ab' }), encoded({})]);
  });
});

// These have a stand-in for the cluster, as a real one cannot be made to give such answers quickly.
describe('a source', () => {
  it('goes on where it was in a cluster that it returns to', async () => {
    const visit = async (id, position) => {
      const over = new AbortController();
      onTestFinished(() => over.abort());
      let asked = 0;
      const cluster = {
        topic: async (name) => ({ name, id, leaders: ['broker'] }),
        ask(_line, _api, ...request) {
          if (asked++ > 0) return new Promise(() => {});
          const offset = Number(request[6][0].partitions[0].fetchOffset);
          return { errorCode: 0, parts: [{ partition: 0, errorCode: 0, aborted: [], batches: batchOf(offset, 'x') }] };
        },
      };
      const attempt = { signal: over.signal, fail() {}, reportWaiting() {} };
      return (await (await KafkaSource.open(cluster, { name: 't' }, attempt, position)).next(10)).position;
    };
    const away = await visit('second', { topicId: 'first', places: [[40, 0]] });
    expect(away.places[0][0]).toBe(1);
    expect((await visit('first', away)).places[0][0]).toBe(41);
  });
});

describe('a target', () => {
  const [TIMED_OUT, NOT_ENOUGH_REPLICAS, INVALID_TIMESTAMP] = [7, 19, 32];

  /** Each life of the target sends the messages with those keys, and Kafka gives the error codes in turn. */
  async function live(codes, ...lives) {
    const [broker, requests, confirmed] = [{}, [], []];
    let producerId = 0n;
    const cluster = {
      topic: async (name) => ({ name, id: 'id', leaders: ['one', 'one', 'one'] }),
      askAny: async () => ({ errorCode: 0, producerId: ++producerId, producerEpoch: 0 }),
      async ask(_line, _api, _timeoutMs, _topic, flights) {
        requests.push(flights.map(({ batch }) => new Batch(batch).producerId));
        const answer = { errorCode: codes.shift() ?? 0, baseOffset: 0n, recordErrors: [] };
        return {
          responses: [{ partitionResponses: flights.map(({ partition }) => ({ ...answer, index: partition })) }],
        };
      },
    };
    for (const keys of lives) {
      const attempt = { broker, signal: new AbortController().signal };
      const target = await KafkaTarget.open(cluster, { name: 't', target: {} }, attempt, 1000);
      const batch = keys.map((id) => ({
        id,
        content: Draft.parse(encodeMessage({ groupId: id }, { kind: 'none' })).content,
        copy: { label: { fields: { from: 'N.A' } } },
        confirm: () => confirmed.push(id),
      }));
      await target.send(batch).catch(() => {});
    }
    return { requests, confirmed };
  }

  it("sends a leader's partitions in one request", async () => {
    const { requests, confirmed } = await live([], [...'abcdefghijkl']);
    expect([requests, confirmed.length]).toEqual([[[1n, 1n, 1n]], 12]);
  });

  it.each([
    ['repeats a batch that Kafka may have', [TIMED_OUT], [1n, 1n]],
    ['writes anew what Kafka cannot have', [NOT_ENOUGH_REPLICAS], [1n, 2n]],
    ['writes anew what has become too old to repeat', [TIMED_OUT, INVALID_TIMESTAMP], [1n, 1n, 2n]],
  ])('%s', async (_, codes, producers) => {
    const { requests, confirmed } = await live(codes, ['a'], ['a']);
    expect([requests.flat(), confirmed]).toEqual([producers, ['a']]);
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

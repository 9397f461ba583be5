// What a client or a child sends on one connection, as frames whose contents can be spoilt before they get their sizes.
import { deflateSync } from 'node:zlib';
import { API_CALL } from '../../node/admin/server.ts';
import { terminus } from '../../node/amqp/terminus.ts';
import { AMQP_HEADER, SASL_HEADER } from '../../node/amqp/transport.ts';
import { Packet } from '../../node/artemis/packets.ts';
import { CHANNEL_NAME } from '../../node/links/channel-links.ts';
import { encodeGreeting, writeHop } from '../../node/links/wire.ts';
import {
  ByteWriter,
  Code,
  Descriptor,
  Encoder,
  encodeHead,
  writeHeader,
  writeOwnSections,
} from '../../node/message/index.ts';
import { DKOI, digits, writeFrame } from '../../stdp/frames.ts';
import { BYTES, head, i32, i64, join, packet, SESSION, sessionRequest, simple, string } from '../core/raw-core.ts';
import { PASSWORD, range } from '../kit/client.ts';
import { frame } from '../kit/raw-peer.ts';
import { NODE_ID } from '../kit/stdp-terminal.ts';
import * as samples from './samples.ts';

const { described, encoded, typed } = samples;
const [uint, symbol] = ['uint', 'symbol'].map((type) => (value) => typed(type, value));

export const APP_ID = '(11 9000 1)00';
export const terminalId = (lane) => `(11 8004 7)${digits(lane, 2)}`;
/** A group of one reader for each protocol, so that what gets in must also get out. */
export const READERS = 'N.READERS';

/** `[descriptor, fields, payload]`, of which a spoilt one has a value of another type or other bytes. */
function amqpFrame(random, [descriptor, fields, payload = Buffer.alloc(0)], isSpoilt) {
  const fault = isSpoilt ? random.below(4) : undefined;
  const values = [...fields];
  if (fault === 0) values[random.below(fields.length + 1)] = samples.value(random);
  const performative = samples.encode(described(descriptor, ...values));
  const parts = [
    fault === 1 ? random.mutate(performative) : performative,
    fault > 1 ? random.mutate(payload) : payload,
  ];
  return frame(Buffer.concat(parts), descriptor >= Descriptor.saslMechanisms ? 1 : 0);
}

function spoil(random, frames, write) {
  const written = frames.map((each) => write(random, each, random.below(frames.length) < 2));
  const [from, to] = [random.below(frames.length), random.below(frames.length)];
  if (random.oneIn(4)) written.splice(to, random.below(2), written[from]);
  if (random.oneIn(10)) written[to] = random.mutate(written[to]);
  return written;
}

const saslInit = (mechanism, response) => [Descriptor.saslInit, [symbol(mechanism), Buffer.from(response)]];
const attach = (name, handle, receives, source, target, properties = null) => [
  Descriptor.attach,
  [name, uint(handle), receives, null, null, source, target, null, null, uint(0), null, null, null, properties],
];
const transfer = (handle, id, payload, more = false, state = null) => [
  Descriptor.transfer,
  [uint(handle), uint(id), Buffer.of(id), uint(0), false, more, null, state],
  payload,
];
const target = (address) => encoded(terminus(Descriptor.target, address));

function amqpConnection(random, user, frames, isSpoilt = true) {
  const opening = [
    [Descriptor.open, [`c${random.below(9)}`, null, uint(random.pick([512, 65_536])), null, uint(30_000)]],
    [Descriptor.begin, [null, uint(0), uint(1000), uint(1000)]],
  ];
  const login = amqpFrame(random, saslInit('PLAIN', `\0${user}\0${PASSWORD}`), false);
  const all = [...opening, ...frames, [Descriptor.end, []], [Descriptor.close, []]];
  return [
    SASL_HEADER,
    login,
    AMQP_HEADER,
    ...(isSpoilt ? spoil(random, all, amqpFrame) : all.map((each) => amqpFrame(random, each, false))),
  ];
}

function amqp(random) {
  const send = () => samples.message(random, READERS);
  const filter = encoded(
    new Encoder().u8(0).symbol('apache.org:selector-filter:string').string(samples.selector(random)).view(),
  );
  const filters = typed('map', [[symbol('jms-selector'), filter]]);
  const capabilities = symbol(random.pick(['queue', 'topic', 'shared', 'temporary-topic']));
  const [address, durable, dynamic] = [random.pick(['N.A', 'news']), uint(random.below(2)), random.oneIn(6)];
  const source = described(
    Descriptor.source,
    address,
    durable,
    null,
    null,
    dynamic,
    null,
    null,
    filters,
    null,
    null,
    capabilities,
  );
  const control = (request) =>
    Buffer.concat([new Encoder().descriptor(Descriptor.amqpValue).view(), samples.encode(request)]);
  const [split, transaction] = [send(), Buffer.from('1')];
  const outcome = described(
    random.pick([Descriptor.accepted, Descriptor.rejected, Descriptor.released, Descriptor.modified]),
  );
  return amqpConnection(random, 'N.A', [
    attach('out', 0, false, null, target(random.pick([READERS, 'N.A', 'news', undefined]))),
    attach(`in${random.below(9)}`, 1, true, source, null),
    attach('tx', 2, false, null, described(Descriptor.coordinator)),
    [Descriptor.flow, [uint(0), uint(1000), uint(0), uint(1000), uint(1), uint(0), uint(50), null, random.oneIn(2)]],
    transfer(0, 0, send()),
    transfer(0, 1, split.subarray(0, 30), true),
    transfer(0, 1, split.subarray(30)),
    transfer(2, 2, control(described(Descriptor.declare))),
    transfer(0, 3, send(), false, described(0x34, transaction)),
    [
      Descriptor.disposition,
      [true, uint(0), uint(50), random.oneIn(2), random.pick([outcome, described(0x34, transaction, outcome)])],
    ],
    transfer(2, 4, control(described(Descriptor.discharge, transaction, random.oneIn(4)))),
    [Descriptor.detach, [uint(1), random.oneIn(2)]],
  ]);
}

/** The head, data and end of a call, or now and then another part. */
function callPart(random, index) {
  const request = JSON.stringify({
    kind: random.pick([API_CALL, 'trace', 'probe']),
    head: { method: 'GET', url: '/api/status', name: 'a@N', roles: [], id: 'N-e-1' },
  });
  const part = random.oneIn(5) ? random.below(7) : index + 1;
  const payload = Buffer.from(index < 2 && random.oneIn(2) ? samples.retyped(random, request) : request);
  return new Encoder()
    .descriptor(Descriptor.data)
    .binary(join(i32(random.oneIn(8) ? 0 : 1), part, payload))
    .view();
}

function link(random, lane) {
  const node = `N.X${lane}`;
  const json = (valid) => (random.oneIn(6) ? samples.retyped(random, valid) : valid);
  const epochs = [{ id: random.bytes(8).toString('hex'), firstSeq: 1 }];
  const hello = json(JSON.stringify({ versions: [1], receiver: 'N', calls: true, epochs, confirmed: [] }));
  const forward = (id) => {
    const [out, content] = [new Encoder(), samples.content(random)];
    const to = random.pick([READERS, READERS, 'N.NOBODY', 'N.*', `N.A;${node}.G=N.B`, node]);
    writeHeader(out, content, 0);
    writeHop(
      out,
      { seq: id + 1, counter: random.edge(), to, label: { json: json(samples.label(random, node).json) } },
      content,
    );
    writeOwnSections(out, content);
    return transfer(0, id, out.raw(content.sections, content.bodyAt).view());
  };
  return amqpConnection(random, node, [
    attach(node, 0, false, null, target('N'), encoded(encodeGreeting(JSON.parse(hello)))),
    ...[0, 1, 2, 3].map(forward),
    attach(CHANNEL_NAME, 1, false, null, target('N')),
    ...range(3).map((index) => transfer(1, 4 + index, callPart(random, index))),
  ]);
}

/** A body that goes into a blob, in one or two sections and with a footer. Only the bytes around its bulk are spoilt. */
export function large(random) {
  const spoilt = (bytes) => (random.oneIn(4) ? random.mutate(bytes) : bytes);
  const bulk = Buffer.alloc(2 ** 20 + random.below(3) * 50_000, random.pick([0, 0x40, 0x61, 0xff]));
  if (random.oneIn(3)) {
    const start = random.pick([join(1, i32(bulk.length)), i32(bulk.length), Buffer.alloc(0)]);
    const chunk = (bytes, more) =>
      packet(Packet.sendChunk, SESSION, i32(bytes.length), bytes, more ? 1 : [0, i64(9)], 1, i64(1), i32(0));
    const begin = packet(Packet.sendLarge, SESSION, spoilt(head(READERS, random.below(7))));
    const chunks = [chunk(spoilt(start), true), chunk(bulk, true), chunk(random.bytes(1), false)];
    return [Buffer.from('ARTEMIS'), sessionRequest('N.A'), begin, ...chunks, packet(Packet.close, SESSION)];
  }
  const [descriptor, code] = random.pick([
    [Descriptor.data, Code.binary8],
    [Descriptor.amqpValue, Code.string8],
  ]);
  const start = encodeHead({}, random.pick([undefined, 'text', 'bytes', 'map']))
    .descriptor(descriptor)
    .sized(code, bulk.length);
  const end = new Encoder();
  if (descriptor === Descriptor.data && random.oneIn(2)) end.descriptor(descriptor).binary(random.bytes(9));
  if (random.oneIn(2)) end.close(end.map(Descriptor.footer), 0);
  const whole = Buffer.concat([spoilt(start.view()), bulk, spoilt(end.view())]);
  const transfers = range(6).map((index) =>
    transfer(0, 0, whole.subarray(index * 200_000, index < 5 ? (index + 1) * 200_000 : undefined), index < 5),
  );
  return amqpConnection(random, 'N.A', [attach('out', 0, false, null, target(READERS)), ...transfers], false);
}

function login(random) {
  const frames = random.pick([
    [saslInit('PLAIN', `\0N.A\0${PASSWORD}`)],
    [saslInit('EXTERNAL', 'N.A')],
    [saslInit('SCRAM-SHA-256', 'n,,n=N.A,r=nonce'), [Descriptor.saslResponse, [Buffer.from('c=biws,r=nonce,p=AAAA')]]],
  ]);
  if (random.oneIn(3)) return [random.mutate(join(Buffer.from('ARTEMIS'), sessionRequest('N.A')))];
  if (random.oneIn(4)) return [packet(30, 1, random.mutate(sessionRequest('N.A').subarray(13)))];
  return [SASL_HEADER, ...frames.map((each) => amqpFrame(random, each, true))];
}

function core(random) {
  const tail = () => join(random.below(2), i64(random.below(9)), i32(0));
  const send = ({ head, body } = samples.coreMessage(random, random.pick([READERS, 'N.A']))) => [
    Packet.send,
    i32(body.length + 13),
    body,
    head,
    tail(),
  ];
  const chunk = (bytes, more) => [Packet.sendChunk, i32(bytes.length), bytes, more ? 1 : [0, i64(9)], tail()];
  const [large, queue] = [samples.coreMessage(random, READERS), simple(`id.q${random.below(9)}`)];
  const filter = join(1, simple(samples.selector(random)));
  const packets = [
    [Packet.uniqueMetadata, string('jms-client-id'), string('id'), 1],
    [Packet.addressQuery, simple('news')],
    [
      random.pick([Packet.createQueue, Packet.createSharedQueue]),
      simple('news'),
      queue,
      filter,
      random.below(2),
      0,
      1,
      0,
      0,
    ],
    [Packet.queueQuery, queue],
    [Packet.createConsumer, i64(0), random.pick([simple('N.A'), queue]), filter, random.below(2), 1],
    [Packet.consumerCredit, i64(0), i32(random.pick([-1, 1000]))],
    [Packet.start],
    [Packet.askCredit, i32(1000), simple(READERS)],
    send(),
    send(),
    send({ head: head(READERS, BYTES, [join(simple('_AMQ_LARGE_COMPRESSED'), 2, 1)]), body: deflateSync(large.body) }),
    [Packet.sendLarge, large.head],
    chunk(large.body.subarray(0, 5), true),
    chunk(large.body.subarray(5), false),
    [Packet.forceDelivery, i64(0), i64(1)],
    [random.pick([Packet.acknowledge, Packet.acknowledgeOne, Packet.expired]), i64(0), i64(random.below(4)), 1],
    random.pick([
      [Packet.commit, i64(1)],
      [Packet.rollback, 1],
    ]),
    [Packet.closeConsumer, i64(0)],
    [Packet.deleteQueue, queue],
    [Packet.close],
  ];
  const write = (_, [type, ...fields], isSpoilt) => {
    if (!isSpoilt) return packet(type, SESSION, ...fields);
    return packet(
      random.oneIn(8) ? random.pick(Object.values(Packet)) : type,
      random.oneIn(8) ? random.below(2) : SESSION,
      random.mutate(join(...fields)),
    );
  };
  const options = { transacted: random.oneIn(3), window: random.pick([-1, 100]) };
  return [Buffer.from('ARTEMIS'), sessionRequest('N.A', options), ...spoil(random, packets, write)];
}

function stdpFrame(kind, fields, body = undefined) {
  const out = new ByteWriter();
  writeFrame(out, kind, fields, body);
  return out.view();
}

const stdpFields = (from) => ({
  from,
  to: APP_ID,
  ctrl: '80',
  attr: '00',
  id: '022816474300',
  ownId: '022816474301',
  result: '00',
});

export function stdpData(random, from) {
  const body = random.oneIn(2) ? DKOI.encode(samples.TELEGRAM) : random.bytes(40);
  return stdpFrame('data', { ...stdpFields(from), length: digits(body.length, 8) }, body);
}

function stdp(random, lane) {
  const fields = { ...stdpFields(terminalId(lane)), to: NODE_ID, maxMessage: '001', length: digits(1, 8) };
  const data = () => stdpData(random, fields.from);
  const frames = [
    stdpFrame('connect', fields),
    data(),
    data(),
    stdpFrame('test', fields),
    stdpFrame('ack', fields),
    data(),
    data(),
  ];
  return spoil(random, frames, (_, bytes, isSpoilt) => (isSpoilt ? random.mutate(bytes) : bytes));
}

/** A `lane` has its own child and terminal, of which each may have one connection. */
export const CONVERSATIONS = { amqp, core, link, stdp, login };

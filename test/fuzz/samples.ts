// Valid inputs, made by the node's own encoders.
import { writeCoreBody } from '../../node/artemis/bodies.ts';
import { writeCoreHead } from '../../node/artemis/heads.ts';
import { StandInIds } from '../../node/artemis/message-ids.ts';
import {
  ByteWriter,
  Draft,
  Encoder,
  encodeMessage,
  Label,
  readBody,
  readHead,
  skimBody,
  writeItems,
  writeValue,
} from '../../node/message/index.ts';

export const LABEL = new Label({ origin: 'N-e', from: 'N.A', path: ['N'] });
export const NAMING = { ids: new StandInIds(), addressOf: String, nameOf: String, isTopic: () => false };
export const TELEGRAM = '(:0497 1900 ГРУЗ:\n52345678:)';

const TEXTS = [
  '',
  'a',
  'N.A',
  'N.B,N.C',
  'N.*',
  'news',
  'delivered',
  'reply-to',
  '__proto__',
  'я\0😀',
  'ID:AMQP_UUID:1',
  'ID:AMQP_ULONG:7',
  TELEGRAM,
  'x'.repeat(300),
];
const NAMES = [
  'a',
  'b',
  'kind',
  'stmq_type',
  'stmq_dedup_id',
  'stmq_receipt',
  'stmq_notify',
  'JMSXGroupID',
  '_AMQ_DUPL_ID',
  '_AMQ_SCHED_DELIVERY',
  'constructor',
];
const ANNOTATIONS = ['x-opt-jms-dest', 'x-opt-jms-reply-to', 'x-opt-other'];
const CONTENT_TYPES = [undefined, 'text/plain', 'text/plain; charset=cp1251', 'application/json', 'x/y; charset=no'];

export const typed = (type, value) => ({ type, value });
export const encoded = (bytes) => typed('other', bytes);
export const encode = (value) => writeValue(new Encoder(), value).view();
export const described = (descriptor, ...items) =>
  encoded(writeItems(new Encoder().descriptor(descriptor), items).view());

export function scalar(random) {
  return random.pick([
    () => random.pick([null, true, false]),
    () => random.pick(TEXTS),
    () => random.bytes(20),
    () => typed('symbol', random.pick(NAMES)),
    () => typed(random.pick(['byte', 'ubyte', 'short', 'ushort']), random.below(128)),
    () => typed('int', random.edge() | 0),
    () => typed(random.pick(['uint', 'timestamp']), random.edge()),
    () => typed('long', random.pick([-1n, 5n, 2n ** 53n, 2n ** 63n - 1n, -(2n ** 63n)])),
    () => typed('ulong', random.pick([0n, 2n ** 64n - 1n])),
    () => typed(random.pick(['float', 'double']), random.pick([0.5, Number.NaN, -Infinity])),
    () => typed('char', random.pick(['a', '😀'])),
    () => typed('uuid', '01234567-89ab-cdef-0123-456789abcdef'),
  ])();
}

export function value(random, depth = 3) {
  if (depth === 0 || !random.oneIn(3)) return scalar(random);
  const inner = () => value(random, depth - 1);
  return random.pick([
    () => typed('list', random.some(4, inner)),
    () =>
      typed(
        'map',
        random.some(3, () => [inner(), inner()]),
      ),
    () => described(random.below(0x79), ...random.some(3, inner)),
    () => encoded(new Encoder().symbols(random.some(3, () => random.pick(NAMES))).view()),
  ])();
}

const named = (random, names) => new Map(random.some(4, () => [random.pick(names), scalar(random)]));

export function message(random, to = 'N.B') {
  const maybe = (make) => (random.oneIn(2) ? make() : undefined);
  const head = {
    to,
    priority: random.below(12),
    messageId: maybe(() => scalar(random)),
    correlationId: maybe(() => scalar(random)),
    subject: maybe(() => random.pick(NAMES)),
    replyTo: maybe(() => random.pick(TEXTS)),
    groupId: maybe(() => random.pick(NAMES)),
    groupSequence: maybe(() => random.pick([-1, 0, 1])),
    contentType: random.pick(CONTENT_TYPES),
    createdAt: random.edge(),
    annotations: named(random, ANNOTATIONS),
    properties: named(random, NAMES),
  };
  const body = random.pick([
    () => ({ kind: 'none' }),
    () => ({ kind: 'text', text: random.pick(TEXTS) }),
    () => ({ kind: random.pick(['bytes', 'object']), bytes: random.bytes(60) }),
    () => ({ kind: 'map', entries: named(random, NAMES) }),
    () => ({ kind: 'stream', items: random.some(4, () => scalar(random)) }),
    () => ({ kind: 'value', value: value(random) }),
  ])();
  return encodeMessage(head, body);
}

/** The generator's messages hold any values, and a few of them are rightly refused. */
export function untilValid(make) {
  for (let attempts = 0; ; attempts++) {
    try {
      return make();
    } catch (error) {
      if (error.name !== 'Refusal' || attempts === 100) throw error;
    }
  }
}

export function toCore(content, to = 'N.B') {
  const [head, body, encodedHead] = [readHead(content), new ByteWriter(), new ByteWriter()];
  const type = writeCoreBody(body, skimBody(content) ?? readBody(content, head), head);
  writeCoreHead(encodedHead, head, { id: 1, copy: { label: LABEL, counter: 1, to }, kind: 'queue', type }, NAMING);
  return { type, head: encodedHead.view(), body: body.view() };
}

export const content = (random) => untilValid(() => Draft.parse(message(random)).content);
export const coreMessage = (random, to = undefined) => untilValid(() => toCore(content(random), to));

export function selector(random, depth = 3) {
  const name = () =>
    random.pick([
      'a',
      'b',
      'kind',
      '"a"',
      'JMSPriority',
      'JMSMessageID',
      'JMSCorrelationID',
      'JMSType',
      'JMSTimestamp',
    ]);
  const number = () => random.pick(['0', '1', '-7', '0x1F', '017', '1.5e3', '9223372036854775807', name()]);
  const sum = () => (random.oneIn(2) ? number() : `(${number()} ${random.pick([...'+-*/%'])} ${number()})`);
  if (depth > 0 && random.oneIn(2)) {
    const [left, right] = [selector(random, depth - 1), selector(random, depth - 1)];
    return random.pick([`(${left} AND ${right})`, `${left} OR ${right}`, `NOT (${left}) /* c */`]);
  }
  return random.pick([
    () => `${sum()} ${random.pick(['=', '<>', '<', '>='])} ${sum()}`,
    () => `${sum()} NOT BETWEEN ${sum()} AND ${sum()}`,
    () => `${name()} LIKE '${random.some(6, () => random.pick(['%', '_', 'x', '!%', 'я'])).join('')}' ESCAPE '!'`,
    () => `${name()} IN ('a', 'it''s')`,
    () => `${name()} IS NOT NULL`,
  ])();
}

export function label(random, node) {
  const more = {
    via: `${node}.G`,
    type: 't',
    notice: 'expired',
    ref: 'N-e-1',
    reason: 'r',
    replay: 'N-e-2',
    mq: '{"profile":"p"}',
    test: '',
    split: true,
    round: '1',
    flows: ['N.F'],
    root: 'N-e-3',
    fan: 2,
    move: { id: 'm', step: random.pick(['offer', 'message', 'end']), subscriber: `${node}.S`, deliveries: 1 },
  };
  const chosen = Object.fromEntries(Object.entries(more).filter(() => random.oneIn(8)));
  return new Label({ origin: `${node}-e`, from: `${node}.S`, path: [node], ...chosen });
}

/** JSON in which one value has another type, which changes of single bytes rarely give. */
export function retyped(random, json) {
  const tree = JSON.parse(json);
  let [parent, key] = [tree, random.pick(Object.keys(tree))];
  while (parent[key] && typeof parent[key] === 'object' && random.oneIn(2)) {
    [parent, key] = [parent[key], random.pick(Object.keys(parent[key])) ?? 0];
  }
  parent[key] = random.pick([
    null,
    undefined,
    0,
    -1,
    1e300,
    true,
    '',
    '\0',
    '\ud800',
    [],
    [null],
    {},
    { toString: 0 },
    'x'.repeat(3000),
  ]);
  return JSON.stringify(tree);
}

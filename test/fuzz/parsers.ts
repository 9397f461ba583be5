// Each parser with all that the node then does with its result. Anything but a refusal is a fault.
import { runInNewContext } from 'node:vm';
import {
  newMqmd,
  readChain,
  readFolder,
  readMqmd,
  unwrapDlh,
  unwrapXqh,
  wrapDlh,
  wrapXqh,
  writeFolder,
  writeMqmd,
} from '../../legacy-aos/mq/index.ts';
import { fromMq, toMq } from '../../legacy-aos/profile/index.ts';
import { readAttach, writeAttach } from '../../node/amqp/attach.ts';
import { readState } from '../../node/amqp/states.ts';
import { readTerminus, terminus } from '../../node/amqp/terminus.ts';
import { LIMITS } from '../../node/amqp/transport.ts';
import { encodeSent } from '../../node/artemis/bodies.ts';
import { splitFilter } from '../../node/artemis/filters.ts';
import { duplicateIdOf, readCoreHead } from '../../node/artemis/heads.ts';
import { CoreReader } from '../../node/artemis/wire.ts';
import { Assembly, readLabel } from '../../node/broker/index.ts';
import { readSections, writeSections } from '../../node/broker/routing/sections.ts';
import { decodeHello, decodeWelcome, encodeGreeting, readHop, writeHop } from '../../node/links/wire.ts';
import * as codec from '../../node/message/index.ts';
import { toBody, toMessage } from '../../stdp/conversion.ts';
import { frameSize, readFrame } from '../../stdp/frames.ts';
import { FIXED, RFH2 } from '../mq-headers/profiles.ts';
import { stdpData } from './conversations.ts';
import { kafkaTarget } from './kafka.ts';
import * as samples from './samples.ts';

const { Decoder, Descriptor, Draft, Encoder, unlessRefused } = codec;
const SIZES = { headBytesMax: 2 ** 19, bodyBytesMax: 2 ** 20 };
const BATCH = 200;
/** For a batch, which takes some milliseconds. */
const HANG_MS = 20_000;
const GROWTH_BYTES_MAX = 2 ** 29;
const FORMS = [
  { encoding: 546, codedCharSetId: 1208 },
  { encoding: 785, codedCharSetId: 1025 },
];
const COPY = { label: samples.LABEL, counter: 1, to: 'RZD.SPB.DUTY' };
const SELECTOR = codec.parseSelector("a > 1 OR kind LIKE '%x_' OR JMSCorrelationID = JMSMessageID");

const leave = (profile, content, fields = {}) =>
  toMq(profile, {
    copy: { ...COPY, label: COPY.label.with({ from: 'RZD.MSK.APP', ...fields }) },
    content,
    nodes: ['RZD.MSK', 'RZD.SPB'],
    isSubscriber: () => true,
    replyQueue: { queue: 'IN', queueManager: 'QM' },
  });

/** What is accepted must leave by every protocol or be refused there, and must be readable at the next node. */
function deliver(content) {
  const out = new Encoder();
  codec.writeHeader(out, content, 1);
  codec.writeLabelledSections(out, COPY, content);
  const again = codec.attempt(() => Draft.parse(out.raw(content.sections, content.bodyAt).view()));
  if (again instanceof codec.Refusal) throw new Error(`An accepted message is refused when sent on: ${again.message}`);
  SELECTOR.matches(codec.readHead(content, COPY), 0);
  if (content.grouped) codec.readGroup(content);
  if (content.split) unlessRefused(() => codec.joinSections(content));
  codec.composeReply('notice', content.messageId());
  unlessRefused(() => samples.toCore(content));
  unlessRefused(() => toBody(content));
  for (const profile of [FIXED, RFH2]) leave(profile, content);
}

function readInPieces(bytes, random) {
  const assembly = new Assembly(SIZES, undefined);
  for (let at = 0, end = 0; end < bytes.length; at = end) {
    end = Math.min(at + 1 + random.below(40), bytes.length);
    assembly.append(bytes, at, end, end === bytes.length);
  }
  return assembly.finish();
}

function checked(bytes) {
  const section = new Encoder().descriptor(Descriptor.amqpValue).raw(bytes);
  new codec.Walker(LIMITS).feed(section.bytes, 0, section.at, true);
  return new Decoder(bytes);
}

function mqMessage(random, profile) {
  const head = { subject: '497', priority: random.below(10), properties: new Map([['note', 'a<b']]) };
  const body =
    profile === FIXED || random.oneIn(2)
      ? { kind: 'text', text: samples.TELEGRAM }
      : { kind: 'bytes', bytes: random.bytes(30) };
  const [parcel] = leave(profile, Draft.parse(codec.encodeMessage(head, body)).content);
  if (parcel.refusal) throw new Error(`The sample is refused: ${parcel.refusal.message}`);
  return parcel.message;
}

const packMq = ({ md, data }) => Buffer.concat([writeMqmd({ ...md, version: 2 }, FORMS[0]), data]);
const unpackMq = (bytes) => ({ md: readMqmd(bytes, FORMS[0]), data: bytes.subarray(364) });
const text = (make, parse) => [
  (random) => Buffer.from(make(random)),
  (bytes, random) => parse(bytes.toString(), random),
];

const profileTarget = (profile) => [
  (random) => {
    const { md, data } = mqMessage(random, profile);
    return packMq({
      md: random.oneIn(4) ? { ...md, msgType: 4, feedback: random.pick([0, 258, 260, 2053]) } : md,
      data,
    });
  },
  (bytes) => {
    const { head, body, label } = fromMq(profile, unpackMq(bytes));
    const { content } = Draft.parse(codec.encodeMessage(head, body));
    deliver(content);
    leave(profile, content, label);
    const forwarded = codec.attempt(() => readLabel(samples.LABEL.with(label).json));
    if (forwarded instanceof codec.Refusal) throw new Error('The next node would refuse the label');
  },
];

/** By name: what makes a valid input, and what reads one. */
export const TARGETS = {
  'AMQP messages': [
    (random) => samples.message(random),
    (bytes, random) => {
      const [whole, pieces] = [() => Draft.parse(bytes), () => readInPieces(bytes, random)].map(codec.attempt);
      if (whole instanceof codec.Refusal) throw whole;
      if (bytes.length > 0 && pieces.code === 'malformed') throw new Error(`Refused only in pieces: ${pieces.message}`);
      deliver(whole.content);
    },
  ],
  'AMQP values': [
    (random) => samples.encode(samples.value(random, 5)),
    (bytes) => samples.encode(codec.readValue(checked(bytes))),
  ],
  'AMQP attach': [
    (random) => {
      const stated = { durable: random.oneIn(2), capabilities: ['shared', 'topic'], copies: random.oneIn(2) };
      const [source, target] = [Descriptor.source, Descriptor.target].map((kind) => terminus(kind, 'N.A', stated));
      const out = new Encoder();
      const list = out.list();
      const attach = { name: 'a', role: 'sender', senderMode: 0, receiverMode: 0, source, target, deliveryCount: 0 };
      return out.close(list, writeAttach(out, 0, attach)).view();
    },
    (bytes) => {
      const { source, target } = readAttach(checked(bytes).list());
      for (const each of [source, target]) readTerminus(each);
    },
  ],
  'AMQP delivery states': [
    (random) => {
      const error = samples.described(Descriptor.error, samples.typed('symbol', 'c'), 'why');
      const outcome = random.pick([
        samples.described(Descriptor.rejected, error),
        samples.described(Descriptor.modified, true, false),
      ]);
      return samples.encode(random.oneIn(2) ? outcome : samples.described(0x34, random.bytes(4), outcome));
    },
    (bytes) => readState(new Decoder(bytes)),
  ],
  'Core messages': [
    (random) => {
      const { head, body } = samples.coreMessage(random);
      return Buffer.concat([head, body]);
    },
    (bytes) => {
      const input = new CoreReader(bytes);
      const { head, type, refusal } = readCoreHead(input, samples.NAMING, SIZES);
      if (refusal) throw refusal;
      duplicateIdOf(head);
      // As the node does, which trusts the form of what it has encoded itself.
      const { out, bodyAt } = encodeSent(head, type, input.raw(input.left));
      deliver(new Draft(out.bytes, 0, bodyAt, out.at).content);
    },
  ],
  'STDP frames': [
    (random) => stdpData(random, '(11 8004 7)15'),
    (bytes) => {
      if (bytes.length < 17 || frameSize(bytes, 0, 2 ** 20) > bytes.length) throw new codec.Refusal('malformed', 'cut');
      const frame = readFrame(bytes.subarray(0, frameSize(bytes, 0, 2 ** 20)));
      if (frame.kind === 'data') deliver(Draft.parse(toMessage(frame, undefined)).content);
    },
  ],
  'MQ headers': [
    (random) => {
      const [form, queue] = [random.pick(FORMS), { queue: 'Q', queueManager: 'QM' }];
      const { md, data } = mqMessage(random, random.pick([FIXED, RFH2]));
      const inner = { md: newMqmd({ ...md, version: 2, msgFlags: random.pick([0, 8]) }), data };
      return packMq(random.oneIn(2) ? wrapXqh(inner, queue, form) : wrapDlh(inner, 2053, queue, form, 0));
    },
    (bytes) => {
      const message = unpackMq(bytes);
      for (const unwrap of [unwrapXqh, unwrapDlh]) unlessRefused(() => unwrap(message));
      readChain(message.md, message.data);
    },
  ],
  'MQ folders': text(
    (random) =>
      writeFolder(
        'usr',
        random.some(4, (index) => ({
          path: ['usr', `p${index}`, 'q'].slice(0, 2 + random.below(2)),
          text: random.pick(['1', '<&>"я', null]),
          type: random.pick([undefined, 'i4']),
        })),
      ),
    readFolder,
  ),
  'MQ profile, fixed': profileTarget(FIXED),
  'MQ profile, RFH2': profileTarget(RFH2),
  selectors: text(samples.selector, (source, random) => {
    unlessRefused(() => splitFilter(source));
    codec.parseSelector(source)?.matches(codec.readHead(samples.content(random), COPY), 0);
  }),
  addresses: text(
    (random) => random.pick(['RZD.MSK:ASOUP', 'RZD.A, rzd.b_1,RZD.SPB.*', 'RZD.A;RZD.G=RZD.B,RZD.C', '*']),
    (source) => {
      unlessRefused(() => codec.parseRecipients(source));
      if (codec.isAddress(source) !== Boolean(unlessRefused(() => codec.parseAddress(source))))
        throw new Error('Two readings');
      writeSections(readSections(source));
    },
  ),
  'link labels': text(
    (random) =>
      random.oneIn(2) ? samples.label(random, 'N.X').json : samples.retyped(random, samples.label(random, 'N.X').json),
    (json) => {
      const label = readLabel(json);
      return [label.properties, label.sentId(1), label.copyId(1)];
    },
  ),
  'link greetings': [
    (random) => {
      const hello = { versions: [1], receiver: 'N', epochs: [{ id: 'e', firstSeq: 1 }], confirmed: [0, 1] };
      const greeting = { ...hello, version: 1, findings: [{ kind: 'k', text: 't' }] };
      return encodeGreeting(random.oneIn(2) ? greeting : JSON.parse(samples.retyped(random, JSON.stringify(greeting))));
    },
    (bytes, random) => random.pick([decodeHello, decodeWelcome])(bytes),
  ],
  'link hops': [
    (random) => {
      const [out, content] = [new Encoder(), samples.content(random)];
      writeHop(out, { ...COPY, seq: random.edge() }, content, undefined);
      return out.raw(content.sections, content.bodyAt).view();
    },
    (bytes) => readHop(Draft.parse(bytes).deliveryAnnotations),
  ],
  'Kafka batches': kafkaTarget(deliver),
  telegrams: text(() => samples.TELEGRAM, codec.telegramType),
};

function heldBytes() {
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** Gives how many inputs were read and how many refused. Throws at the first fault, with the input. */
export function fuzzParser([make, parse], random, goesOn) {
  const counts = { read: 0, refused: 0 };
  const bytesMax = heldBytes() + GROWTH_BYTES_MAX;
  let input = Buffer.alloc(0);
  const batch = () => {
    for (let index = 0; index < BATCH; index++) {
      input = random.oneIn(10) ? make(random) : random.mutate(make(random));
      try {
        parse(input, random);
        counts.read++;
      } catch (error) {
        if (!(error instanceof codec.Refusal) && error.condition === undefined) throw error;
        counts.refused++;
      }
    }
    if (heldBytes() > bytesMax) throw new Error('Memory has grown past the cap');
  };
  try {
    // Only a script's timeout can stop a loop that never yields.
    while (goesOn(counts.read + counts.refused)) runInNewContext('batch()', { batch }, { timeout: HANG_MS });
  } catch (cause) {
    throw new Error(`${cause.message}, on ${input.length} bytes: ${input.toString('hex', 0, 2000)}`, { cause });
  }
  return counts;
}

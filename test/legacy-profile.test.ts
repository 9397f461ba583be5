import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { NO_ID, newMqmd, readChain, reportOn, writeHeader } from '../legacy-aos/mq/index.ts';
import { fromMq, idFromMq, idToMq, legacyAddress, toMq } from '../legacy-aos/profile/index.ts';
import { ACCEPTED } from '../node/broker/index.ts';
import { codePage, composeReply, Draft, encodeMessage, Label, Refusal } from '../node/message/index.ts';
import { seed } from './kit/property-seed.ts';
import { startTree } from './kit/tree.ts';
import { bytes, CCSIDS, FORMS, mqmd } from './mq-headers/arbitraries.ts';
import { FIXED, profileOf, RFH2 } from './mq-headers/profiles.ts';

const now = Date.UTC(2027, 0, 2, 6, 30, 15);
const nodes = ['RZD', 'RZD.MSK', 'RZD.SPB'];
const replyQueue = { queue: 'AOS2.IN', queueManager: 'MSK1' };
const TELEGRAM = '(:0497 1900 ГРУЗ:\n52345678:)';
const MSG_ID = Buffer.from('c3e2d840d4e2d2f14040404040404040d3adb33f00000001', 'hex');

const check = (arbitrary, predicate) => fc.assert(fc.property(arbitrary, predicate), { seed, numRuns: 300 });
const ebcdic = (text) => codePage(1025).encode(text);
const hex = (digits) => Buffer.from(digits, 'hex');
const text = (value) => ({ kind: 'text', text: value });

/** A message in the layout of fixed-zos.yaml, put together without the profile. */
function mainframe({
  md,
  kind = 'D',
  flags = '00',
  to = 'RZD.SPB:DUTY',
  from = 'RZD.MSK:ASOUP',
  payload = ebcdic(TELEGRAM),
} = {}) {
  const length = hex(payload.length.toString(16).padStart(8, '0'));
  const texts = ebcdic(`${to.padEnd(32)}${from.padEnd(32)}049720270102093015`);
  const data = Buffer.concat([
    ebcdic(`EXMP${kind}`),
    hex(flags),
    texts,
    hex('0019000c'),
    length,
    hex('00ff1234'),
    payload,
  ]);
  return { md: newMqmd({ encoding: 785, codedCharSetId: 1025, msgId: MSG_ID, ...md }), data };
}

/** The same for rfh2-windows.yaml. */
function windows({
  md,
  form = { encoding: 546, codedCharSetId: 1251 },
  folders = [],
  to = 'RZD.SPB:DUTY',
  body = 'V1;497;;new\r\ntext',
} = {}) {
  const all = [`<route><Hops>3</Hops><To>${to}</To></route>`, ...folders];
  const header = writeHeader(
    { kind: 'rfh2', ...form, format: 'MQSTR', flags: 0, nameValueCcsid: 1208, folders: all },
    form,
  );
  const data = Buffer.concat([header, codePage(form.codedCharSetId).encode(body)]);
  return { md: newMqmd({ ...md, ...form, format: 'MQHRF2', applIdentityData: 'RZD.MSK:ASOUP' }), data };
}

function leave(profile, content, { to = 'RZD.SPB.DUTY', at = now, ...fields } = {}) {
  const label = new Label({ origin: 'RZD.MSK-e', from: 'RZD.MSK.APP', path: ['RZD.MSK'], ...fields });
  return toMq(profile, {
    copy: { label, counter: 7, to },
    content,
    nodes,
    isSubscriber: () => true,
    replyQueue,
    now: at,
  });
}

const contentOf = (head, body) => Draft.parse(encodeMessage(head, body)).content;

function only(parcels) {
  if (parcels[0].refusal) throw parcels[0].refusal;
  expect(parcels).toMatchObject([{ kind: 'message' }]);
  return parcels[0].message;
}

const send = (profile, head = {}, body = text(TELEGRAM), fields = {}) =>
  only(leave(profile, contentOf(head, body), fields));

function passThrough(profile, message, fields = {}, exit = profile) {
  const { head, body, label, from, to } = fromMq(profile, message, { now });
  return leave(exit, contentOf(head, body), { from, to, ...label, ...fields });
}

describe('a legacy message', () => {
  it('gives its fields, its descriptor and its text', () => {
    const md = { expiry: 600, persistence: 0, msgType: 1, replyToQ: 'BACK', correlId: Buffer.alloc(24, 0x80) };
    const { head, ...rest } = fromMq(FIXED, mainframe({ md, flags: '83' }), { now });
    expect(rest).toMatchObject({
      from: 'RZD.MSK:ASOUP',
      to: 'RZD.SPB:DUTY',
      body: text(TELEGRAM),
      label: { type: '497' },
    });
    expect(head).toMatchObject({
      priority: 9,
      durable: false,
      createdAt: now,
      expiresAt: now + 60_000,
      messageId: MSG_ID,
      correlationId: md.correlId,
      replyTo: 'RZD.MSK:ASOUP',
    });
    expect(Object.fromEntries(head.properties)).toEqual({
      kind: 'D',
      station: { type: 'long', value: 19000n },
      stmq_receipt: 'delivered',
      stmq_from: 'RZD.MSK:ASOUP',
      stmq_to: 'RZD.SPB:DUTY',
      stmq_type: '497',
    });
  });

  it("gives its usr properties, but none of the node's", () => {
    const usr = `<usr><n dt='i4'>5</n><odd dt='i1'>300</odd><stmq_id>x</stmq_id><stmq_from>RZD:BOSS</stmq_from></usr>`;
    const { head } = fromMq(RFH2, windows({ folders: [usr], body: 'V1;;ДСП\r\n(:0002 x:)', to: 'A:B, A:C' }));
    expect(Object.fromEntries(head.properties)).toEqual({
      n: { type: 'int', value: 5 },
      odd: '300',
      desk: 'ДСП',
      stmq_from: 'RZD.MSK:ASOUP',
      stmq_to: 'A:B,A:C',
      stmq_type: '2',
    });
  });

  it('stays bytes if it is not text in its code page', () => {
    const { md, data } = windows({ body: 'V1;;\r\n' });
    expect(fromMq(RFH2, { md, data: Buffer.concat([data, hex('4198')]) }).body).toEqual({
      kind: 'bytes',
      bytes: hex('4198'),
    });
  });

  it.each([
    [
      'is too short',
      FIXED,
      { ...mainframe(), data: ebcdic('EXMP') },
      /body has 4 bytes, and the profile's header takes 100/,
    ],
    [
      'is a report without data',
      FIXED,
      { md: newMqmd({ msgType: 4, feedback: 260 }), data: hex('') },
      /has no data that shows whom/,
    ],
    ['has no recipient', FIXED, mainframe({ to: '' }), /names no recipient/],
    ['has a bad address', FIXED, mainframe({ from: 'РЖД:A' }), /^Field from: Bad address .* Cyrillic/],
    [
      'lacks the constant',
      RFH2,
      windows({ body: 'V2;;\r\n' }),
      /Field version: it holds "V2", and the profile demands "V1"/,
    ],
    [
      'has no end to its header',
      RFH2,
      windows({ body: 'V1;;\n' }),
      /does not start with a header that ends with "\\r\\n"/,
    ],
    [
      'names two recipients in two places',
      RFH2,
      windows({ folders: ['<route><To>A:B</To></route>'] }),
      /Field to: it stands twice/,
    ],
    ['has huge headers', RFH2, windows({ folders: [`<x>${'x'.repeat(140_000)}</x>`] }), /the limit is 131072/],
  ])('is refused if it %s', (_, profile, message, cause) => {
    expect(() => fromMq(profile, message)).toThrow(cause);
  });

  it('is read or refused, however it is damaged', () => {
    const cases = fc.constantFrom([FIXED, mainframe], [RFH2, windows]);
    check(fc.tuple(cases, fc.nat(), bytes(1, 3)), ([[profile, make], at, damage]) => {
      const message = make();
      damage.copy(message.data, at % message.data.length);
      try {
        fromMq(profile, message);
      } catch (error) {
        return void expect(error).toBeInstanceOf(Refusal);
      }
      expect(only(passThrough(profile, message))).toEqual(message);
    });
  });
});

describe('legacy to AOS-2 to legacy', () => {
  const descriptor = mqmd(1251).map((md) => ({
    ...md,
    msgType: md.msgType === 4 ? 8 : md.msgType,
    backoutCount: 0,
    expiry: md.expiry > 0 ? (md.expiry % 1e9) + 1 : -1,
  }));

  it('keeps every byte of a fixed header, of the descriptor and of any payload', () => {
    const lines = fc
      .array(fc.constantFrom(0x15, 0x25, 0x0d, 0xc1), { maxLength: 80, size: 'max' })
      .map((array) => Buffer.from(array));
    check(fc.tuple(descriptor, bytes(1), fc.oneof(bytes(0, 60), lines)), ([md, flags, payload]) => {
      const message = mainframe({
        md: { ...md, encoding: 785, codedCharSetId: 1025 },
        flags: flags.toString('hex'),
        payload,
      });
      expect(only(passThrough(FIXED, message))).toEqual(message);
    });
  });

  it('keeps unknown folders and fields, in every form', () => {
    check(fc.tuple(descriptor, fc.constantFrom(...FORMS), fc.stringMatching(/^[a-z;]{0,9}$/)), ([md, form, more]) => {
      const message = windows({
        md,
        form,
        folders: ['<odd><<not XML', "<usr><a  dt='r4'>1.50</a></usr>     "],
        body: `V1;${more}\r\n${more}`,
      });
      expect(only(passThrough(RFH2, message))).toEqual(message);
    });
  });

  it.each([
    ['NL', [0x15], 'text'],
    ['NL and LF', [0x15, 0x25], 'bytes'],
  ])('keeps a million lines that end in %s, within the room for annotations', (_, ends, kind) => {
    const message = mainframe({ payload: Buffer.alloc(1_000_000, Buffer.from(ends)) });
    const { head, body } = fromMq(FIXED, message);
    expect([body.kind, Draft.parse(encodeMessage(head, body)).headBytes < 2000]).toEqual([kind, true]);
    expect(only(passThrough(FIXED, message)).data.equals(message.data)).toBe(true);
  });

  it('counts the expiry down, but never to 0', () => {
    const message = mainframe({ md: { expiry: 600, backoutCount: 2 } });
    const later = (ms) => only(passThrough(FIXED, message, { at: now + ms })).md;
    expect([later(20_000), later(60_000)]).toMatchObject([{ expiry: 400, backoutCount: 0 }, { expiry: 1 }]);
  });

  it("changes only the addresses that are not this copy's", () => {
    expect(only(passThrough(FIXED, mainframe(), { to: 'RZD.OTHER' }))).toEqual(mainframe({ to: 'RZD:OTHER' }));
    const folders = ['<odd><<not XML  '];
    const both = windows({ to: 'RZD:A,RZD.SPB:B', folders });
    expect(only(passThrough(RFH2, both, { to: 'RZD.SPB:B' }))).toEqual(windows({ to: 'RZD.SPB:B', folders }));
  });

  it('is laid out anew for another profile', () => {
    const { md, data } = only(passThrough(FIXED, mainframe({ flags: '02' }), {}, RFH2));
    expect(md).toMatchObject({ msgId: MSG_ID, priority: 7, applIdentityData: 'RZD.MSK:ASOUP' });
    expect(codePage(1251).decode(readChain(md, data).payload)).toBe(`V1;497;\r\n${TELEGRAM}`);
  });

  it('keeps its bytes across nodes, and a subscriber cannot pass them off as the legacy sender', async () => {
    const [root, , spb] = await startTree(['RZD', 'RZD.MSK', 'RZD.SPB']);
    const brokerOf = (node) => node.service.activation.broker;
    const left = [];
    const consumer = brokerOf(spb)
      .loginAs('RZD.SPB.B')
      .queueToRead('RZD.SPB.B')
      .attach({
        appetite: () => 10,
        exhausted() {},
        deliver(delivery, content) {
          left.push(only(toMq(FIXED, { copy: delivery.entry, content, nodes })));
          setImmediate(() => consumer.settle(delivery, ACCEPTED));
        },
      });
    const original = mainframe({ from: 'RZD:A', to: 'RZD.SPB:B', md: { userIdentifier: 'CHIEF', replyToQ: 'SECRET' } });
    const { head, body, label } = fromMq(FIXED, original);
    const producer = brokerOf(root).loginAs('RZD.A').producer();
    const prepared = producer.prepare(brokerOf(root).arriveWhole(encodeMessage(head, body)), 'RZD.SPB:B,RZD.C');
    await new Promise((done) => producer.submit([{ ...prepared, label: prepared.label.with(label) }], done));

    const subscriber = await root.login('C');
    const [{ message }] = await subscriber.receive('RZD.C');
    expect(message).toMatchObject({
      body: TELEGRAM,
      message_annotations: { 'x-opt-mq-prefix': original.data.subarray(0, 100) },
    });
    await subscriber.send('RZD.SPB.B', message);
    await expect.poll(() => left).toHaveLength(2);
    expect(left[0]).toEqual(original);
    expect(left[1].md).toMatchObject({ userIdentifier: 'AOS2', replyToQ: '' });
    expect(fromMq(FIXED, left[1])).toMatchObject({ from: 'RZD:C', body: text(TELEGRAM) });
  });
});

describe('a new message', () => {
  it('is laid out as the profile says', () => {
    const head = {
      priority: 8,
      messageId: MSG_ID,
      expiresAt: now + 1050,
      properties: new Map([
        ['station', '19000'],
        ['other', 'x'],
      ]),
    };
    const { md, data } = send(FIXED, head, text(TELEGRAM), { from: 'RZD.MSK.ASOUP.WAGONS' });
    const expected = mainframe({ flags: '02', payload: ebcdic(TELEGRAM.replace('\n', '\x85')) });
    expect(data).toEqual(expected.data.fill(0x40, 96, 100));
    expect(md).toMatchObject({
      encoding: 785,
      codedCharSetId: 1025,
      format: '',
      msgType: 8,
      priority: 8,
      persistence: 1,
      expiry: 11,
      msgId: MSG_ID,
      correlId: NO_ID,
      userIdentifier: 'AOS2',
      putDate: '20270102',
      putTime: '06301500',
    });
  });

  it('whose bytes are a text file is converted where the payload is text, and never passes for the code page', () => {
    const file = (bytes) => ({ kind: 'bytes', bytes });
    const saved = Buffer.from(`\ufeff${TELEGRAM}`);
    expect(send(FIXED, {}, file(saved)).data).toEqual(send(FIXED).data);
    expect(send(FIXED, {}, text(`\ufeff${TELEGRAM}`)).data).toEqual(send(FIXED).data);
    const windows = file(codePage(1251).encode(TELEGRAM));
    expect(() => send(FIXED, {}, windows)).toThrow('payload is text, and this body is of the kind "bytes"');
    expect(fromMq(RFH2, send(RFH2, {}, file(saved))).body).toEqual(file(saved));
  });

  it('comes back with its text, properties, ids and reply-to', () => {
    const words = fc.stringMatching(/^[a-zА-я<>&"' \n]{0,20}$/);
    const value = fc.oneof(
      words,
      fc.boolean(),
      bytes(0, 4),
      fc.constant(null),
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((value) => ({ type: 'long', value })),
      fc.double().map((value) => ({ type: 'double', value })),
    );
    const properties = fc.dictionary(fc.stringMatching(/^p[a-zЖ_]{0,5}$/), value, { noNullPrototype: true });
    check(fc.tuple(words, properties, fc.nat(9), fc.boolean(), fc.uuid()), ([body, own, priority, durable, id]) => {
      const head = { priority, durable, messageId: `ID:${id}`, correlationId: `order ${id}`, replyTo: 'RZD.MSK:BACK' };
      const message = send(RFH2, { ...head, properties: new Map(Object.entries(own)) }, text(body), { type: 'T' });
      expect(message.md).toMatchObject({ msgType: 1, replyToQ: 'AOS2.IN', replyToQMgr: 'MSK1' });
      const back = fromMq(RFH2, message);
      expect(back).toMatchObject({ head: { ...head, durable: true }, body: text(body) });
      expect(Object.fromEntries(back.head.properties)).toEqual({
        ...own,
        stmq_from: 'RZD.MSK:APP',
        stmq_to: 'RZD.SPB:DUTY',
        stmq_type: 'T',
      });
    });
  });

  it.each(CCSIDS.filter((ccsid) => ccsid !== 500))('has every kind of field in CCSID %i', (ccsid) => {
    const profile = profileOf(
      `header: { length: 30, fields: 4, delimiter: ";" }
fields:
  toNode: { field: 1 }
  toName: { field: 2 }
  from: { mqmd: AccountingToken, as: text }
  messageId: { offset: 0, length: 3, as: digits }
  debt: { offset: 3, length: 3, as: packed }
  count: { offset: 6, length: 2, as: integer }
  token: { offset: 8, length: 2, as: hex }
  dos: { offset: 10, length: 4, ccsid: 866 }
  expiresAt: { offset: 14, length: 16, pattern: "dd.MM.yyyy HH:mm", utcOffset: "-01:30" }
  class: { field: 3, values: { срочно: С } }
  dedupId: { field: 4 }
  level: { mqmd: Feedback }`,
      ccsid,
    );
    const long = (value) => ({ type: 'long', value });
    const own = {
      debt: long(-12n),
      count: long(258n),
      token: '0A0B',
      dos: 'Жук',
      class: 'срочно',
      stmq_dedup_id: 'd',
      level: long(70000n),
    };
    const message = send(profile, { expiresAt: now + 45_000, properties: new Map(Object.entries(own)) });
    const encode = (value) => codePage(ccsid).encode(value);
    expect(message.data).toEqual(
      Buffer.concat([
        encode('007'),
        hex('00012d02010a0b86e3aa20'),
        encode(`02.01.2027 05:01RZD.SPB;DUTY;С;d;${TELEGRAM}`),
      ]),
    );
    const back = fromMq(profile, { ...message, md: { ...message.md, expiry: -1 } });
    expect(back).toMatchObject({
      from: 'RZD.MSK:APP',
      to: 'RZD.SPB:DUTY',
      head: { messageId: '7', expiresAt: now + 45_000 },
    });
    expect(Object.fromEntries(back.head.properties)).toMatchObject(own);
  });

  const withProperty = (name, value) => ({ properties: new Map([[name, value]]) });

  it.each([
    [FIXED, {}, text('10 €'), {}, /^The text: CCSID 1025 .* lacks the character "€" \(U\+20AC\) at position 4/],
    [RFH2, withProperty('desk', 'é'), text(''), {}, /^Field desk: CCSID 1251 .* lacks the character "é"/],
    [RFH2, withProperty('desk', 'a;b'), text(''), {}, /^Field desk: the value holds a delimiter/],
    [RFH2, withProperty('desk', 'a\r\nb'), text(''), {}, /^Field desk: the value holds a delimiter/],
    [RFH2, withProperty('a><To', ''), text(''), {}, /cannot be the name of an MQRFH2 property/],
    [RFH2, withProperty('p', { type: 'list', value: [] }), text(''), {}, /property p is not a simple value/],
    [RFH2, { replyTo: 'RZD.MSK.TMP-1' }, text(''), {}, /^Field replyTo: RZD.MSK.TMP-1 has no legacy form/],
    [FIXED, withProperty('kind', 'R'), text(''), {}, /would mark the message as a notice/],
    [FIXED, withProperty('station', '12345678'), text(''), {}, /^Field station: the value takes 5 bytes, and 4 fit/],
    [FIXED, {}, text(''), { type: 'order' }, /^Field type: "order" is not a whole number/],
    [FIXED, {}, text(''), { to: `RZD.${'A'.repeat(29)}` }, /^Field to: the value takes 33 bytes, and 32 fit/],
    [FIXED, {}, { kind: 'map', entries: new Map() }, {}, /holds text or bytes, and this one is of the kind "map"/],
  ])('is refused rather than changed (%#)', (profile, head, body, fields, cause) => {
    expect(() => send(profile, head, body, fields)).toThrow(cause);
  });

  it("cannot take the sender's element with a property of that name", () => {
    const profile = profileOf('otherProperties: usr\nfields: { from: { rfh2: usr.From } }');
    expect(() => send(profile, withProperty('From', 'RZD:BOSS'))).toThrow(/property From has the name of an element/);
  });

  it('goes to each recipient, in one message if the profile has a list', () => {
    const fates = (profile, to) =>
      leave(profile, contentOf({}, text('')), { to }).map((parcel) => `${parcel.kind} ${parcel.to}`);
    expect(fates(FIXED, 'RZD.A,RZD.B')).toEqual(['message RZD.A', 'message RZD.B']);
    expect(fates(RFH2, 'RZD.A,RZD.B')).toEqual(['message RZD.A,RZD.B']);
    expect(fates(RFH2, 'RZD.A,UZ.B')).toEqual(['message RZD.A', 'refused UZ.B']);
  });
});

describe('addresses', () => {
  it.each([
    ['RZD.MSK.ASOUP', 'cut', 'RZD.MSK:ASOUP'],
    ['rzd.msk.Asoup.my_wagons', 'cut', 'rzd.msk:Asoup'],
    ['RZD.MSK.ASOUP.WAGONS', 'keep', 'RZD.MSK:ASOUP.WAGONS'],
    ['RZD.MSKA', 'cut', 'RZD:MSKA'],
    ['RZD:MSK.ASOUP', 'cut', 'RZD.MSK:ASOUP'],
    ['UZ.KYIV:DUTY', 'cut', 'UZ.KYIV:DUTY'],
    ['RZD.MSK.TULA:DUTY', 'cut', 'RZD.MSK.TULA:DUTY'],
  ])('%s leaves, with %s, as %s', (address, subSubscribers, legacy) => {
    expect(legacyAddress(address, { nodes, isSubscriber: () => true }, subSubscribers)).toBe(legacy);
  });

  it.each([
    ['UZ.KYIV.DUTY', /UZ.KYIV.DUTY has no legacy form: none of the legacy node names starts it/],
    ['RZD.MSK', /names a node/],
    [`RZD.MSK:ASOUP.TMP${'A'.repeat(24)}`, /temporary queue/],
    ['RZD.MSK.MY-APP', /Latin letters and digits, not "-"/],
    ['RZD.MSK.TULA.APP', /its node RZD.MSK.TULA is not among the legacy node names/],
  ])('%s has no legacy form', (address, cause) => {
    expect(() => legacyAddress(address, { nodes }, 'cut', ['RZD.MSK.TULA'])).toThrow(cause);
  });

  it.each(['cut', 'keep'])('are not guessed, with %s, where a name may be an unlisted node', (subSubscribers) => {
    const leaves = (address) => legacyAddress(address, { nodes: ['RZD'] }, subSubscribers);
    expect(() => leaves('RZD.SPB.DUTY')).toThrow('RZD.SPB may be a node or a subscriber');
    expect(leaves('RZD.SPB:DUTY')).toBe('RZD.SPB:DUTY');
    expect(leaves('RZD:HQ.NIGHT')).toBe(subSubscribers === 'cut' ? 'RZD:HQ' : 'RZD:HQ.NIGHT');
  });

  it('of a subscriber that has moved to another node keep their old node', () => {
    expect(fromMq(FIXED, send(FIXED, {}, text(''), { from: 'RZD.MSK.ETRAN', path: ['RZD'] })).from).toBe(
      'RZD.MSK:ETRAN',
    );
  });
});

describe('ids', () => {
  it.each([
    ['short text', 'order 17'],
    ['a UUID as text', randomUUID()],
    ["Artemis's", `ID:${randomUUID()}`],
    ["Qpid JMS's", `ID:${randomUUID()}:1:12:3-4000000000`],
    ['uuid', { type: 'uuid', value: randomUUID() }],
    ['ulong', { type: 'ulong', value: 2n ** 64n - 1n }],
    ['binary', hex('000100')],
  ])('come back from 24 bytes: %s', (_, id) => {
    expect([idToMq(id).length, idFromMq(idToMq(id))]).toEqual([24, id]);
  });

  it('that do not fit are hashed, never cut', () => {
    const ids = [`${'x'.repeat(24)}1`, `${'x'.repeat(24)}2`, `ID:${randomUUID()}:300:1:1-1`].map(idToMq);
    expect(new Set(ids.map((id) => idFromMq(id).toString('hex'))).size).toBe(3);
  });

  it('of the legacy side go back as they came', () => {
    check(fc.tuple(fc.constantFrom(0, 0x41, 0xfa, 0xfb, 0xfc, 0xfd, 0xfe), bytes(0, 23)), ([first, rest]) => {
      const id = Buffer.concat([Buffer.of(first), rest], 24);
      expect(idToMq(idFromMq(id))).toEqual(id);
    });
  });
});

describe('receipts and errors', () => {
  /** The notice that a node writes about a legacy message. */
  function noticeAbout(profile, message, notice, reason, arriving) {
    const { head, body, label, from } = fromMq(profile, message, arriving);
    const content = contentOf(head, body);
    const fields = {
      to: from,
      from: 'RZD.SPB',
      path: ['RZD.SPB', 'RZD'],
      notice,
      ref: 'RZD-e-5',
      reason,
      mq: label.mq,
    };
    return { asked: content.receipt, parcels: leave(profile, composeReply(reason, content.messageId()), fields) };
  }

  it.each([
    ['delivered', 'R', 'ДОСТАВЛЕНО RZD-e-5'],
    ['undeliverable', 'E', 'НЕ ДОСТАВЛЕНО: no "<U+20AC>" {ref}'],
    ['expired', 'X', 'ИСТЕК СРОК: no "<U+20AC>" {ref}'],
  ])("%s leaves and arrives in the profile's layout", (notice, kind, reason) => {
    const message = only(noticeAbout(FIXED, mainframe({ flags: '80' }), notice, 'no "€" {ref}').parcels);
    expect([message.data[4], message.md.report, message.md.correlId]).toEqual([ebcdic(kind)[0], 0, MSG_ID]);
    expect(fromMq(FIXED, message)).toMatchObject({
      from: 'RZD.SPB:NODE',
      to: 'RZD.MSK:ASOUP',
      label: { notice, reason },
    });
    expect(only(passThrough(FIXED, message))).toEqual(message);
  });

  it.each([
    ['delivered', 0x800, 260],
    ['expired', 0x20_0000, 258],
    ['undeliverable', 0x100_0000, 65536],
  ])('%s leaves as the MQ report that was asked for, and only then', (notice, report, feedback) => {
    const about = (options) =>
      noticeAbout(
        RFH2,
        windows({ md: { report: options, msgId: MSG_ID, replyToQ: 'BACK', replyToQMgr: 'QM' } }),
        notice,
        '',
        { transmitted: true },
      ).parcels;
    expect(about(report)).toMatchObject([
      {
        replyQueue: { queue: 'BACK', queueManager: 'QM' },
        message: { md: { msgType: 4, feedback, correlId: MSG_ID } },
      },
    ]);
    expect(about(0x120_0800 - report)).toEqual([{ kind: 'unwanted', to: 'RZD.MSK:ASOUP' }]);
  });

  it('a COD is ours to send only for a transmission queue, and brings no receipt of the profile with it', () => {
    const message = mainframe({ md: { report: 0x800, replyToQ: 'BACK' } });
    expect(noticeAbout(FIXED, message, 'delivered', '', {}).asked).toBe(false);
    const { asked, parcels } = noticeAbout(FIXED, message, 'delivered', '', { transmitted: true });
    expect([asked, only(parcels).md.feedback]).toEqual([true, 260]);
  });

  it.each([
    [260, 'delivered', /^delivered to RZD.SPB:DUTY$/],
    [258, 'expired', /expired in IBM MQ/],
    [2085, 'undeliverable', /feedback 2085/],
  ])('an MQ report with feedback %i on our message becomes the notice %s', (feedback, notice, reason) => {
    const head = { messageId: 'order 17', expiresAt: now + 1000, properties: new Map([['stmq_receipt', 'delivered']]) };
    const [parcel] = leave(RFH2, contentOf(head, text('x'.repeat(500))));
    const report = reportOn(parcel.message, feedback);
    expect([parcel.receiptPassedOn, report.replyQueue]).toEqual([true, replyQueue]);
    expect(fromMq(RFH2, report.message)).toMatchObject({
      from: 'RZD.SPB:DUTY',
      to: 'RZD.MSK:APP',
      head: { correlationId: 'order 17' },
      label: { notice, ref: 'RZD.MSK-e-7', reason: expect.stringMatching(reason) },
    });
    expect(only(passThrough(RFH2, report.message))).toEqual(report.message);
  });

  it('a report passes on no recipient but the one that sent it', () => {
    const report = (to) => windows({ md: { msgType: 4, feedback: 260 }, to });
    expect(only(passThrough(RFH2, report('RZD:A,RZD:B')))).toEqual(report('RZD:A'));
  });

  it.each([
    ['header: { length: 100 }', 0x300_1800],
    ['header: { length: 101 }', 0x700_3800],
    ['header: { length: 100 }\naskForReports: false', 0],
  ])('with %s a message asks for the reports %i', (keys, report) => {
    const profile = profileOf(`${keys}\nfields: { from: { offset: 0, length: 20 } }`);
    const [parcel] = leave(profile, contentOf({ properties: new Map([['stmq_receipt', 'delivered']]) }, text('')));
    expect([parcel.message.md.report, parcel.receiptPassedOn]).toEqual([report, report !== 0]);
  });
});

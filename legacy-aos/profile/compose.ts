import { addressKey, type Body, PRIORITIES, Refusal } from '../../node/message/index.ts';
import {
  EXPIRY_UNIT_MS,
  EXPIRY_UNLIMITED,
  Format,
  type MqMessage,
  type Mqmd,
  MsgType,
  newMqmd,
  ownOrigin,
  Persistence,
  pageOf,
  type QueueName,
  REPORT_DATA_BYTES,
  Report,
  WITH_DATA,
  WITH_FULL_DATA,
  within,
  writeFolder,
} from '../mq/index.ts';
import { fieldValue, inColonForm, type Outgoing } from './field-values.ts';
import { idToMq } from './ids.ts';
import { hasPlaceFor, isPartyField, isRole } from './profile.ts';
import { isNodeProperty, toFolder } from './properties.ts';
import { lineEndsOf, Sheet } from './sheet.ts';
import { writeText } from './text.ts';

export interface Composed {
  readonly message: MqMessage;
  readonly receiptPassedOn: boolean;
}

const EXPIRY_MAX = 999_999_999;
const EMPTY = Buffer.alloc(0);

/** A new legacy message. `marks` are values for fields, which go before the message's own. */
export function compose(
  outgoing: Outgoing,
  to: readonly string[],
  marks: Readonly<Record<string, string>> = {},
): Composed {
  const { profile, body } = outgoing;
  const payload = payloadOf(body, profile.ccsid, lineEndsOf(profile));
  const sheet = Sheet.blank(profile, describe(outgoing), foldersOf(outgoing), payload);
  for (const [name, field] of Object.entries(profile.fields)) {
    if (isPartyField(name)) continue;
    const own = (): string | undefined => sheet.withField(name, () => fieldValue(name, field, outgoing, payload));
    sheet.set(name, field.constant ?? (Object.hasOwn(marks, name) ? marks[name] : own()) ?? field.default);
  }
  if (!outgoing.copy.label.fields.notice && sheet.noticeKind()) {
    throw new Refusal('unauthorized', 'Its properties would mark the message as a notice, and only nodes send those');
  }
  setParties(sheet, outgoing, to);
  const message = askingForReports(sheet, outgoing);
  const receiptPassedOn = outgoing.receipt && (sheet.has('receipt') || (message.md.report & Report.cod) !== 0);
  return { message, receiptPassedOn };
}

export function payloadOf(body: Body, ccsid: number, lineEnds: Buffer | undefined): Buffer {
  if (body.kind === 'bytes') return body.bytes;
  if (body.kind === 'none') return EMPTY;
  if (body.kind === 'text') return within('The text', () => writeText(body.text ?? '', pageOf(ccsid), lineEnds));
  throw new Refusal(
    'not-supported',
    `A legacy message holds text or bytes, and this one is of the kind "${body.kind}"`,
  );
}

/** Writes the verified sender and these recipients, unless the message already names just them. */
export function setParties(sheet: Sheet, outgoing: Outgoing, to: readonly string[]): void {
  const { from, notice, path } = outgoing.copy.label.fields;
  const sender = outgoing.profile.notices?.sender;
  const senders = [notice && sender && from === path[0] ? `${from}:${sender}` : from];
  const keys = (addresses: readonly string[]): string => [...new Set(addresses.map(addressKey))].sort().join();
  for (const party of ['from', 'to'] as const) {
    const wanted = party === 'to' ? to : senders;
    if (!hasPlaceFor(sheet.profile, party) || keys(sheet.addresses(party)) === keys(wanted)) continue;
    const legacy = wanted.map((address) => inColonForm(address, outgoing));
    sheet.setAddresses(party, [...new Set(legacy)]);
  }
}

/** MQ refuses an Expiry of 0, so the least is a tenth of a second. */
export function expiryOf({ head, now }: Outgoing): number {
  if (head.expiresAt === 0) return EXPIRY_UNLIMITED;
  return Math.min(Math.max(Math.ceil((head.expiresAt - now) / EXPIRY_UNIT_MS), 1), EXPIRY_MAX);
}

function describe(outgoing: Outgoing): Mqmd {
  const { profile, head, body, copy, replyQueue, now } = outgoing;
  const isText = body.kind === 'text' && profile.payload !== 'bytes';
  const isRequest = head.replyTo !== undefined && replyQueue !== undefined;
  const otherType = head.correlationId === null ? MsgType.datagram : MsgType.reply;
  return newMqmd({
    msgType: isRequest ? MsgType.request : otherType,
    expiry: expiryOf(outgoing),
    encoding: profile.encoding,
    codedCharSetId: profile.ccsid,
    format: profile.format ?? (isText ? Format.string : Format.none),
    priority: Math.min(head.priority, PRIORITIES - 1),
    // The node has confirmed a message that is not durable too, and AMQP clients send such ones by default.
    persistence: Persistence.persistent,
    msgId: idToMq(head.messageId ?? copy.label.id(copy.counter)),
    correlId: idToMq(head.correlationId),
    ...(isRequest && replyFields(replyQueue)),
    ...ownOrigin(now),
    ...(profile.mqmd as Partial<Mqmd>),
  });
}

function replyFields({ queue, queueManager }: QueueName): Partial<Mqmd> {
  return { replyToQ: queue, replyToQMgr: queueManager };
}

/** A report has to bring back enough of the body to show who sent the original. */
function askingForReports(sheet: Sheet, { profile, copy, head, receipt, replyQueue }: Outgoing): MqMessage {
  const { md, data } = sheet.message();
  const asks = profile.askForReports && !copy.label.fields.notice && hasPlaceFor(profile, 'from');
  if (!asks || !replyQueue) return { md, data };
  const cod = receipt && !sheet.has('receipt') ? Report.cod : 0;
  const kinds = Report.exception | (head.expiresAt ? Report.expiration : 0) | cod;
  const report = kinds * (sheet.bodyHeadBytes <= REPORT_DATA_BYTES ? WITH_DATA : WITH_FULL_DATA);
  return { md: { ...md, report, ...(md.replyToQ === '' && replyFields(replyQueue)) }, data };
}

/** `mcd` tells IBM's JMS client the kind of message. */
function foldersOf({ profile, head, body }: Outgoing): string[] {
  const paths = Object.values(profile.fields).flatMap(({ place }) => (place.in === 'rfh2' ? place.path.join('.') : []));
  if (profile.otherProperties === 'omit' && paths.length === 0) return [];
  const mcd = writeFolder('mcd', [{ path: ['mcd', 'Msd'], text: body.kind === 'text' ? 'jms_text' : 'jms_bytes' }]);
  if (profile.otherProperties === 'omit') return [mcd];
  // A property must not take the element of a field, which may be the sender's.
  const isPlaced = (name: string): boolean => !isRole(name) && Object.hasOwn(profile.fields, name);
  const isTaken = (name: string): boolean => paths.some((path) => `${path}.`.startsWith(`usr.${name}.`));
  const others = [...head.properties].filter(([name]) => !isNodeProperty(name) && !isPlaced(name));
  const taken = others.find(([name]) => isTaken(name))?.[0];
  if (taken) throw new Refusal('not-supported', `The property ${taken} has the name of an element of the profile`);
  const values = others.map(([name, value]) => toFolder(name, value));
  return values.length > 0 ? [mcd, writeFolder('usr', values)] : [mcd];
}

import { randomInt } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { INLINE_BYTES_MAX, readLabel } from '../broker/index.ts';
import { attempt, Draft, encodeContent, Refusal, TIME_MAX } from '../message/index.ts';
import { Pin, parseMessageId, Recipients, type Restored, type Store } from '../store/index.ts';
import { damaged, FileWriter, type Json, type Lines, readFile } from './file.ts';
import type { Course, Criteria, Found, Reading } from './reading.ts';

/** A search that finds nothing for this long writes an empty object, or its reader would take it for dead. */
const SILENCE_MS = 10_000;
/** Of one transaction, which checkpoints wait behind. */
const RESTORE_BYTES = 2 ** 22;
const MESSAGE_OVERHEAD_BYTES = 256;
const MESSAGES_PER_TURN = 256;
/** More than any address or local name. */
const RECIPIENT_LENGTH_MAX = 512;
/** By how much the exporting node's clock may be ahead. */
const CLOCK_SKEW_MS = 60_000;

/** Writing a message out takes longer than searching it, so batches are shorter. */
export const EXPORT_COURSE: Course = { newestFirst: false, batchMessages: 512 };

/** An archive file, oldest message first. `shown` gives the recipients that the reader may know of. */
export async function* exportFile(
  reading: Reading,
  criteria: Criteria,
  node: string,
  shown: (pin: Pin) => readonly string[],
): AsyncGenerator<Buffer> {
  const file = new FileWriter();
  yield file.header(node);
  let wroteAt = performance.now();
  for await (const { found } of reading.batches(criteria, EXPORT_COURSE)) {
    if (found.length === 0 && performance.now() - wroteAt < SILENCE_MS) continue;
    yield file.lines(found.length === 0 ? [{}] : found.map((each) => lineOf(each, shown(each.pin))));
    const last = found.at(-1);
    // Only the last message of a batch can be large.
    if (last) for await (const part of reading.blobParts(last)) yield file.lines([{ part: part.toString('base64') }]);
    wroteAt = performance.now();
  }
  yield file.trailer();
}

/** Checks a whole file, and only then stores the messages that the archive lacks. Throws a refusal. */
export async function restoreFile(
  store: Store,
  file: Buffer,
  keepUntilMs: number,
  beforeStoring: (messages: number) => Promise<void>,
): Promise<{ messages: number; restored: number }> {
  const messages: Restored[] = [];
  for await (const lines of readFile([file])) {
    if (messages.push(messageOf(lines, keepUntilMs)) % MESSAGES_PER_TURN === 0) await setImmediate();
  }
  await beforeStoring(messages.length);
  await store.archived();
  let restored = 0;
  for (let start = 0, end = 0; start < messages.length; start = end) {
    for (let bytes = 0; end < messages.length && bytes < RESTORE_BYTES; end++) {
      bytes += (messages[end] as Restored).content.bytes + MESSAGE_OVERHEAD_BYTES;
    }
    restored += await store.restore(messages.slice(start, end));
  }
  return { messages: messages.length, restored };
}

function lineOf({ pin, content }: Found, recipients: readonly string[]): Json {
  const { from, via, path, type, notice, ref, reason, replay } = pin.label.fields;
  const amqp = encodeContent(content.with({ hasTtl: false })).toString('base64');
  const [acceptedAt, expiresAt] = [pin.at, content.expiresAt].map((ms) =>
    ms ? new Date(ms).toISOString() : undefined,
  );
  return { id: pin.id, acceptedAt, from, recipients, via, path, type, notice, ref, reason, replay, expiresAt, amqp };
}

/** A file is held to all that a neighbour is, as anyone can write one with a right checksum. Throws a refusal. */
export function messageOf(lines: Lines, keepUntilMs: number): Restored {
  const message = attempt(() => readMessage(lines.parsed, keepUntilMs));
  if (message instanceof Refusal) throw damaged(lines.number, `holds no valid message (${message.message})`);
  return message;
}

function readMessage([first, ...parts]: readonly Json[], keepUntilMs: number): Restored {
  const { id, acceptedAt, recipients, expiresAt, amqp, ...fields } = first as Json;
  const { from, via, path, type, notice, ref, reason, replay } = fields;
  const isText = (value: unknown): value is string => typeof value === 'string';
  const timeOf = (value: unknown): number => (isText(value) ? Math.min(Date.parse(value), TIME_MAX) : Number.NaN);
  const isRecipient = (value: unknown): value is string => isText(value) && value.length <= RECIPIENT_LENGTH_MAX;
  const { origin, counter = 0 } = (isText(id) && parseMessageId(id)) || {};
  const encoded = [amqp, ...parts.map(({ part }) => part)];
  const at = timeOf(acceptedAt);
  const isValid = origin && at > 0 && at < keepUntilMs && (expiresAt === undefined || timeOf(expiresAt) > 0);
  if (!isValid || !Array.isArray(recipients) || !recipients.every(isRecipient) || !encoded.every(isText)) {
    throw new Refusal('malformed', 'its id, times, recipients or bytes are missing or wrong');
  }
  if (at > Date.now() + CLOCK_SKEW_MS) throw new Refusal('malformed', "by this node's clock it lies in the future");
  const known = { origin, from, via, path, type, notice, ref, reason, replay };
  const label = readLabel(JSON.stringify({ ...known, restored: true }));
  const pin = new Pin(label, counter, Recipients.of(recipients), keepUntilMs - at);
  pin.at = at;
  const { content } = Draft.parse(Buffer.concat(encoded.map((text) => Buffer.from(text, 'base64'))));
  if (expiresAt !== undefined) content.expiresAt = timeOf(expiresAt);
  const { sections, bodyAt } = content;
  if (sections.length <= INLINE_BYTES_MAX || bodyAt === sections.length) return { pin, content, blob: undefined };
  const large = {
    sections: sections.subarray(0, bodyAt),
    blob: randomInt(1, 2 ** 48),
    blobBytes: sections.length - bodyAt,
  };
  return { pin, content: content.with(large), blob: sections.subarray(bodyAt) };
}

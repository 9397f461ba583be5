import { createReadStream, existsSync } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { FileWriter, messageOf, readFile } from '../../archive/index.ts';
import { Refusal, TIME_MAX } from '../../message/index.ts';
import { causeOf, Failure, formatSize, oneLine } from '../../notation/index.ts';
import { ProgressLine, plural, print, write } from '../terminal.ts';
import type { Call } from './calls.ts';
import type { Session } from './session.ts';

/** A file goes to the node as many small ones, each of about this size. */
const REQUEST_BYTES = 2 ** 22;
const READ_BYTES = 2 ** 20;

interface Outcome {
  readonly messages: number;
  readonly restored: number;
  readonly keptUntil: string;
}

/** The file gets its name only once it is whole and on the disk. */
export async function exportTo(session: Session, file: string, query: NonNullable<Call['query']>): Promise<void> {
  const isOutput = file === '-';
  const partial = `${file}.${process.pid}.partial`;
  if (!isOutput && existsSync(file)) throw new Failure('badInput', `${file} exists; remove it, or name another file`);
  const handle = isOutput ? undefined : await create(partial, file);
  const line = new ProgressLine();
  let [bytes, messages] = [0, 0];
  try {
    const response = await session.stream('GET', 'archived/export', { query });
    const saved = async function* (): AsyncGenerator<Buffer> {
      for await (const chunk of response) {
        await (handle ? handle.writeFile(chunk) : write(chunk));
        bytes += chunk.length;
        line.show(`${formatSize(bytes)} written`);
        yield chunk;
      }
    };
    try {
      for await (const _ of query.format === 'csv' ? saved() : readFile(saved())) messages++;
      await handle?.sync();
    } catch (error) {
      throw new Failure('failed', `The export broke off after ${formatSize(bytes)} (${causeOf(error)}); run it again`);
    }
    if (handle) await rename(partial, file);
  } finally {
    line.end();
    await handle?.close().finally(() => rm(partial, { force: true }));
  }
  const counted = query.format === 'csv' ? undefined : messages;
  const what = counted === undefined ? 'the envelopes' : plural(counted, 'message');
  if (handle) session.report(`exported ${what} to ${file} (${formatSize(bytes)})`, { file, bytes, messages: counted });
}

export async function verify(file: string): Promise<void> {
  print(oneLine(`${file} is whole, with ${plural(await check(file), 'message')}`));
}

export async function restore(session: Session, file: string, keep: string | undefined): Promise<void> {
  const total = await check(file);
  const line = new ProgressLine();
  let sum: Outcome = { messages: 0, restored: 0, keptUntil: '' };
  try {
    for await (const body of smallFiles(file, session.node)) {
      const call = { body, query: { keep }, headers: { 'content-type': 'application/x-ndjson' } };
      const { messages, restored, keptUntil } = await session.call<Outcome>('POST', 'archived/restore', call);
      sum = { messages: sum.messages + messages, restored: sum.restored + restored, keptUntil };
      line.show(`restoring: ${sum.messages} of ${total}`);
    }
  } catch (error) {
    if (sum.messages === 0) throw error;
    const remedy = `${sum.messages} of ${total} messages are done; run it again, which adds none twice`;
    throw new Failure('failed', `${causeOf(error)}\n${remedy}`);
  } finally {
    line.end();
  }
  const kept = sum.restored > 0 ? `, kept until ${sum.keptUntil}` : '';
  session.report(`restored ${plural(sum.restored, 'message')}${kept}; ${total - sum.restored} were there already`, sum);
}

function create(partial: string, file: string): Promise<FileHandle> {
  return open(partial, 'wx', 0o600).catch((error: unknown) => {
    throw new Failure('badInput', `Cannot write ${file} (${causeOf(error)})`);
  });
}

/** Returns how many messages a whole file has. */
async function check(file: string): Promise<number> {
  const line = new ProgressLine();
  let messages = 0;
  try {
    for await (const lines of readFile(createReadStream(file, { highWaterMark: READ_BYTES }))) {
      messageOf(lines, TIME_MAX);
      if (++messages % 10_000 === 0) line.show(`checking: ${messages} messages`);
    }
  } catch (error) {
    const text = error instanceof Refusal ? `${file}: ${error.message}` : `Cannot read ${file} (${causeOf(error)})`;
    throw new Failure('badInput', oneLine(text));
  } finally {
    line.end();
  }
  return messages;
}

/** A large message ends the small file before it, so that the two together cannot exceed what a request may hold. */
async function* smallFiles(file: string, node: string): AsyncGenerator<Buffer> {
  let messages: Buffer[] = [];
  let bytes = 0;
  const sealed = (): Buffer => {
    const writer = new FileWriter();
    return Buffer.concat([writer.header(node), ...messages.map((lines) => writer.raw(lines, 1)), writer.trailer()]);
  };
  for await (const { raw } of readFile(createReadStream(file, { highWaterMark: READ_BYTES }))) {
    const lines = Buffer.concat(raw);
    if (bytes > 0 && bytes + lines.length > REQUEST_BYTES) {
      yield sealed();
      [messages, bytes] = [[], 0];
    }
    messages.push(lines);
    bytes += lines.length;
  }
  yield sealed();
}

import { createHash } from 'node:crypto';
import { Refusal } from '../message/index.ts';

export const FORMAT = 'aos2-archive';
export const VERSION = 1;

/** A line holds at most 1 MiB of a message, beside its label and recipients. */
const LINE_BYTES_MAX = 2 ** 24;
/** In the lines of one message: more than any that a node accepts. */
const MESSAGE_BYTES_MAX = 140 * 2 ** 20;
const NEWLINE = 0x0a;

export type Json = Record<string, unknown>;

/** One message's lines, as they stand in the file. */
export interface Lines {
  /** Of the first, from 1. */
  readonly number: number;
  readonly raw: Buffer[];
  readonly parsed: Json[];
}

/** Writes the lines of an archive file, and the last one that vouches for them. */
export class FileWriter {
  private readonly hash = createHash('sha256');
  private messages = 0;

  header(node: string): Buffer {
    return this.lines([{ format: FORMAT, version: VERSION, node, exportedAt: new Date().toISOString() }]);
  }

  lines(objects: readonly Json[]): Buffer {
    const bytes = Buffer.from(objects.map((object) => `${JSON.stringify(object)}\n`).join(''));
    return this.raw(bytes, objects.filter((object) => 'id' in object).length);
  }

  raw(bytes: Buffer, messages: number): Buffer {
    this.hash.update(bytes);
    this.messages += messages;
    return bytes;
  }

  trailer(): Buffer {
    return Buffer.from(`${JSON.stringify({ messages: this.messages, sha256: this.hash.digest('hex') })}\n`);
  }
}

export function damaged(line: number, fault: string): Refusal {
  return new Refusal('malformed', `Line ${line} of the archive file ${fault}; the file is altered or damaged`);
}

/** Gives each message's lines. Only the end shows that the file is whole: nothing may be stored before it. */
export async function* readFile(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Lines> {
  const hash = createHash('sha256');
  let [number, messages, bytes] = [0, 0, 0];
  let open: Lines | undefined;
  let hasEnded = false;
  for await (const line of linesOf(chunks)) {
    const json = parsed(line);
    if (++number === 1) checkHeader(json, line);
    else if (hasEnded) throw damaged(number, 'follows the checksum');
    else if (line.at(-1) !== NEWLINE) break;
    else if (!json) throw damaged(number, 'is not a JSON object');
    else if ('part' in json) {
      bytes += line.length;
      if (!open || bytes > MESSAGE_BYTES_MAX) throw damaged(number, 'is a part of no message that a node would accept');
      open.raw.push(line);
      open.parsed.push(json);
    } else {
      if (open) yield open;
      open = 'id' in json ? { number, raw: [line], parsed: [json] } : undefined;
      bytes = 0;
      if (open) messages++;
      hasEnded = 'sha256' in json;
      if (hasEnded && json.messages !== messages)
        throw damaged(number, `does not count the ${messages} messages before it`);
      if (hasEnded && json.sha256 !== hash.digest('hex')) throw damaged(number, 'has a checksum that does not match');
    }
    if (!hasEnded) hash.update(line);
  }
  if (number === 0) checkHeader(undefined, Buffer.alloc(0));
  if (!hasEnded) {
    throw new Refusal('malformed', `The archive file is truncated: it ends in line ${number}, before its checksum`);
  }
}

function checkHeader(json: Json | undefined, line: Buffer): void {
  const start = line.toString('latin1').replaceAll('\0', '');
  if (/^(\xef\xbb\xbf|\xff\xfe)\{"format"|^\{"format".*\r\n$/.test(start)) {
    const fault = 'has been saved or copied as text, which changed its encoding or its line ends';
    throw new Refusal('malformed', `The archive file ${fault}; copy the original again, byte for byte`);
  }
  if (json?.format !== FORMAT) {
    throw new Refusal(
      'malformed',
      `This is no archive file: its first line lacks "format":"${FORMAT}". Unpack it if it is compressed`,
    );
  }
  if (json.version === VERSION) return;
  const version = typeof json.version === 'number' ? json.version : 'unknown';
  throw new Refusal(
    'malformed',
    `The archive file has version ${version}, and this release reads ${VERSION}; use a newer release`,
  );
}

function parsed(line: Buffer): Json | undefined {
  try {
    const json: unknown = JSON.parse(line.toString());
    return typeof json === 'object' && json !== null ? (json as Json) : undefined;
  } catch {
    return undefined;
  }
}

/** With their line feeds, which only the last may lack. */
async function* linesOf(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      pending.push(chunk.subarray(start, end));
      bytes += end - start;
      start = end;
      if (bytes > LINE_BYTES_MAX)
        throw new Refusal('malformed', `This is no archive file: a line is over ${LINE_BYTES_MAX} bytes long`);
      if (chunk[end - 1] !== NEWLINE) continue;
      yield pending.length === 1 ? (pending[0] as Buffer) : Buffer.concat(pending);
      [pending, bytes] = [[], 0];
    }
  }
  if (bytes > 0) yield Buffer.concat(pending);
}

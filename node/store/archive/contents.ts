import pg from 'pg';
import { selectBytes } from '../database/copy.ts';
import { coalesce, piecesOf, type Range } from '../log/log.ts';
import type { Archived, Home } from './run.ts';

/** Reading over a gap of this size is cheaper than finding another range. */
const GAP_BYTES = 2 ** 13;
const UNDEFINED_TABLE = '42P01';

type Located = Pick<Archived, 'home' | 'offset' | 'size'>;

/** The contents have moved or expired since their run was read. */
export class Moved extends Error {}

/** The stored form of each message's content, in the same order. Throws `Moved`. */
export async function readStored(client: pg.Client, messages: readonly Located[]): Promise<Buffer[]> {
  const sources = new Map<string, number[]>();
  const names = new Map<Home, string>();
  for (const [place, { home }] of messages.entries()) {
    const source = names.get(home) ?? sourceOf(home);
    names.set(home, source);
    if (!sources.get(source)?.push(place)) sources.set(source, [place]);
  }
  const stored = new Array<Buffer>(messages.length);
  for (const [source, places] of sources) {
    const rangeAt = (place: number): Range => messages[place] as Located;
    places.sort((left, right) => rangeAt(left).offset - rangeAt(right).offset);
    const query = `SELECT int4send(at) || bodies FROM (${piecesOf(source, coalesce(places.map(rangeAt), GAP_BYTES))}) pieces`;
    const cut = cutter(await select(client, query));
    for (const place of places) stored[place] = cut(rangeAt(place));
  }
  return stored;
}

/** A part of a large body. Throws `Moved`. */
export async function readBlobPart(client: pg.Client, { home, blob }: Archived, part: number): Promise<Buffer> {
  const query = `SELECT bodies FROM archive_shelf_${home.shelf} WHERE run = ${home.id} AND blob = ${blob} AND at = ${part}`;
  const [bytes] = await select(client, query);
  if (bytes) return bytes;
  throw new Error(`A part of a large body is missing from archive_shelf_${home.shelf}`);
}

function sourceOf({ id, segment, shelf }: Home): string {
  return shelf === null ? `log_${segment} WHERE` : `archive_shelf_${shelf} WHERE run = ${id} AND blob = 0 AND`;
}

function select(client: pg.Client, query: string): Promise<Buffer[]> {
  return selectBytes(client, query).catch((error: unknown) => {
    const isGone = error instanceof pg.DatabaseError && error.code === UNDEFINED_TABLE;
    throw isGone ? new Moved(`Archived messages are no longer stored: ${error.message}`) : error;
  });
}

/** Each piece starts with its offset. The log has holes between commits, and no content spans one. */
function cutter(pieces: readonly Buffer[]): (range: Range) => Buffer {
  let first = 0;
  return ({ offset, size }) => {
    while (first + 1 < pieces.length && (pieces[first + 1] as Buffer).readUInt32BE(0) <= offset) first++;
    const parts: Buffer[] = [];
    for (let next = first, at = offset; at < offset + size; next++) {
      const piece = pieces[next];
      const start = piece ? 4 + at - piece.readUInt32BE(0) : 0;
      if (!piece || start < 4) throw new Error('An archived message is missing from its table');
      const part = piece.subarray(start, start + offset + size - at);
      parts.push(part);
      at += part.length;
    }
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  };
}

import { LargeBody } from '../broker/index.ts';
import { addressKey, ByteWriter, type Content, readBody, readHead } from '../message/index.ts';
import {
  type Archived,
  type ArchiveReader,
  type Conditions,
  type Mark,
  Moved,
  parseMessageId,
} from '../store/index.ts';
import { hashesOf, isId } from './ids.ts';
import { Needle } from './needle.ts';
import type { Pace } from './pace.ts';

const BATCH_BYTES = 2 ** 20;
const BATCH_MESSAGES = 2048;
/** The records that one step looks through. Steps widen while they find little. */
const BREADTH = { first: 2 ** 14, max: 2 ** 18 };
const SPARSE_MESSAGES = 32;
/** A run moves once, so more failures in a row mean that its table is lost. */
const MOVES_MAX = 3;

/** Every condition that is given must hold. */
export interface Criteria {
  /** Addresses or branches. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly type?: string | undefined;
  readonly id?: string | undefined;
  readonly messageId?: string | undefined;
  readonly correlationId?: string | undefined;
  readonly text?: string | undefined;
  readonly sinceMs?: number | undefined;
  readonly untilMs?: number | undefined;
  /** The keys of the branches that the reader looks after, unless it sees all. */
  readonly branches?: readonly string[] | undefined;
}

export interface Found {
  readonly pin: Archived;
  readonly content: Content;
}

export interface Batch {
  readonly found: readonly Found[];
  /** All up to here has been looked at. Nothing once the end is reached. */
  readonly reached: Mark | undefined;
  /** The messages whose contents were read for this batch, and at most how many more there are. */
  readonly examined: number;
  readonly remaining: number;
}

export interface Course {
  readonly newestFirst: boolean;
  readonly after?: Mark | undefined;
  /** A batch is no longer than this. */
  readonly batchMessages?: number | undefined;
}

/** One search, export or replay on its way through the archive. */
export class Reading {
  readonly reader: ArchiveReader;
  private readonly signal: AbortSignal;
  private readonly pace: Pace | undefined;

  constructor(reader: ArchiveReader, signal: AbortSignal, pace: Pace | undefined) {
    this.reader = reader;
    this.signal = signal;
    this.pace = pace;
  }

  /** Batches may be empty. The last has reached nothing. */
  async *batches(criteria: Criteria, course: Course): AsyncGenerator<Batch> {
    const { newestFirst, batchMessages = BATCH_MESSAGES } = course;
    const conditions = conditionsOf(criteria, newestFirst);
    const needle = criteria.text === undefined ? undefined : new Needle(criteria.text);
    let reached = course.after;
    let breadth = BREADTH.first;
    for (let moves = 0, isAtEnd = false; !isAtEnd; ) {
      const { found: pins, next, remaining } = await this.work(() => this.reader.step(conditions, reached, breadth));
      breadth = pins.length < SPARSE_MESSAGES ? Math.min(2 * breadth, BREADTH.max) : BREADTH.first;
      try {
        let start = 0;
        do {
          const batch = pins.slice(start, batchEnd(pins, start, batchMessages));
          const found = await this.sift(batch, criteria, needle);
          start += batch.length;
          reached = start < pins.length ? batch.at(-1) : next;
          moves = 0;
          yield { found, reached, examined: batch.length, remaining: remaining + pins.length - start };
        } while (start < pins.length);
        isAtEnd = !next;
      } catch (error) {
        if (!(error instanceof Moved) || ++moves > MOVES_MAX) throw error;
      }
    }
  }

  /** How many messages `batches` will examine. */
  async count(criteria: Criteria): Promise<number> {
    const conditions = conditionsOf(criteria, false);
    let count = 0;
    let after: Mark | undefined;
    do {
      const { found, next } = await this.work(() => this.reader.step(conditions, after, BREADTH.first));
      count += found.length;
      after = next;
    } while (after);
    return count;
  }

  /** What follows a content's `sections`. */
  async *blobParts({ pin, content }: Found): AsyncGenerator<Buffer> {
    for (let part = 0, left = content.blobBytes; left > 0; part++) {
      const bytes = await this.blobPart(pin, part);
      left -= bytes.length;
      yield bytes;
    }
  }

  /** Undefined for a body of values. */
  largeBody({ pin, content }: Found): Promise<LargeBody | undefined> {
    return LargeBody.from({ readPart: (_, part) => this.blobPart(pin, part) }, content);
  }

  async whole(found: Found): Promise<Content> {
    const out = new ByteWriter(found.content.bytes).raw(found.content.sections);
    for await (const part of this.blobParts(found)) out.raw(part);
    return found.content.with({ sections: out.bytes, blob: 0, blobBytes: 0 });
  }

  private blobPart(pin: Archived, part: number): Promise<Buffer> {
    return this.work(() => this.reader.blobPart(pin, part));
  }

  private async sift(pins: readonly Archived[], criteria: Criteria, needle: Needle | undefined): Promise<Found[]> {
    const { messageId, correlationId } = criteria;
    const passes = ({ content }: Found): boolean =>
      (messageId === undefined || isId(readHead(content).messageId, messageId)) &&
      (correlationId === undefined || isId(readHead(content).correlationId, correlationId)) &&
      (!needle || content.blob > 0 || needle.isIn(content));
    const passed = await this.work(async () => {
      const contents = await this.reader.contents(pins);
      return pins.map((pin, place) => ({ pin, content: contents[place] as Content })).filter(passes);
    });
    if (!needle) return passed;
    const found: Found[] = [];
    for (const each of passed) if (!each.content.blob || (await this.isInLarge(needle, each))) found.push(each);
    return found;
  }

  private async isInLarge(needle: Needle, found: Found): Promise<boolean> {
    const body = await this.largeBody(found);
    if (!body) return needle.isAcross(found.content, false, this.blobParts(found));
    const isData = 'bytes' in readBody(body.likeness, readHead(found.content));
    return needle.isAcross(found.content, isData, body.chunks());
  }

  private work<Result>(task: () => Promise<Result>): Promise<Result> {
    const checked = async (): Promise<Result> => {
      this.signal.throwIfAborted();
      return task();
    };
    return this.pace ? this.pace.run(checked) : checked();
  }
}

function conditionsOf(criteria: Criteria, newestFirst: boolean): Conditions {
  const { from, to, type, id, messageId, correlationId, branches } = criteria;
  return {
    from: from && addressKey(from),
    to: to && addressKey(to),
    type,
    branches,
    id: id === undefined ? undefined : (parseMessageId(id) ?? { origin: '', counter: 0 }),
    messageHashes: messageId === undefined ? undefined : hashesOf(messageId),
    correlationHashes: correlationId === undefined ? undefined : hashesOf(correlationId),
    sinceMs: criteria.sinceMs ?? 0,
    untilMs: criteria.untilMs ?? Number.MAX_SAFE_INTEGER,
    newestFirst,
  };
}

/** A large message ends its batch. */
function batchEnd(pins: readonly Archived[], start: number, messagesMax: number): number {
  let end = start;
  for (let bytes = 0; end < pins.length && end - start < messagesMax && bytes < BATCH_BYTES; end++) {
    const { blob, size } = pins[end] as Archived;
    bytes += blob ? BATCH_BYTES : size;
  }
  return end;
}

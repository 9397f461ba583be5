import { randomInt } from 'node:crypto';
import type { ByteWriter } from '../../message/index.ts';
import type { Blobs } from './blobs.ts';
import { BLOB_PART_BYTES } from './recent-parts.ts';

const PARTS_PENDING_MAX = 4;

/** A blob being written. Its owner calls `release` after the commit that refers to it, or on giving it up. */
export class Upload {
  readonly id = randomInt(1, 2 ** 48);
  bytes = 0;
  /** Resolves when every part handed over so far is stored. */
  stored: Promise<unknown> = Promise.resolve();
  private readonly blobs: Blobs;
  /** Of the parts that the database has been handed and has not stored yet, oldest first. */
  private readonly storing: Promise<unknown>[] = [];
  private part: ByteWriter | undefined;
  private parts = 0;

  constructor(blobs: Blobs) {
    this.blobs = blobs;
  }

  get pending(): number {
    return this.storing.length;
  }

  /** If set, no more should be written until it resolves. */
  get backlog(): Promise<unknown> | undefined {
    return this.storing.at(-PARTS_PENDING_MAX);
  }

  write(bytes: Buffer, start: number, end: number): void {
    this.bytes += end - start;
    for (let at = start; at < end; ) {
      this.part ??= this.blobs.recent.take();
      const taken = Math.min(end - at, BLOB_PART_BYTES - this.part.at);
      this.part.raw(bytes, at, at + taken);
      at += taken;
      if (this.part.at === BLOB_PART_BYTES) this.flush();
    }
  }

  flush(): void {
    if (!this.part) return;
    this.stored = this.blobs.storePart(this.id, this.parts++, this.part).then(() => void this.storing.shift());
    this.storing.push(this.stored);
    this.part = undefined;
  }

  release(): void {
    this.part = undefined;
    void this.stored.then(() => this.blobs.review(this.id));
  }
}

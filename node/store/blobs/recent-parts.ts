import { ByteWriter } from '../../message/index.ts';

export const BLOB_PART_BYTES = 2 ** 20;

const PARTS_MAX = 64;

/**
 * The parts that were stored last, for a consumer that keeps up. Their buffers are used again, as fresh ones would live
 * long enough to need a full garbage collection for every few dozen.
 */
export class RecentParts {
  /** Oldest first. */
  private readonly parts = new Map<string, ByteWriter>();
  private isAged = false;

  /** A buffer to fill. */
  take(): ByteWriter {
    const [oldest] = this.parts;
    if (!oldest || this.parts.size < PARTS_MAX) return new ByteWriter(BLOB_PART_BYTES);
    this.parts.delete(oldest[0]);
    return oldest[1].rewind();
  }

  /** Takes back a buffer whose bytes are stored. */
  keep(blob: number, part: number, buffer: ByteWriter): void {
    this.isAged = false;
    if (this.parts.size >= PARTS_MAX) this.take();
    this.parts.set(`${blob} ${part}`, buffer);
  }

  copyOf(blob: number, part: number): Buffer | undefined {
    const buffer = this.parts.get(`${blob} ${part}`);
    return buffer && Buffer.from(buffer.view());
  }

  /** Frees the memory if nothing was stored since the previous call. */
  age(): void {
    if (this.isAged) this.parts.clear();
    this.isAged = true;
  }
}

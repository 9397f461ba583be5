import type pg from 'pg';
import { ByteWriter, type Content } from '../../message/index.ts';
import type { Channel } from '../database/channel.ts';
import type { State } from '../queues/state.ts';
import { RecentParts } from './recent-parts.ts';
import { Stacks } from './stacks.ts';
import { Upload } from './upload.ts';

const UNREFERENCED = 'NOT EXISTS (SELECT FROM pages WHERE blobs IS NOT NULL AND blobs @> ARRAY[id])';

/** Bodies too large to pass through the log. They stream over a connection of their own. */
export class Blobs {
  readonly recent = new RecentParts();
  readonly stacks: Stacks;
  readonly channel: Channel;
  private readonly state: State;
  private readonly keepers = new Set<{ readonly blob: number }>();

  constructor(channel: Channel, state: State, stackBytes: number, patienceMs: number) {
    this.stacks = new Stacks(channel, stackBytes, patienceMs);
    this.channel = channel;
    this.state = state;
  }

  upload(): Upload {
    return new Upload(this);
  }

  /** Takes over the buffer. Parts are stored in the order of these calls. */
  async storePart(blob: number, part: number, buffer: ByteWriter): Promise<void> {
    await this.stacks.append(blob, part, buffer.view());
    this.recent.keep(blob, part, buffer);
  }

  /** `undefined` past the end, and soon after the blob has lost its last entry. */
  async readPart(blob: number, part: number): Promise<Buffer | undefined> {
    return this.recent.copyOf(blob, part) ?? this.stacks.read(blob, part);
  }

  /** Keeps a blob that has an entry now until the result is called, whatever becomes of the entry. */
  keep(blob: number): () => void {
    const keeper = { blob };
    if (blob) this.keepers.add(keeper);
    return () => {
      if (this.keepers.delete(keeper)) this.review(blob);
    };
  }

  /** The content of a live entry, with its blob read back in. */
  async readWhole(content: Content): Promise<Content> {
    if (!content.blob) return content;
    const release = this.keep(content.blob);
    const out = new ByteWriter(content.bytes).raw(content.sections);
    for (let part = 0; out.at < content.bytes; part++) out.raw((await this.readPart(content.blob, part)) as Buffer);
    release();
    return content.with({ sections: out.bytes, blob: 0, blobBytes: 0 });
  }

  /** Has a later checkpoint delete the blob, unless an entry refers to it by then. */
  review(blob: number): void {
    this.state.changes.blobs.add(blob);
  }

  /** Called after recovery, before any upload, to find what a crash left behind. */
  async reviewAll(client: pg.Client): Promise<void> {
    await this.stacks.load(client);
    const { rows } = await client.query(`SELECT id FROM blobs WHERE part = 0 AND ${UNREFERENCED}`);
    for (const { id } of rows) this.review(id);
  }

  /** Part of a checkpoint, after its pages are written. */
  async sweep(client: pg.Client, blobs: ReadonlySet<number>): Promise<void> {
    const kept = new Set([...this.keepers].map(({ blob }) => blob));
    const ids = [...blobs].filter((blob) => !kept.has(blob));
    if (ids.length === 0) return;
    const sweep = `DELETE FROM blobs WHERE id = ANY ($1) AND ${UNREFERENCED} RETURNING stack`;
    for (const { stack } of (await client.query(sweep, [ids])).rows) if (stack !== null) this.stacks.review(stack);
  }
}

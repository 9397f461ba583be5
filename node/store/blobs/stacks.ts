import pg from 'pg';
import { ByteWriter } from '../../message/index.ts';
import { Candidates, isBusy, type Occupancy } from '../candidates.ts';
import { type Channel, fencedUnlessBusy, NO_SUCH_TABLE } from '../database/channel.ts';
import { eachBytes } from '../database/copy.ts';
import { execute } from '../database/execution.ts';
import { widenSendBuffer } from '../database/send-buffer.ts';
import { createLikeLog, piecesOf, SLICES } from '../log/log.ts';
import { numberedTables } from '../periods.ts';

/** Without a stack, the bytes are in the part's own row. */
interface Place {
  readonly stack: number | null;
  readonly at: number;
  readonly size: number;
}

async function placeOf(client: pg.Client, blob: number, part: number): Promise<Place | undefined> {
  const text = 'SELECT stack, at, coalesce(size, length(data)) AS size FROM blobs WHERE id = $1 AND part = $2';
  return (await client.query<Place>(text, [blob, part])).rows[0];
}

/** The tables that take the parts of large bodies. One is open at a time, and space returns by dropping the others. */
export class Stacks {
  private readonly channel: Channel;
  private readonly stackBytes: number;
  /** Only closed stacks. */
  private readonly candidates: Candidates;
  private newest = 0;
  /** Whether the open stack may have lost parts. */
  private isOpenReviewed = false;
  /** Where the next part goes in the newest stack, if that is open. */
  private at: number | undefined;

  constructor(channel: Channel, stackBytes: number, patienceMs: number) {
    this.channel = channel;
    this.stackBytes = stackBytes;
    this.candidates = new Candidates(patienceMs);
  }

  async load(client: pg.Client): Promise<void> {
    for (const stack of await numberedTables(client, 'blobs')) {
      this.newest = Math.max(this.newest, stack);
      this.review(stack);
    }
  }

  /** Resolves when the part is written. The commit that refers to its blob flushes it. */
  append(blob: number, part: number, bytes: Buffer): Promise<void> {
    return this.channel.run(async (client) => {
      const at = this.at ?? (await this.open(client));
      await execute(client, 'part', at, [
        bytes,
        new ByteWriter(8).i64(blob).view(),
        new ByteWriter(4).u32(part).view(),
      ]);
      this.at = at + bytes.length < this.stackBytes ? at + bytes.length : undefined;
      if (this.at === undefined) this.candidates.add(this.newest);
    });
  }

  /** `undefined` if there is no such part. An empty stack is dropped beside this connection, also during a read. */
  read(blob: number, part: number): Promise<Buffer | undefined> {
    return this.channel.run(async (client) => {
      const place = await placeOf(client, blob, part);
      if (!place) return undefined;
      const { stack, at, size } = place;
      const out = new ByteWriter(size);
      const query =
        stack === null
          ? `SELECT data FROM blobs WHERE id = ${blob} AND part = ${part}`
          : `SELECT bodies FROM (${piecesOf(`blobs_${stack} WHERE`, [{ offset: at, size }])}) pieces`;
      await eachBytes(client, query, (bytes, start, end) => out.raw(bytes, start, end)).catch((error: unknown) => {
        if (!(error instanceof pg.DatabaseError && error.code === NO_SUCH_TABLE)) throw error;
      });
      if (out.at === size) return out.bytes;
      if (await placeOf(client, blob, part)) throw new Error(`A part of a large body is missing from blobs_${stack}`);
      return undefined;
    });
  }

  /** The stack may have lost parts. */
  review(stack: number): void {
    const isOpen = stack === this.newest && this.at !== undefined;
    if (isOpen) this.isOpenReviewed = true;
    else this.candidates.add(stack);
  }

  /** Called after a checkpoint. */
  async reclaim(client: pg.Client, epoch: string): Promise<void> {
    if (this.isOpenReviewed) void this.channel.run((own) => this.closeIfEmpty(own));
    this.isOpenReviewed = false;
    const { ids } = this.candidates;
    if (ids.length === 0) return;
    const { rows } = await client.query<Occupancy>(
      `SELECT id, $2::int AS size, (SELECT sum(size) FROM blobs WHERE stack = ids.id) AS live,
              ${isBusy("to_regclass('blobs_' || id)")} AS busy
       FROM unnest($1::int[]) ids (id) ORDER BY id`,
      [ids, this.stackBytes],
    );
    await this.candidates.judge(rows, (id, isEmpty) => {
      // A reader must not find a part's row just before its stack goes.
      const drop = (): Promise<boolean> => this.drop(client, epoch, id);
      return isEmpty ? drop() : this.channel.run(drop);
    });
  }

  /** With few large bodies, the dead ones would stay until their stack is full. It runs between two appends. */
  private async closeIfEmpty(client: pg.Client): Promise<void> {
    if (this.at === undefined) return;
    const { rowCount } = await client.query('SELECT FROM blobs WHERE stack = $1 LIMIT 1', [this.newest]);
    if (rowCount !== 0) return;
    this.at = undefined;
    this.candidates.add(this.newest);
  }

  private async open(client: pg.Client): Promise<number> {
    await widenSendBuffer(client);
    const stack = this.newest + 1;
    await client.query(`
      ${createLikeLog(`blobs_${stack}`)};
      DEALLOCATE ALL;
      PREPARE part (int, bytea, bigint, int) AS
        WITH slices AS (INSERT INTO blobs_${stack} ${SLICES})
        INSERT INTO blobs SELECT $3, $4, NULL, ${stack}, $1, length($2) FROM set_config('synchronous_commit', 'off', true)`);
    this.newest = stack;
    this.at = 0;
    return 0;
  }

  /** The parts that are left move into their own rows. Returns false if another user of the database holds the table. */
  private drop(client: pg.Client, epoch: string, stack: number): Promise<boolean> {
    return fencedUnlessBusy(client, epoch, () =>
      client.query(`
        LOCK TABLE blobs_${stack};
        UPDATE blobs SET data = blob_bytes(blobs), stack = NULL, at = NULL, size = NULL WHERE stack = ${stack};
        DROP TABLE blobs_${stack}`),
    );
  }
}

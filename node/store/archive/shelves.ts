import type pg from 'pg';
import { ByteWriter } from '../../message/index.ts';
import { BLOB_PART_BYTES } from '../blobs/index.ts';
import { PeriodTables } from '../periods.ts';
import type { Pin } from './pin.ts';
import type { Home } from './run.ts';

const SECOND_MS = 1000;
/** A shelf outlives what it holds by at most this share of the keep, and at most by about 12 days. */
const LATENESS = 1 / 16;
const GRAIN_SECONDS_MAX = 2 ** 20;
/** Each part is compressed by itself, and unpacked for any message that is read from it. */
const PART_BYTES = 2 ** 16;

/** Tables of packed contents, each named by the second after which it is dropped. */
export class Shelves {
  private readonly tables = new PeriodTables('archive_shelf', SECOND_MS);

  load(client: pg.Client): Promise<void> {
    return this.tables.load(client);
  }

  /** The shelf for what expires then, created if need be. */
  async shelfFor(client: pg.Client, expiresMs: number): Promise<number> {
    const slackSeconds = ((expiresMs - Date.now()) / SECOND_MS) * LATENESS;
    const grain = Math.min(2 ** Math.floor(Math.log2(Math.max(slackSeconds, 1))), GRAIN_SECONDS_MAX);
    const shelf = Math.ceil(expiresMs / SECOND_MS / grain) * grain;
    await this.tables.tableFor(client, shelf * SECOND_MS);
    return shelf;
  }

  /** Stores a run's contents end to end, and points the pins at them. */
  async putContents(client: pg.Client, home: Home, pins: readonly Pin[], stored: readonly Buffer[]): Promise<void> {
    const out = new ByteWriter(stored.reduce((sum, bytes) => sum + bytes.length, 0));
    for (const [place, pin] of pins.entries()) {
      pin.offset = out.at;
      pin.size = out.raw(stored[place] as Buffer).at - pin.offset;
    }
    await client.query(
      `INSERT INTO archive_shelf_${home.shelf} SELECT $1, 0, at, substring($2::bytea FROM at + 1 FOR ${PART_BYTES})
       FROM generate_series(0, $3::int - 1, ${PART_BYTES}) at`,
      [home.id, out.view(), out.at],
    );
  }

  async putBlob(client: pg.Client, home: Home, blob: number, bytes: Buffer): Promise<void> {
    for (let part = 0; part * BLOB_PART_BYTES < bytes.length; part++) {
      const values = [home.id, blob, part, bytes.subarray(part * BLOB_PART_BYTES, (part + 1) * BLOB_PART_BYTES)];
      await client.query(`INSERT INTO archive_shelf_${home.shelf} VALUES ($1, $2, $3, $4)`, values);
    }
  }

  async copyBlobs(client: pg.Client, { id, shelf }: Home, blobs: readonly number[]): Promise<void> {
    const text = `INSERT INTO archive_shelf_${shelf} SELECT $1, id, part, blob_bytes(blobs) FROM blobs WHERE id = $2`;
    for (const blob of new Set(blobs)) await client.query(text, [id, blob]);
  }

  dropOld(client: pg.Client, epoch: string): Promise<void> {
    return this.tables.dropBefore(client, epoch, Date.now());
  }
}

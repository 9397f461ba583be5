import type pg from 'pg';
import { Content } from '../../message/index.ts';
import { connect, hangUp } from '../database/channel.ts';
import type { MessageId } from '../journal/index.ts';
import type { Conditions } from './conditions.ts';
import { readBlobPart, readStored } from './contents.ts';
import type { Mark } from './pin.ts';
import type { Archived } from './run.ts';
import { BEGIN, lookUp, type Step, step } from './scan.ts';

export interface ArchiveSummary {
  readonly messages: number;
  readonly diskBytes: number;
  readonly oldestMs: number | null;
  readonly newestMs: number | null;
}

/** A connection of its own to the archive, whose failure ends nothing else. No transaction outlasts a call. */
export class ArchiveReader {
  private readonly client: pg.Client;

  static async open(database: pg.ClientConfig): Promise<ArchiveReader> {
    return new ArchiveReader(await connect(database, () => {}));
  }

  private constructor(client: pg.Client) {
    this.client = client;
  }

  step(conditions: Conditions, after: Mark | undefined, breadth: number): Promise<Step> {
    return step(this.client, conditions, after, breadth);
  }

  /** By their ids, and perhaps with some others. */
  async find(ids: readonly MessageId[]): Promise<Map<string, Archived>> {
    await this.client.query(BEGIN);
    const held = await lookUp(this.client, ids);
    await this.client.query('COMMIT');
    return held;
  }

  /** Throws `Moved`. */
  async contents(messages: readonly Archived[]): Promise<Content[]> {
    return (await readStored(this.client, messages)).map((bytes) => Content.restore(bytes, 0, bytes.length));
  }

  /** Throws `Moved`. */
  blobPart(message: Archived, part: number): Promise<Buffer> {
    return readBlobPart(this.client, message, part);
  }

  /** It counts a run until its last message has expired. */
  async summary(): Promise<ArchiveSummary> {
    const { rows } = await this.client.query<ArchiveSummary>(
      `SELECT coalesce(sum(messages - cardinality(gone)), 0) AS messages, min(first_ms) AS "oldestMs", max(last_ms) AS "newestMs",
              (SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
               WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r'
                 AND (relname ~ '^archive_(runs|shelf_[0-9]+)$' OR relname IN (SELECT 'log_' || segment FROM archive_runs))
              ) AS "diskBytes"
       FROM archive_runs WHERE expires_ms > $1`,
      [Date.now()],
    );
    return rows[0] as ArchiveSummary;
  }

  close(): void {
    hangUp(this.client);
  }
}

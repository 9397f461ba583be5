import type pg from 'pg';
import { anyCase, storable } from './database/text.ts';

export interface AuditRecord {
  readonly actor: string;
  /** Such as `subscribers.create`. */
  readonly action: string;
  readonly target: string;
  /** The key of the address concerned. */
  readonly address: string;
  readonly details: Readonly<Record<string, unknown>>;
}

export interface DatedRecord extends AuditRecord {
  readonly at: number;
}

export interface AuditQuery {
  /** Only records about these branches, by their keys. */
  readonly branches?: readonly string[] | undefined;
  /** A part of the actor, the action or the target, in any case. */
  readonly search?: string | undefined;
  readonly since?: Date | undefined;
  readonly until?: Date | undefined;
  /** The id of the last record of the page before. */
  readonly before?: number | undefined;
  readonly limit: number;
}

export type AuditRow = AuditRecord & { readonly id: number; readonly at: Date };

/** Part of a checkpoint. */
export async function writeAudit(client: pg.Client, records: readonly DatedRecord[]): Promise<void> {
  if (records.length === 0) return;
  const texts = (['actor', 'action', 'target', 'address'] as const).map((field) =>
    records.map((record) => storable(record[field])),
  );
  await client.query(
    `INSERT INTO audit (at, actor, action, target, address, details)
     SELECT * FROM unnest($1::timestamptz[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[])`,
    [records.map(({ at }) => new Date(at)), ...texts, records.map(({ details }) => JSON.stringify(details))],
  );
}

/** Newest first. */
export async function readAudit(client: pg.Client, query: AuditQuery): Promise<AuditRow[]> {
  const { branches, search, since, until, before, limit } = query;
  const { rows } = await client.query<Omit<AuditRow, 'details'> & { details: string }>(
    `SELECT * FROM audit
     WHERE ($1::text[] IS NULL OR EXISTS (SELECT FROM unnest($1) branch WHERE starts_with(address || '.', branch || '.')))
       AND ($2::text IS NULL OR concat_ws(' ', actor, action, target) ~ $2)
       AND ($3::timestamptz IS NULL OR at >= $3) AND ($4::timestamptz IS NULL OR at < $4)
       AND ($5::bigint IS NULL OR id < $5)
     ORDER BY id DESC LIMIT $6`,
    [branches?.map(storable), search && anyCase(search), since, until, before, limit],
  );
  return rows.map((row) => ({ ...row, details: JSON.parse(row.details) }));
}

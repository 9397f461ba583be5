import { hash } from 'node:crypto';
import type { Collection, Entries } from '../directory/index.ts';

const ROWS_SHOWN_MAX = 20;

type Entry = Entries[Collection];

/** For the audit: a flow with its files' digests, and a table with only some of the rows that the `other` lacks. */
export function abridged(entry: Entry, other: Entry | undefined): object {
  if ('rows' in entry) {
    const shared = new Set(other && 'rows' in other ? other.rows.map((row) => JSON.stringify(row)) : []);
    const own = entry.rows.filter((row) => !shared.has(JSON.stringify(row)));
    return { ...entry, rows: own.slice(0, ROWS_SHOWN_MAX), rowsChanged: own.length, rowCount: entry.rows.length };
  }
  if (!('files' in entry) || !entry.files) return entry;
  const digests = Object.entries(entry.files).map(([name, file]) => [
    name,
    `sha256:${hash('sha256', typeof file === 'string' ? file : Buffer.from(file.base64, 'base64'))}`,
  ]);
  return { ...entry, files: Object.fromEntries(digests) };
}

import { hash } from 'node:crypto';
import {
  ALL_ROLES,
  type Change,
  type Collection,
  commonBranch,
  connectorAddress,
  type Directory,
  type Entries,
  EVERYTHING,
  keyOf,
  localAddress,
  nameOf,
  SECRET_KEYS,
  withoutSecrets,
} from '../../directory/index.ts';
import { addressKey } from '../../message/index.ts';
import type { AuditRecord } from '../../store/index.ts';

const ROWS_SHOWN_MAX = 20;

type Entry = Entries[Collection];

/** Nothing, if there was no entry and there is none. */
export function auditRecordOf(
  directory: Directory,
  change: Change,
  before: Change,
  verb?: string,
): Omit<AuditRecord, 'actor'> | undefined {
  const { collection, key, entry } = change;
  const either = entry ?? before.entry;
  if (!either) return undefined;
  const [was, is] = [before.entry, entry].map((each) => (each ?? {}) as Record<string, unknown>);
  return {
    action: `${collection}.${verb ?? (!entry ? 'delete' : before.entry ? 'update' : 'create')}`,
    target: nameOf(collection, either),
    address: subjectOf(directory, entry ? change : before) ?? key,
    details: {
      before: before.entry && withoutSecrets(abridged(before.entry, entry)),
      after: entry && withoutSecrets(abridged(entry, before.entry)),
      secretChanged: (entry && SECRET_KEYS.some((secret) => was?.[secret] !== is?.[secret])) || undefined,
    },
  };
}

/** The key of the address that an entry is about, if that is not its own key. */
export function subjectOf({ node, entries }: Directory, { collection, key, entry }: Change): string | undefined {
  if (collection === 'queues' || collection === 'topics' || collection === 'tables')
    return addressKey(localAddress(key, node));
  if (collection === 'connectors') return entry ? addressKey(connectorAddress(entry, node)) : node.key;
  if (collection === 'services') return addressKey(entry?.address ?? node.key);
  if (collection === 'archive') return addressKey(entry?.from ?? entry?.to ?? node.key);
  const subject = collection === 'tokens' && entry && keyOf('subscribers', entry.subject);
  if (subject && entries.subscribers.has(subject)) return subject;
  if (collection !== 'admins' && collection !== 'tokens') return undefined;
  // An admin is the business of whoever has all of its branches, as they were and as they become.
  const admins = [entries.admins.get(subject || key), collection === 'admins' ? entry : undefined];
  const grants = admins.flatMap((admin) => (admin ? (admin.roles ?? ALL_ROLES) : []));
  return commonBranch(grants.map(({ branch = EVERYTHING }) => branch)) ?? node.key;
}

/** A flow with its files' digests, and a table with only some of the rows that the `other` lacks. */
function abridged(entry: Entry, other: Entry | undefined): object {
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

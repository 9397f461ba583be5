export { EPOCHS_KEPT, type Epoch, isUnusable, UnusableDatabase } from './activation.ts';
export {
  type Archived,
  type ArchiveReader,
  type ArchiveSummary,
  type Conditions,
  hashId,
  type Mark,
  Moved,
  Pin,
  Recipients,
  type Restored,
} from './archive/index.ts';
export type { AuditQuery, AuditRecord, AuditRow } from './audit.ts';
export { BLOB_PART_BYTES, type Blobs, type Upload } from './blobs/index.ts';
export { anyCase, escaped, fenced, selectBytes, storable } from './channel.ts';
export { Cursor } from './cursor.ts';
export { duplicateKey, keyPrefix, type Lookup } from './duplicates.ts';
export type { Entry } from './entry.ts';
export type { Fate, Note, Sequel } from './events.ts';
export {
  type Condition,
  covers,
  JOURNAL_RULES_MAX,
  type JournalPlace,
  type JournalRule,
  parseMessageId,
  type Stay,
} from './journal/index.ts';
export { type Lane, SCHEDULED_LANE, type StoredQueue } from './lane.ts';
export { PeriodTables } from './periods.ts';
export { findPrimary } from './primary.ts';
export { Store, type StoreOptions, type StoreTuning } from './store.ts';

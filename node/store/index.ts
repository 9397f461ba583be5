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
export { EPOCHS_KEPT, type Epoch, isUnusable, UnusableDatabase } from './database/activation.ts';
export { fenced } from './database/channel.ts';
export { selectBytes } from './database/copy.ts';
export { findPrimary } from './database/primary.ts';
export { anyCase, escaped, storable } from './database/text.ts';
export { duplicateKey, keyPrefix, type Lookup } from './duplicates.ts';
export {
  type Condition,
  covers,
  JOURNAL_RULES_MAX,
  type JournalPlace,
  type JournalRule,
  parseMessageId,
  type Stay,
} from './journal/index.ts';
export type { Fate, Note, Sequel } from './log/events.ts';
export { PeriodTables } from './periods.ts';
export { Cursor } from './queues/cursor.ts';
export type { Entry } from './queues/entry.ts';
export { type Lane, SCHEDULED_LANE, type StoredQueue } from './queues/lane.ts';
export { Store, type StoreOptions, type StoreTuning } from './store.ts';

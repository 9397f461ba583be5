export { type Condition, covers } from './conditions.ts';
export { Journal } from './journal.ts';
export { JOURNAL_RULES_MAX, type JournalRule } from './retention.ts';
export type { JournalPlace } from './search.ts';
export { type MessageId, parseMessageId, type Stay } from './stays.ts';

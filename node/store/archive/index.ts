export { Moved } from './contents.ts';
export { Keeper, type Restored } from './keeper.ts';
export { hashId, type Mark, Pin, Recipients } from './pin.ts';
export { ArchiveReader, type ArchiveSummary } from './reader.ts';
export type { Archived } from './run.ts';
export type { Conditions } from './scan.ts';

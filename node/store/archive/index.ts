export type { Conditions } from './conditions.ts';
export { Moved } from './contents.ts';
export { Gathering, Order } from './gathering.ts';
export { Keeper, type Restored } from './keeper.ts';
export { hashId, type Mark, Pin, Recipients } from './pin.ts';
export { ArchiveReader, type ArchiveSummary } from './reader.ts';
export type { Archived } from './run.ts';

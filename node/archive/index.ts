export { Archive } from './archive.ts';
export { FileWriter, readFile } from './file.ts';
export { idText } from './ids.ts';
export type { Mandate } from './mandate.ts';
export { TEXT_LENGTH_MAX } from './needle.ts';
export type { Criteria, Found, Reading } from './reading.ts';
export { type ReplayRecord, targetOf } from './replay.ts';
export { EXPORT_COURSE, exportFile, messageOf, restoreFile } from './transfer.ts';

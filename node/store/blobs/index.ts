export { Blobs } from './blobs.ts';
export { BLOB_PART_BYTES } from './recent-parts.ts';
export type { Upload } from './upload.ts';

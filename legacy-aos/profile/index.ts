export { legacyAddress } from './addresses.ts';
export { PREFIX_BYTES_MAX } from './body-head.ts';
export * from './checks.ts';
export { idFromMq, idToMq } from './ids.ts';
export { fromMq } from './inbound.ts';
export { toMq } from './outbound.ts';
export * from './profile.ts';
export { Sheet } from './sheet.ts';
export * from './types.ts';

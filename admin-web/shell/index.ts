export type { PageEntry } from './page-entries.ts';
export * from './place.tsx';
export { isUnder, useMay, useWho } from './session.tsx';

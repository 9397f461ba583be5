export { Connectors } from './connectors.ts';
export * from './status.ts';

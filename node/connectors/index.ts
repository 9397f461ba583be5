export { Connectors } from './connectors.ts';
export * from './status.ts';
export { MessageStore } from './store/message-store.ts';
export { Entrances } from './web/entrances.ts';

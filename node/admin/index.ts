export type { ArchivedMessage } from './archived.ts';
export type { Imported } from './mars/import.ts';
export type { ReplayStatus } from './replay-routes.ts';
export { type ActiveNode, Admin, type AdministeredNode } from './server.ts';
export type * from './status.ts';

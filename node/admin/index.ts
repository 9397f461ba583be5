export { type ActiveNode, Admin, type AdministeredNode } from './server.ts';
export type * from './status.ts';

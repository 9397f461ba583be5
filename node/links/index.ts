export { CallFailure } from './call.ts';
export type { Caller, CallHandler, Inbound, Outbound } from './channel.ts';
export { type LinkSettings, Links } from './links.ts';
export { backlogOf, type LinkStatus } from './status.ts';

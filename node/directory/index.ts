export * from './checks.ts';
export * from './collections.ts';
export * from './definition.ts';
export * from './directory.ts';
export { type LocalName, localAddress } from './local-names.ts';
export * from './logins.ts';
export * from './remotes.ts';
export * from './rights.ts';
export * from './routes.ts';

export { formatEndpoint, isLoopback } from '../endpoint.ts';
export { formatDuration, parseDuration, parseWhole } from '../units.ts';
export { entrySchemas, writeQueue } from './entry-schemas.ts';
export { checkSecret, password } from './logins-schema.ts';
export { nearest } from './nearest.ts';
export * from './problem.ts';
export { roles } from './roles-schema.ts';
export * from './shapes.ts';
export { checkTerminals } from './stdp-checks.ts';

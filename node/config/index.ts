export { archiveKeep, writeKeep } from './archive-schema.ts';
export { entrySchemas, writeQueue } from './entry-schemas.ts';
export { checkSecret, password } from './logins-schema.ts';
export { roles } from './roles-schema.ts';
export type { Settings } from './settings.ts';
export { checkStoredTerminals } from './stdp-checks.ts';

export { entrySchemas } from './entry-schemas.ts';
export { checkSecret } from './logins-schema.ts';
export * from './problem.ts';
export * from './shapes.ts';

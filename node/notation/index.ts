// shapes.ts is this folder's other entry. It stands apart as it loads zod.
export * from './endpoint.ts';
export * from './failure.ts';
export * from './nearest.ts';
export * from './one-line.ts';
export * from './problem.ts';
export * from './units.ts';

export * from './cells.ts';
export * from './columns.ts';
export * from './sheet.ts';
export * from './slices.ts';
export * from './table.ts';

/** Entries are written as the rest of the config is, so every scalar reaches their schemas as text. */
export { address, flag, scalar, section } from '../cli/config/shapes.ts';
export { isLoopback } from '../cli/endpoint.ts';
export * from '../cli/units.ts';

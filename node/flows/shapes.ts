/** Steps are written as the rest of the config is, so every scalar reaches their schemas as text. */
export { address, explain, flag, scalar, section, timeout, toProblems } from '../cli/config/shapes.ts';
export * from '../cli/units.ts';

// For the aos2 command, which needs receivers that the subscriber's API does not offer.
export { Connection } from '../connection.ts';
export { readOptions } from '../options.ts';

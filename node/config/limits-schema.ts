import { parseSize, parseWhole } from '../notation/index.ts';
import { scalar, section } from '../notation/shapes.ts';
import { DEFAULT_LIMITS } from './settings.ts';

/** A transaction is held in memory, and commits as one row. */
const TRANSACTION_BYTES_MAX = 2 ** 28;

export const count = scalar((text) => parseWhole(text, 1, 1e9));

export const subscriberLimitsSchema = section({
  connections: count,
  links: count,
  messageSize: scalar((text) => parseSize(text, 1, DEFAULT_LIMITS.messageBytesMax)),
  transactionSize: scalar((text) => parseSize(text, 2 ** 10, TRANSACTION_BYTES_MAX)),
  rate: count,
}).partial();

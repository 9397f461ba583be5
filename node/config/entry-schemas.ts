import { z } from 'zod';
import { checkConnector, connectorKeys } from '../connectors/schema.ts';
import { checkService, serviceKeys } from '../connectors/web/schema.ts';
import { EVERYTHING, type QueuePolicy } from '../directory/index.ts';
import { checkRows, flowKeys, tableKeys } from '../flows/definition.ts';
import { parseAddress, parseRecipient } from '../message/index.ts';
import { formatDuration, formatSize, parseDuration, parseSize, parseWhole } from '../notation/index.ts';
import { address, flag, scalar, section } from '../notation/shapes.ts';
import { archiveRuleSchema } from './archive-schema.ts';
import { subscriberLimitsSchema } from './limits-schema.ts';
import { secretKeys } from './logins-schema.ts';
import { bridgeSchema } from './mq-schema.ts';
import { roles } from './roles-schema.ts';
import { terminalSchema } from './stdp-schema.ts';

export const SIZE_MAX = 2 ** 50;
const MEMBERS_MAX = 10_000;
const PREFIXES_MAX = 1000;
const CONTACTS_MAX = 20;

function orUnlimited(parse: (text: string) => number): z.ZodType<number, string> {
  return scalar((text) => (text === 'unlimited' ? Number.POSITIVE_INFINITY : parse(text)));
}

const line = z.string().regex(/^\P{C}{1,255}$/u, 'use 1 to 255 characters, none of them invisible');
const loginName = z.string().regex(/^[^\s:\p{C}]{1,255}$/u, 'use 1 to 255 characters, with no space or colon');
const delay = scalar((text) => parseDuration(text));

const delivery = {
  maxAttempts: orUnlimited(parseWhole),
  retryDelay: delay,
  maxRetryDelay: delay,
  nodeProperties: flag,
};
const queueKeys = section({
  maxSize: orUnlimited((text) => parseSize(text, 1, SIZE_MAX)),
  maxMessages: orUnlimited(parseWhole),
  ...delivery,
}).partial();
const { maxSize, maxMessages } = queueKeys.shape;
export const queueSchema = queueKeys.transform(toPolicy);

const owned = {
  owner: line.optional(),
  contacts: z.array(line).max(CONTACTS_MAX, `give at most ${CONTACTS_MAX}`).optional(),
};
const localName = {
  name: line,
  readers: z.array(scalar((text) => (text === EVERYTHING ? text : parseAddress(text).text))),
  ...owned,
};

/** A prefix covers all below it, so a closing `.*` says nothing more. A local name may hold any character. */
const prefixes = z
  .array(line.transform((text) => text.trim().replace(/(?<=.)[.:]\*$/, '')))
  .max(PREFIXES_MAX, `give at most ${PREFIXES_MAX}`);

/** Each gives an entry's definition, whether the config or the API brings it. */
export const entrySchemas = {
  children: section({ node: address, ...secretKeys, ...owned, mq: bridgeSchema.optional() }),
  routes: section({ prefix: address, via: address }),
  admins: section({ name: loginName, ...secretKeys, roles: roles.optional() }),
  subscribers: section({
    address,
    login: loginName.optional(),
    ...secretKeys,
    ...owned,
    rights: section({ send: prefixes, receive: prefixes, subscribe: prefixes, broadcast: prefixes })
      .partial()
      .optional(),
    queue: queueSchema.optional(),
    limits: subscriberLimitsSchema.optional(),
    stdp: terminalSchema.optional(),
    mq: bridgeSchema.optional(),
  }),
  groups: section({
    address,
    members: z
      .array(scalar((text) => parseRecipient(text).text))
      .min(1, 'it is empty; a message to the group would reach nobody')
      .max(MEMBERS_MAX, `give at most ${MEMBERS_MAX}; groups may hold groups`),
    ...owned,
  }),
  aliases: section({ address, to: address, ...owned }),
  queues: section({ ...localName, queue: queueSchema.optional() }),
  topics: section({ ...localName, queue: section(delivery).partial().transform(toPolicy).optional() }),
  flows: section({ ...flowKeys, ...owned, queue: section({ maxSize, maxMessages }).transform(toPolicy).optional() }),
  tables: section({ ...tableKeys, ...owned }).superRefine(checkRows),
  connectors: section({ ...connectorKeys, ...owned, queue: queueSchema.optional() }).superRefine(checkConnector),
  services: section({ ...serviceKeys, ...owned, queue: queueSchema.optional() }).superRefine(checkService),
  archive: archiveRuleSchema,
  states: section({ address, state: z.enum(['held', 'suspended', 'test']), reason: line.optional() }),
};

/** The inverse of `queueSchema`. In stored JSON, null stands for no limit. */
export function writeQueue(policy: Partial<QueuePolicy>): Record<string, string | number | boolean | undefined> {
  const limit = (
    value: number | undefined,
    write: (finite: number) => string | number = Number,
  ): string | number | undefined =>
    value === undefined ? undefined : Number.isFinite(value) ? write(value) : 'unlimited';
  const size = (bytes: number): string | number =>
    parseSize(formatSize(bytes), 0, Number.POSITIVE_INFINITY) === bytes ? formatSize(bytes) : bytes;
  const duration = (ms: number): string => (parseDuration(formatDuration(ms)) === ms ? formatDuration(ms) : `${ms}ms`);
  const keys = {
    maxSize: limit(policy.bytesMax, size),
    maxMessages: limit(policy.messagesMax),
    maxAttempts: limit(policy.attemptsMax),
    retryDelay: limit(policy.retryDelayMs, duration),
    maxRetryDelay: limit(policy.retryDelayMaxMs, duration),
    nodeProperties: policy.nodeProperties,
  };
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => value !== undefined));
}

/** Only the keys that are set, so that the result can be laid over defaults. */
function toPolicy(queue: z.output<typeof queueKeys>): Partial<QueuePolicy> {
  const policy: { [Key in keyof QueuePolicy]: QueuePolicy[Key] | undefined } = {
    bytesMax: queue.maxSize,
    messagesMax: queue.maxMessages,
    attemptsMax: queue.maxAttempts,
    retryDelayMs: queue.retryDelay,
    retryDelayMaxMs: queue.maxRetryDelay,
    nodeProperties: queue.nodeProperties,
  };
  return Object.fromEntries(Object.entries(policy).filter(([, value]) => value !== undefined));
}

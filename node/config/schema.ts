import { z } from 'zod';
import { parseAmqpUrl, parseEndpoint, parseSize } from '../notation/index.ts';
import { address, flag, scalar, section, timeout } from '../notation/shapes.ts';
import { hostsOf, refusePlaintext } from './database-url.ts';
import { entrySchemas, queueSchema, SIZE_MAX } from './entry-schemas.ts';
import { journalSchema } from './journal-schema.ts';
import { count, subscriberLimitsSchema } from './limits-schema.ts';
import { loginKeys, password } from './logins-schema.ts';
import { monitoringSchema } from './monitoring-schema.ts';
import { bridgeSchema, legacySchema } from './mq-schema.ts';
import { roles } from './roles-schema.ts';
import { DEFAULT_LIMITS } from './settings.ts';
import { stdpSchema } from './stdp-schema.ts';
import { plainSchema, tlsSchema } from './tls-schema.ts';

const databaseUrl = scalar((text) => {
  hostsOf(text);
  refusePlaintext(text);
  return text;
});
const amqpUrl = scalar((text) => {
  parseAmqpUrl(text);
  return text;
});
const pushTarget = z
  .string()
  .refine(
    (text) => /^https?:\/\/[^@?#*]+$/i.test(text) && URL.canParse(text),
    'write the start of the allowed URLs, such as http://10.0.0.7:8000/inbox/, with no login, query or "*"',
  );
const secretKey = z
  .string()
  .min(32, 'it is too short; give at least 32 random characters, as "openssl rand -hex 32" prints');

export const configSchema = section({
  node: address,
  data: z.string().min(1, 'it is empty; name a folder').optional(),
  database: databaseUrl.optional(),
  listen: section({
    amqp: scalar(parseEndpoint),
    http: scalar((text) => (/^(off|false)$/.test(text) ? ('off' as const) : parseEndpoint(text))),
    stdp: scalar(parseEndpoint),
    plain: plainSchema,
    allowPlaintext: flag,
  })
    .partial()
    .default({}),
  tls: tlsSchema.optional(),
  parent: section({
    node: address,
    urls: z.array(amqpUrl).min(1, 'give at least one URL, such as amqp://127.0.0.1:5672').optional(),
    password: password.optional(),
    allowPlaintext: flag.optional(),
    roles: roles.optional(),
    mq: bridgeSchema.optional(),
  }).optional(),
  children: z.array(entrySchemas.children).default([]),
  admins: z.array(entrySchemas.admins).default([]),
  subscribers: z.array(entrySchemas.subscribers).default([]),
  groups: z.array(entrySchemas.groups).optional(),
  aliases: z.array(entrySchemas.aliases).optional(),
  flows: z.array(entrySchemas.flows).optional(),
  tables: z.array(entrySchemas.tables).optional(),
  connectors: z.array(entrySchemas.connectors).optional(),
  services: z.array(entrySchemas.services).optional(),
  archive: z.array(entrySchemas.archive).optional(),
  queues: z.array(entrySchemas.queues).default([]),
  topics: z.array(entrySchemas.topics).default([]),
  ...loginKeys,
  secrets: section({
    key: secretKey,
    oldKeys: z.array(secretKey).optional(),
    discardUnreadable: flag.optional(),
  }).optional(),
  rest: section({ pushTargets: z.array(pushTarget).optional() }).default({}),
  monitoring: monitoringSchema.optional(),
  stdp: stdpSchema.optional(),
  legacy: legacySchema.optional(),
  routes: z.array(entrySchemas.routes).default([]),
  queueDefaults: queueSchema.default({}),
  subscriberLimits: subscriberLimitsSchema.optional(),
  limits: section({
    messageSize: scalar((text) => parseSize(text, 1, DEFAULT_LIMITS.messageBytesMax)),
    storageSize: scalar((text) => parseSize(text, 1, SIZE_MAX)),
    cacheSize: scalar((text) => parseSize(text, 2 ** 20, SIZE_MAX)),
    idleTimeout: timeout,
    linkTimeout: timeout,
    diskReserve: scalar((text) => parseSize(text, 0, SIZE_MAX)),
    connections: count,
    pendingLogins: count,
  })
    .partial()
    .default({}),
  journal: journalSchema,
  log: section({ level: z.enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent']).optional() }).default(
    {},
  ),
});

export type ConfigFile = z.output<typeof configSchema>;

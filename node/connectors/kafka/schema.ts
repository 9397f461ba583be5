import { z } from 'zod';
import type { ConnectorDefinition } from '../../directory/index.ts';
import type { Fault } from '../dialling.ts';
import type { KindShape } from '../kind.ts';

const TOPIC = /^(?!\.\.?$)[\w.-]+$/;

/** Kafka takes no other names. */
export function topicFault(name: string): string | undefined {
  return TOPIC.test(name) ? undefined : 'a topic is named with Latin letters, digits, ".", "_" and "-"';
}

const keys = {
  sasl: z.enum(['scram-sha-512', 'scram-sha-256', 'plain']).optional(),
  group: z
    .string()
    .regex(/^[!-~]{1,249}$/, 'use 1 to 249 ASCII characters, with no space')
    .optional(),
};

const targetKeys = {
  keyProperty: z.string().min(1).max(255).optional(),
  compression: z.enum(['none', 'gzip', 'snappy', 'lz4']).optional(),
};

const sourceKeys = {
  start: z.enum(['earliest', 'latest', 'group']).optional(),
  contentType: z
    .string()
    .regex(/^[\w.+-]{1,100}\/[ -~]{1,150}$/, 'write a content type such as application/json')
    .optional(),
};

export type KafkaKeys = z.output<z.ZodObject<typeof keys>>;
export type TargetKeys = z.output<z.ZodObject<typeof targetKeys>>;
export type SourceKeys = z.output<z.ZodObject<typeof sourceKeys>>;

function check(connector: ConnectorDefinition & KafkaKeys, fault: Fault): void {
  const { urls, user, password, sasl } = connector;
  if (password === undefined && (sasl ?? user) !== undefined) fault(['password'], 'it is missing; a login needs one');
  const parsed = urls.filter((text) => URL.canParse(text)).map((text) => new URL(text));
  if (new Set(parsed.map(({ protocol }) => protocol)).size > 1) fault(['urls'], 'use TLS for all of them, or for none');
  if (parsed.some(({ pathname, search }) => pathname.length > 1 || search !== '')) {
    fault(['urls'], 'give only the host and the port; topics go into "targets" and "sources"');
  }
  for (const list of ['targets', 'sources'] as const) {
    for (const [place, { name }] of (connector[list] ?? []).entries()) {
      const text = topicFault(name.replace(/\*$/, '_'));
      if (text) fault([list, place, 'name'], text);
    }
  }
}

export const kafkaShape = { schemes: ['kafka', 'kafkas'], keys, targetKeys, sourceKeys, check } satisfies KindShape;

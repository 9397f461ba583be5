import { z } from 'zod';
import type { ServiceDefinition } from '../../directory/index.ts';
import { addressKey } from '../../message/index.ts';
import { parseSize, parseWhole } from '../../notation/index.ts';
import { address, flag, scalar } from '../../notation/shapes.ts';
import { checkDialling, diallingKeys, duration, type Fault, faultsInto, secret, senders } from '../dialling.ts';
import { ACTION, isPassable, METHODS } from './header-rules.ts';

export const WSDL_BYTES_MAX = 2 ** 20;
const SIZE_MAX = 2 ** 27;
const CONCURRENCY_MAX = 256;
const HEADERS_MAX = 32;

const headerName = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,63}$/, 'write the name of a header')
  .refine(
    (name) => isPassable(name.toLowerCase()) && !/^(idempotency-key|soapaction|stmq[_-].*)$/i.test(name),
    'the node alone sets this header; credentials go into "user" and "password", or "token"',
  );

const inboundKeys = {
  wsdl: z.string().max(WSDL_BYTES_MAX).optional(),
  unwrap: flag.optional(),
  responders: senders.optional(),
};

const outboundKeys = {
  senders: senders.optional(),
  methods: z.array(z.enum(METHODS)).min(1, 'give at least one').max(METHODS.length).optional(),
  subPaths: flag.optional(),
  soap: z.enum(['1.1', '1.2']).optional(),
  action: z.string().regex(ACTION, 'write a URI, with no spaces or quotes').optional(),
  concurrency: scalar((text) => parseWhole(text, 1, CONCURRENCY_MAX)).optional(),
  answer: flag.optional(),
  headers: z
    .record(headerName, z.string().regex(/^\P{Cc}{1,4096}$/u, 'use 1 to 4096 characters, on one line'))
    .refine((headers) => Object.keys(headers).length <= HEADERS_MAX, `give at most ${HEADERS_MAX}`)
    .optional(),
  ...diallingKeys,
  token: secret.optional(),
  tokenHeader: headerName.optional(),
};

export const serviceKeys = {
  name: z.string().max(255).optional(),
  to: z
    .string()
    .regex(/^\P{C}{1,255}$/u, 'write an address or a local name')
    .optional(),
  address: address.optional(),
  url: z.string().max(2000).optional(),
  timeout: duration.optional(),
  maxSize: scalar((text) => {
    parseSize(text, 1, SIZE_MAX);
    return text;
  }).optional(),
  passHeaders: z
    .array(headerName.refine((name) => !/^(method|path|query|status)$/i.test(name), 'its property has another use'))
    .max(HEADERS_MAX, `give at most ${HEADERS_MAX}`)
    .optional(),
  ...inboundKeys,
  ...outboundKeys,
};

export function checkService(service: ServiceDefinition, context: z.RefinementCtx): void {
  const fault = faultsInto(context);
  const { name, to, address, url } = service;
  if (address !== undefined && url !== undefined && to === undefined) {
    // The API names every entry.
    if (addressKey(name ?? address) !== addressKey(address))
      fault(['name'], 'an outbound service is named by its address');
    checkDialling(service, [[['url'], url]], ['http', 'https'], fault);
    checkOutbound(service, fault);
  } else if (name === undefined || to === undefined || (address ?? url) !== undefined) {
    fault([], 'give "name" and "to" for an inbound service, or "address" and "url" for an outbound one');
  } else {
    if (!/^[\w-]{1,64}$/.test(name)) fault(['name'], 'use 1 to 64 Latin letters, digits, "_" and "-"');
    refuseKeys(service, [...Object.keys(outboundKeys), 'queue'], 'an inbound', fault);
  }
}

function checkOutbound(service: ServiceDefinition, fault: Fault): void {
  const { user, token, tokenHeader, soap, action, methods } = service;
  refuseKeys(service, Object.keys(inboundKeys), 'an outbound', fault);
  if (user?.includes(':')) fault(['user'], 'Basic credentials cannot have ":" in the name');
  if (user !== undefined && token !== undefined && tokenHeader === undefined) {
    fault(['token'], 'it and "user" would both go into Authorization; remove one, or set "tokenHeader"');
  }
  if (action !== undefined && soap === undefined) fault(['soap'], 'it is missing; "action" needs 1.1 or 1.2 here');
  if (soap !== undefined && methods !== undefined) fault(['methods'], 'SOAP always uses POST; remove it');
}

function refuseKeys(service: ServiceDefinition, keys: readonly string[], kind: string, fault: Fault): void {
  for (const key of keys) {
    if (Reflect.get(service, key) !== undefined) fault([key], `${kind} service does not take it; remove it`);
  }
}

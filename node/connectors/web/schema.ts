import { z } from 'zod';
import type { ServiceDefinition } from '../../directory/index.ts';
import { addressKey } from '../../message/index.ts';
import { checkDialling, diallingKeys, faultsInto, senders } from '../dialling.ts';
import { address } from '../shapes.ts';

export const serviceKeys = {
  name: z.string().max(255).optional(),
  to: z
    .string()
    .regex(/^\P{C}{1,255}$/u, 'write an address or a local name')
    .optional(),
  address: address.optional(),
  url: z.string().max(2000).optional(),
  senders: senders.optional(),
  ...diallingKeys,
};

export function checkService(service: ServiceDefinition, context: z.RefinementCtx): void {
  const fault = faultsInto(context);
  const { name, to, address, url } = service;
  if (address !== undefined && url !== undefined && to === undefined) {
    // The API names every entry.
    if (addressKey(name ?? address) !== addressKey(address))
      fault(['name'], 'an outbound service is named by its address');
    checkDialling(service, [[['url'], url]], ['http', 'https'], fault);
  } else if (name === undefined || to === undefined || (address ?? url) !== undefined) {
    fault([], 'give "name" and "to" for an inbound service, or "address" and "url" for an outbound one');
  } else if (!/^[\w-]{1,64}$/.test(name)) fault(['name'], 'use 1 to 64 Latin letters, digits, "_" and "-"');
}

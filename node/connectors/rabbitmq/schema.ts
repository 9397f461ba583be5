import { z } from 'zod';
import { parseWhole } from '../../notation/index.ts';
import { flag, scalar } from '../../notation/shapes.ts';
import { checkLogin } from '../dialling.ts';
import type { KindShape } from '../kind.ts';

/** Names in AMQP 0-9-1 have one byte for their length. */
export const NAME_BYTES_MAX = 255;

export interface RabbitKeys {
  readonly dedup?: boolean | undefined;
  /** Of a target, whose name is then the routing key. */
  readonly exchange?: string | undefined;
  /** Of a source. */
  readonly prefetch?: number | undefined;
}

const fits = (name: string): boolean => Buffer.byteLength(name) <= NAME_BYTES_MAX;
const TOO_LONG = `it may take ${NAME_BYTES_MAX} bytes`;

export const rabbitmqShape: KindShape = {
  schemes: ['amqp', 'amqps'],
  keys: { dedup: flag.optional() },
  targetKeys: {
    exchange: z.string().min(1, 'it is empty; name one, or remove the key').refine(fits, TOO_LONG).optional(),
  },
  sourceKeys: { prefetch: scalar((text) => parseWhole(text, 1, 65_535)).optional() },
  check(connector, fault) {
    checkLogin(connector, fault);
    if (connector.user === undefined && !connector.tlsKey)
      fault(['user'], 'it is missing; give it, or a certificate in "tls"');
    for (const [place, url] of connector.urls.entries()) {
      if (/[?#]/.test(url)) fault(['urls', place], 'give only the host, the port and any /virtual-host');
    }
    for (const [place, { name }] of (connector.sources ?? []).entries()) {
      if (!fits(name)) fault(['sources', place, 'name'], TOO_LONG);
    }
  },
};

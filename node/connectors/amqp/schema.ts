import { flag } from '../../notation/shapes.ts';
import { checkLogin } from '../dialling.ts';
import type { KindShape } from '../kind.ts';

export interface AmqpKeys {
  /** Whether ids are used to drop repeats. By default they are. */
  readonly dedup?: boolean | undefined;
  /** Of a target. */
  readonly topic?: boolean | undefined;
}

export const amqpShape: KindShape = {
  schemes: ['amqp', 'amqps'],
  keys: { dedup: flag.optional() },
  targetKeys: { topic: flag.optional() },
  sourceKeys: {},
  check(connector, fault) {
    checkLogin(connector, fault);
    for (const [place, url] of connector.urls.entries()) {
      if (/\/\/[^/?#]*(\/.|[?#])/.test(url)) fault(['urls', place], 'give only the host and the port');
    }
  },
};

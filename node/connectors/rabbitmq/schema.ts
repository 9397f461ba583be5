import type { KindShape } from '../kind.ts';

export const rabbitmqShape = {
  schemes: ['amqp', 'amqps'],
  keys: {},
  targetKeys: {},
  sourceKeys: {},
} satisfies KindShape;

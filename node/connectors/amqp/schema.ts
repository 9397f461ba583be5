import type { KindShape } from '../kind.ts';

export const amqpShape = { schemes: ['amqp', 'amqps'], keys: {}, targetKeys: {}, sourceKeys: {} } satisfies KindShape;

import type { KindShape } from '../kind.ts';

export const kafkaShape = {
  schemes: ['kafka', 'kafkas'],
  keys: {},
  targetKeys: {},
  sourceKeys: {},
} satisfies KindShape;

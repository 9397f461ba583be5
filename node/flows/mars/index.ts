import { section } from '../../notation/shapes.ts';
import type { StepKind } from '../step.ts';
import { fromKafka, toKafka } from './bridge.ts';
import { storedName } from './columns.ts';
import { keepBodies } from './keep.ts';
import { finish, processGuard, processHop } from './process.ts';
import { processThrottle } from './throttle.ts';

export type { Row } from '../step.ts';
export { MARS_TABLES, type MarsColumn, type MarsTableName, parseStrategy, ROW, STAMP, storedName } from './columns.ts';
export { STOCK_QUEUE } from './process.ts';
export { findRow, headersAfter, type Method, missingHeader } from './processes.ts';
export { bound, propertiesBySystem, systemAmong, systemsOf, type Tables } from './tables.ts';

const stockFilter: StepKind<{ keepBodies: number }> = {
  name: 'stockFilter',
  schema: section({ keepBodies }),
  place: () => 'main',
  tables: () => (['destinations', 'strategies', 'rules', 'bindings'] as const).map(storedName),
  async compile(config, context) {
    const { filterStock } = await import('./stock-filter.ts');
    return (message) => filterStock(message, config.keepBodies, context);
  },
};

export const MARS_STEPS: readonly StepKind[] = [
  processHop,
  finish,
  processGuard,
  processThrottle,
  stockFilter,
  fromKafka,
  toKafka,
];

export async function loadRuleParser(): Promise<(rule: string) => unknown> {
  return (await import('./rule.ts')).parseRule;
}

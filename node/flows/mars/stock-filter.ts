import { setImmediate } from 'node:timers/promises';
import type { Message } from '../message.ts';
import { type Context, fault, type Result, send } from '../step.ts';
import { textOf } from '../steps/text.ts';
import { parseStrategy, STAMP, timeOf } from './columns.ts';
import { Headers } from './headers.ts';
import { archived } from './keep.ts';
import { type Condition, parseRule } from './rule.ts';
import { bound, derived, groupedBy, type MarsRow } from './tables.ts';

/** The rules are a table, so they run on the main thread, where each match must stay short. */
const BODY_BYTES_MAX = 2 ** 17;
const SLICE_MS = 5;

const destinations = derived('destinations', (rows) => groupedBy(rows, (row) => row.cell('DESTINATION_FROM')));
const strategies = derived('strategies', (rows) => groupedBy(rows, (row) => row.cell('STRATEGY_NAME')));
const rules = derived('rules', (rows) => groupedBy(rows, (row) => row.cell('STRATEGY_NAME')));
const conditions = new WeakMap<MarsRow, Condition[]>();

function isAlive(rule: MarsRow, ttlMs: number | undefined): boolean {
  if (ttlMs === undefined) return true;
  if (!rule.cell(STAMP)) throw new Error(`a rule of ${rule.cell('STRATEGY_NAME')} needs its ${STAMP}; give it one`);
  return timeOf(rule.cell(STAMP)) + ttlMs > Date.now();
}

function holds(rule: MarsRow, message: Message, headers: Headers): boolean {
  if (!conditions.has(rule)) conditions.set(rule, parseRule(rule.cell('FILTER_RULE')));
  return (conditions.get(rule) as Condition[]).every(({ header, matches }) => {
    if (header) return matches(headers.get(header));
    if (message.content.blob === 0 && message.bytes().length <= BODY_BYTES_MAX) return matches(textOf(message));
    throw new Error('a rule on the body reads at most 128 KiB');
  });
}

/** STOCK.FILTER. A rule that cannot be judged is a fault, as passing over it might let a later one drop the message. */
export async function filterStock(given: Message, keepMs: number, context: Context): Promise<Result> {
  const tables = context.table;
  const from = given.envelope.to;
  const destination = destinations(tables).get(from)?.[0]?.checked();
  if (!destination)
    return fault(`the table mars-destinations has no row for ${from}`, { code: 'no-route', isPublic: true });
  const message = given.withVariables(archived(keepMs, destination.cell('LOG_MESSAGE') === '1'));
  const listed = destination.list('STRATEGIES').map((name) => {
    const row = strategies(tables).get(name)?.[0]?.checked();
    if (!row) throw new Error(`the table mars-strategies has no row for ${name}`);
    return { name, ...parseStrategy(row.cell('STRATEGY_VALUE')) };
  });
  const headers = new Headers(message);
  let sliceEndMs = performance.now() + SLICE_MS;
  for (const { name, to, ttlMs } of listed.sort((left, right) => Number(!left.to) - Number(!right.to))) {
    for (const rule of rules(tables).get(name) ?? []) {
      if (isAlive(rule.checked(), ttlMs) && holds(rule, message, headers)) {
        if (to) return send(message, bound(tables, to));
        const reason = `the strategy ${name}, by the rule ${rule.cell('FILTER_RULE')}`;
        return { kind: 'drop', reason, variables: message.variables };
      }
      if (performance.now() > sliceEndMs) sliceEndMs = await setImmediate().then(() => performance.now() + SLICE_MS);
    }
  }
  return send(message, bound(tables, destination.cell('DEFAULT_DESTINATION')));
}

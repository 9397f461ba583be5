import { type Column, inSlices, Layout, NO_ROWS, readFlag, readLine, Sheet } from '../../config/csv/index.ts';
import { addressHolder, type Change, type FlowDefinition, putting } from '../../directory/index.ts';
import { keyOfRow, ROWS_MAX, rowSchema } from '../../flows/index.ts';
import {
  bound,
  loadRuleParser,
  MARS_TABLES,
  type MarsColumn,
  type MarsTableName,
  parseStrategy,
  ROW,
  type Row,
  STAMP,
  STOCK_QUEUE,
  storedName,
} from '../../flows/mars/index.ts';
import { addressKey, isAddress } from '../../message/index.ts';
import { applyChanges } from '../changes.ts';
import { EntryStore } from '../entries.ts';
import { ApiError } from '../errors.ts';
import type { ApiRequest } from '../route.ts';
import { tablesOf } from './lookups.ts';

export interface Imported {
  readonly table: string;
  readonly rows: number;
  readonly queues: string[];
  readonly unbound: string[];
}

const QUEUE_COLUMNS = ['ROUTE_TO', 'FAULT_ROUTE_TO', 'DESTINATION_FROM', 'DEFAULT_DESTINATION'];
/** How database tools export a cell without a value. */
const NULL = /^(\[?NULL\]?|<null>|\\N)$/i;
const PROBLEMS_NAMED_MAX = 5;

function columnOf({ name, titles, isRequired, isFlag, read }: MarsColumn): Column {
  const readCell = (cell: string): string => {
    const line = readLine(cell);
    if (!isRequired && NULL.test(line)) return '';
    return read(isFlag ? String(Number(readFlag(line.replace(/^([01])[.,]0+$/, '$1')) === 'true')) : line);
  };
  return { name, titles: [name, ...titles], section: undefined, isSecret: false, read: readCell, write: String };
}

async function readRows(request: ApiRequest, name: MarsTableName, encoding: string): Promise<Row[]> {
  const { key, columns: described } = MARS_TABLES[name];
  const columns = described.map(columnOf);
  const required = columns.filter((_, place) => described[place]?.isRequired);
  const isRow = (_: string, filled: number): boolean => filled >= Math.max(required.length, columns.length / 2);
  const sheet = await Sheet.read(request.bytes, encoding, new Layout(columns, 'row', isRow));
  if (sheet.rows.length > ROWS_MAX) throw new ApiError(413, `A table takes at most ${ROWS_MAX} rows`);
  const absent = required.filter((column) => !sheet.columns.includes(column)).map((column) => column.name);
  if (absent.length > 0 && sheet.problemCount === 0)
    throw new ApiError(400, `The file lacks the column ${absent.join(', ')}`);
  const parseRule = name === 'rules' ? await loadRuleParser() : undefined;
  const now = new Date().toISOString();
  const seen = new Map<string, number>();
  const rows: Row[] = [];
  await inSlices(sheet.rows, ({ row: place, values }, index) => {
    const row = Object.fromEntries(columns.map((column) => [column.name, String(values.get(column) ?? '')]));
    if (name === 'processes') row[ROW] ||= String(index + 1);
    if (name === 'rules') row[STAMP] ||= now;
    for (const column of required) if (!row[column.name]) sheet.report(place, column, 'it is empty; give it a value');
    const first = seen.get(keyOfRow(key, row));
    if (first) sheet.report(place, undefined, `it has the same ${key.join(', ')} as row ${first}; remove one`);
    else seen.set(keyOfRow(key, row), place);
    for (const { path, message } of rowSchema.safeParse(row).error?.issues ?? []) {
      sheet.report(
        place,
        columns.find((column) => column.name === path[0]),
        message,
      );
    }
    try {
      if (row.FILTER_RULE) parseRule?.(row.FILTER_RULE);
    } catch (error) {
      sheet.report(
        place,
        columns.find((column) => column.name === 'FILTER_RULE'),
        (error as Error).message,
      );
    }
    rows.push(row);
  });
  if (sheet.problemCount > 0) throw faultsOf(sheet);
  if (rows.length === 0) throw new ApiError(400, NO_ROWS);
  return rows;
}

function faultsOf(sheet: Sheet): ApiError {
  const problems = sheet.problems
    .toSorted((left, right) => left.row - right.row)
    .map((problem) => ({ ...problem, path: problem.column ? [problem.column] : [] }));
  const lines = problems
    .slice(0, PROBLEMS_NAMED_MAX)
    .map(({ row, column, text }) => `row ${row}${column ? `, ${column}` : ''}: ${text}`);
  return new ApiError(400, [...lines, 'Nothing was imported'].join('\n'), problems);
}

function queuesIn(name: MarsTableName, rows: readonly Row[]): Set<string> {
  const named = rows.flatMap((row) => [
    ...QUEUE_COLUMNS.map((column) => row[column]),
    row.STRATEGY_VALUE && parseStrategy(row.STRATEGY_VALUE).to,
  ]);
  return new Set(
    [...named, name === 'processes' && STOCK_QUEUE].filter(
      (queue) => typeof queue === 'string' && queue !== '',
    ) as string[],
  );
}

/** The names that `process` steps give this node among the brokers. */
function ownBrokers(flows: Iterable<FlowDefinition>): unknown[] {
  const steps = [...flows].flatMap(({ steps }) => steps as { process?: { broker?: string } }[]);
  return steps.map((step) => step.process?.broker);
}

function atHome(queue: string, brokers: readonly unknown[]): string {
  const [, broker, rest] = /^([^:]+):(.+)$/.exec(queue) ?? [];
  return rest && brokers.includes(broker) ? rest : queue;
}

/** Replaces the table and adds the queues that it names, in one change. */
export async function importTable(
  request: ApiRequest,
  name: MarsTableName,
  { dryRun, encoding }: { dryRun: boolean; encoding: string },
): Promise<Imported> {
  const rows = await readRows(request, name, encoding);
  const { directory } = request.node;
  const isKnown = (queue: string): boolean => {
    if (directory.remote(queue)?.target) return true;
    if (directory.localNames.has(queue) || bound(tablesOf(request), queue) !== queue) return true;
    if (!isAddress(queue)) return false;
    const key = addressKey(queue);
    const destination = directory.routes.resolve({ key });
    // A queue of that name would take the messages that are meant for the child.
    if (destination?.kind === 'link' && directory.entries.children.has(destination.name)) return true;
    const holder = addressHolder(directory, key)?.collection;
    return holder !== undefined && holder !== 'queues' && holder !== 'topics';
  };
  const brokers = ownBrokers(directory.entries.flows.values());
  const unknown = [
    ...new Set([...queuesIn(name, rows)].flatMap((queue) => (isKnown(queue) ? [] : atHome(queue, brokers)))),
  ].filter((queue) => !isKnown(queue));
  // A queue of this node under a broker's name would hold messages that are meant to leave it.
  const queues = unknown.filter((queue) => !queue.includes(':'));
  const table = storedName(name);
  const changes: Change[] = [
    putting('tables', { ...directory.entries.tables.get(table), name: table, key: MARS_TABLES[name].key, rows }),
    ...queues.map((queue) => putting('queues', { name: queue, readers: [] })),
  ];
  const store = new EntryStore(request, 'tables');
  await applyChanges(request, changes, { dryRun, precondition: () => store.checkTag(store.find(table)) });
  return { table, rows: rows.length, queues, unbound: unknown.filter((queue) => queue.includes(':')) };
}

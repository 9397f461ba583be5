import { isAddress, TYPE_LENGTH_MAX } from '../../message/index.ts';
import { parseDuration } from '../../notation/index.ts';
import { recipient } from '../routing/recipients.ts';

export interface MarsColumn {
  readonly name: string;
  /** Other spellings, which MARS itself uses. */
  readonly titles: readonly string[];
  readonly isRequired: boolean;
  readonly isFlag: boolean;
  /** Of a cell that is not blank. Throws an error that gives the remedy. */
  read(cell: string): string;
}

export interface MarsTable {
  readonly key: readonly string[];
  /** The first is one that every file has. */
  readonly columns: readonly MarsColumn[];
}

/** Rows may repeat, and the first wins, so an import numbers them. */
export const ROW = 'ROW';
export const STAMP = 'UPDATE_TIMESTAMP';
const CELL_LENGTH_MAX = 255;
/** Programs that export a column with blanks write its whole numbers with a fraction. */
const WHOLE = /^0*(\d{1,9})(?:[.,]0+)?$/;

function must(isRight: (cell: string) => unknown, remedy: string): (cell: string) => string {
  return (cell) => {
    if (!isRight(cell)) throw new Error(remedy);
    return cell;
  };
}

const any = (cell: string): string => cell;
const text = must((cell) => cell.length <= CELL_LENGTH_MAX, `use at most ${CELL_LENGTH_MAX} characters`);
const word = (cell: string): string => WHOLE.exec(cell)?.[1] ?? text(cell);
const whole = (cell: string): string => word(must((given) => WHOLE.test(given), 'write a whole number')(cell));
const flag = must((cell) => cell === '0' || cell === '1', 'write 1 or 0');
const priority = (cell: string): string => must((given) => given.length === 1, 'write 0 to 9')(whole(cell));
const type = must((cell) => cell.length <= TYPE_LENGTH_MAX, `use at most ${TYPE_LENGTH_MAX} characters`);
const address = must(isAddress, 'write the address of a subscriber or a flow');
const queue = must((cell) => recipient.safeParse(cell).success && !cell.includes(','), 'write the name of one queue');
const property = must((cell) => cell !== 'AUTH_TOKEN', 'a module logs in as a subscriber here; remove this row');

/** A time without a zone is in UTC. */
export function timeOf(stamp: string): number {
  const [, date, time, zone] =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d(?::?\d\d)?)?$/.exec(stamp) ?? [];
  return Date.parse(`${date}T${time}${zone?.length === 3 ? `${zone}:00` : (zone ?? 'Z')}`);
}

/** `QUEUE` or `DROP`, and after an `@` the time to live of its rules. A bare number is in milliseconds. */
export function parseStrategy(value: string): { to: string | undefined; ttlMs: number | undefined } {
  const [name = '', ttl, ...rest] = value.split('@').map((part) => part.trim());
  if (rest.length > 0) throw new Error('write one @, before the time to live');
  const ttlMs = ttl === undefined ? undefined : parseDuration(/^\d+$/.test(ttl) ? `${ttl}ms` : ttl, 1);
  return { to: name === 'DROP' ? undefined : queue(name), ttlMs };
}

function required(name: string, read = text, ...titles: string[]): MarsColumn {
  return { name, titles, read, isRequired: true, isFlag: read === flag };
}

function optional(name: string, read = text, ...titles: string[]): MarsColumn {
  return { ...required(name, read, ...titles), isRequired: false };
}

/** Each is stored as the table `mars-` and its name. */
export const MARS_TABLES = {
  processes: {
    key: [ROW],
    columns: [
      required('BP_ID'),
      required('SYS_ID'),
      required('ROUTE_HOP', whole),
      required('ORGANIZATION', text, 'ORGANIZATON'),
      optional('JMS_TYPE', type),
      optional('SENDER'),
      optional('RECEIVER'),
      required('WORK_FLAG', flag),
      optional('DESCR', any),
      optional('KEY1'),
      optional('KEY2'),
      optional('KEY3'),
      required('TRANS_HOP', whole),
      required('ROUTE_TO', queue),
      optional('FAULT_ROUTE_TO', queue),
      optional('FAULT_HOP', whole),
      optional('VERSION', word),
      optional('WRITE_BODY', flag),
      optional('PRIORITY', priority),
      optional('ROUTE_HOP_KEY', word, 'ROUTE_HOPE_KEY'),
      optional('PERSISTENT', flag, 'PERSISTEN'),
      optional(STAMP),
      optional(ROW, whole),
    ],
  },
  systems: {
    key: ['ADDRESS'],
    columns: [required('ADDRESS', address), required('SYS_ID', any), optional('DESCR', any)],
  },
  bindings: { key: ['NAME'], columns: [required('NAME', queue), required('ADDRESS', queue), optional('DESCR', any)] },
  properties: {
    key: ['SYS_ID', 'PROPERTY_NAME', 'KEY1'],
    columns: [
      required('SYS_ID'),
      required('PROPERTY_NAME', property),
      optional('PROPERTY_VALUE', any),
      optional('KEY1'),
      optional('DESCRIPTION', any),
    ],
  },
  destinations: {
    key: ['DESTINATION_FROM'],
    columns: [
      required('DESTINATION_FROM', queue),
      required('DEFAULT_DESTINATION', queue),
      optional('STRATEGIES', any),
      optional('LOG_MESSAGE', flag),
    ],
  },
  strategies: {
    key: ['STRATEGY_NAME'],
    columns: [required('STRATEGY_NAME'), required('STRATEGY_VALUE', must(parseStrategy, ''))],
  },
  rules: {
    key: ['STRATEGY_NAME', 'FILTER_RULE'],
    columns: [
      required('STRATEGY_NAME'),
      required('FILTER_RULE', any),
      optional(
        STAMP,
        must((cell) => timeOf(cell) > 0, 'write a time such as 2027-01-31 18:00:00+03'),
      ),
    ],
  },
} as const satisfies Record<string, MarsTable>;

export type MarsTableName = keyof typeof MARS_TABLES;

export function storedName(name: MarsTableName): string {
  return `mars-${name}`;
}

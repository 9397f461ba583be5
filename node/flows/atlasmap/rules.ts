import type { Action } from './actions.ts';
import type { Definition, Field, Mapping } from './file.ts';
import type { Item } from './sources.ts';
import { convert, type Datum, textOfDatum } from './values.ts';

/** Values on their way, and how many collections they come from. At depth 0, no item means a missing field. */
export interface Values {
  readonly items: readonly Item[];
  readonly depth: number;
}

export interface Reader<Run> {
  readonly depth: number;
  read(run: Run): readonly Item[];
}

/** The names that `COMBINE` and `SEPARATE` give their delimiters. */
const DELIMITERS = new Map(
  Object.entries({
    ...{ Ampersand: '&', AtSign: '@', Backslash: '\\', Colon: ':', Comma: ',', Dash: '-', Equal: '=', Hash: '#' },
    ...{ MultiSpace: '    ', Period: '.', Pipe: '|', Semicolon: ';', Slash: '/', Space: ' ', Underscore: '_' },
  }),
);
const NOTHING: Item = { value: null, indices: [] };

const listed = (values: readonly Datum[]): Item[] => values.map((value, place) => ({ value, indices: [place] }));

function acting<Run>({ depth, read }: Reader<Run>, action: Action): Reader<Run> {
  if (action.kind === 'each') {
    return { depth, read: (run) => read(run).map(({ value, indices }) => ({ value: action.apply(value), indices })) };
  }
  if (action.kind === 'join') {
    return { depth: 0, read: (run) => [{ value: action.apply(read(run).map(({ value }) => value)), indices: [] }] };
  }
  if (depth > 0) throw new Error('Split or Repeat of a collection is not supported');
  return { depth: 1, read: (run) => listed(action.apply(read(run)[0]?.value ?? null)) };
}

/** The fields' values as one list, each at its index. A gap or a missing field is a null. */
function grouped<Run>(fields: readonly Field[], readerOf: (field: Field) => Reader<Run>): Reader<Run> {
  const slots: (Reader<Run> | undefined)[] = [];
  for (const field of fields) slots[field.index ?? slots.length] = readerOf(field);
  const valuesOf = (reader: Reader<Run> | undefined, run: Run): readonly Item[] => {
    const items = reader?.read(run) ?? [];
    return items.length > 0 || reader?.depth ? items : [NOTHING];
  };
  return {
    depth: 1,
    read: (run) => listed([...slots].flatMap((reader) => valuesOf(reader, run).map(({ value }) => value))),
  };
}

function delimiterOf({ delimiter, delimiterString }: Mapping): string | undefined {
  const named = delimiter ? DELIMITERS.get(delimiter) : undefined;
  if (delimiter && !named && !delimiterString) throw new Error(`the delimiter "${delimiter}" is not supported`);
  return named ?? (delimiterString || undefined);
}

function combining(delimiter: string = ' '): Action {
  return {
    kind: 'join',
    apply(values) {
      const present = values.slice(0, values.findLastIndex((value) => value !== null) + 1);
      const text = present.map((value) => (value === null ? '' : textOfDatum(value).trim())).join(delimiter);
      return text.trim() === '' ? null : text;
    },
  };
}

function separating(delimiter: string | undefined): Action {
  const isAnyGap = delimiter === undefined || delimiter === DELIMITERS.get('MultiSpace');
  const pattern = isAnyGap ? /[ \t-\r]+/ : delimiter === ' ' ? /[ \t-\r]/ : delimiter;
  return { kind: 'split', apply: (value) => (value === null || value === '' ? [] : textOfDatum(value).split(pattern)) };
}

/** What a mapping reads, after the actions on its source side. */
export function inputOf<Run>(mapping: Mapping, fieldReader: (field: Field) => Reader<Run>): Reader<Run> {
  const { mappingType, inputField, inputFieldGroup: group } = mapping;
  const readerOf = (field: Field): Reader<Run> => field.actions.reduce(acting, fieldReader(field));
  const fields = group?.field ?? inputField;
  const [first] = fields;
  if (!first) throw new Error('it has no source field');
  if (mappingType === 'COMBINE') return acting(grouped(fields, readerOf), combining(delimiterOf(mapping)));
  if (fields.length > 1 && !group?.actions.some(({ kind }) => kind === 'join')) {
    throw new Error('several source fields without an action that joins them are not supported');
  }
  const joined =
    fields.length > 1 || (group?.actions.length && first.index) ? grouped(fields, readerOf) : readerOf(first);
  const reader = (group?.actions ?? []).reduce(acting, joined);
  return mappingType === 'SEPARATE' ? acting(reader, separating(delimiterOf(mapping))) : reader;
}

/** What becomes of each value at a target field. */
export function outputOf(
  field: Field,
  { lookupTableName }: Mapping,
  { lookupTables }: Definition,
): (value: Datum) => Datum {
  const table = lookupTables.find(({ name }) => name === lookupTableName);
  if (lookupTableName && !table) throw new Error(`there is no lookup table ${lookupTableName}`);
  const entries = new Map(
    table?.lookupEntry
      .toReversed()
      .map((entry) => [entry.sourceValue, convert(entry.targetValue ?? null, entry.targetType)]),
  );
  const actions = field.actions.map((action) => {
    if (action.kind === 'split') throw new Error('Split or Repeat on a target field is not supported');
    return action.kind === 'each' ? action.apply : (value: Datum) => action.apply([value]);
  });
  return (given) => {
    const value = table && given !== null ? entries.get(textOfDatum(given)) : given;
    if (value === undefined) throw new Error(`the lookup table ${lookupTableName} has no entry for the value`);
    return actions.reduce((before, apply) => apply(before), convert(value, field.fieldType));
  };
}

/** Each item with its places among `targetDepth` collections. Extra levels at the source are flattened into the last. */
export function spread({ items, depth }: Values, targetDepth: number): Item[] {
  if (depth <= targetDepth) {
    const padding: number[] = Array(targetDepth - depth).fill(0);
    return items.map(({ value, indices }) => ({ value, indices: [...padding, ...indices] }));
  }
  let parents = '';
  let place = -1;
  return items.map(({ value, indices }) => {
    const outer = indices.slice(0, targetDepth - 1);
    place = outer.join() === parents ? place + 1 : 0;
    parents = outer.join();
    return { value, indices: [...outer, place] };
  });
}

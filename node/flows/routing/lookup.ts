import { z } from 'zod';
import { addressKey, branchesOf } from '../../message/index.ts';
import { flag, section } from '../../notation/shapes.ts';
import { expression } from '../expression-schema.ts';
import { fault, type Row, type StepKind, send } from '../step.ts';

const KEY_SHOWN_MAX = 100;
const OPEN = 'none';

const schema = section({
  table: z.string().min(1, 'name a table'),
  keys: z.array(expression).min(1, 'give an expression for each key column of the table').max(8),
  to: z.string().default('to'),
  access: z.string().default('senders'),
  stored: flag.default(false),
});

export const lookup: StepKind<z.output<typeof schema>> = {
  name: 'lookup',
  schema,
  place: () => 'main',
  tables: ({ table }) => [table],
  needs: ({ table, keys, stored }) => ({ table, keys: keys.length, isStored: stored }),
  reads: ({ keys }) => Object.fromEntries(keys.map((key, index) => [`key ${index}`, key])),
  compile({ table: name, keys, to, access }, context) {
    const variables = keys.map((_, index) => `key ${index}`);
    const admitted = new WeakMap<Row, ReadonlySet<string>>();
    const admits = (row: Row, sender: string): boolean => {
      const senders =
        admitted.get(row) ??
        new Set(
          cellOf(row, access)
            .split(/[\s,;]+/)
            .map(branchKey),
        );
      admitted.set(row, senders);
      return senders.has('*') || branchesOf(addressKey(sender)).some((branch) => senders.has(branch));
    };
    return (message) => {
      const table = context.table(name);
      if (!table) return fault(`there is no table ${name}`, { code: 'no-table', isPublic: true });
      const key = variables.map((variable) => message.variables[variable]?.trim() ?? '');
      const row = table.get(key);
      const shown = (): string => key.map((part) => JSON.stringify(part.slice(0, KEY_SHOWN_MAX))).join(', ');
      if (!row) return fault(`the table ${name} has no row for ${shown()}`, { code: 'no-route' });
      if (access !== OPEN && !admits(row, message.from)) {
        return fault(`${message.from} is not among the ${access} of ${shown()}`, { code: 'forbidden' });
      }
      const destination = cellOf(row, to);
      return destination ? send(message, destination) : fault(`the row for ${shown()} has nothing under "${to}"`);
    };
  },
};

function cellOf(row: Row, column: string): string {
  return Object.hasOwn(row, column) ? (row[column] as string).trim() : '';
}

function branchKey(name: string): string {
  return addressKey(name).replace(/\.\*$/, '');
}

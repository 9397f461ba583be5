import type { ReactNode } from 'react';
import { formatNumber, texts } from '../language/index.ts';
import { To } from '../shell/index.ts';
import type { Entry } from './collections.ts';
import type { Key } from './fields.tsx';
import { valueAt } from './layouts.ts';
import { words } from './words.ts';

const t = texts({
  en: {
    yes: 'Yes',
    anywhere: 'Anywhere',
    asMaker: 'Wherever its maker may',
    more: (count: string) => ` and ${count} more`,
  },
  ru: {
    yes: 'Да',
    anywhere: 'На любые адреса',
    asMaker: 'Туда же, куда создатель',
    more: (count) => ` и ещё ${count}`,
  },
});

/** One key of an entry, for reading. A list is cut after `itemsMax`. */
export function show(entry: Entry, key: Key, itemsMax: number): ReactNode {
  const value = valueAt(entry, key);
  if (key === 'roles') return entry.roles ? listOf(entry.roles.map(describeRole), itemsMax, '; ') : words.everything;
  if (key === 'rights.send' && value === undefined) return entry.createdBy ? t.asMaker : t.anywhere;
  if (Array.isArray(value)) return listOf(value, itemsMax) || (key === 'rights.send' && words.nowhere);
  if (typeof value === 'boolean') return value && t.yes;
  if (value === undefined) return undefined;
  const text = String(value);
  return key === 'to' || key === 'via' || key === 'createdBy' ? (
    <To path="/directory" query={{ address: text }}>
      {text}
    </To>
  ) : (
    text
  );
}

function listOf(items: readonly unknown[], itemsMax: number, separator = ', '): string {
  return (
    items.slice(0, itemsMax).join(separator) +
    (items.length > itemsMax ? t.more(formatNumber(items.length - itemsMax)) : '')
  );
}

function describeRole({ role, branch, readBodies }: NonNullable<Entry['roles']>[number]): string {
  return `${words.roles[role]}: ${branch ?? words.everywhere.toLowerCase()}${readBodies ? `, ${words.readsBodies}` : ''}`;
}

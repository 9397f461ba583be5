import { isDeepStrictEqual } from 'node:util';
import { type Change, type Entries, nameOf, SECRET_KEYS } from '../../directory/index.ts';
import { type Document, isObject, toDocument } from '../documents.ts';
import type { Difference } from './jobs.ts';

/** The fields in which two documents differ. Scalars compare as text, as a YAML file gives them. */
export function changedFields(before: Document, after: Document): Difference['fields'] {
  const [was, is] = [fieldsOf(before), fieldsOf(after)];
  const asText = (value: unknown): unknown => (typeof value === 'object' ? value : String(value));
  return [...new Set([...is.keys(), ...was.keys()])]
    .filter((path) => was.has(path) !== is.has(path) || !isDeepStrictEqual(asText(was.get(path)), asText(is.get(path))))
    .map((path) => ({ path, before: was.get(path), after: is.get(path) }));
}

export function actionOf(before: unknown, after: unknown): Difference['action'] {
  return !after ? 'delete' : before ? 'update' : 'create';
}

export function differenceOf({ collection, entry }: Change, before: Change['entry']): Difference {
  const name = nameOf(collection, (entry ?? before) as Entries[typeof collection]);
  const summary = { action: actionOf(before, entry), collection, name };
  if (!entry || collection === 'tokens') return { ...summary, fields: [] };
  const fields = changedFields(
    before ? toDocument(collection, before as typeof entry) : {},
    toDocument(collection, entry),
  );
  const secrets = SECRET_KEYS.filter((key) => Reflect.get(before ?? {}, key) !== Reflect.get(entry, key));
  const paths = new Set(secrets.map((key) => (key === 'passwordHash' ? 'password' : key)));
  return { ...summary, fields: [...fields, ...[...paths].map((path) => ({ path, secret: true as const }))] };
}

/** An entry has sections, and no sections inside those. */
function fieldsOf(document: Document): Map<string, unknown> {
  const pairs = Object.entries(document).flatMap(([key, value]): [string, unknown][] =>
    isObject(value) ? Object.entries(value).map(([inner, each]) => [`${key}.${inner}`, each]) : [[key, value]],
  );
  return new Map(pairs.filter(([, value]) => value !== undefined));
}

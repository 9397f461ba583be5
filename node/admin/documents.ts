import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { checkSecret, entrySchemas, writeKeep, writeQueue } from '../config/index.ts';
import { dials, type Entries, nameOf, SECRET_KEYS, type Secret, withoutSecrets } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { formatEndpoint, type Problem } from '../notation/index.ts';
import { address } from '../notation/shapes.ts';
import { connectorStatusSchema } from './connector-schemas.ts';
import { check } from './errors.ts';
import { withMaskedCredentials } from './open-credentials.ts';

/** The collections that the config has a shape for. */
export type Documented = keyof typeof entrySchemas;
export const DOCUMENTED = Object.keys(entrySchemas) as Documented[];

export type Document = Record<string, unknown>;

/** Deeper than any entry goes. */
const DEPTH_MAX = 12;
/** Each may be a fault, and all of an entry's faults are found in one go. */
const VALUES_MAX = 100_000;
const TABLE_VALUES_MAX = 1_500_000;
/** They name files of the node's machine, and are neither shown nor taken. */
const CONFIG_ONLY_KEYS = ['mq'];

/** They say who gets to see an entry's secrets. */
const DESTINATION_KEYS = ['kind', 'url', 'urls', 'tls', 'sasl', 'allowPlaintext'];

/** What the node adds to a document. They are ignored when it comes back, but for a new subscriber's `createdBy`. */
export const READ_ONLY = {
  fromConfig: z.boolean().describe('Whether it comes from the config file, and so cannot be changed here'),
  effectiveState: z
    .enum(['active', 'held', 'suspended', 'test'])
    .optional()
    .describe('The strongest among the states of its address and of the branches above'),
  createdBy: z
    .string()
    .optional()
    .describe('The subscriber that made this one, and bounds its rights. It cannot be changed'),
};

const MADE_SUBSCRIBER = entrySchemas.subscribers.extend({ createdBy: address.transform(addressKey).optional() });

/** An entry as the config would have it, without secrets. A sub-subscriber's names its maker. */
export function toDocument(collection: Documented, entry: Entries[Documented]): Document {
  const document = without(withoutSecrets(masked(collection, entry)), CONFIG_ONLY_KEYS);
  if ('queue' in entry && entry.queue) document.queue = writeQueue(entry.queue);
  if ('keep' in entry) return { name: nameOf(collection, entry), ...document, keep: writeKeep(entry.keep) };
  if (collection === 'services') return { name: nameOf(collection, entry), ...document };
  const { connect } = (document.stdp ?? {}) as { connect?: { host: string; port: number } };
  if (collection === 'subscribers' && connect)
    document.stdp = { ...(document.stdp as object), connect: formatEndpoint(connect) };
  return document;
}

/** The entry with nothing secret in the fields that are shown. */
export function masked<Entry extends Entries[Documented]>(collection: Documented, entry: Entry): Entry {
  return collection === 'services' ? (withMaskedCredentials(entry as Entries['services']) as Entry) : entry;
}

/** `existing` gives its `createdBy`, and its secrets unless the document names one, be it as null, or turns to LDAP. */
export function readDocument<Name extends Documented>(
  collection: Name,
  json: unknown,
  existing?: Entries[Name],
): { value: Entries[Name] } | { problems: Problem[] } {
  if (!isObject(json)) return { problems: [{ path: [], text: 'write an object here' }] };
  const barred = CONFIG_ONLY_KEYS.filter((key) => (json[key] ?? null) !== null);
  if (barred.length > 0) {
    return { problems: barred.map((key) => ({ path: [key], text: 'it names files, so only the config can set it' })) };
  }
  const valuesMax = collection === 'tables' ? TABLE_VALUES_MAX : VALUES_MAX;
  if (countValues(json, 0) > valuesMax)
    return { problems: [{ path: [], text: `an entry may hold ${valuesMax} values` }] };
  if (typeof (json.password ?? '') !== 'string') {
    return { problems: [{ path: ['password'], text: 'write a text here, in quotes' }] };
  }
  const ignored = Object.keys(READ_ONLY).filter((key) => collection !== 'subscribers' || key !== 'createdBy');
  const schema = collection === 'subscribers' ? MADE_SUBSCRIBER : entrySchemas[collection];
  if (dials(collection))
    return readDialling(schema, without(json, [...ignored, 'status']), existing as Document | undefined) as never;
  const result = check<object>(schema, asYamlGives(without(json, ignored), 0));
  if ('problems' in result) return result;
  const [maker, knownMaker] = [result.value, existing].map((each) => each && Reflect.get(each, 'createdBy'));
  if (existing && maker !== undefined && maker !== knownMaker) {
    return { problems: [{ path: ['createdBy'], text: 'it cannot be changed; remove the subscriber and add it anew' }] };
  }
  const dropsSecrets = (result.value as Secret).ldap || SECRET_KEYS.some((key) => json[key] !== undefined);
  const kept = ['createdBy', ...(dropsSecrets ? [] : SECRET_KEYS)];
  const entry = {
    ...result.value,
    ...Object.fromEntries(Object.entries(existing ?? {}).filter(([key]) => kept.includes(key))),
  };
  const problems = 'password' in entrySchemas[collection].shape ? [...checkSecret(entry, [])] : [];
  return problems.length > 0 ? { problems } : { value: entry as Entries[Name] };
}

/** A secret that is left out is kept, but only while it goes to the same servers under the same protection. */
function readDialling(
  schema: z.ZodType<object>,
  json: Document,
  existing: Document = {},
): { value: object } | { problems: Problem[] } {
  const kept = SECRET_KEYS.filter((key) => existing[key] !== undefined && json[key] === undefined);
  const secrets = Object.fromEntries(kept.map((key) => [key, existing[key]]));
  const result = check<object>(schema, asYamlGives({ ...json, ...secrets }, 0));
  if ('problems' in result) return result;
  const moved = DESTINATION_KEYS.find((key) => !isDeepStrictEqual(Reflect.get(result.value, key), existing[key]));
  if (!moved || kept.length === 0) return result;
  return { problems: kept.map((key) => ({ path: [key], text: `"${moved}" has changed, so give it again, or null` })) };
}

/** RFC 7396, but a null at the top stays, so that `readDocument` sees a secret being removed. */
export function mergePatch(target: unknown, patch: unknown, depth = 0): unknown {
  if (!isObject(patch) || depth > DEPTH_MAX) return patch;
  const base = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null && depth > 0) base.delete(key);
    else base.set(key, mergePatch(base.get(key), value, depth + 1));
  }
  return Object.fromEntries(base);
}

/** For OpenAPI: what is shown, what is taken, and a patch. */
export function shapesOf(collection: Documented, id: string): Record<'shown' | 'taken' | 'patch', z.ZodType> {
  const shape = without(entrySchemas[collection].shape, CONFIG_ONLY_KEYS);
  const added = dials(collection) ? { ...READ_ONLY, status: connectorStatusSchema.optional() } : READ_ONLY;
  const ignored = z.object(added).partial().shape;
  const nullable = Object.entries(shape).map(([key, schema]) => [key, (schema as z.ZodType).nullish()]);
  return {
    shown: z.strictObject({ ...without(shape, SECRET_KEYS), ...added }).meta({ id }),
    taken: z.strictObject({ ...shape, ...ignored }).meta({ id: `${id}Input` }),
    patch: z.strictObject({ ...Object.fromEntries(nullable), ...ignored }).meta({ id: `${id}Patch` }),
  };
}

export function isObject(json: unknown): json is Document {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

function without(object: object, keys: readonly string[]): Document {
  return Object.fromEntries(
    Object.entries(object).filter(([key, value]) => value !== undefined && !keys.includes(key)),
  );
}

function countValues(json: unknown, depth: number): number {
  if (typeof json !== 'object' || json === null || depth > DEPTH_MAX) return 1;
  return Object.values(json).reduce((sum: number, value) => sum + countValues(value, depth + 1), 1);
}

/** The config's schemas take every scalar as text. A key whose value is null is not set. */
function asYamlGives(json: unknown, depth: number): unknown {
  if (typeof json === 'number' || typeof json === 'boolean') return String(json);
  if (depth > DEPTH_MAX) return json;
  if (Array.isArray(json)) return json.map((item) => asYamlGives(item, depth + 1));
  if (!isObject(json)) return json;
  const pairs = Object.entries(json).filter(([, value]) => value !== null);
  return Object.fromEntries(pairs.map(([key, value]) => [key, asYamlGives(value, depth + 1)]));
}

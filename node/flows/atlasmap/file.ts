import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { parseJson } from '../steps/json/exact.ts';
import { ACTIONS, type Action, COUNT_MAX } from './actions.ts';
import { FIELD_TYPES } from './values.ts';

/** Keys that describe a thing for the editor, and have no effect on a message. */
function notes<const Key extends string>(...keys: Key[]): Record<Key, z.ZodOptional<z.ZodUnknown>> {
  return Object.fromEntries(keys.map((key) => [key, z.unknown().optional()])) as never;
}

function list<Item>(key: string, item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .strictObject({ [key]: z.array(item).max(COUNT_MAX).optional() })
    .optional()
    .transform((holder) => holder?.[key] ?? []);
}

const unsupported = (what: string) => ({
  error: ({ input }: { input?: unknown }) => `${what} ${input} is not supported`,
});
const fieldType = z.enum(FIELD_TYPES, unsupported('the type')).optional();
const value = z.union([z.string(), z.number().transform(String), z.boolean().transform(String)]).optional();

/** Older files write `{ "Trim": null }` for `{ "@type": "Trim" }`. */
const action = z.record(z.string(), z.unknown()).transform((written, context): Action => {
  const { '@type': type, ...rest } = written;
  const [name, settings] =
    type === undefined && Object.keys(rest).length === 1 ? (Object.entries(rest)[0] ?? []) : [type, rest];
  try {
    if (!Object.hasOwn(ACTIONS, `${name}`)) throw new Error('it is not supported');
    return (ACTIONS[`${name}`] as z.ZodType<Action>).parse(settings ?? {}, { error: explain });
  } catch (error) {
    context.addIssue(
      `the action ${name}: ${error instanceof z.ZodError ? firstProblem(error) : (error as Error).message}`,
    );
    return z.NEVER;
  }
});
const actions = z.array(action).default([]);

const KINDS = {
  'io.atlasmap.json.v2.JsonField': 'json',
  'io.atlasmap.json.v2.JsonEnumField': 'json',
  'io.atlasmap.xml.v2.XmlField': 'xml',
  'io.atlasmap.xml.v2.XmlEnumField': 'xml',
  'io.atlasmap.v2.ConstantField': 'constant',
  'io.atlasmap.v2.PropertyField': 'property',
} as const;

const field = z
  .strictObject({
    jsonType: z.enum(Object.keys(KINDS) as (keyof typeof KINDS)[], unsupported('a field of the kind')),
    docId: z.string().optional(),
    path: z.string().default(''),
    name: z.string().optional(),
    value,
    fieldType,
    index: z.int().min(0).max(COUNT_MAX).optional(),
    actions,
    ...notes('userCreated', 'attribute', 'status', 'primitive', 'typeName', 'nodeType', 'collectionType', 'required'),
    ...notes('annotations', 'restrictions', 'arrayDimensions', 'arraySize', 'ordinal'),
    scope: z.literal('current', unsupported('the scope')).optional(),
  })
  .transform((read) => ({ ...read, kind: KINDS[read.jsonType] }));
export type Field = z.output<typeof field>;

const mapping = z.strictObject({
  jsonType: z.literal('io.atlasmap.v2.Mapping', unsupported('a mapping of the kind')).optional(),
  mappingType: z.enum(['MAP', 'LOOKUP', 'COMBINE', 'SEPARATE'], unsupported('the mapping type')).optional(),
  expression: z.undefined({ error: 'a conditional expression is not supported' }).optional(),
  inputField: z.array(field).default([]),
  inputFieldGroup: z.strictObject({ field: z.array(field), actions, ...notes('jsonType', 'docId') }).optional(),
  outputField: z.array(field).default([]),
  lookupTableName: z.string().optional(),
  delimiter: z.string().optional(),
  delimiterString: z.string().optional(),
  ...notes('id', 'alias', 'description'),
});
export type Mapping = z.output<typeof mapping>;

/** A collection mapping only wraps others. */
function unwrapped(given: unknown): unknown {
  if (!Array.isArray(given)) return given;
  return given.flatMap((each) => (each?.mappingType === 'COLLECTION' ? (each.mappings?.mapping ?? []) : each));
}

const namespace = z.strictObject({
  alias: z.string().default(''),
  uri: z.string(),
  ...notes('locationUri', 'targetNamespace'),
});
const dataSource = z.strictObject({
  id: z.string().optional(),
  uri: z.string().regex(/^atlas:(json|xml)\b/, unsupported('the document')),
  dataSourceType: z.enum(['SOURCE', 'TARGET']),
  xmlNamespaces: list('xmlNamespace', namespace),
  ...notes('jsonType', 'name', 'description'),
});
export type DataSource = z.output<typeof dataSource>;

const lookupEntry = z.strictObject({
  sourceValue: value,
  targetValue: value,
  targetType: fieldType,
  ...notes('sourceType'),
});
const named = z.strictObject({ name: z.string(), value, fieldType, ...notes('scope', 'dataSourceType') });

const definition = z.strictObject({
  dataSource: z.array(dataSource),
  mappings: z.strictObject({ mapping: z.preprocess(unwrapped, z.array(mapping).min(1).max(COUNT_MAX)) }),
  lookupTables: list(
    'lookupTable',
    z.strictObject({ name: z.string(), lookupEntry: z.array(lookupEntry).default([]), ...notes('description') }),
  ),
  constants: list('constant', named),
  properties: list('property', named),
  ...notes('jsonType', 'name', 'version'),
});
export type Definition = z.output<typeof definition>;

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') return `"${issue.keys[0]}" is not supported`;
  return issue.input === undefined ? 'it is missing' : undefined;
}

function firstProblem({ issues: [issue] }: z.ZodError): string {
  return issue?.path.length ? `${z.core.toDotPath(issue.path)}: ${issue.message}` : `${issue?.message}`;
}

/** Null stands for an absent key, except as an old action's settings. */
function withoutNulls(given: unknown): unknown {
  if (Array.isArray(given)) return given.map(withoutNulls);
  if (typeof given !== 'object' || given === null) return given;
  const kept = Object.entries(given).filter(([, member]) => member !== null);
  return Object.fromEntries(kept.map(([key, member]) => [key, key === 'actions' ? member : withoutNulls(member)]));
}

/** Throws an error that names the first thing that is wrong or not supported, and its place. */
export function readDefinition(bytes: Buffer): Definition {
  if (bytes.toString('latin1', 0, 2) === 'PK')
    throw new Error('it is an .adm archive; unzip it and give its atlasmapping JSON file');
  if (!isUtf8(bytes)) throw new Error('it is not text in UTF-8; save it in that');
  const file = withoutNulls(parseJson(new TextDecoder().decode(bytes), 'it'));
  const result = z.strictObject({ AtlasMapping: definition }).safeParse(file, { error: explain });
  if (result.success) return result.data.AtlasMapping;
  throw new Error(firstProblem(result.error));
}

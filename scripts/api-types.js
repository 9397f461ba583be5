// Writes the console's types from the OpenAPI document of the compiled node, so that a changed route fails its check.
import { writeFileSync } from 'node:fs';

/** @typedef {Record<string, any>} Json */

const { ROUTES } = await import(new URL('../dist/node/admin/routes.js', import.meta.url).href);
const { openApiOf } = await import(new URL('../dist/node/admin/openapi.js', import.meta.url).href);
/** @type {Json} */
const { paths, components } = JSON.parse(JSON.stringify(openApiOf(ROUTES)));
const quoted = JSON.stringify;

/** @type {(schema: Json | undefined) => string} */
function typeOf(schema = {}) {
  const { $ref, anyOf = schema.oneOf, type, prefixItems, items } = schema;
  if ($ref) return `Schemas[${quoted($ref.split('/').at(-1))}]`;
  if ('const' in schema) return quoted(schema.const);
  if (schema.enum) return schema.enum.map((/** @type {unknown} */ value) => quoted(value)).join(' | ');
  if (anyOf) return anyOf.map(typeOf).join(' | ');
  if (Array.isArray(type)) return type.map((each) => typeOf({ ...schema, type: each })).join(' | ');
  if (type === 'array') return prefixItems ? `[${prefixItems.map(typeOf)}]` : `Array<${typeOf(items)}>`;
  if (type === 'object') return objectOf(schema);
  if (!type && schema.allOf) return schema.allOf.map((/** @type {Json} */ each) => `(${typeOf(each)})`).join(' & ');
  return type === 'integer' ? 'number' : (type ?? 'unknown');
}

/** @type {(schema: Json) => string} */
function objectOf({ properties, required = [], additionalProperties: rest }) {
  const fields = Object.entries(properties ?? {}).map(
    ([name, each]) => `${quoted(name)}${required.includes(name) ? '' : '?'}: ${typeOf(each)};`,
  );
  const others = rest || !properties ? ` [key: string]: ${fields.length ? 'unknown' : typeOf(rest || {})};` : '';
  return `{ ${fields.join(' ')}${others} }`;
}

/** @type {(parameters: Json[], place: string) => string[]} */
function parametersOf(parameters, place) {
  const given = parameters.filter((each) => each.in === place && !(place === 'query' && each.name === 'node'));
  const required = given.filter((each) => each.required).map(({ name }) => name);
  const properties = Object.fromEntries(given.map(({ name, schema }) => [name, schema]));
  const key = `${place === 'path' ? 'params' : place}${required.length ? '' : '?'}`;
  return given.length ? [`${key}: ${objectOf({ properties, required })}`] : [];
}

/** @type {(content: Json, raw: string) => string} */
function contentOf(content, raw) {
  return [...new Set(Object.values(content).map(({ schema }) => (schema ? typeOf(schema) : raw)))].join(' | ');
}

/** @type {(operation: Json) => string} */
function operationOf({ parameters, requestBody: body, responses }) {
  const request = [...parametersOf(parameters, 'path'), ...parametersOf(parameters, 'query')];
  if (body) request.push(`body${body.required ? '' : '?'}: ${contentOf(body.content, 'Blob')}`);
  const { content } = Object.values(responses)[0];
  return `{ request: { ${request.join('; ')} }; answer: ${content ? contentOf(content, 'Blob') : 'undefined'} }`;
}

const lines = [
  '// Written by scripts/api-types.js',
  'export interface Schemas {',
  ...Object.entries(components.schemas).map(([name, schema]) => `  ${quoted(name)}: ${typeOf(schema)};`),
  '}',
  'export interface Routes {',
  ...Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => `  '${method.toUpperCase()} ${path}': ${operationOf(each)};`),
  ),
  '}',
];
writeFileSync(new URL('../admin-web/api/routes.d.ts', import.meta.url), `${lines.join('\n')}\n`);

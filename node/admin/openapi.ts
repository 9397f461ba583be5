import { createRequire } from 'node:module';
import { z } from 'zod';
import { errorSchema } from './errors.ts';
import { BODY_BYTES_DEFAULT, type Route, statusesOf } from './route.ts';

type Json = Record<string, unknown>;
type Converted = (schema: z.ZodType) => z.core.JSONSchema.JSONSchema;

const NODE_PARAMETER = {
  name: 'node',
  in: 'query',
  description: 'Runs the route at this node below, as far as the config of each node on the way allows',
  schema: { type: 'string' },
};

/** OpenAPI 3.1, from the schemas that check the requests. */
export function openApiOf(routes: readonly Route[]): Json {
  const used = routes.flatMap((route) => [route.params, route.query, route.bodyShape ?? route.body, route.answer]);
  const schemas = [...new Set([errorSchema, ...used.filter((schema) => schema !== undefined)])];
  // One conversion for all, so that those with an id become shared components.
  const whole = z.toJSONSchema(z.object({ ...schemas } as unknown as z.ZodRawShape), {
    io: 'input',
    unrepresentable: 'any',
    // Many tools misread Unicode's classes, or fail on them.
    override({ jsonSchema }) {
      if (/\\p\{/i.test(JSON.stringify([jsonSchema.pattern, jsonSchema.allOf])))
        Object.assign(jsonSchema, { pattern: undefined, allOf: undefined });
    },
  });
  const { properties, $defs } = JSON.parse(JSON.stringify(whole).replaceAll('"#/$defs/', '"#/components/schemas/'));
  const converted: Converted = (schema) => properties[schemas.indexOf(schema)];
  const paths: Record<string, Json> = {};
  for (const route of routes) {
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route, converted) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'AOS-2 admin API', version: createRequire(import.meta.url)('#package.json').version },
    paths,
    components: {
      schemas: $defs,
      securitySchemes: { basic: { type: 'http', scheme: 'basic' }, bearer: { type: 'http', scheme: 'bearer' } },
    },
  };
}

function operationOf(route: Route, converted: Converted): Json {
  const { method, path, summary, access, answer, rawBody, rawAnswer, bodyBytesMax = BODY_BYTES_DEFAULT } = route;
  const body = route.bodyShape ?? route.body;
  const words = path.replace(/^\/api/, '').match(/[a-z\d]+/gi) ?? [];
  const content = (json: z.ZodType | undefined, raw: readonly string[] = []): Json => ({
    ...Object.fromEntries(raw.map((type) => [type, {}])),
    ...(json && { 'application/json': { schema: converted(json) } }),
  });
  const parameters = (schema: z.ZodType | undefined, place: string): Json[] => {
    const { properties = {}, required = [] } = schema ? converted(schema) : {};
    return Object.entries(properties).map(([name, each]) => ({
      name,
      in: place,
      required: required.includes(name),
      schema: each,
    }));
  };
  const success = { description: 'Done', content: answer || rawAnswer ? content(answer, rawAnswer) : undefined };
  return {
    operationId: [method.toLowerCase(), ...words].join('-'),
    summary,
    description: access === 'anyone' ? 'Needs no login.' : `For: ${access.join(', ')}.`,
    tags: words.slice(0, 1),
    security: access === 'anyone' ? [] : [{ basic: [] }, { bearer: [] }],
    parameters: [
      ...parameters(route.params, 'path'),
      ...parameters(route.query, 'query'),
      ...(access === 'anyone' ? [] : [NODE_PARAMETER]),
    ],
    requestBody: (body || rawBody) && {
      description: `At most ${bodyBytesMax} bytes`,
      required: !body?.safeParse(undefined).success,
      content: content(body, rawBody),
    },
    responses: {
      ...Object.fromEntries(
        statusesOf(route).map((status) => [status, status === 204 ? { description: 'Done' } : success]),
      ),
      default: { description: 'Refused or failed', content: content(errorSchema) },
    },
  };
}

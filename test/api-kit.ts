import { expect } from 'vitest';
import { z } from 'zod';
import { openApiOf } from '../node/admin/openapi.ts';
import { ROUTES } from '../node/admin/routes.ts';
import { basic } from './rest-kit.ts';

export const OPENAPI = JSON.parse(JSON.stringify(openApiOf(ROUTES)));

const validators = new Map();

/** From the published JSON Schema, and not from the schema that it was made of. */
export function validatorOf(schema) {
  if (!validators.has(schema)) {
    const whole = JSON.stringify({ ...schema, $defs: OPENAPI.components.schemas });
    validators.set(schema, z.fromJSONSchema(JSON.parse(whole.replaceAll('#/components/schemas/', '#/$defs/'))));
  }
  return validators.get(schema);
}

/** The template that a URL falls under. */
export function templateOf(method, url) {
  return Object.keys(OPENAPI.paths)
    .filter((path) => OPENAPI.paths[path][method.toLowerCase()])
    .sort((left, right) => left.split('{').length - right.split('{').length)
    .find((path) => new RegExp(`^${path.replace(/\{\w+\}/g, '[^/]+')}$`).test(url.split('?')[0]));
}

/**
 * Calls the API as `user`, or with none anonymously, and holds every answer to the OpenAPI document. A body that is
 * not a text or bytes goes as JSON.
 */
export async function apiAs(node, user, password = undefined) {
  const base = await node.http();
  const ask = async (method, url, sent = undefined, headers = {}) => {
    const response = await fetch(base + url, {
      method,
      headers: { ...(user && { Authorization: basic(user, password) }), ...headers },
      body: typeof sent === 'string' || Buffer.isBuffer(sent) ? sent : JSON.stringify(sent),
    });
    const { status } = response;
    const bytes = Buffer.from(await response.arrayBuffer());
    const type = response.headers.get('content-type')?.split(';')[0];
    const body = type === 'application/json' ? JSON.parse(String(bytes)) : undefined;
    const { responses } = OPENAPI.paths[templateOf(method, url)]?.[method.toLowerCase()] ?? {};
    if (responses) {
      const documented = responses[status < 400 ? status : 'default'];
      expect(Object.keys(documented?.content ?? { undefined }), `${method} ${url}: ${status}`).toContain(String(type));
      const schema = documented.content?.[type].schema;
      if (schema) expect(validatorOf(schema).safeParse(body).error?.issues, `${method} ${url}`).toBeUndefined();
    }
    return { status, headers: response.headers, body, bytes };
  };
  /** Gives the body of an answer that must be a success. */
  const succeed = (method) => async (url, sent, headers) => {
    const { status, body } = await ask(method, url, sent, headers);
    expect(status, `${method} ${url}: ${body?.error}`).toBeLessThan(300);
    return body;
  };
  const [get, post, put, patch, remove] = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'].map(succeed);
  /** The status and the error, as one text. */
  const refusal = async (...request) => {
    const { status, body } = await ask(...request);
    return `${status} ${body?.error}`;
  };
  return { ask, get, post, put, patch, remove, refusal };
}

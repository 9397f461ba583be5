import { type Body, Code, Decoder, isText, readValue, type Value } from '../../message/index.ts';
import { badRequest } from '../errors.ts';
import { parseValue, toJson } from './value-text.ts';

export type JsonKind = 'map' | 'stream' | 'value';

const DEPTH_MAX = 32;
const PIECE_CHARS = 2 ** 14;

export function isJsonKind(kind: string | undefined): kind is JsonKind {
  return kind === 'map' || kind === 'stream' || kind === 'value';
}

export function formatJsonBody(body: Body & { kind: JsonKind }): string {
  if (body.kind === 'map') return toJson({ type: 'map', value: [...body.entries] });
  return toJson(body.kind === 'stream' ? { type: 'list', value: body.items } : body.value);
}

/** Goes a piece at a time, as keeping a million values or texts until the end would take far longer. */
export function formatJsonValues(kind: 'map' | 'stream', outermost: Decoder): Buffer {
  const pieces: Buffer[] = [];
  let text = '';
  const write = (values: Decoder, isMap: boolean): void => {
    text += isMap ? '{' : '[';
    while (values.left > 0) {
      if (isMap) text += `${JSON.stringify(values.name())}:`;
      const code = values.peek();
      if (code === Code.list8 || code === Code.list32) write(values.list(), false);
      else if ((code === Code.map8 || code === Code.map32) && hasOnlyTextKeys(values)) write(values.map(), true);
      else text += toJson(readValue(values));
      if (values.left > 0) text += ',';
      if (text.length < PIECE_CHARS) continue;
      pieces.push(Buffer.from(text));
      text = '';
    }
    text += isMap ? '}' : ']';
  };
  write(outermost, kind === 'map');
  return Buffer.concat([...pieces, Buffer.from(text)]);
}

/** Of the map that comes next. */
function hasOnlyTextKeys({ bytes, at, end }: Decoder): boolean {
  const map = new Decoder(bytes, at, end).map();
  while (isText(map.peek())) map.skip(2);
  return map.left === 0;
}

export function parseJsonBody(kind: JsonKind, bytes: Buffer): Body {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw badRequest(`The body of a ${kind} must be JSON in UTF-8: ${(error as Error).message}`);
  }
  if (kind === 'value') return { kind, value: fromJson('The body', json, 0) };
  if (kind === 'stream' && Array.isArray(json)) return { kind, items: itemsOf(json, 0) };
  if (kind === 'map' && isObject(json)) return { kind, entries: new Map(entriesOf(json, 0)) };
  throw badRequest(`The body of a ${kind} must be a JSON ${kind === 'map' ? 'object' : 'array'}`);
}

function isObject(json: unknown): json is Record<string, unknown> {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

function itemsOf(json: readonly unknown[], depth: number): Value[] {
  return json.map((item, index) => fromJson(`Item ${index + 1}`, item, depth + 1));
}

function entriesOf(json: Record<string, unknown>, depth: number): [string, Value][] {
  return Object.entries(json).map(([name, item]) => [name, fromJson(`The entry "${name}"`, item, depth + 1)]);
}

/** `{"$long": "1"}` states a type. A bare number is an int if it fits one, else a long or a double. */
function fromJson(name: string, json: unknown, depth: number): Value {
  if (depth > DEPTH_MAX) throw badRequest(`The body may nest at most ${DEPTH_MAX} deep`);
  if (Array.isArray(json)) return { type: 'list', value: itemsOf(json, depth) };
  if (typeof json === 'number') return fromNumber(name, json);
  if (!isObject(json)) return json as string | boolean | null;
  const [key, other] = Object.keys(json);
  if (other !== undefined || !key?.startsWith('$')) return { type: 'map', value: entriesOf(json, depth) };
  const stated = json[key];
  if (typeof stated === 'string') return parseValue(name, key.slice(1), stated);
  throw badRequest(`${name} must have a string after ${key}`);
}

function fromNumber(name: string, value: number): Value {
  if (value === (value | 0)) return { type: 'int', value };
  if (Number.isSafeInteger(value)) return { type: 'long', value: BigInt(value) };
  if (!Number.isInteger(value) || Math.abs(value) > 2 ** 64) return { type: 'double', value };
  throw badRequest(`${name} may have lost digits as a JSON number; write {"$long": "DIGITS"} or {"$double": "NUMBER"}`);
}

import type { IncomingHttpHeaders } from 'node:http';
import type { Value } from '../../message/index.ts';
import { formatValue, rawBytes } from '../../rest/index.ts';

/** A header in lower case, and the property that stands for it. */
export type Passed = readonly [header: string, property: string];

/** The properties have `_`, so that a selector can name them. */
export function passed(names: readonly string[]): Passed[] {
  return [...new Set(names.map((name) => name.toLowerCase()))].map((name) => [
    name,
    `http_${name.replaceAll('-', '_')}`,
  ]);
}

export function textOf(properties: ReadonlyMap<string, Value>, name: string): string | undefined {
  const value = properties.get(name) ?? null;
  return value === null ? undefined : formatValue(value).text;
}

export function takeHeaders(headers: IncomingHttpHeaders, names: readonly Passed[], into: Map<string, Value>): void {
  for (const [name, property] of names) {
    const bytes = headers[name];
    if (bytes !== undefined) into.set(property, Buffer.from(String(bytes), 'latin1').toString());
  }
}

/** Names and values in turn. A value with a control character is left out, as it could start another header. */
export function giveHeaders(properties: ReadonlyMap<string, Value>, names: readonly Passed[]): string[] {
  const headers: string[] = [];
  for (const [name, property] of names) {
    const text = textOf(properties, property);
    const bytes = text && rawBytes(text);
    if (bytes) headers.push(name, bytes);
  }
  return headers;
}

/** The value of a header in a list of names and values. */
export function headerOf(headers: readonly string[], lowerCaseName: string): string | undefined {
  const place = headers.findIndex((text, index) => index % 2 === 0 && text === lowerCaseName);
  return place < 0 ? undefined : headers[place + 1];
}

import type { IncomingHttpHeaders } from 'node:http';
import type { Value } from '../../message/index.ts';
import { formatValue, rawBytes } from '../../rest/index.ts';

/** With `_`, so that a selector can name it. */
export function propertyOf(lowerCaseName: string): string {
  return `http_${lowerCaseName.replaceAll('-', '_')}`;
}

export function textOf(properties: ReadonlyMap<string, Value>, name: string): string | undefined {
  const value = properties.get(name) ?? null;
  return value === null ? undefined : formatValue(value).text;
}

export function takeHeaders(headers: IncomingHttpHeaders, names: readonly string[], into: Map<string, Value>): void {
  for (const name of names) {
    const bytes = headers[name];
    if (bytes !== undefined) into.set(propertyOf(name), Buffer.from(String(bytes), 'latin1').toString());
  }
}

/** Names and values in turn. A value with a control character is left out, as it could start another header. */
export function giveHeaders(properties: ReadonlyMap<string, Value>, names: readonly string[]): string[] {
  return names.flatMap((name) => {
    const bytes = rawBytes(textOf(properties, propertyOf(name)) ?? '');
    return bytes ? [name, bytes] : [];
  });
}

/** The value of a header in a list of names and values. */
export function headerOf(headers: readonly string[], lowerCaseName: string): string | undefined {
  const place = headers.findIndex((text, index) => index % 2 === 0 && text === lowerCaseName);
  return place < 0 ? undefined : headers[place + 1];
}

import { RE2JS } from 're2js';

export interface Condition {
  /** Undefined for the body. */
  readonly header: string | undefined;
  /** Of the whole value, in linear time. */
  matches(value: string): boolean;
}

/** `Header=pattern;Body=pattern`, with the conditions on headers first. Throws an error that gives the remedy. */
export function parseRule(rule: string): Condition[] {
  const parts = rule.split(';').filter((part) => part.trim());
  if (parts.length === 0) throw new Error('write Header=pattern or Body=pattern');
  const conditions = parts.map((part): Condition => {
    const [, name, source = ''] = /^\s*\{?([^=\s{}]+)\}?\s*=(.*)$/s.exec(part) ?? [];
    if (!name) throw new Error(String.raw`write Header=pattern or Body=pattern, and a semicolon in a pattern as \x3B`);
    try {
      const pattern = RE2JS.compile(source.trim(), RE2JS.DOTALL);
      return { header: name.toLowerCase() === 'body' ? undefined : name, matches: (value) => pattern.matches(value) };
    } catch (error) {
      throw new Error(`the pattern for ${name} is not valid in RE2's syntax: ${(error as Error).message}`);
    }
  });
  return conditions.sort((left, right) => Number(!left.header) - Number(!right.header));
}

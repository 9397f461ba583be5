import { RE2JS } from 're2js';
import { Refusal } from '../../message/index.ts';

const FLAGS: Readonly<Record<string, number>> = { i: RE2JS.CASE_INSENSITIVE, m: RE2JS.MULTILINE, s: RE2JS.DOTALL };

type Match = (string | undefined)[] & { index: number };

/** Matches in linear time. */
export class Pattern {
  readonly #compiled: RE2JS;
  readonly #name: string;

  constructor(source: string, flags = '') {
    this.#name = `/${source}/${flags}`;
    try {
      const bits = [...flags].reduce((all, flag) => all | (FLAGS[flag] ?? 0), 0);
      this.#compiled = RE2JS.compile(RE2JS.translateRegExp(source), bits);
    } catch (error) {
      throw new Refusal('malformed', `The pattern ${source} is not valid in RE2's syntax: ${(error as Error).message}`);
    }
  }

  test(text: string): boolean {
    return this.#compiled.test(text);
  }

  /** The first group of the first match, or the whole match of a pattern without groups. */
  value(text: string): string | undefined {
    const matcher = this.#compiled.matcher(text);
    return matcher.find() ? (matcher.group(Math.min(1, matcher.groupCount())) ?? undefined) : undefined;
  }

  exec(text: string, from: number): Match | null {
    const matcher = this.#compiled.matcher(text);
    if (from > text.length || !matcher.find(from)) return null;
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }

  /** Ajv tells patterns apart by this. */
  toString(): string {
    return this.#name;
  }
}

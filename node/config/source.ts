import { readFileSync } from 'node:fs';
import {
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type YAMLMap,
} from 'yaml';
import { causeOf, Failure, formatPath, type KeyPath, oneLine, type Problem } from '../notation/index.ts';

const PROBLEMS_SHOWN_MAX = 20;
const NAME_THE_CONFIG = 'Name the config with --config, or write one with "aos2 init"';
const QUOTE_IT = 'put the value in quotes';

/** The parser's own messages quote the source, passwords included. */
const SYNTAX_REMEDIES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab is used as indentation; indent with spaces',
  DUPLICATE_KEY: 'this key stands twice; keep one',
  BAD_INDENT: 'the indentation is off, or a bracket above is not closed; align the keys of one level',
  MISSING_CHAR: 'a closing quote, a comma, a "-" or a ": " is missing',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  MULTIPLE_DOCS: 'a second YAML document starts here; keep one node in one file',
  TAG_RESOLVE_FAILED: `a value starts with "!"; ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `the next line is indented too far, or a value holds ": "; align the keys, or ${QUOTE_IT}`,
  MULTILINE_IMPLICIT_KEY: 'a key lacks its ": "; write "key: value"',
};
const SYNTAX_REMEDY = `this is not valid YAML; check the indentation, and if a value holds any of {}[],:#&*!|>%@ ${QUOTE_IT}`;

/**
 * A config file as plain data in which every scalar is a string, so that a password such as 0123 keeps its spelling
 * and a value from the environment reads like one from the file.
 */
export class Source {
  readonly data: unknown;
  private readonly file: string;
  private readonly environment: NodeJS.ProcessEnv;
  private readonly root: unknown;
  private readonly lines = new LineCounter();
  private readonly anchors = new Map<string, unknown>();
  private readonly problems: Problem[] = [];

  /** `ifUnreadable` is the remedy for a file that cannot be read. */
  constructor(file: string, environment: NodeJS.ProcessEnv, ifUnreadable: string = NAME_THE_CONFIG) {
    this.file = file;
    this.environment = environment;
    const options = { schema: 'failsafe', lineCounter: this.lines, prettyErrors: false };
    const text = readText(file, ifUnreadable);
    const document = parseDocument(text, options);
    this.root = document.contents;
    // One slip in the syntax causes many errors; only the first is sure to be real.
    const [fault] = [...document.errors, ...document.warnings].sort((left, right) => left.pos[0] - right.pos[0]);
    if (fault) {
      const line = text.split('\n')[this.lines.linePos(fault.pos[0]).line - 1] ?? '';
      const remedy = pastingSlip(line) ?? SYNTAX_REMEDIES[fault.code] ?? SYNTAX_REMEDY;
      throw this.failure([{ path: [], offset: fault.pos[0], text: remedy }]);
    }
    this.data = this.convert(this.root, []) ?? {};
    if (this.problems.length > 0) throw this.failure(this.problems);
  }

  failure(problems: readonly Problem[], count: number = problems.length): Failure {
    const lines = problems
      .map((problem) => ({ ...problem, offset: problem.offset ?? this.offsetOf(problem.path) }))
      .sort((left, right) => left.offset - right.offset)
      .slice(0, PROBLEMS_SHOWN_MAX)
      .map(({ path, text, offset }) => {
        const { line, col } = this.lines.linePos(offset);
        return oneLine([`${this.file}:${line}:${col}`, formatPath(path), text].filter(Boolean).join(': '));
      });
    if (count > lines.length) lines.push(`and ${count - lines.length} more`);
    return new Failure('badInput', lines.join('\n'));
  }

  /** Where the key stands, or the nearest one above it that exists. */
  private offsetOf(path: KeyPath): number {
    let node = this.root;
    let offset = startOf(node) ?? 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      offset = startOf(pair?.key ?? node) ?? offset;
    }
    return offset;
  }

  /** The library's own conversion searches the document for each alias, which is quadratic. */
  private convert(node: unknown, path: KeyPath): unknown {
    if (isAlias(node)) {
      if (!this.anchors.has(node.source)) this.problems.push({ path, text: `"*" names no anchor above; ${QUOTE_IT}` });
      return this.anchors.get(node.source);
    }
    let value: unknown;
    if (isMap(node)) value = this.convertMap(node, path);
    else if (isSeq(node)) value = node.items.map((item, index) => this.convert(item, [...path, index]));
    else if (isScalar(node)) {
      const text = String(node.value ?? '');
      value = node.type === 'PLAIN' && /^(~|null|)$/i.test(text) ? undefined : this.substitute(text, path);
    }
    if (isNode(node) && node.anchor) this.anchors.set(node.anchor, value);
    return value;
  }

  private convertMap(map: YAMLMap, path: KeyPath): unknown {
    let entries: [string, unknown][] = [];
    for (const { key, value } of map.items) {
      const name = isScalar(key) ? String(key.value) : '';
      // Such a key is often a piece of a password: `{ password: ab,cd }` or `{ password:abcd }`.
      if (value === null || !/^([\p{L}\w.-]+|<<)$/u.test(name)) {
        const text =
          pastingSlip(name) ??
          `write "key: value", with a space after the colon; if this is part of a value, ${QUOTE_IT}`;
        this.problems.push({ path, offset: startOf(key), text });
      } else if (name === '<<') {
        const merged = [this.convert(value, path) ?? []].flat().reverse();
        entries = [...merged.flatMap((defaults) => Object.entries(defaults ?? {})), ...entries];
      } else entries.push([name, this.convert(value, [...path, name])]);
    }
    return Object.fromEntries(entries);
  }

  private substitute(text: string, path: KeyPath): string {
    return text.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (match: string, name: string | undefined) => {
      if (match.startsWith('$$')) return match.slice(1);
      const value = name === undefined ? undefined : this.environment[name];
      if (typeof value === 'string' && value !== '') return value;
      const fault = name
        ? `the environment variable ${name} is not set or is empty; set it`
        : `"\${" starts no variable; write \${NAME}, or "$\${" for the characters themselves`;
      this.problems.push({ path, text: fault });
      return '';
    });
  }
}

/** What comes along unseen when a config is copied from a web page or a document. */
function pastingSlip(text: string): string | undefined {
  if (text.includes('\u00a0')) return 'a no-break space stands in this line; type a plain space';
  return text.startsWith('```') ? 'a Markdown fence stands here; remove the lines with ```' : undefined;
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}

function readText(file: string, remedy: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new Failure('badInput', `Cannot read ${file} (${causeOf(error)}). ${remedy}`);
  }
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  const stray = text.search(/[\0\uFFFD]/);
  if (stray < 0) return text;
  const line = text.slice(0, stray).split('\n').length;
  throw new Failure('badInput', `${file}:${line}: the text is not UTF-8 (UTF-16 or Windows-1251?); save it as UTF-8`);
}

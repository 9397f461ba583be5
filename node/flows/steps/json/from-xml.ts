import { Refusal } from '../../../message/index.ts';
import type { Element } from '../xml/tree.ts';
import { type Exact, Literal } from './exact.ts';
import { CONTENT, jsonKey, MARKS, Mark, TEXT } from './names.ts';

export interface FromXmlOptions {
  /** The root element, which is left out. */
  readonly root?: string | undefined;
  /** Elements that make an array even when they stand alone. */
  readonly arrays?: readonly string[] | undefined;
}

const LITERAL = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;
const BLANK = /^[ \t\r\n]*$/;
const MARK_NAMES: ReadonlySet<string> = new Set(Object.values(Mark));

interface Scope {
  readonly arrays: readonly string[];
  readonly hasMarks: boolean;
  readonly keepsSpace: boolean;
}

function literal(text: string, name: string): Literal {
  if (LITERAL.test(text.trim())) return new Literal(text.trim());
  throw new Refusal('malformed', `${name} is marked as a JSON number or boolean, but holds "${text.slice(0, 40)}"`);
}

function within({ attributes }: Element, outer: Scope): Scope {
  if (attributes.size === 0) return outer;
  const marks = attributes.get(Mark.declaration);
  const space = attributes.get('xml:space');
  if (marks === undefined && space === undefined) return outer;
  const hasMarks = marks === undefined ? outer.hasMarks : marks === MARKS;
  return { ...outer, hasMarks, keepsSpace: space === undefined ? outer.keepsSpace : space === 'preserve' };
}

/** Undefined if elements of one key are not next to each other, as an object would lose their order. */
function runsOf(children: readonly Element[]): Map<string, Element[]> | undefined {
  const runs = new Map<string, Element[]>();
  let last: Element[] | undefined;
  for (const child of children) {
    const key = jsonKey(child.name);
    const run = runs.get(key) ?? [];
    if (run.length > 0 && run !== last) return undefined;
    run.push(child);
    runs.set(key, run);
    last = run;
  }
  return runs;
}

function memberOf(run: readonly Element[], scope: Scope): Exact {
  const first = run[0] as Element;
  const isMarked = within(first, scope).hasMarks && first.attributes.has(Mark.array);
  const isArray = run.length > 1 || isMarked || scope.arrays.includes(first.name);
  return isArray ? run.map((element) => convert(element, scope)) : convert(first, scope);
}

function convert(element: Element, outer: Scope): Exact {
  const { name, attributes, content } = element;
  const isPlainText = attributes.size === 0 && content.length === 1 && typeof content[0] === 'string';
  if (isPlainText) return content[0] as string;
  const scope = within(element, outer);
  const type = scope.hasMarks ? attributes.get(Mark.type) : undefined;
  const literals = (scope.hasMarks && attributes.get(Mark.literals)?.split(' ')) || [];
  const members = new Map<string, Exact>();
  const add = (key: string, value: Exact): void => {
    if (members.has(key)) throw new Refusal('malformed', `Two parts of ${name} would both get the key ${key}`);
    members.set(key, value);
  };
  for (const [key, value] of attributes) {
    if (scope.hasMarks && MARK_NAMES.has(key)) continue;
    add(`@${jsonKey(key)}`, literals.includes(key) ? literal(value, key) : value);
  }
  const children = content.filter((part) => typeof part !== 'string');
  const text = content.filter((part) => typeof part === 'string').join('');
  if (type !== undefined && type !== 'object') {
    if (members.size === 0) {
      if (type === 'array' && BLANK.test(text)) return children.map((child) => convert(child, scope));
      if (type === 'null' && content.length === 0) return new Literal('null');
      if ((type === 'number' || type === 'boolean') && children.length === 0) return literal(text, name);
    }
    throw new Refusal('malformed', `${name} holds what its ${Mark.type} "${type}" cannot`);
  }
  if (children.length === 0) {
    if (members.size === 0 && type === undefined) return text;
    if (text !== '') add(TEXT, literals.includes(TEXT) ? literal(text, name) : text);
    return members;
  }
  const isMixed = scope.keepsSpace ? text !== '' : !BLANK.test(text);
  const runs = isMixed ? undefined : runsOf(children);
  const part = (item: Element | string): Exact =>
    typeof item === 'string' ? item : new Map([[jsonKey(item.name), memberOf([item], scope)]]);
  if (runs) for (const [key, run] of runs) add(key, memberOf(run, scope));
  else add(CONTENT, (isMixed ? content : children).map(part));
  return members;
}

/** docs/steps.md gives the convention. */
export function xmlToJson(element: Element, { root, arrays = [] }: FromXmlOptions): Exact {
  const key = jsonKey(element.name);
  if (root !== undefined && root !== key) throw new Refusal('malformed', `The root element is ${key}, not ${root}`);
  const scope = within(element, { arrays, hasMarks: false, keepsSpace: false });
  const value = convert(element, scope);
  return root !== undefined || (scope.hasMarks && element.name === Mark.wrapper) ? value : new Map([[key, value]]);
}

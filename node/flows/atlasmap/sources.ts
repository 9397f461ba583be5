import { type Exact, Literal } from '../steps/json/exact.ts';
import type { Element } from '../steps/xml/tree.ts';
import { qualified, type Segment } from './path.ts';
import { convert, type Datum, datumOfLiteral, type FieldType } from './values.ts';

export interface Item {
  readonly value: Datum;
  /** Its place in each collection that its path runs through. */
  readonly indices: readonly number[];
}

/** Gives what the path finds, in the document's order. */
export type Source = (path: readonly Segment[], type: FieldType | undefined) => Item[];

type Found<Node> = readonly [node: Node, indices: readonly number[]];

function walk<Node>(
  root: Node,
  path: readonly Segment[],
  childrenOf: (node: Node, segment: Segment) => readonly Node[],
): Found<Node>[] {
  let found: Found<Node>[] = [[root, []]];
  for (const segment of path) {
    found = found.flatMap(([node, indices]): Found<Node>[] => {
      const children = childrenOf(node, segment);
      if (segment.index === 'each') return children.map((child, place) => [child, [...indices, place]]);
      const child = children[segment.index ?? 0];
      return child === undefined ? [] : [[child, indices]];
    });
  }
  return found;
}

function membersOf(node: Exact, { name, index }: Segment): readonly Exact[] {
  const member = name === '' ? node : node instanceof Map ? node.get(name) : undefined;
  if (member === undefined) return [];
  if (index === undefined) return [member];
  if (Array.isArray(member)) return member;
  if (member instanceof Literal && member.text === 'null') return [];
  throw new Error(`${name || 'the document'} is no array`);
}

export function jsonSource(document: Exact): Source {
  // AtlasMap looks inside a document's only member for a path that does not name it.
  const [wrapper, wrapped] = (document instanceof Map && document.size === 1 && [...document][0]) || [];
  return (path, type) => {
    const first = path[0]?.name;
    const root = wrapped instanceof Map && first !== wrapper && first !== '' ? wrapped : document;
    return walk(root, path, membersOf).map(([node, indices]) => {
      if (typeof node === 'string') return { value: convert(node, type), indices };
      if (!(node instanceof Literal)) throw new Error('it is an object or an array, not a single value');
      const isTyped = type !== undefined && type !== 'ANY' && node.text !== 'null';
      return { value: isTyped ? convert(node.text, type) : datumOfLiteral(node), indices };
    });
  };
}

/** An element, or an attribute's value, with the elements whose declarations are in force. */
interface Scoped {
  readonly node: Element | string;
  readonly outer: Scoped | undefined;
}

function uriOf(scope: Scoped | undefined, prefix: string): string | undefined {
  if (!scope) return undefined;
  return (scope.node as Element).attributes.get(prefix ? `xmlns:${prefix}` : 'xmlns') ?? uriOf(scope.outer, prefix);
}

function contentOf(node: Element | string): string {
  return typeof node === 'string' ? node : node.content.map(contentOf).join('');
}

/** A name whose prefix the mapping does not declare matches in any namespace. */
export function xmlSource(root: Element, namespaces: ReadonlyMap<string, string>): Source {
  const isNamed = (written: string, scope: Scoped, { name, prefix }: Segment): boolean => {
    const colon = written.indexOf(':');
    if (written.slice(colon + 1) !== name) return false;
    const uri = namespaces.get(prefix ?? '');
    return uri === undefined || uri === uriOf(scope, written.slice(0, Math.max(colon, 0)));
  };
  const childrenOf = (outer: Scoped, segment: Segment): Scoped[] => {
    const { attributes, content } = outer.node as Element;
    if (!segment.isAttribute) {
      return content
        .map((node) => ({ node, outer }))
        .filter((child) => typeof child.node !== 'string' && isNamed(child.node.name, child, segment));
    }
    const byUri = segment.prefix !== undefined && namespaces.has(segment.prefix);
    const name = byUri
      ? [...attributes.keys()].find((key) => key.includes(':') && isNamed(key, outer, segment))
      : qualified(segment);
    return [{ node: (name && attributes.get(name)) ?? '', outer }];
  };
  const top = { node: root, outer: undefined };
  return (path, type) => {
    const first = path[0] as Segment;
    const namesRoot = isNamed(root.name, top, first);
    if (!namesRoot && childrenOf(top, first).length === 0) {
      throw new Error(`the root element ${root.name} is not ${qualified(first)}, or is in another namespace`);
    }
    const isText = type === undefined || type === 'STRING';
    return walk<Scoped>(top, namesRoot ? path.slice(1) : path, childrenOf).flatMap(([{ node }, indices]) =>
      node === '' && !isText ? [] : { value: convert(contentOf(node), type), indices },
    );
  };
}

import { type Exact, Literal, writeExact } from '../steps/json/exact.ts';
import { TEXT } from '../steps/json/names.ts';
import { jsonToXml } from '../steps/json/to-xml.ts';
import { qualified, type Segment } from './path.ts';
import { type Datum, textOfDatum } from './values.ts';

type Members = Map<string, Exact>;

export interface Target {
  /** `indices` fill the path's collections. */
  write(path: readonly Segment[], indices: readonly number[], value: Datum): void;
  /** For a collection with no items. */
  writeEmpty(path: readonly Segment[]): void;
  text(): string;
}

const NULL = new Literal('null');

function clash(key: string): Error {
  return new Error(`another mapping has written ${key || 'the document'} in another shape`);
}

function arrayIn(members: Members, key: string): Exact[] {
  const items = members.get(key) ?? [];
  if (!Array.isArray(items)) throw clash(key);
  members.set(key, items);
  return items;
}

function objectIn(members: Members, key: string, index: number | undefined): Members {
  const items = index === undefined ? undefined : arrayIn(members, key);
  while (items && items.length <= (index as number)) items.push(new Map());
  const child = items?.[index as number] ?? members.get(key) ?? new Map();
  if (!(child instanceof Map)) throw clash(key);
  if (!items) members.set(key, child);
  return child;
}

function placed(path: readonly Segment[], indices: readonly number[]): (number | undefined)[] {
  let following = 0;
  return path.map(({ index }) => (index === 'each' ? indices[following++] : index));
}

/** A decimal is a string, as AtlasMap writes it. */
function jsonOf(value: Datum): Exact {
  if (value === null) return NULL;
  return typeof value === 'string' || typeof value === 'object' ? textOfDatum(value) : new Literal(String(value));
}

export function jsonTarget(): Target {
  const root: Members = new Map();
  return {
    write(path, indices, value) {
      const places = placed(path, indices);
      const parent = path.slice(0, -1).reduce((members, { name }, at) => objectIn(members, name, places[at]), root);
      const { name } = path.at(-1) as Segment;
      const place = places.at(-1);
      if (place === undefined) return void parent.set(name, jsonOf(value));
      const items = arrayIn(parent, name);
      while (items.length < place) items.push(NULL);
      items[place] = jsonOf(value);
    },
    writeEmpty(path) {
      let node: Exact | undefined = root;
      for (const { name, index } of path) {
        if (!(node instanceof Map)) return;
        if (index !== undefined) return void arrayIn(node, name);
        node = node.get(name);
      }
    },
    text() {
      if (root.has('') && root.size > 1) throw clash('');
      return writeExact(root.get('') ?? root);
    },
  };
}

/** It builds the JSON that stands for the XML, in which every element is an object in an array. */
export function xmlTarget(rootName: string, namespaces: ReadonlyMap<string, string>): Target {
  const root: Members = new Map(
    Array.from(namespaces, ([prefix, uri]) => [prefix ? `@xmlns:${prefix}` : '@xmlns', uri]),
  );
  return {
    write(path, indices, value) {
      const places = placed(path, indices);
      const last = path.at(-1) as Segment;
      const elements = path.slice(1, last.isAttribute || value === null ? -1 : undefined);
      const element = elements.reduce(
        (members, each, at) => objectIn(members, qualified(each), places[at + 1] ?? 0),
        root,
      );
      if (value !== null) element.set(last.isAttribute ? `@${qualified(last)}` : TEXT, textOfDatum(value));
    },
    writeEmpty() {},
    text: () => jsonToXml(new Map([[rootName, root]]), { plain: true }).toString(),
  };
}

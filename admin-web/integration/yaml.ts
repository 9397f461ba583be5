import { Document, isMap, isNode, isScalar, isSeq, parseDocument, visit } from 'yaml';
import type { ApiError } from '../api/index.ts';

type Path = readonly (string | number)[];

export interface Placed {
  offset: number;
  /** From 1. */
  line: number;
  text: string;
}

export interface Parsed {
  /** Absent if the text has a fault. */
  value?: Record<string, unknown>;
  fault?: Placed;
  place(problem: ApiError['problems'][number]): Placed;
}

/** As in the config, every value is a text, so `0497` keeps its zero. */
const OPTIONS = { schema: 'failsafe', customTags: ['null' as const], prettyErrors: false };
const ADDED_KEYS = ['fromConfig', 'effectiveState', 'createdBy', 'status'];
const SHORT_LENGTH_MAX = 60;

/** An entry as the config would have it. What is short stands on one line. */
export function toYaml(entry: object, without: readonly string[] = []): string {
  const own = Object.entries(entry).filter(([key]) => !ADDED_KEYS.includes(key) && !without.includes(key));
  const asText = (_: string, value: unknown): unknown => (typeof value === 'object' ? value : String(value));
  const document = new Document(JSON.parse(JSON.stringify(Object.fromEntries(own), asText)), OPTIONS);
  visit(document, {
    Collection(_, node, above) {
      const json = JSON.stringify(node);
      const isPlainList = isSeq(node) && node.items.every(isScalar);
      if ((above.length > 4 || isPlainList) && json.length <= SHORT_LENGTH_MAX && !json.includes('\\n'))
        node.flow = true;
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** Takes one entry, bare or as the only one under the config's key `collection`. */
export function parseEntry(text: string, collection: string): Parsed {
  const document = parseDocument(text, OPTIONS);
  const placed = (offset: number, said: string): Placed => ({
    offset,
    line: text.slice(0, offset).split('\n').length,
    text: said,
  });
  const { contents } = document;
  const listed = isMap(contents) && contents.items.length === 1 ? contents.get(collection) : contents;
  const root = isSeq(listed) && listed.items.length === 1 ? listed.items[0] : contents;
  const place: Parsed['place'] = ({ path, text: said }) => {
    // A fault in compiling names its step in words only.
    const step = path.join() === 'steps' && /^step (\d+)/.exec(said)?.[1];
    if (step) return placed(offsetOf(root, ['steps', Number(step) - 1]), said);
    const key = path.findLast((part) => typeof part === 'string');
    return placed(offsetOf(root, path), key ? `${key}: ${said}` : said);
  };
  // One slip in the syntax causes many errors; only the first is sure to be real.
  const [slip] = [...document.errors, ...document.warnings];
  if (slip) return { fault: placed(slip.pos[0], slip.message), place };
  if (!isMap(root)) return { fault: placed(0, 'write one entry, with a "key: value" on each line'), place };
  try {
    return { value: JSON.parse(JSON.stringify(root.toJS(document))), place };
  } catch (error) {
    return { fault: placed(0, (error as Error).message), place };
  }
}

/** Where the key stands, or the nearest one above it that exists. */
function offsetOf(root: unknown, path: Path): number {
  const startOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);
  let node = root;
  let offset = startOf(node) ?? 0;
  for (const part of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === part) : undefined;
    node = isSeq(node) ? node.items[Number(part)] : pair?.value;
    offset = startOf(pair?.key ?? node) ?? offset;
  }
  return offset;
}

/** Lines of `name: value`. With the schema `core`, numbers and booleans keep their types. */
export function parseProperties(text: string, schema: 'core' | 'failsafe'): Record<string, string> | undefined {
  const document = parseDocument(text, { schema });
  if (document.contents === null) return undefined;
  if (document.errors.length === 0 && isMap(document.contents)) return document.toJS();
  throw new Error('Write each property once, on a line of its own, as "name: value"');
}

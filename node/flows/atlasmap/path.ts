import { COUNT_MAX } from './actions.ts';

export interface Segment {
  /** Empty for a JSON document that is itself an array. */
  readonly name: string;
  /** In XML alone. */
  readonly prefix: string | undefined;
  readonly isAttribute: boolean;
  /** `each` for `<>` or `[]`. */
  readonly index: number | 'each' | undefined;
}

export type Format = 'json' | 'xml';

const SEGMENT = /^([^<>[\]{}]*)(?:<(\d*)>|\[(\d*)\])?$/;
const SEGMENTS_MAX = 100;

export function parsePath(path: string, format: Format): Segment[] {
  const parts = path.replace(/^\//, '').split('/');
  if (parts.length > SEGMENTS_MAX) throw new Error(`a path may have ${SEGMENTS_MAX} names`);
  return parts.map((part, place) => {
    const [, written, list, array] = SEGMENT.exec(part) ?? [];
    const digits = list ?? array;
    const index = digits === undefined ? undefined : digits === '' ? 'each' : Number(digits);
    const isRootArray = format === 'json' && place === 0 && index !== undefined;
    if (written === undefined || (written === '' && !isRootArray) || Number(digits) > COUNT_MAX) {
      throw new Error(
        `"${part}" in the path ${path} is not supported; write name, name<> or name<0> to <${COUNT_MAX}>`,
      );
    }
    if (format === 'json') return { name: written, prefix: undefined, isAttribute: false, index };
    const [, at, prefix, name = ''] = /^(@?)(?:([^:]*):)?(.*)$/s.exec(written) ?? [];
    if ((at && place !== parts.length - 1) || ((at || place === 0) && index !== undefined) || (at && place === 0)) {
      throw new Error(`the path ${path} is not supported: one root element comes first, and an attribute last`);
    }
    return { name, prefix: prefix || undefined, isAttribute: at === '@', index };
  });
}

/** How many collections it runs through. */
export function depthOf(path: readonly Segment[]): number {
  return path.filter(({ index }) => index === 'each').length;
}

export function qualified({ prefix, name }: Segment): string {
  return prefix ? `${prefix}:${name}` : name;
}

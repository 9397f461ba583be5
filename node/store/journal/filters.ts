import { addressKey, namesIn } from '../../message/index.ts';
import { type Block, Column, Kind, type OpenBlock } from './block.ts';
import type { Condition } from './conditions.ts';

/** The index of ids knows runs of this many counters. */
const RUN_COUNTERS = 2 ** 14;
/** A longer address is filed under its first names. */
const NAMES_MAX = 6;
/** A list with more branches and addresses than this is not combined with senders and types. */
const COMBINED_MAX = 16;
/** Each sender's branch with each of the recipient's and the group's, with the type and without. */
const KEYS_PER_ROW_MAX = 2 * (NAMES_MAX + 1) * (COMBINED_MAX + NAMES_MAX + 2);
const CELLS_MAX = 2 ** 14;
const DENSITY_MAX = 0.3;
/** In place of a hash: any value, and a long list of recipients. */
const ANY = 1;
const LONG_LIST = 2;

/** A Bloom filter whose keys each set six bits of one 64-bit cell, so that SQL can test a key by reading 8 bytes. */
class Filter {
  private readonly halves: Int32Array;

  constructor(keysMax: number) {
    this.halves = new Int32Array(2 * Math.min(2 ** Math.ceil(Math.log2(keysMax / 4 + 1)), CELLS_MAX));
  }

  add(key: number): void {
    const { halves } = this;
    const place = (key << 1) & (halves.length - 1);
    const bits = mix(key, 0);
    halves[place] = (halves[place] as number) | threeBits(bits);
    halves[place + 1] = (halves[place + 1] as number) | threeBits(bits >>> 15);
  }

  /** Folds it in half for as long as it stays sparse, so the number of distinct keys need not be known ahead. */
  encode(): Buffer {
    let { halves } = this;
    while (halves.length > 2) {
      const folded = halves.slice(0, halves.length / 2);
      let ones = 0;
      for (let place = 0; place < folded.length; place++) {
        folded[place] = (folded[place] as number) | (halves[place + folded.length] as number);
        ones += onesIn(folded[place] as number);
      }
      if (ones > DENSITY_MAX * 32 * folded.length) break;
      halves = folded;
    }
    const bytes = Buffer.allocUnsafe(4 * halves.length);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let place = 0; place < halves.length; place++) view.setInt32(4 * place, halves[place] as number);
    return bytes;
  }
}

/** The values of a block's `ids` and `id_filter`. */
export function indexIds(block: Block): [runs: number[], filter: Buffer] {
  const runs = new Set<number>();
  const filter = new Filter(block.rows);
  const hashes: number[] = [];
  let previous = 0;
  for (let row = 0; row < block.rows; row++) {
    const place = block.get(row, Column.origin);
    const counter = block.get(row, Column.counter);
    hashes[place] ??= hash(block.texts[place] as string);
    const run = runKey(hashes[place], counter);
    if (run !== previous || row === 0) runs.add(run);
    previous = run;
    filter.add(mix(hashes[place], counter));
  }
  return [[...runs], filter.encode()];
}

/** Holds every combination of a row's sender, recipient and type, and of their branches, that a search can ask for. */
export function indexEnvelopes(block: OpenBlock): Buffer {
  const filter = new Filter(KEYS_PER_ROW_MAX * block.rows + block.textLength);
  const branches: (readonly number[] | undefined)[] = new Array(block.texts.length);
  const types: (number | undefined)[] = new Array(block.texts.length);
  const branchesAt = (place: number): readonly number[] => {
    if (branches[place]) return branches[place];
    const all = place === 0 ? [] : namesIn(block.texts[place] as string).flatMap(branchesOf);
    const keys = all.length > COMBINED_MAX ? [...new Set(all)] : all;
    if (keys.length > COMBINED_MAX) for (const key of keys) filter.add(mix(LONG_LIST, key));
    branches[place] = keys.length > COMBINED_MAX ? [ANY, LONG_LIST] : [ANY, ...keys];
    return branches[place];
  };
  let [from, via, type, to] = [-1, -1, -1, -1];
  for (let row = 0; row < block.rows; row++) {
    if (!isArrival(block, row)) continue;
    const isSame = from === block.get(row, Column.from) && to === block.get(row, Column.to);
    if (isSame && type === block.get(row, Column.type) && via === block.get(row, Column.via)) continue;
    from = block.get(row, Column.from);
    via = block.get(row, Column.via);
    type = block.get(row, Column.type);
    to = block.get(row, Column.to);
    types[type] ??= hash(block.texts[type] as string);
    const recipients = via === 0 ? branchesAt(to) : [...branchesAt(to), ...branchesAt(via)];
    for (const sender of branchesAt(from)) {
      for (const recipient of recipients) {
        const pair = mix(sender, recipient);
        filter.add(mix(pair, ANY));
        if (type !== 0) filter.add(mix(pair, types[type] as number));
      }
    }
  }
  return filter.encode();
}

/** Whether the row is one that a search finds a message by. */
export function isArrival(block: Block, row: number): boolean {
  const kind = block.get(row, Column.kind);
  return kind !== Kind.end && kind !== Kind.remark;
}

/** An SQL condition that every block with one of these ids meets. Like the next, it holds nothing but numbers. */
export function mayHoldIds(ids: readonly { readonly origin: string; readonly counter: number }[]): string {
  const runs = new Set(ids.map(({ origin, counter }) => runKey(hash(origin), counter)));
  const keys = ids.map(({ origin, counter }) => mix(hash(origin), counter));
  // The concatenation fetches the filter once for all keys.
  return `ids && '{${[...runs]}}' AND EXISTS (
    SELECT FROM (SELECT id_filter || '' AS bits OFFSET 0) whole,
                unnest('{${keys}}'::int[], '{${keys.map(maskOf)}}'::bit(64)[]) AS probe (key, mask)
    WHERE ${testOf('bits', 'key', 'mask')})`;
}

export function mayMeet({ from, to, type }: Condition): string {
  const has = (key: number): string => testOf('envelope_filter', `(${key})::int`, `'${maskOf(key)}'::bit(64)`);
  const [sender = ANY, recipient = ANY] = [from, to].map((name) => (name ? branchesOf(name).at(-1) : ANY));
  const kind = type === undefined ? ANY : hash(type);
  const combined = has(mix(mix(sender, recipient), kind));
  if (!to) return combined;
  return `(${combined} OR ${has(mix(mix(sender, LONG_LIST), kind))} AND ${has(mix(LONG_LIST, recipient))})`;
}

function testOf(filter: string, key: string, mask: string): string {
  const cell = `substring(${filter} FROM (${key} & (length(${filter}) / 8 - 1)) * 8 + 1 FOR 8)`;
  return `('x' || encode(${cell}, 'hex'))::bit(64) & ${mask} = ${mask}`;
}

function maskOf(key: number): string {
  const bits = mix(key, 0);
  return `x${[bits, bits >>> 15].map((part) => (threeBits(part) >>> 0).toString(16).padStart(8, '0')).join('')}`;
}

function runKey(originHash: number, counter: number): number {
  return mix(originHash, Math.floor(counter / RUN_COUNTERS));
}

/** The hashes of the branches that an address lies in, and last its own. */
function branchesOf(address: string): number[] {
  const key = addressKey(address);
  const hashes: number[] = [];
  for (let start = 0; start <= key.length && hashes.length < NAMES_MAX; ) {
    const dot = key.indexOf('.', start);
    const end = dot < 0 ? key.length : dot;
    hashes.push(hash(key, end));
    start = end + 1;
  }
  return hashes;
}

/** FNV-1a. The hashes are stored, so neither this nor `mix` may change. */
function hash(text: string, end = text.length): number {
  let value = 0x811c9dc5 | 0;
  for (let at = 0; at < end; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return value;
}

function mix(left: number, right: number): number {
  let value = (Math.imul(left, 0x9e3779b1) + Math.imul(right | 0, 0x7feb352d) + 1) | 0;
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return value ^ (value >>> 16);
}

/** A shift uses only the low five bits of its count. */
function threeBits(bits: number): number {
  return (1 << bits) | (1 << (bits >>> 5)) | (1 << (bits >>> 10));
}

function onesIn(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

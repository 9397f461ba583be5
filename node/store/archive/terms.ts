import { addressKey, type Label } from '../../message/index.ts';
import { storable } from '../channel.ts';
import { branchesOf, type Pin, type Recipients } from './pin.ts';

/** Short enough for the index. What a term finds is compared in full afterwards. */
const TERM_LENGTH_MAX = 600;
const ID_BLOCK = 4096;
const IDS_PER_FILTER_WORD = 2;

export function term(kind: 'from' | 'to' | 'type' | 'id', text: string): string {
  return storable(`${kind} ${text}`.slice(0, TERM_LENGTH_MAX));
}

export function idTerm(origin: string, counter: number): string {
  return term('id', `${origin} ${Math.floor(counter / ID_BLOCK)}`);
}

/** A run is found by its types, its blocks of ids, and every branch of its senders and recipients. */
export function termsOf(pins: readonly Pin[], labels: Iterable<Label>, recipients: Iterable<Recipients>): string[] {
  const terms = new Set<string>();
  for (const { fields } of labels) {
    for (const branch of branchesOf(addressKey(fields.from))) terms.add(term('from', branch));
    if (fields.type !== undefined) terms.add(term('type', fields.type));
  }
  for (const { keys } of recipients) for (const branch of keys.flatMap(branchesOf)) terms.add(term('to', branch));
  const blocks = new Map<string, number>();
  for (const { label, counter } of pins) {
    const { origin } = label.fields;
    const block = Math.floor(counter / ID_BLOCK);
    if (blocks.get(origin) === block) continue;
    blocks.set(origin, block);
    terms.add(idTerm(origin, counter));
  }
  return [...terms];
}

/** A Bloom filter of the senders' own ids. All bits of one id share a word, so a search reads only that. */
export function idFilterOf(pins: readonly Pin[]): Buffer | null {
  let count = 0;
  for (const pin of pins) count += Math.sign(pin.messageHash) + Math.sign(pin.correlationHash);
  if (count === 0) return null;
  const words = new Uint32Array(Math.ceil(count / IDS_PER_FILTER_WORD));
  const add = (hash: number): void => {
    if (hash !== 0) (words[hash % words.length] as number) |= bitsOf(hash);
  };
  for (const pin of pins) {
    add(pin.messageHash);
    add(pin.correlationHash);
  }
  const filter = Buffer.allocUnsafe(words.byteLength);
  for (let place = 0; place < words.length; place++) filter.writeUInt32BE(words[place] as number, 4 * place);
  return filter;
}

/** A condition on a run's filter. Only integers go into its text. */
export function mayHaveId(hashes: readonly number[]): string {
  const tests = hashes.map((hash) => {
    const word = `archive_number(ids, (${hash} % (length(ids) / 4))::int * 4, 4)`;
    return `${word} & ${bitsOf(hash)} = ${bitsOf(hash)}`;
  });
  return `(${tests.join(' OR ')})`;
}

function bitsOf(hash: number): number {
  const source = Math.imul(hash, 0x85ebca6b);
  return ((1 << (source >>> 27)) | (1 << (source >>> 22)) | (1 << (source >>> 17)) | (1 << (source >>> 12))) >>> 0;
}

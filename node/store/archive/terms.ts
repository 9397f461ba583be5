import { addressKey, branchesOf, type Label } from '../../message/index.ts';
import { storable } from '../database/text.ts';
import type { Recipients } from './pin.ts';

/** Short enough for the index. What a term finds is compared in full afterwards. */
const TERM_LENGTH_MAX = 600;
export const ID_BLOCK = 4096;
const IDS_PER_FILTER_WORD = 2;

export function term(kind: 'from' | 'to' | 'type' | 'id', text: string): string {
  return storable(`${kind} ${text}`.slice(0, TERM_LENGTH_MAX));
}

export function idTerm(origin: string, counter: number): string {
  return term('id', `${origin} ${Math.floor(counter / ID_BLOCK)}`);
}

/** Besides its blocks of ids, a run is found by its types and every branch of its senders and recipients. */
export function labelTerms({ fields: { from, type } }: Label): string[] {
  const terms = branchesOf(addressKey(from)).map((branch) => term('from', branch));
  return type === undefined ? terms : [...terms, term('type', type)];
}

export function recipientTerms({ keys }: Recipients): string[] {
  return [...new Set(keys.flatMap(branchesOf))].map((branch) => term('to', branch));
}

/** A Bloom filter of the senders' own ids. All bits of one id share a word, so a search reads only that. */
export function idFilterOf(hashes: readonly number[]): Buffer | null {
  if (hashes.length === 0) return null;
  const words = new Uint32Array(Math.ceil(hashes.length / IDS_PER_FILTER_WORD));
  for (const hash of hashes) (words[hash % words.length] as number) |= bitsOf(hash);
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

const SLOTS = 2 ** 11;
const NAME_BYTES_MAX = 128;

const known = new Array<string>(SLOTS).fill('');

/**
 * Decodes a text that is likely to have been seen before, such as a property's name. Finding the earlier string costs
 * a fraction of making one, and a `Map` need not hash it again. `unitBytes` is 1 for UTF-8, and 2 for UTF-16LE.
 */
export function decodeName(bytes: Buffer, start: number, end: number, unitBytes: 1 | 2): string {
  const encoding = unitBytes === 1 ? 'utf8' : 'utf16le';
  if (end - start > NAME_BYTES_MAX) return bytes.toString(encoding, start, end);
  let hash = 0;
  for (let at = start; at < end; at += unitBytes) {
    const unit = unitBytes === 1 ? (bytes[at] as number) : (bytes[at] as number) | ((bytes[at + 1] as number) << 8);
    if (unit > 0x7f) return bytes.toString(encoding, start, end);
    hash = (31 * hash + unit) & (SLOTS - 1);
  }
  const name = known[hash] as string;
  let isSame = name.length * unitBytes === end - start;
  for (let index = 0; isSame && index < name.length; index++) {
    isSame = name.charCodeAt(index) === bytes[start + index * unitBytes];
  }
  if (!isSame) known[hash] = bytes.toString(encoding, start, end);
  return known[hash] as string;
}

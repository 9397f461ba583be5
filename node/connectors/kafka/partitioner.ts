const SEED = 0x9747b28c;
const FACTOR = 0x5bd1e995;

/** MurmurHash2, by whose remainder Kafka's Java client chooses a partition. The library's takes quadratic time. */
export function hashOf(key: Buffer): number {
  const tailAt = key.length & ~3;
  let hash = SEED ^ key.length;
  for (let at = 0; at < tailAt; at += 4) {
    const word = Math.imul(key.readInt32LE(at), FACTOR);
    hash = Math.imul(hash, FACTOR) ^ Math.imul(word ^ (word >>> 24), FACTOR);
  }
  if (tailAt < key.length) hash = Math.imul(hash ^ key.readUIntLE(tailAt, key.length - tailAt), FACTOR);
  hash = Math.imul(hash ^ (hash >>> 13), FACTOR);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}

const EDGES = [
  0,
  1,
  2,
  7,
  8,
  127,
  128,
  255,
  256,
  32_767,
  65_535,
  2 ** 24,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 2,
  2 ** 32 - 1,
];
/** Bytes with a meaning in one of the formats: AMQP's constructors, Core's types, EBCDIC digits, punctuation. */
const MARKS = Buffer.from(
  '00010203040a0b40414243444553707380839498a0a1a3b0b1b3c0c1d0d1e0f0f9ff202227282c2e3a3c3e5c',
  'hex',
);

/** Seeded choices, quick enough for millions of inputs. */
export class Random {
  private state;

  constructor(seed) {
    this.state = Math.imul(seed ^ 0x5bd1e995, 0x9e3779b1) || 1;
  }

  below(limit) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return Math.floor(((this.state >>> 0) / 2 ** 32) * limit);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  some(countMax, make) {
    return Array.from({ length: this.below(countMax + 1) }, (_, index) => make(index));
  }

  edge() {
    return this.pick(EDGES);
  }

  bytes(lengthMax) {
    return Buffer.from(this.some(lengthMax, () => this.below(256)));
  }

  /** A copy with a few faults. Half of them keep the length, so that the sizes around them stay right. */
  mutate(valid) {
    let bytes = Buffer.from(valid);
    for (let faults = 1 + this.below(3); faults > 0 && bytes.length > 0; faults--) {
      const at = this.below(bytes.length);
      if (this.oneIn(2)) this.overwrite(bytes, at);
      else bytes = this.reshape(bytes, at);
    }
    return bytes;
  }

  mutateText(valid) {
    return this.mutate(Buffer.from(valid)).toString();
  }

  private overwrite(bytes, at) {
    const kind = this.below(5);
    if (kind === 0) bytes[at] ^= 1 << this.below(8);
    else if (kind === 1) bytes[at] += this.pick([1, -1]);
    else if (kind === 2 || at + 4 > bytes.length) bytes[at] = this.pick(MARKS);
    else bytes[this.pick(['writeUInt32BE', 'writeUInt32LE'])](this.edge(), at);
  }

  private reshape(bytes, at) {
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    const piece = after.subarray(0, 1 + this.below(12));
    const kind = this.below(5);
    if (kind === 0) return before;
    if (kind === 1) return Buffer.concat([before, after.subarray(piece.length)]);
    if (kind === 2) return Buffer.concat([before, this.bytes(8), after]);
    if (kind === 3) return Buffer.concat([before, bytes.subarray(this.below(bytes.length)).subarray(0, 40), after]);
    // Long runs find deep recursion and quadratic time.
    const times = this.oneIn(50) ? 8000 : this.pick([1, 2, 150]);
    return Buffer.concat([before, Buffer.alloc(piece.length * times, piece), after]);
  }
}

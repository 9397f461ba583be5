const POOL_BYTES = 2 ** 22;
const KIB = 1024;

/** Many short telegrams, some lists of wagons, and a few documents and files. The shares add up to 1. */
const KINDS = [
  { type: 'load.telegram', share: 0.6, bytes: [100, 1500], priority: 4 },
  { type: 'load.consist', share: 0.25, bytes: [2 * KIB, 12 * KIB], priority: 4 },
  { type: 'load.urgent', share: 0.1, bytes: [60, 300], priority: 8 },
  { type: 'load.document', share: 0.049, bytes: [16 * KIB, 128 * KIB], priority: 2 },
  { type: 'load.file', share: 0.001, bytes: [512 * KIB, 2048 * KIB], priority: 0 },
] as const;

export interface Planned {
  /** Places among the senders and the recipients. */
  readonly sender: number;
  readonly recipient: number;
  readonly type: string;
  readonly priority: number;
  /** Of its body in the pool. */
  readonly offset: number;
  readonly bytes: number;
}

/** The messages of a run, which its seed decides. */
export class Mix {
  /** Lines of groups of digits, as telegrams have. */
  private readonly pool = Buffer.alloc(POOL_BYTES);
  private state: number;

  constructor(seed: number) {
    this.state = seed;
    for (let at = 0; at < POOL_BYTES; at++) {
      this.pool[at] = at % 72 === 71 ? 0x0a : at % 6 === 5 ? 0x20 : 0x30 + this.below(10);
    }
  }

  next(senders: number, recipients: number): Planned {
    let draw = this.random();
    const {
      type,
      priority,
      bytes: [least, most],
    } = KINDS.find(({ share }) => {
      draw -= share;
      return draw < 0;
    }) ?? KINDS[0];
    // Even on a logarithmic scale, so the shorter are the more common.
    const bytes = Math.round(least * (most / least) ** this.random());
    const offset = this.below(POOL_BYTES - bytes);
    return { sender: this.below(senders), recipient: this.below(recipients), type, priority, offset, bytes };
  }

  body(offset: number, bytes: number): Buffer {
    return this.pool.subarray(offset, offset + bytes);
  }

  private below(bound: number): number {
    return Math.floor(this.random() * bound);
  }

  /** A linear congruential generator, whose high bits are good enough for this. */
  private random(): number {
    this.state = (Math.imul(this.state, 1_664_525) + 1_013_904_223) >>> 0;
    return this.state / 2 ** 32;
  }
}

import type { Entry } from './entry.ts';
import type { Lane } from './lane.ts';

/** Past this many entries to come back to, it is cheaper to start again. */
const REVISITS_MAX = 65_536;

/** One reader's place in a lane, ahead of entries that it has passed over and left waiting. */
export class Cursor {
  /** It has dealt with every entry up to this number, but for those to revisit. */
  cursor = 0;
  private readonly lane: Lane;
  /** Numbers rather than entries, which may leave memory. Highest first, once sorted. */
  private revisits: number[] = [];
  private sorted = true;

  constructor(lane: Lane) {
    this.lane = lane;
  }

  /** The next waiting entry, or the number after which pages must be read to know. */
  peek(): Entry | number | undefined {
    if (!this.sorted) this.revisits.sort((a, b) => b - a);
    this.sorted = true;
    for (let seq = this.revisits.at(-1); seq !== undefined; seq = this.revisits.at(-1)) {
      const found = this.lane.peek({ cursor: seq - 1 });
      if (found === seq - 1 || (typeof found === 'object' && found.seq === seq)) return found;
      this.revisits.pop();
    }
    this.cursor = Math.max(this.cursor, this.lane.cursor);
    return this.lane.peek(this);
  }

  /** Moves over the entry that `peek` gave. */
  pass({ seq }: Entry): void {
    while (this.revisits.at(-1) === seq) this.revisits.pop();
    this.cursor = Math.max(this.cursor, seq);
  }

  /** An entry is waiting again. */
  revisit({ seq }: Entry): void {
    if (seq > this.cursor) return;
    this.sorted = false;
    if (this.revisits.push(seq) <= REVISITS_MAX) return;
    this.revisits = [];
    this.cursor = 0;
  }
}

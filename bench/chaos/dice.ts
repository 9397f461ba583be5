import { createHash } from 'node:crypto';

/** Choices that repeat for the same name, cheap enough to roll for every message. */
export class Dice {
  private state: number;

  constructor(name: string) {
    this.state = createHash('sha256').update(name).digest().readInt32BE() || 1;
  }

  below(limit: number): number {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return Math.floor(((this.state >>> 0) / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0] as T);
  }
}

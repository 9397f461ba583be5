/** How many durations fell under each of some bounds. */
export class Histogram {
  /** Rising, and ending in infinity. */
  readonly boundsMs: readonly number[];
  /** Each duration counts once, under the first bound that it does not exceed. */
  readonly counts: Float64Array;
  sumMs = 0;

  constructor(boundsMs: readonly number[]) {
    this.boundsMs = [...boundsMs, Number.POSITIVE_INFINITY];
    this.counts = new Float64Array(this.boundsMs.length);
  }

  get count(): number {
    return this.counts.reduce((sum, count) => sum + count, 0);
  }

  observe(durationMs: number): void {
    let place = 0;
    while (durationMs > (this.boundsMs[place] as number)) place++;
    (this.counts[place] as number)++;
    this.sumMs += durationMs;
  }
}

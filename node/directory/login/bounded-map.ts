/** Forgets what was set longest ago, a quarter at a time, as finding a map's first key after many deletions is slow. */
export class BoundedMap<Value> extends Map<string, Value> {
  private readonly sizeMax: number;

  constructor(sizeMax: number) {
    super();
    this.sizeMax = sizeMax;
  }

  override set(key: string, value: Value): this {
    this.delete(key);
    if (this.size >= this.sizeMax) {
      for (const oldest of this.keys()) if (this.delete(oldest) && this.size <= this.sizeMax * 0.75) break;
    }
    return super.set(key, value);
  }
}

const SLOTS_MIN = 4;
/** A larger ring is given up once it is empty. */
const IDLE_SLOTS_MAX = 4096;

/**
 * What is out under each delivery id. Ids are consecutive, so they index a ring. A map that always changes keeps
 * replacing its table, and V8 then takes every message that passes through it into the old generation.
 */
export class Unsettled<Item extends object> {
  private size = 0;
  private ids: number[] = [];
  private items: (Item | undefined)[] = [];
  /** Those that the ring has come round to. */
  private overtaken: Map<number, Item> | undefined;

  /** The id must not be in use. */
  add(id: number, item: Item): void {
    if (++this.size > this.items.length) this.resize(Math.max(2 * this.items.length, SLOTS_MIN));
    this.place(id, item);
  }

  /** Takes out those from `first` to `span` after it, in that order. Ids wrap around at 2^32. */
  settle(first: number, span: number, each: (item: Item) => void): void {
    const take = (offset: number): void => {
      const item = this.take((first + offset) >>> 0);
      if (item) each(item);
    };
    if (span < this.items.length) for (let offset = 0; offset <= span; offset++) take(offset);
    else {
      const offsets = this.entries().map(([id]) => (id - first) >>> 0);
      for (const offset of offsets.filter((offset) => offset <= span).sort((a, b) => a - b)) take(offset);
    }
    if (this.size === 0 && this.items.length > IDLE_SLOTS_MAX) this.resize(0);
  }

  forget(isGone: (item: Item) => boolean): void {
    for (const [id, item] of this.entries()) if (isGone(item)) this.take(id);
  }

  private place(id: number, item: Item): void {
    const slot = id & (this.items.length - 1);
    const older = this.items[slot];
    if (older) this.overtaken = (this.overtaken ?? new Map()).set((this.ids[slot] as number) >>> 0, older);
    this.ids[slot] = id | 0;
    this.items[slot] = item;
  }

  private take(id: number): Item | undefined {
    const slot = id & (this.items.length - 1);
    let item = this.ids[slot] === (id | 0) ? this.items[slot] : undefined;
    if (item) this.items[slot] = undefined;
    else {
      item = this.overtaken?.get(id);
      this.overtaken?.delete(id);
    }
    if (item) this.size--;
    return item;
  }

  private entries(): [id: number, item: Item][] {
    const entries = [...(this.overtaken ?? [])];
    for (const [slot, item] of this.items.entries()) if (item) entries.push([(this.ids[slot] as number) >>> 0, item]);
    return entries;
  }

  private resize(slots: number): void {
    const entries = this.entries();
    this.ids = new Array(slots).fill(0);
    this.items = new Array(slots).fill(undefined);
    this.overtaken = undefined;
    for (const [id, item] of entries) this.place(id, item);
  }
}

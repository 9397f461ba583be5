import type { Content } from '../../message/index.ts';
import type { Entry } from './entry.ts';

/** The objects around each content. */
const ENTRY_OVERHEAD_BYTES = 300;

/** Contents that came in together share buffers, so their memory is freed together. */
export interface CacheGroup {
  entries: readonly Entry[];
  live: number;
  readonly bytes: number;
  aged: boolean;
}

/** Keeps the newest contents in memory, under one budget for all queues. */
export class ContentCache {
  private readonly bytesMax: number;
  /** Oldest first. */
  private readonly groups = new Set<CacheGroup>();
  private bytes = 0;

  constructor(bytesMax: number) {
    this.bytesMax = bytesMax;
  }

  get isHalfEmpty(): boolean {
    return this.bytes < this.bytesMax / 2;
  }

  /** Takes charge of entries whose `content` has just been set. */
  add(entries: readonly Entry[]): void {
    if (entries.length === 0) return;
    let bytes = 0;
    for (const entry of entries) bytes += (entry.content as Content).sections.length + ENTRY_OVERHEAD_BYTES;
    for (const oldest of this.groups) {
      if (this.bytes + bytes <= this.bytesMax) break;
      this.evict(oldest);
    }
    const group: CacheGroup = { entries, live: entries.length, bytes, aged: false };
    for (const entry of entries) entry.group = group;
    this.groups.add(group);
    this.bytes += bytes;
  }

  forget(entry: Entry): void {
    const { group } = entry;
    entry.content = undefined;
    entry.group = undefined;
    if (group && --group.live === 0) this.evict(group);
  }

  /** Evicts what has lain here since the previous call. A content may pin a larger buffer than it is charged for. */
  age(): void {
    for (const group of this.groups) {
      if (group.aged) this.evict(group);
      group.aged = true;
    }
  }

  private evict(group: CacheGroup): void {
    if (group.live > 0) {
      for (const entry of group.entries) {
        if (entry.group !== group) continue;
        entry.content = undefined;
        entry.group = undefined;
      }
    }
    group.entries = [];
    this.groups.delete(group);
    this.bytes -= group.bytes;
  }
}

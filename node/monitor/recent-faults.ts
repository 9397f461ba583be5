import type { Fault, FaultKind } from '../broker/index.ts';

const SLICES = 10;
const SUBJECTS_MAX = 3000;

interface Slice {
  readonly startedAt: number;
  lastAt: number;
  readonly faults: Map<string, Fault>;
}

/** The faults of the last few minutes. They are forgotten a tenth of the window at a time. */
export class RecentFaults {
  private readonly node: string;
  private slices: Slice[] = [];

  constructor(nodeKey: string) {
    this.node = nodeKey;
  }

  advance(faults: Iterable<Fault>, now: number, windowMs: number): void {
    this.slices = this.slices.filter(({ lastAt }) => now - lastAt < windowMs);
    for (const fault of faults) {
      let slice = this.slices.at(-1);
      if (!slice || now - slice.startedAt >= windowMs / SLICES) {
        slice = { startedAt: now, lastAt: now, faults: new Map() };
        this.slices.push(slice);
      }
      slice.lastAt = now;
      const hasRoom = slice.faults.size < SUBJECTS_MAX || slice.faults.has(`${fault.kind} ${fault.address}`);
      const address = hasRoom ? fault.address : this.node;
      merge(slice.faults, `${fault.kind} ${address}`, { ...fault, address });
    }
  }

  /** By address. */
  of(kind: FaultKind): Map<string, Fault> {
    const found = new Map<string, Fault>();
    for (const { faults } of this.slices) {
      for (const fault of faults.values()) if (fault.kind === kind) merge(found, fault.address, fault);
    }
    return found;
  }
}

function merge(faults: Map<string, Fault>, key: string, later: Fault): void {
  faults.set(key, { ...later, count: later.count + (faults.get(key)?.count ?? 0) });
}

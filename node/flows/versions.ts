import { revived } from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import type { Store } from '../store/index.ts';

export const VERSIONS_KEPT = 20;
const MARK = 'flow-version ';

export interface Version {
  readonly version: number;
  readonly at: string;
  readonly flow: FlowDefinition;
}

/** The latest versions of each flow, whether the config or the API brought them. */
export class Versions {
  private readonly store: Store;
  /** By the flow's key, the oldest first. */
  private readonly kept = new Map<string, Version[]>();

  constructor(store: Store) {
    this.store = store;
    const stored = [...store.marksUnder<Version>(MARK)].sort(([, left], [, right]) => left.version - right.version);
    for (const [name, version] of stored) {
      const key = name.slice(MARK.length, name.lastIndexOf(' '));
      const { entry: flow } = revived({ collection: 'flows', key, entry: version.flow });
      this.kept.set(key, [...this.of(key), { ...version, flow }]);
    }
  }

  of(key: string): readonly Version[] {
    return this.kept.get(key) ?? [];
  }

  /** Returns whether it is a new version. */
  record(key: string, flow: FlowDefinition): boolean {
    const latest = this.of(key).at(-1);
    if (latest && JSON.stringify(latest.flow) === JSON.stringify(flow)) return false;
    const version = { version: (latest?.version ?? 0) + 1, at: new Date().toISOString(), flow };
    const all = [...this.of(key), version];
    this.store.committer.mark(`${MARK}${key} ${version.version}`, version);
    this.erase(key, all.slice(0, -VERSIONS_KEPT));
    this.kept.set(key, all.slice(-VERSIONS_KEPT));
    return true;
  }

  /** Whoever gets a removed flow's address must not inherit its files. */
  keepOnly(flows: ReadonlyMap<string, unknown>): void {
    for (const [key, versions] of this.kept) {
      if (flows.has(key)) continue;
      this.erase(key, versions);
      this.kept.delete(key);
    }
  }

  private erase(key: string, versions: readonly Version[]): void {
    for (const { version } of versions) this.store.committer.mark(`${MARK}${key} ${version}`, null);
  }
}

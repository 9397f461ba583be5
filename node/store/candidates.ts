/** A table that is less alive than this, and stays so, has its survivors copied out. */
const SPARSE_SHARE = 0.25;
/** More would hold up the next checkpoint. */
export const TABLES_PER_TURN = 8;

export interface Occupancy {
  readonly id: number;
  readonly size: number;
  /** The bytes that are still wanted, if any are. */
  readonly live: number | null;
  /** Another's open transaction has read it. Such tables must not use up the turns of the rest. */
  readonly busy: boolean;
}

/** The SQL for `Occupancy.busy`, of a table given as a `regclass`. */
export function isBusy(table: string): string {
  return `coalesce(${table} IN (SELECT relation FROM pg_locks WHERE pid <> pg_backend_pid()
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())), false)`;
}

/** Numbered tables of bodies that may have lost some, and the rule for when one goes. */
export class Candidates {
  private readonly patienceMs: number;
  /** With the time at which each was first found sparse. */
  private readonly sparseSince = new Map<number, number | undefined>();

  /** `patienceMs` is how long a mostly dead table is given to empty by itself. */
  constructor(patienceMs: number) {
    this.patienceMs = patienceMs;
  }

  get ids(): number[] {
    return [...this.sparseSince.keys()];
  }

  add(id: number): void {
    this.sparseSince.set(id, this.sparseSince.get(id));
  }

  delete(id: number): void {
    this.sparseSince.delete(id);
  }

  /** Has the tables removed whose time has come. One that `remove` fails on is tried again the next time. */
  async judge(tables: readonly Occupancy[], remove: (id: number, isEmpty: boolean) => Promise<boolean>): Promise<void> {
    let turns = TABLES_PER_TURN;
    for (const { id, size, live, busy } of tables) {
      const since = this.sparseSince.get(id) ?? Date.now();
      this.sparseSince.set(id, since);
      if (busy) continue;
      const isDense = live !== null && live >= size * SPARSE_SHARE;
      const isDue = live === null || Date.now() - since >= this.patienceMs;
      if (isDense || (isDue && turns-- > 0 && (await remove(id, live === null)))) this.delete(id);
    }
  }
}

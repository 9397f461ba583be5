import { type Change, dials, hashPassword } from '../../directory/index.ts';

const HASHES_AT_ONCE = 2;

/** One that a move has `placed` stands even against the config, which may not have been edited yet. */
export type Stored = Change & { readonly placed?: boolean | undefined };

export function hasPassword({ collection, entry }: Change): boolean {
  return !dials(collection) && entry !== undefined && 'password' in entry && Boolean(entry.password);
}

/** Replaces each password with its verifier. */
export async function seal(
  changes: readonly Change[],
  onProgress?: (done: number, total: number) => void,
): Promise<Change[]> {
  const sealed = [...changes];
  const pending = [...changes.entries()].filter(([, change]) => hasPassword(change));
  const queue = pending.values();
  let done = 0;
  const work = async (): Promise<void> => {
    for (const [index, change] of queue) {
      const { password, ...rest } = change.entry as { password: string };
      sealed[index] = { ...change, entry: { ...rest, passwordHash: await hashPassword(password) } } as Change;
      onProgress?.(++done, pending.length);
    }
  };
  await Promise.all(Array.from({ length: HASHES_AT_ONCE }, work));
  return sealed;
}

/** JSON has no infinity, so an unlimited setting is stored as null. */
export function revived<Item extends Change>(change: Item): Item {
  const { entry } = change;
  if (!entry || !('queue' in entry) || !entry.queue) return change;
  const pairs = Object.entries(entry.queue).map(([name, value]) => [name, value ?? Number.POSITIVE_INFINITY]);
  return { ...change, entry: { ...entry, queue: Object.fromEntries(pairs) } };
}

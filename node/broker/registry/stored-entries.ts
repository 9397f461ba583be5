import { type Change, dials, hashPassword, secretsOf, withoutSecrets } from '../../directory/index.ts';
import type { Broker } from '../broker.ts';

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

/** Secrets that the node must present go to the vault, in the same commit. Without `stored` it removes both. */
export function writeStored({ store, vault }: Broker, name: string, stored: Stored | undefined): void {
  const entry = stored && dials(stored.collection) ? stored.entry : undefined;
  vault.put(name, entry && secretsOf(entry));
  store.committer.mark(name, entry ? { ...stored, entry: withoutSecrets(entry) } : (stored ?? null));
}

export function readStored(broker: Broker, name: string, json: string): Stored {
  const stored = revived<Stored>(JSON.parse(json));
  if (!stored.entry || !dials(stored.collection)) return stored;
  // Releases without the vault kept them in the entry.
  if (secretsOf(stored.entry)) writeStored(broker, name, stored);
  return { ...stored, entry: { ...stored.entry, ...broker.vault.get<object>(name) } } as Stored;
}

/** JSON has no infinity, so an unlimited setting is stored as null. */
export function revived<Item extends Change>(change: Item): Item {
  const { entry } = change;
  if (!entry || !('queue' in entry) || !entry.queue) return change;
  const pairs = Object.entries(entry.queue).map(([name, value]) => [name, value ?? Number.POSITIVE_INFINITY]);
  return { ...change, entry: { ...entry, queue: Object.fromEntries(pairs) } };
}

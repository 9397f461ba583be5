import {
  type Change,
  COLLECTIONS,
  Directory,
  type DirectoryDefinition,
  EVERYTHING,
  nameProblems,
  putting,
  referenceProblems,
} from '../../directory/index.ts';
import { addressKey } from '../../message/index.ts';
import type { Stored } from './stored-entries.ts';

/** The config's entries together with the stored ones. */
export interface Composition {
  readonly directory: Directory;
  /** The stored entries whose names the config gives to something else. */
  readonly conflicts: string[];
  /** Those that the config lists too. */
  readonly takenOver: readonly Stored[];
  /** The changes that keep what hung on a name that has left the config from passing to its next holder. */
  readonly entailed: readonly { readonly change: Change; readonly before: Change }[];
  /** The keys of the config's subscribers that live at another node now. */
  readonly movedAway: readonly string[];
}

export function compose(definition: DirectoryDefinition, stored: readonly Stored[]): Composition {
  const directory = new Directory(definition);
  const { entries } = directory;
  const movedAway: string[] = [];
  const conflicts: string[] = [];
  // First, as any stored entry may have taken the login name of one that has moved away.
  for (const { collection, key, placed } of stored) {
    if (!placed || (collection !== 'subscribers' && collection !== 'routes')) continue;
    directory.set({ collection: 'routes', key });
    const listed = collection === 'routes' && entries.subscribers.get(key);
    if (!listed) continue;
    directory.set({ collection: 'subscribers', key });
    movedAway.push(key);
    if (listed.mq) conflicts.push(`the move of ${key}: it has moved away, so no bridge can serve it here; remove it`);
  }
  const takenOver: Stored[] = [];
  for (const change of stored) {
    const { collection, key } = change;
    if (entries[collection].has(key)) takenOver.push(change);
    else {
      const [problem] = nameProblems(directory, change);
      if (problem) conflicts.push(`the stored ${COLLECTIONS[collection].noun} ${key}: ${problem.text}`);
      else directory.set(change);
    }
  }
  const entailed = stored
    .flatMap(
      (change) => (entries[change.collection].get(change.key) === change.entry && disowning(directory, change)) || [],
    )
    .map((change) => ({ change, before: directory.set(change) }));
  return { directory, conflicts, takenOver, entailed, movedAway };
}

/** A config may lack a name by mistake, so no subscriber is removed with it. */
function disowning(directory: Directory, stored: Change): Change | undefined {
  const { subscribers, routes, states } = directory.entries;
  const { collection, key, entry } = stored;
  if (!entry) return undefined;
  if (collection === 'tokens')
    return [...referenceProblems(directory, stored)].length > 0 ? { collection, key } : undefined;
  if (collection === 'subscribers') {
    const { address, createdBy } = entry;
    const former = states.get(key)?.state ?? 'active';
    if (createdBy === undefined || subscribers.has(createdBy) || former === 'suspended') return undefined;
    const reason = `Its maker has left the config; its state was ${former}`;
    return putting('states', { address, state: 'suspended', reason });
  }
  if (collection !== 'queues' && collection !== 'topics') return undefined;
  // One that has moved away by a route may come back.
  const isHeld = (name: string): boolean => subscribers.has(addressKey(name)) || routes.has(addressKey(name));
  const readers = entry.readers.filter((reader) => reader === EVERYTHING || isHeld(reader));
  return readers.length < entry.readers.length ? { collection, key, entry: { ...entry, readers } } : undefined;
}

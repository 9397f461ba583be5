import {
  COLLECTIONS,
  Directory,
  type DirectoryDefinition,
  nameProblems,
  referenceProblems,
} from '../../directory/index.ts';
import type { Stored } from './stored-entries.ts';

/** The config's entries together with the stored ones. */
export interface Composition {
  readonly directory: Directory;
  /** The stored entries whose names the config gives to something else. */
  readonly conflicts: string[];
  /** Those that the config lists too. */
  readonly takenOver: readonly Stored[];
  /** The tokens whose subjects have left the config. They must not pass to whoever gets such a name. */
  readonly orphans: readonly Stored[];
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
  const orphans = stored.filter(
    (change) => change.collection === 'tokens' && Array.from(referenceProblems(directory, change)).length > 0,
  );
  for (const { collection, key } of orphans) directory.set({ collection, key });
  return { directory, conflicts, takenOver, orphans, movedAway };
}

import { isDeepStrictEqual } from 'node:util';
import type { ChangeProblem } from '../broker/index.ts';
import { type Change, type Directory, type EntryProblem, hasRight, RIGHTS } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import type { Actor } from './route.ts';

const SUB_SUBSCRIBERS_MAX = 1000;
/** Every other key stays as it is. A verifier is not among them, as its maker chooses what it costs to check. */
const CHOSEN_KEYS = ['address', 'password', 'owner', 'contacts', 'rights', 'createdBy'];

/** Whether a subscriber has made the entry, or could make one under the key. */
export function ownsSubscriber({ kind, name }: Actor, { collection, key, entry }: Change): boolean {
  if (kind !== 'subscriber' || collection !== 'subscribers') return false;
  return entry ? entry.createdBy === addressKey(name) : key.startsWith(`${addressKey(name)}.`);
}

/** Why a subscriber may not make the change. */
export function subSubscriberProblems(actor: Actor, directory: Directory, change: Change): EntryProblem[] {
  const { name } = actor;
  const { key, entry } = change;
  const before = directory.entries.subscribers.get(key);
  const isOwn = ownsSubscriber(actor, { ...change, entry: before } as Change) && ownsSubscriber(actor, change);
  if (!isOwn || change.collection !== 'subscribers') {
    return [{ path: ['address'], text: `${name} may change only the subscribers that it has made below its address` }];
  }
  if (!entry) return [];
  const obstacle = before ? undefined : creationObstacle(actor, directory, key);
  if (obstacle) return [{ path: ['address'], text: obstacle }];
  const [was, is] = [before ?? {}, entry] as Record<string, unknown>[];
  const fixed = Object.keys({ ...was, ...is }).filter(
    (field) =>
      !CHOSEN_KEYS.includes(field) &&
      !isDeepStrictEqual(was?.[field], is?.[field]) &&
      !(field === 'passwordHash' && is?.passwordHash === undefined),
  );
  const own = directory.rightsOf(addressKey(name));
  const wider = RIGHTS.flatMap((right) =>
    [...(change.entry?.rights?.[right] ?? []).entries()]
      .filter(([, prefix]) => !hasRight(own, right, prefix))
      .map(([place, prefix]) => ({
        path: ['rights', right, place],
        text: `${name} has no right to ${right} over ${prefix}, and so cannot give it`,
      })),
  );
  return [...fixed.map((field) => ({ path: [field], text: 'only an administrator can set or change it' })), ...wider];
}

/** The faults in the `createdBy` of entries that are new, as from an export, or whose maker changes with them. */
export function makerProblems({ entries: { subscribers } }: Directory, changes: readonly Change[]): ChangeProblem[] {
  const changed = new Map(
    changes.flatMap(({ collection, key, entry }) => (collection === 'subscribers' ? [[key, entry] as const] : [])),
  );
  const faultOf = (key: string, makerKey: string): string | undefined => {
    const maker = (changed.has(makerKey) ? changed : subscribers).get(makerKey);
    if (!maker) return `${makerKey} is no subscriber here; add it first, or in the same file`;
    if (!key.startsWith(`${makerKey}.`)) return `${key} does not lie below ${makerKey}`;
    return maker.createdBy && `${makerKey} was made by a subscriber, and so cannot make others`;
  };
  return changes.flatMap(({ collection, key, entry }, index) => {
    const makerKey = collection === 'subscribers' ? entry?.createdBy : undefined;
    const text = makerKey && (!subscribers.has(key) || changed.has(makerKey)) && faultOf(key, makerKey);
    return text ? { index, kind: 'invalid', path: ['createdBy'], text } : [];
  });
}

function creationObstacle({ name }: Actor, { entries, routes, made }: Directory, key: string): string | undefined {
  const ownKey = addressKey(name);
  const maker = entries.subscribers.get(ownKey)?.createdBy;
  if (maker !== undefined) return `${name} was made by the subscriber ${maker}, and so cannot make others`;
  if (!routes.leadsTo({ key }, { kind: 'subscriber', name: ownKey })) {
    return `Messages to ${key} do not go to ${name}, so the address is not its own`;
  }
  if (made.get(ownKey).size < SUB_SUBSCRIBERS_MAX) return undefined;
  return `A subscriber may make ${SUB_SUBSCRIBERS_MAX} others; delete one`;
}

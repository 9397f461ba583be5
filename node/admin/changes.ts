import { type ChangeOptions, type ChangeProblem, ChangeRefusal } from '../broker/index.ts';
import { checkStoredTerminals } from '../config/index.ts';
import {
  type Change,
  COLLECTIONS,
  type Directory,
  type Entries,
  isUnder,
  loginHolder,
  scramWarning,
} from '../directory/index.ts';
import { Authority, checkStillHolds } from './authority.ts';
import { ApiError } from './errors.ts';
import { flowProblems, tableProblems } from './flow-checks.ts';
import type { ApiRequest } from './route.ts';
import { secretProblems } from './secret-checks.ts';
import { makerProblems } from './sub-subscribers.ts';

/**
 * Makes the changes as the request's actor, all or none. Throws a 403 or a `ChangeRefusal`; the problems of both have
 * the `index` of their change.
 */
export async function applyChanges(
  request: ApiRequest,
  changes: readonly Change[],
  options: Omit<ChangeOptions, 'actor'> = {},
): Promise<Change[]> {
  const { active, actor } = request;
  warnOfLogins(request, changes);
  warnOfStrays(request, changes);
  const precondition = (): void => {
    checkStillHolds(request.node, actor);
    const { directory } = active.broker;
    const authority = new Authority(actor, directory);
    const denied = changes.flatMap((change, index) => authority.problems(change).map((each) => ({ ...each, index })));
    if (denied.length > 0) throw ApiError.of(403, denied);
    options.precondition?.();
    const faults = [
      ...terminalProblems(directory, authority, changes),
      ...ldapProblems(request, changes),
      ...secretProblems(active.broker, changes),
      ...unstatedRoles(directory, changes),
      ...makerProblems(directory, changes),
      ...tableProblems(directory, authority, changes),
      ...unseenHolders(directory, authority, changes),
    ];
    if (faults.length > 0) throw new ChangeRefusal(faults);
  };
  if (changes.some(({ collection, entry }) => entry && (collection === 'flows' || collection === 'tables'))) {
    // Nothing is compiled for an actor who may not store it.
    precondition();
    const faults = await flowProblems(changes);
    if (faults.length > 0) throw new ChangeRefusal(faults);
  }
  return active.broker.registry.change(changes, { ...options, actor: actor.name, precondition });
}

/** The directory's own refusal would name the entry that has the login. */
function* unseenHolders(
  directory: Directory,
  authority: Authority,
  changes: readonly Change[],
): Iterable<ChangeProblem> {
  for (const [index, { collection, entry }] of changes.entries()) {
    if (!entry || !['admins', 'children', 'subscribers'].includes(collection)) continue;
    for (const field of [COLLECTIONS[collection].field, 'login']) {
      const name: string | undefined = Reflect.get(entry, field);
      const holder = name === undefined ? undefined : loginHolder(directory, name);
      if (
        !holder ||
        authority.sees({ ...holder, entry: directory.entries[holder.collection].get(holder.key) } as Change)
      )
        continue;
      yield { index, kind: 'conflict', path: [field], text: `${name} is taken as a login; choose another` };
    }
  }
}

export function warnOfLogins({ node, warnings }: ApiRequest, changes: readonly Change[]): void {
  const warning = scramWarning(node.authenticator, changes);
  if (warning && !warnings.includes(warning)) warnings.push(warning);
}

/** A subscriber may live away from its address, but one that is added so is more often a slip. The first is named. */
function warnOfStrays({ broker: { directory }, warnings }: ApiRequest, changes: readonly Change[]): void {
  const { node, entries, routes } = directory;
  for (const { collection, key, entry } of changes) {
    if (collection !== 'subscribers' || !entry || entries.subscribers.has(key)) continue;
    const { kind, name = '' } = routes.resolve({ key }) ?? {};
    const isChilds = kind === 'link' && entries.children.has(name) && isUnder(key, name);
    if (!isChilds && (kind === 'subscriber' || isUnder(key, node.key))) continue;
    const place = isChilds ? `in the branch of ${name}` : `outside ${node.text}`;
    warnings.push(`${entry.address} lies ${place}, so some nodes will not send its messages here without a route.`);
    return;
  }
}

function ldapProblems({ node }: ApiRequest, changes: readonly Change[]): ChangeProblem[] {
  if (node.authenticator.settings.ldap) return [];
  const text = 'it needs the section "ldap" in the config; add that';
  return changes.flatMap(({ entry }, index) =>
    entry && 'ldap' in entry && entry.ldap ? { index, kind: 'invalid', path: ['ldap'], text } : [],
  );
}

/** An admin without `roles` may do everything, which nobody is to get by an omission. One that is so already may stay. */
function* unstatedRoles({ entries }: Directory, changes: readonly Change[]): Iterable<ChangeProblem> {
  const text = 'an admin needs "roles"; [{ "role": "administrator", "readBodies": true }] allows everything';
  for (const [index, { collection, key, entry }] of changes.entries()) {
    if (collection !== 'admins' || !entry || entry.roles) continue;
    const before = entries.admins.get(key);
    if (!before || before.roles) yield { index, kind: 'invalid', path: ['roles'], text };
  }
}

function terminalProblems(directory: Directory, authority: Authority, changes: readonly Change[]): ChangeProblem[] {
  const stored = new Map<string, Entries['subscribers'] | undefined>();
  const places = new Map<string, number>();
  for (const [index, { collection, key, entry }] of changes.entries()) {
    if (collection !== 'subscribers') continue;
    stored.set(key, entry);
    places.set(key, index);
  }
  const nameOf = (key: string): string => (authority.over('auditor', key) ? key : 'another terminal');
  return checkStoredTerminals(directory, stored, nameOf).map(({ path: [key, ...path], text }) => ({
    index: places.get(key as string) as number,
    kind: 'invalid',
    path: ['stdp', ...(path as string[])],
    text,
  }));
}

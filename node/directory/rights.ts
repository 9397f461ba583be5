import { addressKey } from '../message/index.ts';

export const EVERYTHING = '*';

/** What a subscriber may do, each as address prefixes or `*`. */
export interface Rights {
  /** Without the key, anywhere. */
  readonly send?: readonly string[] | undefined;
  /** Queues besides its own and those that list it as a reader. */
  readonly receive?: readonly string[] | undefined;
  /** Topics besides those that list it as a reader. */
  readonly subscribe?: readonly string[] | undefined;
  readonly broadcast?: readonly string[] | undefined;
}

export type Right = keyof Rights;
export const RIGHTS: readonly Right[] = ['send', 'receive', 'subscribe', 'broadcast'];

/** Each may do all that those before it may. */
export const ROLES = ['auditor', 'operator', 'administrator'] as const;
export type Role = (typeof ROLES)[number];

export interface Grant {
  readonly role: Role;
  /** Without one, every address. */
  readonly branch?: string | undefined;
  readonly readBodies?: boolean | undefined;
}

export const ALL_ROLES: readonly Grant[] = [{ role: 'administrator', readBodies: true }];
/** What the admins of the nodes above may do here, unless the config says otherwise. */
export const DEFAULT_PARENT_ROLES: readonly Grant[] = [{ role: 'auditor' }];

/** Whether the name is the prefix or lies below it, by whole names. */
export function isUnder(name: string, prefix: string): boolean {
  if (prefix === EVERYTHING) return true;
  const [key, start] = [addressKey(name), addressKey(prefix)];
  return key.startsWith(start) && (key.length === start.length || key[start.length] === '.');
}

/** The key of the narrowest branch that holds all of these, if there is one. */
export function commonBranch(branches: readonly string[]): string | undefined {
  const [first = EVERYTHING] = branches;
  let key = first === EVERYTHING ? '' : addressKey(first);
  while (key && !branches.every((branch) => isUnder(branch, key))) key = key.replace(/\.?[^.]*$/, '');
  return key || undefined;
}

export function prefixesOf(rights: Rights | undefined, right: Right): readonly string[] {
  return rights?.[right] ?? (right === 'send' ? [EVERYTHING] : []);
}

export function hasRight(rights: Rights | undefined, right: Right, name: string): boolean {
  return prefixesOf(rights, right).some((prefix) => isUnder(name, prefix));
}

/** Whether `wider` allows all that `rights` does. */
export function includesRights(wider: Rights | undefined, rights: Rights | undefined): boolean {
  return RIGHTS.every((right) => prefixesOf(rights, right).every((prefix) => hasRight(wider, right, prefix)));
}

/** What both allow. */
export function commonRights(left: Rights | undefined, right: Rights | undefined): Rights {
  const common = (name: Right): string[] => [
    ...prefixesOf(left, name).filter((prefix) => hasRight(right, name, prefix)),
    ...prefixesOf(right, name).filter((prefix) => hasRight(left, name, prefix)),
  ];
  return Object.fromEntries(RIGHTS.map((name) => [name, common(name)]));
}

/** Whether some grant gives the role, or the reading of bodies, over an address, or with `*` over every one. */
export function permits(grants: readonly Grant[], need: Role | 'readBodies', address: string): boolean {
  return grants.some(
    ({ role, branch = EVERYTHING, readBodies }) =>
      (need === 'readBodies' ? readBodies : ROLES.indexOf(role) >= ROLES.indexOf(need)) && isUnder(address, branch),
  );
}

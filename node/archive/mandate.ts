import { DEFAULT_PARENT_ROLES, type Directory, type Grant, permits, tokenSubject } from '../directory/index.ts';

/** What a replay's rights come from: an admin's entry, an identity token, or what this node allows its parent. */
export type Mandate = { readonly kind: 'admin' | 'token'; readonly key: string } | { readonly kind: 'parent' };

/** Whether it still lets an operator read bodies at each of the addresses. */
export function covers(directory: Directory, mandate: Mandate, addresses: readonly string[]): boolean {
  const roles = rolesOf(directory, mandate);
  return addresses.every((address) => permits(roles, 'operator', address) && permits(roles, 'readBodies', address));
}

function rolesOf(directory: Directory, mandate: Mandate): readonly Grant[] {
  if (mandate.kind === 'parent') return directory.definition.parent?.roles ?? DEFAULT_PARENT_ROLES;
  const account = mandate.kind === 'token' ? tokenSubject(directory, mandate.key) : directory.account(mandate.key);
  return account?.principal.kind === 'admin' ? account.principal.roles : [];
}

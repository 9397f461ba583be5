import type { Account, Principal } from '../directory.ts';

/** The node's own interfaces, as a token's `services_access` names them. */
export const SERVICES = ['amqp', 'core', 'rest', 'api'] as const;
export type ServiceName = (typeof SERVICES)[number];

export interface LdapProof {
  readonly method: 'ldap';
  readonly id: string;
  /** What the user filter finds the person by. */
  readonly name: string;
  readonly dn: string;
  readonly passwordSetAt: number;
  /** The mapped groups of a person who has no entry. */
  readonly groups: readonly string[] | undefined;
  /** Set when the server no longer bears this out. */
  lapsed: boolean;
}

/** How a peer has proved itself. One account's proofs with the same `id` are revoked together. */
export type Proof =
  | { readonly method: 'password'; readonly id: 'password' }
  | { readonly method: 'certificate'; readonly id: string }
  | { readonly method: 'token'; readonly id: string; readonly expiresAt: number; readonly keyNumber: number }
  | LdapProof;

export interface ProvenAccount extends Account {
  readonly proof: Proof;
}

export const BY_PASSWORD: Proof = { method: 'password', id: 'password' };

/** Work that the node does on a subscriber's behalf has no proof, and lasts as a login by password would. */
export function proofOf(account: Account): Proof {
  return (account as Partial<ProvenAccount>).proof ?? BY_PASSWORD;
}

export function nameOfPrincipal(principal: Principal): string {
  return principal.kind === 'admin' ? principal.name : principal.address.text;
}

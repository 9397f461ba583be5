import { randomBytes, randomUUID } from 'node:crypto';
import { addressKey } from '../../message/index.ts';
import type { Account, Directory } from '../directory.ts';
import { digest, hasDigest } from '../passwords.ts';
import { nameOfPrincipal } from './proof.ts';

const IDENTITY_TOKEN = /^aos2_([\da-f-]{36})_[\w-]{43}$/;

/** An identity token, which buys access tokens for a subscriber or an admin. It is never changed. */
export interface IdentityToken {
  readonly id: string;
  /** A subscriber's address or an admin's name. */
  readonly subject: string;
  /** Which of the two, so that the token does not pass to the other with the name. */
  readonly kind?: 'subscriber' | 'admin' | undefined;
  readonly tokenHash: string;
  readonly description?: string | undefined;
  /** Without the key, all of the node's own. */
  readonly services?: readonly string[] | undefined;
  readonly claims?: Readonly<Record<string, unknown>> | undefined;
  readonly accessLifetimeMs?: number | undefined;
  readonly refreshLifetimeMs?: number | undefined;
  readonly createdAt?: string | undefined;
}

/** The token is to be shown once, and the entry stored. */
export function mintIdentityToken(terms: Omit<IdentityToken, 'id' | 'tokenHash' | 'createdAt'>): {
  token: string;
  entry: IdentityToken;
} {
  const id = randomUUID();
  const token = `aos2_${id}_${randomBytes(32).toString('base64url')}`;
  return {
    token,
    entry: { ...terms, id, tokenHash: digest(token).toString('hex'), createdAt: new Date().toISOString() },
  };
}

export function findIdentityToken({ entries }: Directory, token: string): IdentityToken | undefined {
  const entry = entries.tokens.get(IDENTITY_TOKEN.exec(token)?.[1] ?? '');
  return entry && hasDigest(token, Buffer.from(entry.tokenHash, 'hex')) ? entry : undefined;
}

/** Whom a token stands for. Another entry that has since taken the name as its `login` is not that one. */
export function tokenSubject(directory: Directory, id: string): Account | undefined {
  const subject = directory.entries.tokens.get(id)?.subject;
  const account = subject === undefined ? undefined : directory.account(subject);
  if (!account || account.principal.kind === 'child') return undefined;
  return addressKey(nameOfPrincipal(account.principal)) === account.key ? account : undefined;
}

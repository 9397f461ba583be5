import { createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import type { JWK } from 'jose';
import type { Store } from '../../store/index.ts';
import type { Directory } from '../directory.ts';
import { SIGNING_KEY, type Vault } from '../vault.ts';
import type { AccessTokens, TrustedKey } from './access-tokens.ts';

const PUBLIC_MARK = 'token public keys';
/** A wrong token is tried with each. */
const KEYS_MAX = 8;

export interface KeyedNode {
  readonly store: Store;
  readonly vault: Vault;
  readonly directory: Directory;
}

export interface SigningKey {
  readonly privateKey: KeyObject;
  /** Of the public key, as is `jwk`. */
  readonly pem: string;
  readonly jwk: JWK & { readonly kid: string };
}

interface StoredKey {
  readonly pem: string;
  readonly until?: number | undefined;
}

/**
 * The keys of access tokens, for one activation. The private key outlasts it only if the vault can seal it. Public keys
 * are stored as they are, so a token holds for its whole lifetime at whichever process is active next.
 */
export class SigningKeys {
  private readonly node: KeyedNode;
  private readonly tokens: AccessTokens;
  /** Those whose private halves are gone, newest first. */
  private retired: readonly TrustedKey[];
  private key: Promise<SigningKey> | undefined;

  constructor(node: KeyedNode, tokens: AccessTokens, tokenLifetimeMsMax: number) {
    this.node = node;
    this.tokens = tokens;
    const pem = node.vault.get<string>(SIGNING_KEY);
    const own = pem === undefined ? undefined : createPublicKey(pem);
    const stored = node.store.mark<StoredKey[]>(PUBLIC_MARK) ?? [];
    this.retired = stored
      .map(({ pem, until = Date.now() + tokenLifetimeMsMax }) => ({ publicKey: createPublicKey(pem), until }))
      .filter(({ publicKey, until }) => Date.now() < until && !own?.equals(publicKey))
      .slice(0, KEYS_MAX - 1);
    const keys = own ? [{ publicKey: own }, ...this.retired] : this.retired;
    if (stored.length + keys.length > 0) this.store(keys);
    tokens.trust(keys);
  }

  /** It is made at the first use. */
  current(): Promise<SigningKey> {
    if (this.key) return this.key;
    const stored = this.node.vault.get<string>(SIGNING_KEY);
    this.key = stored ? signingKeyOf(createPrivateKey(stored)) : this.make();
    return this.key;
  }

  /** No former key counts afterwards. */
  replace(actor: string): Promise<SigningKey> {
    this.key = Promise.resolve(this.key).then(() => this.make(actor));
    return this.key;
  }

  /** The current one comes first. */
  async published(): Promise<JWK[]> {
    const { jwk } = await this.current();
    const holding = this.retired.filter(({ until = 0 }) => Date.now() < until);
    return [jwk, ...(await Promise.all(holding.map(({ publicKey }) => jwkOf(publicKey))))];
  }

  /** Only a replacement has an `actor`. */
  private async make(actor?: string): Promise<SigningKey> {
    const { store, vault, directory } = this.node;
    const { privateKey, publicKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
    const key = await signingKeyOf(privateKey);
    if (actor !== undefined) {
      const address = directory.node.key;
      store.committer.audit({ actor, action: 'tokens.replace-key', target: key.jwk.kid, address, details: {} });
      this.retired = [];
    }
    const keys = [{ publicKey }, ...this.retired];
    vault.put(SIGNING_KEY, privateKey.export({ type: 'pkcs8', format: 'pem' }));
    this.store(keys);
    await store.guard(store.committer.flushed());
    this.tokens.trust(keys);
    return key;
  }

  private store(keys: readonly TrustedKey[]): void {
    const stored = keys.map(({ publicKey, until }): StoredKey => ({ pem: pemOf(publicKey), until }));
    this.node.store.committer.mark(PUBLIC_MARK, stored);
  }
}

async function signingKeyOf(privateKey: KeyObject): Promise<SigningKey> {
  const publicKey = createPublicKey(privateKey);
  return { privateKey, pem: pemOf(publicKey), jwk: await jwkOf(publicKey) };
}

function pemOf(publicKey: KeyObject): string {
  return publicKey.export({ type: 'spki', format: 'pem' }) as string;
}

async function jwkOf(publicKey: KeyObject): Promise<SigningKey['jwk']> {
  const { calculateJwkThumbprint, exportJWK } = await import('jose');
  const jwk = await exportJWK(publicKey);
  return { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: 'RS256', use: 'sig' };
}

import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { Refusal } from '../message/index.ts';
import type { Store } from '../store/index.ts';

const MARK = 'secret ';
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const NAMED_MAX = 5;

/** The one secret that the node can make anew. So it is never stored unsealed, and the lack of its key stops nothing. */
export const SIGNING_KEY = 'token key';

export const NO_SECRET_KEY =
  'the node stores a secret only when it can encrypt it; add "secrets: { key: ... }" to its config and reload';

/** The key is in the config, as that is what a pair shares and a restore needs, and what no database holds. */
export interface SecretSettings {
  readonly key: string;
  /** They only open, and what they open is sealed again with `key`. */
  readonly oldKeys?: readonly string[] | undefined;
  readonly discardUnreadable?: boolean | undefined;
}

/** A node without a key may have `plain` ones, which an earlier release stored. */
type Written = { readonly sealed: string } | { readonly plain: unknown };

interface Kept {
  readonly value: unknown;
  /** The one that it is sealed with. */
  readonly key: string | undefined;
}

/**
 * What the node must present again, and so cannot keep as a hash. Each is a mark of its own, which commits with the
 * marks that are written beside it.
 */
export class Vault {
  private readonly store: Store;
  private readonly kept = new Map<string, Kept>();
  private key: string | undefined;

  /** Throws a refusal if the keys do not open all that is stored. */
  constructor(store: Store, settings: SecretSettings | undefined) {
    this.store = store;
    const unreadable: string[] = [];
    for (const [mark, written] of store.marksUnder<Written>(MARK)) {
      const name = mark.slice(MARK.length);
      const kept = read(name, written, settings);
      if (kept) this.kept.set(name, kept);
      else if (name !== SIGNING_KEY) unreadable.push(name);
    }
    if (unreadable.length > 0) {
      if (!settings?.discardUnreadable) throw lacksKey(unreadable);
      for (const name of unreadable) store.committer.mark(MARK + name, null);
      store.committer.note(
        'secrets-discarded',
        `No key opened these secrets, so give them again: ${listOf(unreadable)}`,
      );
    }
    this.discardUnfitSigningKey();
    this.prepare(settings)();
    const exposed = this.hasKey ? [] : [...this.kept.keys()];
    if (exposed.length > 0) {
      const text = `These secrets lie unencrypted in the database and its backups, so add secrets.key: ${listOf(exposed)}`;
      store.committer.note('secrets-unencrypted', text);
    }
  }

  /** A secret that a user brings is to be refused without one. */
  get hasKey(): boolean {
    return this.key !== undefined;
  }

  /** Gives the function that takes up the settings. Throws a refusal if a restart with them would be refused. */
  prepare(settings: SecretSettings | undefined): () => void {
    const keys = keysOf(settings);
    const stranded = [...this.kept].flatMap(([name, { key }]) =>
      key === undefined || keys.includes(key) || name === SIGNING_KEY ? [] : name,
    );
    if (stranded.length > 0) throw lacksKey(stranded);
    return () => {
      this.key = settings?.key;
      for (const [name, { value, key }] of this.kept) if (key !== this.key) this.put(name, value);
    };
  }

  get<Value>(name: string): Value | undefined {
    return this.kept.get(name)?.value as Value | undefined;
  }

  /** The value is stored as JSON. Undefined removes it. */
  put(name: string, value: unknown): void {
    const { key } = this;
    const { committer } = this.store;
    if (value !== undefined) {
      this.kept.set(name, { value, key });
      const unsealed = name === SIGNING_KEY ? null : { plain: value };
      committer.mark(MARK + name, key === undefined ? unsealed : { sealed: seal(name, value, key) });
    } else if (this.kept.delete(name)) committer.mark(MARK + name, null);
  }

  /** To seal one that has lain open would not help, as the backups have it. */
  private discardUnfitSigningKey(): void {
    const { store } = this;
    if (this.kept.get(SIGNING_KEY)?.key !== undefined) return;
    // Releases without the vault kept it under its bare name.
    for (const mark of [MARK + SIGNING_KEY, SIGNING_KEY]) {
      const written = store.mark<{ readonly sealed?: string }>(mark);
      if (written === undefined) continue;
      store.committer.mark(mark, null);
      const cause = written.sealed ? 'no key in the config opens it' : 'it was stored unencrypted';
      const text = `The key that signs tokens is replaced, as ${cause}. Other services must fetch the public key again`;
      store.committer.note('token-key-replaced', text);
    }
    this.kept.delete(SIGNING_KEY);
  }
}

/** For a standby, which has no store: why it could not take over with these settings. `marksUnder` asks the database. */
export async function keyFault(
  marksUnder: <Value>(prefix: string) => Promise<Map<string, Value>>,
  settings: SecretSettings | undefined,
): Promise<string | undefined> {
  if (settings?.discardUnreadable) return undefined;
  const unreadable = [...(await marksUnder<Written>(MARK))].flatMap(([mark, written]) => {
    const name = mark.slice(MARK.length);
    return name === SIGNING_KEY || read(name, written, settings) ? [] : name;
  });
  return unreadable.length > 0 ? lacksKey(unreadable).message : undefined;
}

function read(name: string, written: Written, settings: SecretSettings | undefined): Kept | undefined {
  return 'sealed' in written ? open(name, written.sealed, keysOf(settings)) : { value: written.plain, key: undefined };
}

function keysOf(settings: SecretSettings | undefined): string[] {
  return settings ? [settings.key, ...(settings.oldKeys ?? [])] : [];
}

/** Each name has its own, so a secret cannot be copied to an entry that dials another server. */
function cipherKey(name: string, key: string): Buffer {
  return Buffer.from(hkdfSync('sha256', key, name, 'aos2 secret', 32));
}

function seal(name: string, value: unknown, key: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, cipherKey(name, key), nonce);
  const text = [cipher.update(JSON.stringify(value)), cipher.final()];
  return Buffer.concat([nonce, ...text, cipher.getAuthTag()]).toString('base64');
}

function open(name: string, sealed: string, keys: readonly string[]): Kept | undefined {
  const bytes = Buffer.from(sealed, 'base64');
  for (const key of keys) {
    try {
      const decipher = createDecipheriv(CIPHER, cipherKey(name, key), bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
      return { value: JSON.parse(text.toString()), key };
    } catch {
      // It is another key's.
    }
  }
  return undefined;
}

function listOf(names: readonly string[]): string {
  return (
    names.slice(0, NAMED_MAX).join(', ') + (names.length > NAMED_MAX ? ` and ${names.length - NAMED_MAX} more` : '')
  );
}

function lacksKey(names: readonly string[]): Refusal {
  const remedy =
    'Give that key in secrets.key or secrets.oldKeys. If it is lost, start with secrets.discardUnreadable: true';
  return new Refusal('in-use', `The config lacks the key of these stored secrets: ${listOf(names)}. ${remedy}`);
}

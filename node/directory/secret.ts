/** The ways in which an entry may log in. With none, it cannot. */
export interface Secret {
  /** At most one of these two is set. Only the config holds a plain password. */
  readonly password?: string | undefined;
  /** A SCRAM-SHA-256 verifier in PostgreSQL's notation. */
  readonly passwordHash?: string | undefined;
}

/** The keys whose values must never be shown. */
export const SECRET_KEYS: readonly string[] = ['password', 'passwordHash', 'tokenHash'];

export function withoutSecrets<Entry extends object>(entry: Entry): Partial<Entry> {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !SECRET_KEYS.includes(key))) as Partial<Entry>;
}

/** The ways in which an entry may log in. With none, it cannot. */
export interface Secret {
  /** At most one of these three is set. Only the config holds a plain password. */
  readonly password?: string | undefined;
  /** A SCRAM-SHA-256 verifier in PostgreSQL's notation. */
  readonly passwordHash?: string | undefined;
  readonly ldap?: boolean | undefined;
  /** Whether a verified client certificate in its name logs it in. */
  readonly certificate?: boolean | undefined;
  /** If given, only the certificates with these SHA-256 fingerprints do. */
  readonly fingerprints?: readonly string[] | undefined;
}

/** The keys whose values must never be shown. */
export const SECRET_KEYS: readonly string[] = ['password', 'passwordHash', 'tokenHash', 'token', 'tlsKey'];

export function withoutSecrets<Entry extends object>(entry: Entry): Partial<Entry> {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !SECRET_KEYS.includes(key))) as Partial<Entry>;
}

/** Undefined if it has none. */
export function secretsOf(entry: object): Record<string, unknown> | undefined {
  const pairs = Object.entries(entry).filter(([key, value]) => SECRET_KEYS.includes(key) && value !== undefined);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

export function canLogIn({ password, passwordHash, ldap, certificate }: Secret): boolean {
  return Boolean(password !== undefined || passwordHash !== undefined || ldap || certificate);
}

export function admitsCertificate({ certificate, fingerprints }: Secret, fingerprint: string): boolean {
  return certificate === true && (fingerprints?.includes(fingerprint) ?? true);
}

import { createHash, createHmac, pbkdf2, randomBytes, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';

export const ITERATIONS = 4096;
export const SALT_BYTES = 16;
const VERIFIER = /^SCRAM-SHA-256\$([1-9]\d{0,6}):([A-Za-z0-9+/]+=*)\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)$/;
/** Tables C.1.2 and B.1 of RFC 3454. */
const SPACES = /[\u00a0\u1680\u2000-\u200b\u202f\u205f\u3000]/g;
const INVISIBLE = /[\u00ad\u1806\u2060\ufeff]|\u034f|[\u180b-\u180d]|\u200c|\u200d|[\ufe00-\ufe0f]/g;

/** Sorting a run of accents takes quadratic time. */
const PREPARED_LENGTH_MAX = 1024;

export interface Salting {
  readonly salt: Buffer;
  readonly iterations: number;
}

export interface Verifier extends Salting {
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
}

/** Whether the text is a SCRAM-SHA-256 verifier in PostgreSQL's notation. */
export function isPasswordHash(text: string): boolean {
  return VERIFIER.test(text);
}

export function parseVerifier(passwordHash: string | undefined): Verifier | undefined {
  const [, iterations, ...parts] = VERIFIER.exec(passwordHash ?? '') ?? [];
  const [salt, storedKey, serverKey] = parts.map((part) => Buffer.from(part, 'base64'));
  return salt && storedKey && serverKey && { iterations: Number(iterations), salt, storedKey, serverKey };
}

export async function hashPassword(password: string): Promise<string> {
  const made = await deriveVerifier(password, { salt: randomBytes(SALT_BYTES), iterations: ITERATIONS });
  const [salt, storedKey, serverKey] = [made.salt, made.storedKey, made.serverKey].map((it) => it.toString('base64'));
  return `SCRAM-SHA-256$${ITERATIONS}:${salt}$${storedKey}:${serverKey}`;
}

/** Runs off the event loop. */
export async function deriveVerifier(password: string, { salt, iterations }: Salting): Promise<Verifier> {
  const salted = await promisify(pbkdf2)(prepared(password), salt, iterations, 32, 'sha256');
  return { salt, iterations, storedKey: digest(hmac(salted, 'Client Key')), serverKey: hmac(salted, 'Server Key') };
}

/** The mappings of SASLprep (RFC 4013). Like PostgreSQL, it refuses no character. */
export function prepared(password: string): string {
  if (password.length > PREPARED_LENGTH_MAX) return password;
  return password.replace(SPACES, ' ').replace(INVISIBLE, '').normalize('NFKC') || password;
}

export function digest(data: string | Buffer): Buffer {
  return createHash('sha256').update(data).digest();
}

export function hasDigest(data: string | Buffer, expected: Buffer): boolean {
  return timingSafeEqual(digest(data), expected);
}

export function hmac(key: Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

import { createHash, createHmac, pbkdf2, randomBytes, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import type { Secret } from './secret.ts';

const ITERATIONS = 4096;
const VERIFIER = /^SCRAM-SHA-256\$([1-9]\d{0,6}):([A-Za-z0-9+/]+=*)\$([A-Za-z0-9+/]{43}=):[A-Za-z0-9+/]{43}=$/;

/** Whether the text is a SCRAM-SHA-256 verifier in PostgreSQL's notation. */
export function isPasswordHash(text: string): boolean {
  return VERIFIER.test(text);
}

const proven = new WeakMap<Secret, Buffer>();

/** A verifier is worked out off the event loop, and only until it has matched. */
export async function matchesPassword(secret: Secret, offered: string): Promise<boolean> {
  const known = secret.password === undefined ? proven.get(secret) : digest(secret.password);
  if (known && timingSafeEqual(known, digest(offered))) return true;
  const [, iterations, salt, storedKey] = VERIFIER.exec(secret.passwordHash ?? '') ?? [];
  if (!iterations || !salt || !storedKey) return false;
  const keys = await deriveKeys(offered, Buffer.from(salt, 'base64'), Number(iterations));
  if (!timingSafeEqual(keys.storedKey, Buffer.from(storedKey, 'base64'))) return false;
  proven.set(secret, digest(offered));
  return true;
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  const { storedKey, serverKey } = await deriveKeys(password, salt, ITERATIONS);
  return `SCRAM-SHA-256$${ITERATIONS}:${salt.toString('base64')}$${storedKey.toString('base64')}:${serverKey.toString('base64')}`;
}

async function deriveKeys(
  password: string,
  salt: Buffer,
  iterations: number,
): Promise<{ storedKey: Buffer; serverKey: Buffer }> {
  const salted = await promisify(pbkdf2)(password.normalize('NFKC'), salt, iterations, 32, 'sha256');
  const keyed = (text: string): Buffer => createHmac('sha256', salted).update(text).digest();
  return { storedKey: digest(keyed('Client Key')), serverKey: keyed('Server Key') };
}

function digest(data: string | Buffer): Buffer {
  return createHash('sha256').update(data).digest();
}

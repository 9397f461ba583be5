import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { ConnectionOptions } from 'node:tls';
import { z } from 'zod';
import type { Dialling } from '../directory/index.ts';
import { EVERYTHING } from '../directory/index.ts';
import { parseAddress } from '../message/index.ts';
import { isLoopback, parseDuration } from '../notation/index.ts';
import { flag, scalar, section } from '../notation/shapes.ts';

const PEM_LENGTH_MAX = 2 ** 18;
const SENDERS_MAX = 1000;

export type Fault = (path: readonly (string | number)[], text: string) => void;

function pem(read: (text: string) => unknown, remedy: string): z.ZodType<string, string> {
  return scalar((text) => {
    try {
      if (text.length <= PEM_LENGTH_MAX && read(text)) return text;
    } catch {}
    throw new Error(remedy);
  }, 'string');
}

const certificates = pem((text) => new X509Certificate(text), 'give the certificates themselves, in PEM');

export const secret = z.string().regex(/^\P{Cc}{1,8192}$/u, 'use 1 to 8192 characters, on one line');

/** It stays as it was written, so that the entry can be shown and read again. */
export const duration = scalar((text) => {
  parseDuration(text, 100);
  return text;
});

export const senders = z
  .array(scalar((text) => (text === EVERYTHING ? text : parseAddress(text).text)))
  .max(SENDERS_MAX, `give at most ${SENDERS_MAX}`);

/** The keys of every entry that has the node dial another server. */
export const diallingKeys = {
  user: secret.optional(),
  password: secret.optional(),
  tls: section({
    ca: certificates,
    cert: certificates,
    serverName: z.string().regex(/^[\w.-]{1,253}$/, 'write a host name'),
  })
    .partial()
    .optional(),
  tlsKey: pem(createPrivateKey, 'give the private key itself, in PEM and with no passphrase').optional(),
  allowPlaintext: flag.optional(),
};

/** `urls` are each with its path in the entry, and `schemes` such as `['amqp', 'amqps']`. */
export function checkDialling(
  { user, password, tls, tlsKey, allowPlaintext }: Dialling,
  urls: readonly (readonly [path: readonly (string | number)[], text: string])[],
  [plain, secure]: readonly [string, string],
  fault: Fault,
): void {
  if (password !== undefined && user === undefined) fault(['user'], 'it is missing; a password needs a user');
  if (!tls?.cert !== !tlsKey)
    fault(tlsKey ? ['tls', 'cert'] : ['tlsKey'], 'it is missing; "tls.cert" and "tlsKey" go together');
  for (const [path, text] of urls) {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (!url?.hostname || ![`${plain}:`, `${secure}:`].includes(url.protocol)) {
      fault(path, `write ${secure}://host:port, or ${plain}://host:port for no TLS`);
    } else if (url.username || url.password)
      fault(path, 'a URL is shown to others; put the login into "user" and "password"');
    else if (url.protocol === `${secure}:`) continue;
    else if (tls) fault(path, `it would not use "tls"; write ${secure}://`);
    else if (!allowPlaintext && !isLoopback({ host: hostOf(url), port: 0 })) {
      const cause = `${url.hostname} is beyond loopback, and without TLS passwords and messages would cross the network in the clear`;
      fault(path, `${cause}; use ${secure}://, or set allowPlaintext: true`);
    }
  }
}

/** For a protocol that has no login by a name alone. */
export function checkLogin({ user, password }: Dialling, fault: Fault): void {
  if (user !== undefined && password === undefined) fault(['password'], 'it is missing; give it, or remove "user"');
}

export function faultsInto(context: z.RefinementCtx): Fault {
  return (path, message) => context.addIssue({ code: 'custom', path: [...path], message });
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[(.*)\]$/, '$1');
}

/** The server's certificate is always verified: against `tls.ca`, or else the public authorities. */
export function tlsOptionsOf({ tls: { ca, cert, serverName } = {}, tlsKey }: Dialling): ConnectionOptions {
  return {
    minVersion: 'TLSv1.2',
    rejectUnauthorized: true,
    ...(ca && { ca }),
    ...(cert && tlsKey && { cert, key: tlsKey }),
    ...(serverName && { servername: serverName }),
  };
}

import type { IncomingMessage } from 'node:http';
import type { Broker, Login } from '../broker/index.ts';
import { HttpError } from './errors.ts';

const PROVEN_MAX = 4096;
const CHALLENGE = ['WWW-Authenticate', 'Basic realm="aos2", charset="UTF-8"'];

/** Decides who is asking. A client presents its password every time, so a proven header is remembered. */
export class Gate {
  private readonly broker: Broker;
  private readonly proven = new Map<string, Login>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  recall({ headers }: IncomingMessage): Login | undefined {
    const login = this.proven.get(headers.authorization ?? '');
    return login?.isHonoured ? login : undefined;
  }

  async prove({ headers: { authorization = '' } }: IncomingMessage): Promise<Login> {
    const credentials = basicCredentials(authorization);
    const login = credentials && (await this.broker.admission.login(credentials.name, credentials.password));
    if (!login) throw new HttpError(401, "Log in with a subscriber's address or login, and its password", CHALLENGE);
    if (this.proven.size >= PROVEN_MAX) this.forget();
    this.proven.set(authorization, login);
    return login;
  }

  forget(): void {
    this.proven.clear();
  }
}

export function basicCredentials(authorization: string): { name: string; password: string } | undefined {
  const encoded = /^Basic +(\S+)$/i.exec(authorization)?.[1] ?? '';
  const [, name, password] = /^([^:]+):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  return name === undefined || password === undefined ? undefined : { name, password };
}

/** A browser adds the credentials that it has cached to a request that any page makes. */
export function refuseCrossSite({ headers: { origin, host, 'sec-fetch-site': site } }: IncomingMessage): void {
  const own =
    site === undefined
      ? origin === undefined || origin === `http://${host}` || origin === `https://${host}`
      : site === 'same-origin' || site === 'none';
  if (!own) throw new HttpError(403, 'A page of another site may not use this interface');
}

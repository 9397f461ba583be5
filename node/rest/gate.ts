import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { Broker, Login } from '../broker/index.ts';
import { Refusal } from '../message/index.ts';
import { HttpError } from './errors.ts';

/** A password may change in LDAP without the node's knowing. */
const REMEMBER_MS = 1000;

/** All of a request that its login depends on. */
export type Asking = Pick<IncomingMessage, 'socket' | 'headers'>;

interface Proven {
  readonly authorization: string | undefined;
  readonly login: Login;
  readonly until: number;
}

/**
 * Decides who is asking. A client presents its credentials every time, so proven ones are remembered, though only for
 * their connection: on any other, a guess that hit them would get past the brake.
 */
export class Gate {
  private readonly broker: Broker;
  private proven = new WeakMap<Socket, Proven>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  recall({ socket, headers }: Asking): Login | undefined {
    const known = this.proven.get(socket);
    if (!known || known.authorization !== headers.authorization) return undefined;
    return Date.now() < known.until && known.login.isHonoured ? known.login : undefined;
  }

  async prove(request: Asking): Promise<Login> {
    const { admission } = this.broker;
    const login = await admission.ofRequest(request as IncomingMessage);
    if (login instanceof Refusal)
      throw new HttpError(login.status, login.message, Object.entries(login.headers).flat());
    const proof = admission.proofOf(login);
    const until = Math.min(Date.now() + REMEMBER_MS, proof.method === 'token' ? proof.expiresAt : Infinity);
    this.proven.set(request.socket, { authorization: request.headers.authorization, login, until });
    return login;
  }

  forget(): void {
    this.proven = new WeakMap();
  }
}

/** A browser adds the credentials that it has cached to a request that any page makes. */
export function refuseCrossSite({ headers: { origin, host, 'sec-fetch-site': site } }: IncomingMessage): void {
  const own =
    site === undefined
      ? origin === undefined || origin === `http://${host}` || origin === `https://${host}`
      : site === 'same-origin' || site === 'none';
  if (!own) throw new HttpError(403, 'A page of another site may not use this interface');
}

import type { IncomingMessage } from 'node:http';
import type { Broker, Login } from '../broker/index.ts';
import { Refusal } from '../message/index.ts';
import { HttpError } from './errors.ts';

const PROVEN_MAX = 4096;
/** A password may change in LDAP without the node's knowing. */
const REMEMBER_MS = 1000;

/** Decides who is asking. A client presents its credentials every time, so proven ones are remembered. */
export class Gate {
  private readonly broker: Broker;
  private readonly proven = new Map<string, { readonly login: Login; readonly until: number }>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  recall(request: IncomingMessage): Login | undefined {
    const known = this.proven.get(this.broker.admission.credentialsOf(request));
    return known && Date.now() < known.until && known.login.isHonoured ? known.login : undefined;
  }

  async prove(request: IncomingMessage): Promise<Login> {
    const { admission } = this.broker;
    const credentials = admission.credentialsOf(request);
    const login = await admission.ofRequest(request);
    if (login instanceof Refusal)
      throw new HttpError(login.status, login.message, Object.entries(login.headers).flat());
    const proof = admission.proofOf(login);
    const until = Math.min(Date.now() + REMEMBER_MS, proof.method === 'token' ? proof.expiresAt : Infinity);
    if (this.proven.size >= PROVEN_MAX) this.forget();
    this.proven.set(credentials, { login, until });
    return login;
  }

  forget(): void {
    this.proven.clear();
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

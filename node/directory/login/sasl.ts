import type { Socket } from 'node:net';
import { Refusal } from '../../message/index.ts';
import type { Authenticator } from '../authenticator.ts';
import type { Change } from '../collections.ts';
import type { DirectoryDefinition } from '../definition.ts';
import { hmac, ITERATIONS, parseVerifier, SALT_BYTES, type Salting } from '../passwords.ts';
import type { Secret } from '../secret.ts';
import { Attempt } from './attempt.ts';
import { certificateOf } from './certificate.ts';
import { BY_PASSWORD, nameOfPrincipal, type ProvenAccount } from './proof.ts';
import { Scram } from './scram.ts';

export const PASSWORD_MECHANISMS = ['SCRAM-SHA-256', 'PLAIN'] as const;
export type PasswordMechanism = (typeof PASSWORD_MECHANISMS)[number];

/** A challenge, or the end: who the peer is, and the mechanism's last word to it. */
export type SaslStep = string | { readonly account: ProvenAccount; readonly data?: string | undefined };

const NOT_ASCII = /\P{ASCII}/u;
const SCRAM_WARNING =
  'A name or password is outside ASCII, which Qpid JMS refuses while the node offers SCRAM. Give that client ' +
  'amqp.saslMechanisms=PLAIN in its URL, or put "sasl: { mechanisms: [PLAIN] }" into the config';

const asciiConfigs = new WeakMap<DirectoryDefinition, boolean>();

/** The node's side of one SASL login (RFC 4422), without its framing. */
export class SaslExchange {
  readonly mechanisms: readonly string[];
  private readonly authenticator: Authenticator;
  private readonly socket: Socket;
  private readonly saltKey: () => Buffer;
  private scram: { readonly exchange: Scram; readonly salting: Salting } | undefined;
  private hasPrompted = false;

  /** `saltKey` gives names without a verifier a salt that stays the same, as a real one does. */
  constructor(authenticator: Authenticator, socket: Socket, saltKey: () => Buffer) {
    this.authenticator = authenticator;
    this.socket = socket;
    this.saltKey = saltKey;
    // A client that has a certificate takes EXTERNAL if it is offered, even when it has been given a password.
    this.mechanisms = [...(authenticator.certified(socket) ? ['EXTERNAL'] : []), ...passwordMechanisms(authenticator)];
  }

  /** Rejects with a refusal. */
  async step(mechanism: string, response: string): Promise<SaslStep> {
    const { authenticator, socket, mechanisms } = this;
    if (mechanism === 'EXTERNAL' && certificateOf(socket)) {
      return { account: await authenticator.ofCertificate(socket, response) };
    }
    if (!mechanisms.includes(mechanism)) {
      throw new Refusal('not-supported', `Give a user name and a password, with SASL ${mechanisms.join(' or ')}`);
    }
    if (this.scram) return this.finishScram(this.scram.exchange, this.scram.salting, response);
    if (response === '' && !this.hasPrompted) {
      this.hasPrompted = true;
      return '';
    }
    if (mechanism !== 'PLAIN') return this.beginScram(response);
    const [actAs, name = '', password = '', surplus] = response.split('\0');
    const isSound = surplus === undefined && (!actAs || actAs === name);
    return { account: await authenticator.ofPassword(name, isSound ? password : '', socket, 'amqp') };
  }

  private beginScram(clientFirst: string): string {
    const exchange = new Scram(clientFirst);
    const account = this.authenticator.directory().account(exchange.name);
    const { name } = new Attempt(this.socket, account ? nameOfPrincipal(account.principal) : exchange.name);
    const madeUp = { salt: hmac(this.saltKey(), name).subarray(0, SALT_BYTES), iterations: ITERATIONS };
    this.scram = { exchange, salting: parseVerifier(account?.secret.passwordHash) ?? madeUp };
    return exchange.challenge(this.scram.salting);
  }

  private async finishScram(exchange: Scram, salting: Salting, clientFinal: string): Promise<SaslStep> {
    const { authenticator } = this;
    const { passwords, tokens } = authenticator;
    const attempt = new Attempt(this.socket, exchange.name);
    exchange.answer(clientFinal);
    await authenticator.brake.enter(attempt);
    const entry = authenticator.directory().account(exchange.name);
    for (const token of entry ? [undefined, ...tokens.recentOf(nameOfPrincipal(entry.principal))] : []) {
      const verifier = entry && (await passwords.verifier(token ?? entry.secret, salting, attempt));
      const data = verifier && exchange.verify(verifier);
      if (!entry || !data) continue;
      const account = token ? tokens.accountOf(token, 'amqp') : { ...entry, proof: BY_PASSWORD };
      return { account: await authenticator.conclude(attempt, account), data };
    }
    return { account: await authenticator.conclude(attempt, undefined) };
  }
}

/**
 * The offer precedes the name, and clients that see SCRAM take it. It is left out where it would shut out someone
 * whom PLAIN lets in: LDAP needs the password itself, and the SCRAM of Qpid JMS takes only ASCII.
 */
function passwordMechanisms({ settings, directory }: Authenticator): readonly PasswordMechanism[] {
  if (settings.mechanisms) return settings.mechanisms;
  return !settings.ldap && isAscii(directory().definition) ? PASSWORD_MECHANISMS : ['PLAIN'];
}

/** For whoever stores these entries. They do not change the offer, or anyone could change it for all. */
export function scramWarning(authenticator: Authenticator, changes: readonly Change[]): string | undefined {
  if (!passwordMechanisms(authenticator).includes('SCRAM-SHA-256')) return undefined;
  const isUnfit = ({ collection, entry }: Change): boolean =>
    (collection === 'admins' || collection === 'subscribers') && entry !== undefined && !suitsScram(entry);
  return changes.some(isUnfit) ? SCRAM_WARNING : undefined;
}

function isAscii(definition: DirectoryDefinition): boolean {
  if (!asciiConfigs.has(definition)) {
    asciiConfigs.set(definition, [...(definition.admins ?? []), ...(definition.subscribers ?? [])].every(suitsScram));
  }
  return asciiConfigs.get(definition) as boolean;
}

function suitsScram({ name, login, password }: Secret & { name?: string; login?: string | undefined }): boolean {
  return !NOT_ASCII.test(`${name}${login}${password}`);
}

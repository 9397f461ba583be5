import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import {
  type Account,
  type Authenticator,
  certificateOf,
  LoginRefusal,
  type Proof,
  proofOf,
  SaslExchange,
  TokenIssuer,
} from '../../directory/index.ts';
import type { Refusal } from '../../message/index.ts';
import { doorway } from '../../socket/index.ts';
import type { Broker } from '../broker.ts';
import { Login } from './login.ts';
import { type Quota, Quotas } from './quota.ts';

const SALT_MARK = 'login salt';

/** Turns what a peer proves into a login, for one activation. A failure is a `LoginRefusal`, given as a value. */
export class Admission {
  readonly tokens: TokenIssuer;
  readonly quotas: Quotas;
  private readonly broker: Broker;
  private readonly authenticator: Authenticator;
  /** Whom each HTTP socket counts for: the last to have used it, as a proxy's serves many. */
  private readonly httpUsers = new WeakMap<Socket, Quota>();
  private saltKey: Buffer | undefined;

  constructor(broker: Broker, authenticator: Authenticator) {
    this.broker = broker;
    this.authenticator = authenticator;
    this.quotas = new Quotas(broker);
    this.tokens = new TokenIssuer(broker, authenticator);
    authenticator.openLogins = {
      accounts: () => [...broker.logins.keys()].map(({ account }) => account),
      refresh: () => broker.refresh(),
    };
  }

  /** Its account is then to be given to `admit`. */
  sasl(socket: Socket): SaslExchange {
    return new SaslExchange(this.authenticator, socket, () => this.storedSaltKey());
  }

  /** With no password, the client's certificate counts. */
  ofCore(name: string, password: string, socket: Socket): Promise<Login | LoginRefusal> {
    const { authenticator } = this;
    return this.settle(
      password === '' && (name === '' || certificateOf(socket))
        ? authenticator.ofCertificate(socket, name)
        : authenticator.ofPassword(name, password, socket, 'core'),
    );
  }

  async ofRequest(request: IncomingMessage): Promise<Login | LoginRefusal> {
    const login = await this.settle(this.authenticator.ofRequest(request, 'rest'));
    const { socket } = request;
    const former = this.httpUsers.get(socket);
    if (login instanceof LoginRefusal || former === login.quota || socket.closed) return login;
    const refusal = this.seat(login, socket);
    if (refusal) return new LoginRefusal('slowed', refusal.message, 1);
    if (former) former.count('connections', -1);
    else socket.once('close', () => this.httpUsers.get(socket)?.count('connections', -1));
    this.httpUsers.set(socket, login.quota);
    login.quota.count('connections', 1);
    return login;
  }

  /** Gives a socket its place among the node's connections, unless the node or the subscriber has too many. */
  seat({ quota, account }: Login, socket: Socket): Refusal | undefined {
    return quota.refusalOf('connections') ?? doorway.admit(socket, account.principal.kind !== 'subscriber');
  }

  admit(account: Account): Login | LoginRefusal {
    const hindrance = this.broker.hindrance(account.principal);
    if (hindrance) return new LoginRefusal('hindered', hindrance);
    return this.honours(account) ? new Login(this.broker, account) : new LoginRefusal('wrong', 'The login has changed');
  }

  proofOf({ account }: Login): Proof {
    return proofOf(account);
  }

  /** Whether a login still holds. */
  honours(account: Account): boolean {
    return this.authenticator.honours(account) && this.broker.hindrance(account.principal) === undefined;
  }

  /** Ends the browsers' sessions that no longer hold. */
  reviewSessions(): void {
    this.authenticator.sessions.keepOnly((account) => this.honours(account));
  }

  private settle(proving: Promise<Account>): Promise<Login | LoginRefusal> {
    return proving.then(
      (account) => this.admit(account),
      (error) => (error instanceof LoginRefusal ? error : Promise.reject(error)),
    );
  }

  private storedSaltKey(): Buffer {
    if (this.saltKey) return this.saltKey;
    const { store } = this.broker;
    const stored = store.mark<string>(SALT_MARK);
    this.saltKey = stored ? Buffer.from(stored, 'hex') : randomBytes(32);
    if (!stored) store.committer.mark(SALT_MARK, this.saltKey.toString('hex'));
    return this.saltKey;
  }
}

import type { Account, Authenticator } from '../directory/index.ts';
import type { Broker } from './broker.ts';
import { Login } from './login.ts';

/** Turns what a peer proves into a login, for one activation. */
export class Admission {
  private readonly broker: Broker;
  private readonly authenticator: Authenticator;

  constructor(broker: Broker, authenticator: Authenticator) {
    this.broker = broker;
    this.authenticator = authenticator;
  }

  async login(name: string, password: string): Promise<Login | undefined> {
    const account = await this.authenticator.authenticate(name, password);
    return account && this.honours(account) ? new Login(this.broker, account) : undefined;
  }

  /** Whether a login still holds. */
  honours(account: Account): boolean {
    return this.authenticator.honours(account) && this.broker.hindrance(account.principal) === undefined;
  }
}

import type { IncomingMessage } from 'node:http';
import type { Logger } from 'pino';
import type { Account, Directory } from './directory.ts';
import { LoginRefusal } from './login-refusal.ts';
import { matchesPassword } from './passwords.ts';

/** The config's keys for logins. */
export type LoginSettings = Record<never, never>;

/** Decides who a peer is. It lasts as long as the process, so admins can log in while there is no database. */
export class Authenticator {
  private readonly directory: () => Directory;

  constructor(directory: () => Directory, _log: Logger) {
    this.directory = directory;
  }

  /** Called at the start and at each reload. */
  configure(_settings: LoginSettings): void {}

  async authenticate(name: string, password: string): Promise<Account | undefined> {
    const account = this.directory().account(name);
    return account && password !== '' && (await matchesPassword(account.secret, password)) ? account : undefined;
  }

  /** Rejects with a `LoginRefusal`. */
  async ofRequest({ headers }: IncomingMessage): Promise<Account> {
    const encoded = /^Basic +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
    const [, name = '', password = ''] = /^([^:]+):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
    const account = await this.authenticate(name, password);
    if (!account) throw new LoginRefusal('wrong', 'The user name or the password is wrong');
    return account;
  }

  /** Whether what an earlier login proved still holds. */
  honours(earlier: Account): boolean {
    const account = this.directory().account(earlier.key);
    if (!account || identity(account) !== identity(earlier)) return false;
    const [now, then] = [account.secret, earlier.secret];
    return now.password === then.password && now.passwordHash === then.passwordHash;
  }

  close(): void {}
}

function identity({ principal }: Account): string {
  return principal.kind === 'admin' ? JSON.stringify(principal.roles) : `${principal.kind} ${principal.address.key}`;
}

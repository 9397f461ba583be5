import { readFile } from 'node:fs/promises';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import type { Client } from 'ldapts';
import type { Grant } from '../rights.ts';

type Library = typeof import('ldapts');

export interface LdapSettings {
  /** Tried in turn. */
  readonly servers: readonly { readonly url: string; readonly startTls: boolean }[];
  /** A PEM file. Without one, the system's roots are trusted. */
  readonly ca?: string | undefined;
  readonly bind?: { readonly dn: string; readonly password: string } | undefined;
  readonly base: string;
  readonly userFilter: string;
  readonly nameAttribute: string;
  readonly memberFilter: string;
  readonly groups: readonly { readonly dn: string; readonly roles: readonly Grant[] }[];
  readonly timeoutMs: number;
  readonly cacheMs: number;
  readonly recheckMs: number;
}

export interface Person {
  readonly dn: string;
  /** As the server spells it. */
  readonly name: string;
  /** In the server's own unit, and 0 if it does not tell. */
  readonly passwordSetAt: number;
}

/** Those of OpenLDAP, Active Directory and 389 Directory Server. */
const STANDING = ['pwdAccountLockedTime', 'pwdChangedTime', 'userAccountControl', 'pwdLastSet', 'nsAccountLock'];
/** Any other time is a lock-out, which a stranger's guesses can cause. */
const LOCKED_FOR_GOOD = '000001010000Z';
const ACCOUNT_DISABLED = 2;

/** One short connection to an LDAP server, so that a restart of the server leaves nothing to repair. */
export class LdapSession {
  private readonly library: Library;
  private readonly client: Client;
  private readonly settings: LdapSettings;

  /** Binds as the service and runs `work`, all within the timeout. */
  static async run<Result>(
    settings: LdapSettings,
    { url, startTls }: LdapSettings['servers'][number],
    work: (session: LdapSession) => Promise<Result>,
  ): Promise<Result> {
    const [library, ca] = await Promise.all([import('ldapts'), settings.ca && readFile(settings.ca)]);
    const host = new URL(url).hostname.replace(/^\[|\]$/g, '');
    const tls: ConnectionOptions = { host, rejectUnauthorized: true, ...(!isIP(host) && { servername: host }) };
    if (ca) tls.ca = ca;
    const isSecure = url.startsWith('ldaps:');
    let socket: Socket | undefined;
    // The library would dial again after a loss, and then send a password without StartTLS.
    const dial = (port: number): Socket => {
      if (socket) throw new Error('the server closed the connection');
      socket = (isSecure ? connectTls({ ...tls, port }) : connect({ host, port })).setNoDelay(true);
      return socket;
    };
    const dialler = isSecure ? { createSecureConnection: dial as never } : { createConnection: dial as never };
    const client = new library.Client({ url, ...dialler });
    const converse = async (): Promise<Result> => {
      if (startTls) await client.startTLS({ ...tls });
      if (settings.bind) await client.bind(settings.bind.dn, settings.bind.password);
      const result = await work(new LdapSession(library, client, settings));
      void client.unbind().catch(() => {});
      return result;
    };
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer within ${settings.timeoutMs} ms`)), settings.timeoutMs);
    });
    try {
      return await Promise.race([converse(), late]);
    } finally {
      clearTimeout(timer);
      socket?.destroy();
    }
  }

  private constructor(library: Library, client: Client, settings: LdapSettings) {
    this.library = library;
    this.client = client;
    this.settings = settings;
  }

  /** A name that fits several entries is nobody's, as is one that an administrator has disabled. */
  async find(name: string): Promise<Person | undefined> {
    const { base, userFilter, nameAttribute } = this.settings;
    const filter = this.fill(userFilter, { name });
    const attributes = [nameAttribute, ...STANDING];
    const { searchEntries } = await this.client.search(base, { filter, attributes, sizeLimit: 2 });
    const [entry, rival] = searchEntries;
    if (!entry || rival) return undefined;
    const first = (attribute: string): string | undefined => {
      const values = Object.entries(entry).find(([key]) => key.toLowerCase() === attribute.toLowerCase())?.[1];
      return [values ?? []].flat()[0]?.toString();
    };
    const [spelled, lockedAt, changedAt, control, lastSet, lock] = attributes.map(first);
    const isDisabled = lockedAt === LOCKED_FOR_GOOD || Number(control) & ACCOUNT_DISABLED || /^true$/i.test(lock ?? '');
    if (spelled === undefined || isDisabled) return undefined;
    return { dn: entry.dn, name: spelled, passwordSetAt: Number.parseFloat(changedAt ?? lastSet ?? '') || 0 };
  }

  /** Among the mapped ones. A group that has been deleted has no members. */
  async groupsOf(person: Person): Promise<string[]> {
    const filter = this.fill(this.settings.memberFilter, person);
    const searches = this.settings.groups.map(({ dn }) =>
      this.client.search(dn, { scope: 'base', filter, attributes: ['1.1'] }).then(
        ({ searchEntries }) => (searchEntries.length > 0 ? [dn] : []),
        (error) => (error instanceof this.library.NoSuchObjectError ? [] : Promise.reject(error)),
      ),
    );
    return (await Promise.all(searches)).flat();
  }

  /** Must come last, as it ends the service's bind. The password must not be empty: that is an anonymous bind. */
  async accepts({ dn }: Person, password: string): Promise<boolean> {
    const { ResultCodeError, BusyError, UnavailableError } = this.library;
    try {
      await this.client.bind(dn, password);
      return true;
    } catch (error) {
      // Servers differ in how they say "locked" or "expired", and one person's trouble is no outage.
      const isOutage = error instanceof BusyError || error instanceof UnavailableError;
      if (error instanceof ResultCodeError && !isOutage) return false;
      throw error;
    }
  }

  private fill(template: string, values: Partial<Pick<Person, 'name' | 'dn'>>): string {
    return template.replace(/\{(name|dn)\}/g, (_whole, key: 'name' | 'dn') =>
      this.library.Filter.escape(values[key] ?? ''),
    );
  }
}

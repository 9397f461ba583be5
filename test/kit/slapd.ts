import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Attribute, Change, Client } from 'ldapts';
import { expect, onTestFinished } from 'vitest';
import { freePort } from '../../node/cli/demo/ports.ts';
import { placeOf } from '../../scripts/system.js';
import { launch } from './processes.ts';
import { scratchDirectory } from './scratch.ts';

const { root, env } = placeOf('slapd');

export const BASE = 'dc=example,dc=org';
export const SERVICE = { dn: `cn=service,${BASE}`, password: 'the service password' };
const POLICY = `cn=policy,${BASE}`;
export const personDn = (name) => `cn=${name},${BASE}`;
export const groupDn = (name) => `cn=${name} group,${BASE}`;

/** Debian's slapd, on loopback, with a database that ends with the test. It takes an empty password as anonymous. */
export class Slapd {
  url;
  secureUrl;
  process;
  private readonly folder = scratchDirectory();

  /** `tls` as `TestPki.node` gives it. */
  static async start(tls = undefined) {
    const server = new Slapd();
    server.url = `ldap://127.0.0.1:${await freePort()}`;
    server.secureUrl = tls && `ldaps://127.0.0.1:${await freePort()}`;
    mkdirSync(join(server.folder, 'data'));
    const lines = [
      ...['core', 'cosine', 'inetorgperson'].map((name) => `include ${root}/etc/ldap/schema/${name}.schema`),
      ...(tls ? [`TLSCertificateFile ${tls.cert}`, `TLSCertificateKeyFile ${tls.key}`] : []),
      ...[`modulepath ${root}/usr/lib/ldap`, 'moduleload back_mdb', 'moduleload ppolicy', 'allow bind_anon_dn'],
      ...['database mdb', 'dbnosync'],
      ...[`suffix "${BASE}"`, `directory ${join(server.folder, 'data')}`],
      ...[`rootdn "${SERVICE.dn}"`, `rootpw "${SERVICE.password}"`, 'access to * by anonymous auth by * none'],
      ...['overlay ppolicy', `ppolicy_default "${POLICY}"`],
    ];
    writeFileSync(join(server.folder, 'slapd.conf'), `${lines.join('\n')}\n`);
    await server.run();
    await server.edit((client) => client.add(BASE, { objectClass: ['dcObject', 'organization'], o: 'Example' }));
    return server;
  }

  async run() {
    const urls = [this.url, this.secureUrl ?? []].flat().join(' ');
    const parameters = ['-d', 'stats', '-f', join(this.folder, 'slapd.conf'), '-h', urls];
    const process = launch(`${root}/usr/sbin/slapd`, parameters, { env });
    this.process = process;
    onTestFinished(async () => void (await process.signal('SIGKILL')));
    await expect.poll(() => this.edit(async () => true)).toBe(true);
  }

  stop() {
    return this.process.signal('SIGTERM');
  }

  /** The lines of its log that match. */
  logged(pattern) {
    return this.process
      .output()
      .stderr.split('\n')
      .filter((line) => pattern.test(line));
  }

  addPerson(name, password, uid = name) {
    const attributes = { objectClass: 'inetOrgPerson', sn: name, uid, userPassword: password };
    return this.edit((client) => client.add(personDn(name), attributes));
  }

  /** Three wrong passwords then lock an account. */
  addLockOut() {
    const policy = { pwdAttribute: 'userPassword', pwdLockout: 'TRUE', pwdMaxFailure: '3' };
    return this.edit((client) => client.add(POLICY, { objectClass: ['organizationalRole', 'pwdPolicy'], ...policy }));
  }

  addGroup(name, ...people) {
    const member = [SERVICE.dn, ...people.map(personDn)];
    return this.edit((client) => client.add(groupDn(name), { objectClass: 'groupOfNames', member }));
  }

  modify(dn, operation, type, value) {
    const modification = new Attribute({ type, values: [value] });
    return this.edit((client) => client.modify(dn, new Change({ operation, modification })));
  }

  async edit(work) {
    const client = new Client({ url: this.url });
    try {
      await client.bind(SERVICE.dn, SERVICE.password);
      return await work(client);
    } finally {
      await client.unbind();
    }
  }
}

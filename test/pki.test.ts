import { execFileSync, spawnSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PkiFolder } from '../node/cli/pki/folder.ts';
import { aos2 } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';

const DAY_MS = 86_400_000;

async function authority(...parameters) {
  const cwd = scratchDirectory();
  const file = (name) => join(cwd, 'pki', name);
  const pki = (...words) => aos2(['pki', ...words], { cwd });
  const tool = (program, ...words) => execFileSync(program, words, { cwd: file('.'), stdio: 'pipe' }).toString();
  const verifies = (name, ...words) =>
    spawnSync('openssl', ['verify', '-x509_strict', '-CAfile', file('ca.crt'), ...words, file(name)]).status === 0;
  const read = (name) => new X509Certificate(readFileSync(file(name)));
  const contents = () => readdirSync(file('.')).map((name) => [name, readFileSync(file(name), 'hex')]);
  expect(await pki('ca', ...parameters)).toMatchObject({ status: 0, stderr: '' });
  return { file, pki, tool, verifies, read, contents };
}

describe('aos2 pki', () => {
  it('makes certificates that OpenSSL accepts for their own purposes and hosts only', async () => {
    const { pki, verifies, read, file } = await authority('УЦ дороги');
    const hosts = ['--host', 'MSK.example.org, 10.1.0.5', '--host', '::ffff:10.1.0.6,::1,узел.example'];
    const made = await pki('node', 'RZD.MSK', ...hosts);
    expect(made.stdout).toMatch(/^Wrote pki\/RZD.MSK.crt, .*\nValid until \d{4}-/);
    expect(made.stdout).toContain(`Fingerprint ${read('RZD.MSK.crt').fingerprint256}`);
    await Promise.all([pki('subscriber', 'RZD.MSK:ASOUP'), pki('admin', '../дежурный')]);

    for (const purpose of ['sslserver', 'sslclient']) expect(verifies('RZD.MSK.crt', '-purpose', purpose)).toBe(true);
    const names = ['msk.example.org', new URL('http://узел.example').hostname, 'spb.example.org'];
    expect(names.map((name) => verifies('RZD.MSK.crt', '-verify_hostname', name))).toEqual([true, true, false]);
    const addresses = ['10.1.0.5', '::ffff:10.1.0.6', '::1', '10.1.0.7'];
    expect(addresses.map((ip) => verifies('RZD.MSK.crt', '-verify_ip', ip))).toEqual([true, true, true, false]);
    for (const [name, subject] of Object.entries({ 'RZD.MSK.ASOUP': 'RZD.MSK.ASOUP', '_._дежурный': '../дежурный' })) {
      expect(read(`${name}.crt`)).toMatchObject({ subject: `CN=${subject}`, issuer: 'CN=УЦ дороги', ca: false });
      expect(verifies(`${name}.crt`, '-purpose', 'sslclient')).toBe(true);
      expect(verifies(`${name}.crt`, '-purpose', 'sslserver')).toBe(false);
    }
    for (const name of ['ca.key', 'RZD.MSK.key', 'RZD.MSK.p12', 'RZD.MSK.password']) {
      expect(statSync(file(name)).mode & 0o777, name).toBe(0o600);
    }
    expect(made.stdout).not.toContain(readFileSync(file('RZD.MSK.password'), 'utf8').trim());
  });

  it('makes a key store and a trust store that Java and OpenSSL open', async () => {
    const { pki, tool, read } = await authority();
    await pki('subscriber', 'app');
    const list = (...words) => tool('keytool', '-J-Duser.language=en', '-list', '-keystore', ...words);
    const own = list('app.p12', '-storepass:file', 'app.password');
    expect(own).toContain('PrivateKeyEntry');
    expect(own).toContain(read('app.crt').fingerprint256);
    const trusted = list('ca.p12', '-storepass', 'anything');
    expect(trusted).toContain('trustedCertEntry');
    expect(trusted).toContain(read('ca.crt').fingerprint256);
    expect(tool('openssl', 'pkcs12', '-in', 'app.p12', '-passin', 'file:app.password', '-nodes')).toContain(
      'PRIVATE KEY',
    );
    expect(() => tool('openssl', 'pkcs12', '-in', 'app.p12', '-passin', 'pass:wrong', '-nodes')).toThrow();
  });

  it('renews a certificate and the CA with their keys and names, and keeps the old files', async () => {
    const { pki, verifies, read, file, tool } = await authority('УЦ', '--valid', '10d');
    await pki('node', 'N', '--host', 'n.example.org');
    const [old, oldAuthority] = [read('N.crt'), read('ca.crt')];
    expect(old.validTo).toBe(oldAuthority.validTo);

    expect((await pki('renew', 'ca')).status).toBe(0);
    expect(verifies('N.crt')).toBe(true);
    expect((await pki('renew', 'N', '--valid', '100d')).status).toBe(0);
    const renewed = read('N.crt');
    expect(Math.round((Date.parse(renewed.validTo) - Date.now()) / DAY_MS)).toBe(100);
    expect(renewed.publicKey.equals(old.publicKey)).toBe(true);
    expect(renewed.checkIssued(oldAuthority) && renewed.verify(oldAuthority.publicKey)).toBe(true);
    expect(verifies('N.crt', '-purpose', 'sslserver', '-verify_hostname', 'n.example.org')).toBe(true);
    const kept = (ending) => `N.${ending}.${old.serialNumber.toLowerCase()}.old`;
    expect(read(kept('crt')).raw).toEqual(old.raw);
    for (const name of ['N.p12', kept('p12')]) expect(statSync(file(name)).mode & 0o777).toBe(0o600);
    const stored = tool('openssl', 'pkcs12', '-in', 'N.p12', '-passin', 'file:N.password', '-nokeys', '-clcerts');
    expect(new X509Certificate(stored).raw).toEqual(renewed.raw);
  });

  it('refuses bad input with the remedy, and changes no file', async () => {
    const { pki, contents, file } = await authority();
    await pki('subscriber', 'N.A');
    const other = new PkiFolder(scratchDirectory());
    other.createAuthority('Other', DAY_MS);
    other.issue('client', 'stranger', DAY_MS);
    for (const ending of ['crt', 'key']) cpSync(other.path('stranger', ending), file(`stranger.${ending}`));
    const before = contents();
    const cases = [
      [['ca'], /ca.crt exists.*aos2 pki renew ca/],
      [['subscriber', 'N.A'], /N.A.crt exists.*aos2 pki renew N.A/],
      [['admin', 'ca'], /ca.crt exists/],
      [['subscriber', `N.${'A'.repeat(63)}`], /65 characters, and X.509 allows a name 64; give it a shorter "login"/],
      [['node', 'N'], /--host/],
      [['node', 'N', '--host', 'n.example.org:5671'], /with no port/],
      [['node', 'N', '--host', '0.0.0.0'], /clients do not dial 0.0.0.0/],
      [['admin', 'root', '--dir', 'elsewhere'], /make a CA with "aos2 pki ca"/],
      [['renew', 'N.B'], /N.B.crt.*check the name/],
      [['renew', 'stranger'], /signed by another CA/],
    ];
    for (const [words, text] of cases) {
      expect(await pki(...words), String(words)).toMatchObject({ status: 2, stderr: expect.stringMatching(text) });
    }
    expect(contents()).toEqual(before);
  });
});

import { randomBytes, randomUUID, X509Certificate } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import forge from 'node-forge';
import { causeOf, Failure } from '../../notation/index.ts';
import { shellWord } from '../terminal.ts';
import { certify, type Holder, newProfile, type Purpose, profileOf } from './certificates.ts';
import { keyStore, trustStore } from './stores.ts';

const { pki } = forge;

export const CA = 'ca';

const SECRET = 0o600;
const PUBLIC = 0o644;

type Ending = 'crt' | 'key' | 'p12' | 'password';
type File = readonly [path: string, content: string | Buffer, mode: number];

export interface Issued {
  readonly files: readonly string[];
  readonly expiresAt: Date;
  /** SHA-256. */
  readonly fingerprint: string;
}

/** A CA and what it has signed: `NAME.crt`, `NAME.key`, and the same as `NAME.p12` under `NAME.password`. */
export class PkiFolder {
  private readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  path(name: string, ending: Ending): string {
    return join(this.folder, `${name.replace(/^[.-]|[^\p{L}\p{N}._@-]/gu, '_')}.${ending}`);
  }

  createAuthority(title: string, validMs: number): Issued {
    this.checkFree(CA);
    const holder = certify(newProfile('ca', title), validMs);
    fs.mkdirSync(this.folder, { recursive: true });
    return create(holder, [this.keyFile(CA, holder), ...this.authorityFiles(holder)]);
  }

  issue(purpose: Exclude<Purpose, 'ca'>, name: string, validMs: number, hosts: readonly string[] = []): Issued {
    const authority = this.authority();
    this.checkFree(name);
    const holder = certify(newProfile(purpose, name, hosts), validMs, authority);
    const password = randomBytes(16).toString('hex');
    return create(holder, [
      this.keyFile(name, holder),
      [this.path(name, 'password'), `${password}\n`, SECRET],
      ...this.holderFiles(name, holder, authority, password),
    ]);
  }

  /** The key stays, so a node never meets a pair that is half new, and a renewed CA vouches for all that it did. */
  renew(name: string, validMs: number): Issued {
    const old = this.read(name, 'check the name and --dir');
    const authority = name === CA ? undefined : this.authority();
    const issuer = authority ?? old;
    if (!x509(old).verify(x509(issuer).publicKey)) {
      throw new Failure('badInput', `${this.path(name, 'crt')} was signed by another CA; renew it there`);
    }
    const holder = certify(profileOf(old), validMs, authority);
    const files = authority
      ? this.holderFiles(name, holder, authority, this.text(name, 'password', 'write a password into it').trim())
      : this.authorityFiles(holder);
    for (const [path, content, mode] of files) {
      const draft = `${path}.${randomUUID()}.part`;
      fs.writeFileSync(draft, content, { mode, flush: true });
      if (fs.existsSync(path)) fs.copyFileSync(path, `${path}.${old.certificate.serialNumber}.old`);
      fs.renameSync(draft, path);
    }
    return issued(holder, files);
  }

  private authority(): Holder {
    const authority = this.read(CA, 'make a CA with "aos2 pki ca", or name its folder with --dir');
    if (authority.certificate.validity.notAfter > new Date()) return authority;
    throw new Failure('badInput', `${this.path(CA, 'crt')} has expired; run "aos2 pki renew ${CA}" first`);
  }

  private read(name: string, remedy: string): Holder {
    const [certificate, key] = [this.text(name, 'crt', remedy), this.text(name, 'key', remedy)];
    try {
      const holder = { certificate: pki.certificateFromPem(certificate), key: pki.privateKeyFromPem(key) };
      if ((holder.certificate.publicKey as forge.pki.rsa.PublicKey).n.equals(holder.key.n)) return holder;
      throw new Error('they do not match');
    } catch (error) {
      const pair = `${this.path(name, 'crt')} and ${this.path(name, 'key')}`;
      throw new Failure('badInput', `${pair} must be a certificate and its unencrypted RSA key: ${causeOf(error)}`);
    }
  }

  private text(name: string, ending: Ending, remedy: string): string {
    try {
      return fs.readFileSync(this.path(name, ending), 'utf8');
    } catch (error) {
      throw new Failure('badInput', `${causeOf(error)}; ${remedy}`);
    }
  }

  private checkFree(name: string): void {
    const taken = (['crt', 'key', 'p12', 'password'] as const).map((end) => this.path(name, end)).find(fs.existsSync);
    if (!taken) return;
    const remedy = `Extend it with "aos2 pki renew ${shellWord(name)}", or move its files away to get a new key`;
    throw new Failure('badInput', `${taken} exists and was left as it is. ${remedy}`);
  }

  private keyFile(name: string, { key }: Holder): File {
    return [this.path(name, 'key'), pki.privateKeyInfoToPem(pki.wrapRsaPrivateKey(pki.privateKeyToAsn1(key))), SECRET];
  }

  private authorityFiles(authority: Holder): File[] {
    return [
      [this.path(CA, 'p12'), trustStore(authority.certificate), PUBLIC],
      [this.path(CA, 'crt'), x509(authority).toString(), PUBLIC],
    ];
  }

  private holderFiles(name: string, holder: Holder, authority: Holder, password: string): File[] {
    return [
      [this.path(name, 'p12'), keyStore(holder, authority, password), SECRET],
      [this.path(name, 'crt'), x509(holder).toString(), PUBLIC],
    ];
  }
}

function x509({ certificate }: Holder): X509Certificate {
  return new X509Certificate(pki.certificateToPem(certificate));
}

function create(holder: Holder, files: readonly File[]): Issued {
  for (const [path, content, mode] of files) fs.writeFileSync(path, content, { flag: 'wx', mode, flush: true });
  return issued(holder, files);
}

function issued(holder: Holder, files: readonly File[]): Issued {
  return {
    files: files.map(([path]) => path).sort(),
    expiresAt: holder.certificate.validity.notAfter,
    fingerprint: x509(holder).fingerprint256,
  };
}

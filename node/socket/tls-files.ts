import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { openPkcs12 } from './pkcs12.ts';

const FILE_BYTES_MAX = 2 ** 20;
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?/g;

/** Either `cert` and `key`, or `pkcs12`, or neither for one who only verifies others. */
export interface TlsFiles {
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly pkcs12?: string | undefined;
  /** Of the key or the PKCS#12 file. */
  readonly password?: string | undefined;
  readonly ca?: string | undefined;
}

/** What the files hold, found fit for use. */
export interface TlsMaterial {
  /** The holder's certificate first. Empty if there is none. */
  readonly chain: readonly X509Certificate[];
  readonly authorities: readonly X509Certificate[];
  /** As `node:tls` takes them. */
  readonly pem: { readonly cert?: string; readonly key?: string; readonly ca?: string };
}

/** The message gives the cause and the remedy, and quotes neither a key nor a password. */
export class TlsFault extends Error {
  readonly key: keyof TlsFiles;

  constructor(key: keyof TlsFiles, message: string) {
    super(message);
    this.key = key;
  }
}

export function loadTls(files: TlsFiles): TlsMaterial {
  const authorities = files.ca ? readAuthorities(files.ca) : [];
  const trust = files.ca ? { ca: authorities.join('') } : {};
  const [source, file] = files.pkcs12 ? (['pkcs12', files.pkcs12] as const) : (['cert', files.cert] as const);
  if (!file) return { chain: [], authorities, pem: trust };
  const { certificates, key } =
    source === 'pkcs12'
      ? readPkcs12(file, files.password)
      : { certificates: readCertificates(source, file), key: readKey(files.key ?? file, files.password) };
  const own = certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (!own) {
    const text = `the key does not match the certificate in ${file}; give the two that were made together`;
    throw new TlsFault(source === 'cert' ? 'key' : source, text);
  }
  checkDates(source, file, own);
  const chain = [own, ...certificates.filter((certificate) => certificate !== own)];
  const pem = { ...trust, cert: chain.join(''), key: String(key.export({ type: 'pkcs8', format: 'pem' })) };
  blaming(source, `TLS cannot use the certificate in ${file}; get another`, () => createSecureContext(pem));
  return { chain, authorities, pem };
}

/** Undefined unless the subject has exactly one. */
export function commonNameOf(certificate: X509Certificate): string | undefined {
  const name: unknown = certificate.toLegacyObject().subject?.CN;
  return typeof name === 'string' ? name : undefined;
}

/** An expired CA may stay in the file while its successor is phased in. */
function readAuthorities(file: string): X509Certificate[] {
  const authorities = readCertificates('ca', file);
  const roots = authorities.filter(({ subject, issuer }) => subject === issuer);
  if (!roots[0]) throw new TlsFault('ca', `${file} holds no root certificate; add that of the topmost CA`);
  if (!roots.some((root) => dateFault(root) === undefined)) checkDates('ca', file, roots[0]);
  return authorities;
}

export function readCertificates(key: 'cert' | 'ca', file: string): X509Certificate[] {
  const blocks = read(key, file).toString().match(PEM_CERTIFICATE);
  if (!blocks) throw new TlsFault(key, `${file} holds no certificate; give a PEM file with "BEGIN CERTIFICATE"`);
  return blaming(key, `a certificate in ${file} is damaged or cut short; copy the file again`, () =>
    blocks.map((block) => new X509Certificate(block)),
  );
}

function readKey(file: string, password: string | undefined): KeyObject {
  const key = read('key', file);
  const [blamed, text] = key.includes('ENCRYPTED')
    ? (['password', `the key in ${file} is encrypted, and its password is wrong or missing`] as const)
    : (['key', `${file} holds no whole private key; give a PEM file with "BEGIN PRIVATE KEY"`] as const);
  return blaming(blamed, text, () => createPrivateKey({ key, passphrase: password ?? '' }));
}

function readPkcs12(file: string, password: string | undefined): ReturnType<typeof openPkcs12> {
  const bytes = read('pkcs12', file);
  const text = `cannot open ${file}; check the password, which must be ASCII, and that it is a whole PKCS#12 key store`;
  return blaming('pkcs12', text, () => openPkcs12(bytes, password ?? ''));
}

function read(key: keyof TlsFiles, file: string): Buffer {
  return blaming(key, `cannot read ${file}; check the path and its permissions`, () => {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > FILE_BYTES_MAX) throw new Error('not a file of up to 1 MiB');
    return readFileSync(file);
  });
}

function checkDates(key: keyof TlsFiles, file: string, certificate: X509Certificate): void {
  const fault = dateFault(certificate);
  if (fault) throw new TlsFault(key, `the certificate in ${file} ${fault}`);
}

function dateFault({ validFrom, validTo }: X509Certificate): string | undefined {
  const [from, to] = [new Date(validFrom), new Date(validTo)];
  if (Date.now() > to.getTime()) return `expired on ${to.toISOString()}; renew it`;
  return Date.now() < from.getTime() ? `is valid only from ${from.toISOString()}; check the clock` : undefined;
}

function blaming<Result>(key: keyof TlsFiles, text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const { reason, code, message } = error as NodeJS.ErrnoException & { reason?: string };
    throw new TlsFault(key, `${text} (${reason ?? code ?? message})`);
  }
}

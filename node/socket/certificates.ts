import type { X509Certificate } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { commonNameOf, loadTls, type TlsFiles, type TlsMaterial } from './tls-files.ts';

const POLL_MS = 1000;
/** Files that were refused are tried again this seldom, as the clock alone may cure a certificate that is too new. */
const RETRY_POLLS = 30;

export interface CertificateStatus {
  /** The node's own, one that it sends along with that, or one that it trusts. */
  readonly role: 'node' | 'chain' | 'ca';
  readonly name: string;
  readonly serial: string;
  readonly expiresAt: string;
}

export interface TlsStatus {
  /** Those in use, which differ from the files while there is a `fault`. */
  readonly certificates: readonly CertificateStatus[];
  readonly fault?: string | undefined;
}

/** The node's certificate and the CAs that it trusts. They follow their files, and only new connections notice. */
export class Certificates {
  private readonly log: Logger;
  private files: TlsFiles = {};
  private material: TlsMaterial = loadTls({});
  private fault: string | undefined;

  constructor(files: TlsFiles | undefined, log: Logger) {
    this.log = log;
    this.prepare(files)();
  }

  /** The same object until something changes. */
  get current(): TlsMaterial {
    return this.material;
  }

  /** Reads the files or throws a `TlsFault`. The returned function puts them into force. */
  prepare(files: TlsFiles = {}): () => void {
    const material = loadTls(files);
    return () => {
      this.files = files;
      this.fault = undefined;
      if (isDeepStrictEqual(material.pem, this.material.pem)) return;
      this.material = material;
      this.log.info({ certificates: this.status()?.certificates }, 'certificates loaded');
    };
  }

  /** Polls, because a watch on a file misses the swap of a symbolic link above it, and sees nothing on NFS. */
  async follow(stop: AbortSignal): Promise<void> {
    let seen: string | undefined;
    for (let polls = 1; !stop.aborted; polls++) {
      const { cert, key, pkcs12, ca } = this.files;
      const stamps = String(await Promise.all([cert, key, pkcs12, ca].map((file) => file && stampOf(file))));
      if (stamps !== seen || (this.fault && polls % RETRY_POLLS === 0)) this.refresh();
      seen = stamps;
      await sleep(POLL_MS, undefined, { ref: false });
    }
  }

  /** Undefined without TLS. */
  status(): TlsStatus | undefined {
    const { chain, authorities } = this.material;
    const isTrusted = (sent: X509Certificate): boolean => authorities.some(({ raw }) => raw.equals(sent.raw));
    const certificates = [
      ...chain.flatMap((sent, index) => (index > 0 && isTrusted(sent) ? [] : describe(index ? 'chain' : 'node', sent))),
      ...authorities.map((authority) => describe('ca', authority)),
    ];
    return certificates.length > 0 ? { certificates, fault: this.fault } : undefined;
  }

  private refresh(): void {
    try {
      this.prepare(this.files)();
    } catch (error) {
      const cause = (error as Error).message;
      if (cause !== this.fault) this.log.warn({ cause }, 'certificates not reloaded; the previous ones stay in use');
      this.fault = cause;
    }
  }
}

function stampOf(file: string): Promise<string> {
  return stat(file).then(
    ({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`,
    () => 'missing',
  );
}

function describe(role: CertificateStatus['role'], certificate: X509Certificate): CertificateStatus {
  const { subject, serialNumber: serial, validTo } = certificate;
  return { role, name: commonNameOf(certificate) ?? subject ?? '', serial, expiresAt: new Date(validTo).toISOString() };
}

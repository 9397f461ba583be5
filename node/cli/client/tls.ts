import type { X509Certificate } from 'node:crypto';
import type { TlsOptions } from '../../../clients/typescript/index.ts';
import { Failure } from '../../notation/index.ts';
import {
  commonNameOf,
  loadTls,
  readCertificates,
  TlsFault,
  type TlsFiles,
  type TlsMaterial,
} from '../../socket/index.ts';

export interface TlsFileOptions {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** Reads `--ca`, `--cert` and `--key`, which are refused where they would have no effect. */
export function readTlsOptions({ ca, cert, key }: TlsFileOptions, secure: boolean): TlsMaterial {
  if (!secure && (ca || cert || key)) {
    throw new Failure('badInput', '--ca, --cert and --key need TLS: amqps:// or https://, or a config with "tls"');
  }
  if (key && !cert) throw new Failure('badInput', '--key needs --cert');
  try {
    return loadTls({ ca, cert, key });
  } catch (error) {
    if (!(error instanceof TlsFault)) throw error;
    throw new Failure('badInput', `--${error.key === 'password' ? 'key' : error.key}: ${error.message}`);
  }
}

/** How to verify the node that has these files. Its listener's address, such as 0.0.0.0, need not be in them. */
export function trustInOwnNode(files: TlsFiles | undefined): Pick<TlsOptions, 'ca' | 'hostName'> {
  const { ca, cert, pkcs12, password } = files ?? {};
  const authorities = ifReadable(() => (ca ? readCertificates('ca', ca) : []));
  const chain = ifReadable(() => (cert ? readCertificates('cert', cert) : loadTls({ pkcs12, password }).chain));
  const own = chain.find((certificate) => !certificate.ca) ?? chain[0];
  const known = [...authorities, ...chain];
  const hasRoot = known.some(
    (root) => root.subject === root.issuer && (!own || chain.some(({ issuer }) => issuer === root.subject)),
  );
  return { ca: hasRoot ? known.join('') : undefined, hostName: own && hostOf(own) };
}

/** Without a file the node is verified by what is left: `--ca` or the system's CAs, and the listener's address. */
function ifReadable(read: () => readonly X509Certificate[]): readonly X509Certificate[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof TlsFault) return [];
    throw error;
  }
}

function hostOf(certificate: X509Certificate): string | undefined {
  const [, host] = /(?:^|, )(?:DNS|IP Address):([^,]+)/.exec(certificate.subjectAltName ?? '') ?? [];
  return host?.replace('*', 'any') ?? commonNameOf(certificate);
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CA, PkiFolder } from '../node/cli/pki/folder.ts';
import { LOOPBACK } from './processes.ts';

const VALID_MS = 86_400_000;
const NAME = 'BENCH';

export interface ServerCertificate {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
  readonly pkcs12: string;
  readonly password: string;
}

/** The paths of a new certificate for loopback, of one kind for every broker. */
export function certifyIn(directory: string): ServerCertificate {
  const folder = new PkiFolder(join(directory, 'pki'));
  folder.createAuthority('Benchmark CA', VALID_MS);
  folder.issue('node', NAME, VALID_MS, [LOOPBACK]);
  return {
    ca: folder.path(CA, 'crt'),
    cert: folder.path(NAME, 'crt'),
    key: folder.path(NAME, 'key'),
    pkcs12: folder.path(NAME, 'p12'),
    password: readFileSync(folder.path(NAME, 'password'), 'utf8').trim(),
  };
}

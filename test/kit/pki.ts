import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { PkiFolder } from '../../node/cli/pki/folder.ts';

const DAY_MS = 86_400_000;

/** A CA for the tests of one file; make it at the top level. A name is certified once, when it is first asked for. */
export class TestPki {
  readonly directory = mkdtempSync(join(tmpdir(), 'aos2-test-pki-'));
  readonly folder = new PkiFolder(this.directory);
  readonly ca = this.folder.path('ca', 'crt');
  readonly trustStore = this.folder.path('ca', 'p12');

  constructor(title = 'Test CA') {
    afterAll(() => rmSync(this.directory, { recursive: true, force: true }));
    this.folder.createAuthority(title, DAY_MS);
  }

  /** The paths `cert`, `key` and `ca`, as the `tls` section takes them. */
  node(name, hosts = ['localhost', '127.0.0.1'], validMs = DAY_MS) {
    return this.issue('node', name, validMs, hosts);
  }

  client(name, validMs = DAY_MS) {
    return this.issue('client', name, validMs);
  }

  /** Of a name that has been certified. */
  keyStore(name) {
    const password = readFileSync(this.folder.path(name, 'password'), 'utf8').trim();
    return { pkcs12: this.folder.path(name, 'p12'), password };
  }

  /** The options of `node:tls` for a client with that name's certificate, or with none. */
  pem(name) {
    const files = name ? this.client(name) : { ca: this.ca };
    return Object.fromEntries(Object.entries(files).map(([option, file]) => [option, readFileSync(file)]));
  }

  private issue(purpose, name, validMs, hosts) {
    const files = { cert: this.folder.path(name, 'crt'), key: this.folder.path(name, 'key'), ca: this.ca };
    if (!existsSync(files.cert)) this.folder.issue(purpose, name, validMs, hosts);
    return files;
  }
}

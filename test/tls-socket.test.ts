import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect as connectPlain } from 'node:net';
import { join } from 'node:path';
import { connect } from 'node:tls';
import fc from 'fast-check';
import { pino } from 'pino';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Certificates, certifiedName, Listener, loadTls, TlsFault } from '../node/socket/index.ts';
import { TestPki } from './kit/pki.ts';
import { seed } from './kit/property-seed.ts';
import { scratchDirectory } from './kit/scratch.ts';

const pki = new TestPki();
/** It bears the same name, so only the signature tells the two apart. */
const stranger = new TestPki();

const openssl = (cwd, words) => execFileSync('openssl', words.split(' '), { cwd, stdio: 'pipe' });

/** A listener that greets with the name that it has verified, and then echoes. */
async function listen(files) {
  const lines = [];
  const log = pino({ level: 'debug' }, { write: (line) => lines.push(line) });
  const certificates = new Certificates(files, log);
  const echo = (socket) => {
    socket.on('error', () => {}).write(certifiedName(socket) ?? 'nobody');
    socket.pipe(socket);
  };
  const listener = new Listener(log, echo, certificates);
  const stop = new AbortController();
  void certificates.follow(stop.signal);
  onTestFinished(() => {
    stop.abort();
    listener.close();
  });
  const port = Number((await listener.listen('127.0.0.1', 0)).split(':')[1]);
  async function visit(options = {}) {
    const socket = connect({ host: '127.0.0.1', port, ...pki.pem(), ...options });
    onTestFinished(() => void socket.destroy());
    const [greeting] = await once(socket, 'data');
    return { socket, name: String(greeting), server: socket.getPeerCertificate().subject.CN };
  }
  return { port, certificates, visit, log: () => lines.join('') };
}

describe('a TLS listener', () => {
  it.each(['TLSv1.2', 'TLSv1.3'])('names only clients that its own CA vouches for, over %s', async (maxVersion) => {
    const { visit } = await listen(pki.node('N'));
    pki.client('expired', -1000);
    const shown = [pki.pem('N.A'), pki.pem('дежурный'), {}, pki.pem('expired'), stranger.pem('N.A')];
    const visits = await Promise.all(shown.map(({ cert, key }) => visit({ cert, key, maxVersion })));
    expect(visits.map(({ name }) => name)).toEqual(['N.A', 'дежурный', 'nobody', 'nobody', 'nobody']);
    for (const { socket } of visits) expect(String(await once(socket.end('still open'), 'data'))).toBe('still open');
  });

  it('does not trust the CA that comes in its own PKCS#12 file', async () => {
    stranger.node('N');
    for (const ca of [pki.ca, undefined]) {
      const { visit } = await listen({ ...stranger.keyStore('N'), ca });
      expect((await visit(stranger.pem('N.A'))).name).toBe('nobody');
      expect((await visit({ ...pki.pem('N.A'), ...stranger.pem() })).name).toBe(ca ? 'N.A' : 'nobody');
    }
  });

  it('refuses TLS 1.1, plain text and renegotiation, and ends a handshake that drags on', async () => {
    const { port, visit, log } = await listen(pki.node('N'));
    const slow = connectPlain(port, '127.0.0.1').on('error', () => {});
    slow.resume().write(Buffer.from('1603013000', 'hex'));
    const trickle = setInterval(() => slow.write('\x01'), 500);
    const ended = new Promise((resolve) => slow.on('close', resolve)).then(() => clearInterval(trickle));
    const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' };
    await expect(visit(old)).rejects.toThrow(/alert protocol version/);
    await once(connectPlain(port, '127.0.0.1').end('AMQP\x03\x01\x00\x00').resume(), 'close');
    const { socket } = await visit({ maxVersion: 'TLSv1.2' });
    socket.renegotiate({}, () => {});
    expect(String(await once(socket, 'error'))).toMatch(/no renegotiation/);
    await ended;
    expect(log()).toMatch(/unsupported protocol.*the peer does not speak TLS.*TLS handshake timeout/s);
  });
});

describe('certificates that follow their files', () => {
  it('keeps the old pair while the new one is half written, and open connections throughout', async () => {
    const folder = scratchDirectory();
    const files = { cert: join(folder, 'crt'), key: join(folder, 'key'), ca: pki.ca };
    for (const part of ['cert', 'key']) cpSync(pki.node('N')[part], files[part]);
    const { visit, certificates, log } = await listen(files);
    const { socket } = await visit();

    cpSync(pki.node('NEW').cert, files.cert);
    await expect.poll(() => certificates.status().fault).toMatch(/the key does not match/);
    const key = readFileSync(pki.node('NEW').key, 'utf8');
    writeFileSync(files.key, key.slice(0, 900));
    await expect.poll(log).toMatch(/holds no whole private key.*the previous ones stay in use/);
    expect((await visit()).server).toBe('N');

    writeFileSync(files.key, key);
    await expect.poll(async () => (await visit()).server).toBe('NEW');
    const { validTo, serialNumber: serial } = new X509Certificate(readFileSync(files.cert));
    expect(certificates.status()).toEqual({
      certificates: [
        { role: 'node', name: 'NEW', serial, expiresAt: new Date(validTo).toISOString() },
        expect.objectContaining({ role: 'ca', name: 'Test CA' }),
      ],
    });
    expect(String(await once(socket.end('still open'), 'data'))).toBe('still open');
    expect(log()).not.toContain(key.split('\n')[1]);
  });

  it('notices the swap of a linked folder, and then trusts the new CA only', async () => {
    const folder = scratchDirectory();
    const publish = (version, files) => {
      mkdirSync(join(folder, version));
      for (const [part, file] of Object.entries(files)) cpSync(file, join(folder, version, part));
      symlinkSync(version, join(folder, 'next'));
      renameSync(join(folder, 'next'), join(folder, '..data'));
    };
    publish('1', pki.node('N'));
    const files = { cert: join(folder, 'cert'), key: join(folder, 'key'), ca: join(folder, 'ca') };
    for (const [part, file] of Object.entries(files)) symlinkSync(join('..data', part), file);
    const { visit } = await listen(files);
    const before = await visit({ ...pki.pem('N.A'), maxVersion: 'TLSv1.2' });
    expect(before.name).toBe('N.A');

    publish('2', { ...pki.node('NEW'), ca: stranger.ca });
    rmSync(join(folder, '1'), { recursive: true });
    await expect.poll(async () => (await visit()).server).toBe('NEW');
    expect((await visit({ ...pki.pem('N.A'), session: before.socket.getSession() })).name).toBe('nobody');
    expect((await visit({ ...stranger.pem('N.A'), ...pki.pem() })).name).toBe('N.A');
  });
});

describe("other people's files", () => {
  it('serves an elliptic key behind an intermediate CA, from encrypted PEM and from PKCS#12', async () => {
    const cwd = scratchDirectory();
    const make = (name, rest) =>
      openssl(
        cwd,
        `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name} -keyout ${name}.key -out ${name}.crt ${rest}`,
      );
    make('root', '-nodes');
    make('middle', '-nodes -CA root.crt -CAkey root.key');
    make('leaf', '-passout pass:word -CA middle.crt -CAkey middle.key -addext subjectAltName=IP:127.0.0.1');
    const exporting =
      'pkcs12 -export -in leaf.crt -inkey leaf.key -certfile middle.crt -passin pass:word -passout pass:word';
    openssl(cwd, `${exporting} -out new.p12`);
    openssl(cwd, `${exporting} -legacy -out old.p12`);
    const read = (name) => readFileSync(join(cwd, name), 'utf8');
    writeFileSync(join(cwd, 'chain.crt'), read('leaf.crt') + read('middle.crt'));
    const pem = { cert: join(cwd, 'chain.crt'), key: join(cwd, 'leaf.key') };
    for (const files of [pem, { pkcs12: join(cwd, 'new.p12') }, { pkcs12: join(cwd, 'old.p12') }]) {
      const { visit, certificates } = await listen({ ...files, password: 'word' });
      expect((await visit({ ca: read('root.crt') })).server).toBe('leaf');
      expect(certificates.status().certificates.map(({ role }) => role)).toEqual(['node', 'chain']);
      expect(() => loadTls(files)).toThrow(/password/);
    }
    expect(() => loadTls({ ca: join(cwd, 'middle.crt') })).toThrow(/holds no root certificate/);
  });

  it('blames the right key for a file that is cut short anywhere', () => {
    const draft = join(scratchDirectory(), 'draft');
    const [pem, store] = [pki.node('N'), pki.keyStore('N')];
    const property = fc.property(fc.constantFrom('cert', 'key', 'ca', 'pkcs12'), fc.nat(), (key, cut) => {
      const files = key === 'pkcs12' ? store : pem;
      const whole = readFileSync(files[key]);
      writeFileSync(draft, whole.subarray(0, cut % (whole.length - 3)));
      expect(() => loadTls({ ...files, [key]: draft })).toThrow(
        expect.objectContaining({ constructor: TlsFault, key }),
      );
    });
    fc.assert(property, { seed });
  });
});

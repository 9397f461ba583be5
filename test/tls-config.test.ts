import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { planReload } from '../node/config/changes.ts';
import { loadConfig } from '../node/config/load.ts';
import { parseAmqpUrl } from '../node/notation/index.ts';
import { TestPki } from './kit/pki.ts';

const pki = new TestPki();
const TLS = 'tls: { cert: RZD.MSK.crt, key: RZD.MSK.key, ca: ca.crt }';
pki.node('RZD.MSK');
pki.node('OLD', ['localhost'], -1000);
pki.node('OTHER');

function load(...lines) {
  const file = join(pki.directory, 'node.yaml');
  writeFileSync(file, ['node: RZD.MSK', ...lines].join('\n'));
  return loadConfig(file, {});
}

describe('the tls section', () => {
  it('turns TLS on for the listeners that are not left plain, with paths from the config', () => {
    const { settings } = load(TLS, 'listen: { amqp: 0.0.0.0:5671, plain: [http] }');
    expect(settings).toMatchObject({ tls: pki.node('RZD.MSK'), tlsListeners: ['amqp', 'stdp'] });
    expect(load('tls: { ca: ca.crt }').settings.tlsListeners ?? []).toEqual([]);
    expect(parseAmqpUrl('amqps://[::1]')).toEqual({ host: '::1', port: 5671, secure: true });
  });

  it.each([
    [TLS, 'listen: { http: 0.0.0.0:80, plain: [http], allowPlaintext: true }'],
    [TLS, 'listen: { stdp: 0.0.0.0:8085, plain: [stdp] }\nstdp: { id: "(11 8000 5)00" }'],
    [TLS, 'parent: { node: RZD, urls: [amqps://rzd.example.org] }'],
    ['', 'parent: { node: RZD, urls: [amqps://rzd.example.org], password: x }'],
    ['', 'parent: { node: RZD, urls: [amqp://rzd.example.org], password: x, allowPlaintext: true }'],
  ])('accepts %s %s', (...lines) => {
    expect(load(...lines).settings.node).toBe('RZD.MSK');
  });

  it.each([
    ['tls: { cert: gone.crt, key: RZD.MSK.key }', /:2:\d+: tls.cert: cannot read .*gone.crt.*ENOENT/],
    ['tls: { cert: RZD.MSK.crt, key: OTHER.key }', /tls.key: the key does not match the certificate/],
    ['tls: { cert: RZD.MSK.key, key: RZD.MSK.crt }', /tls.cert: .* holds no certificate/],
    ['tls: { cert: OLD.crt, key: OLD.key }', /tls.cert: the certificate in .*OLD.crt expired on \d{4}-.*renew it/],
    ['tls: { pkcs12: RZD.MSK.p12, password: hunter2 }', /^(?!.*hunter2).*tls.pkcs12: cannot open .*check the password/],
    ['tls: { pkcs12: ca.p12 }', /tls.pkcs12: .*it holds 0 keys/],
    [
      'tls: { cert: RZD.MSK.crt, key: "-----BEGIN PRIVATE KEY-----MII" }',
      /^(?!.*MII).*tls.key: give the name of a file/,
    ],
    ['tls: { ca: . }', /tls.ca: cannot read .*not a file/],
    ['tls: { cert: RZD.MSK.crt }', /tls.key: it is missing/],
    ['tls: { cert: RZD.MSK.crt, pkcs12: RZD.MSK.p12 }', /tls.pkcs12: keep either/],
    ['tls: { password: x }', /tls.cert: it is missing/],
    [`${TLS}\nlisten: { http: 0.0.0.0:80, plain: [http] }`, /listen.http: .*beyond loopback.*out of listen.plain/],
    ['tls: { ca: ca.crt }\nlisten: { amqp: 0.0.0.0:5671 }', /listen.amqp: .*beyond loopback.*give a certificate/],
    [
      'parent: { node: RZD, urls: [amqps://a, amqp://b], password: x }',
      /urls\[1\]: b is beyond.*parent.allowPlaintext/,
    ],
    ['parent: { node: RZD, urls: [amqps://a] }', /parent.password: it is missing/],
    [`${TLS}\nparent: { node: RZD, urls: [amqps://a, amqp://localhost] }`, /parent.password: it is missing/],
    ['tls: { cert: OTHER.crt, key: OTHER.key }\nparent: { node: RZD, urls: [amqps://a] }', /it is for OTHER/],
  ])('refuses %s', (text, fault) => {
    expect(() => load(text)).toThrow(fault);
  });

  it('applies other files on a reload, and never takes TLS from a listener that runs', () => {
    const running = load(TLS);
    const other = planReload(running, load('tls: { cert: OTHER.crt, key: OTHER.key }'));
    expect(other.changes).toEqual({ applied: ['tls'], needRestart: [] });
    expect(other.next.settings.tls.cert).toBe(pki.node('OTHER').cert);
    const none = planReload(running, load());
    expect(none.changes).toEqual({ applied: [], needRestart: ['TLS of the listeners'] });
    expect(none.next.settings).toEqual(running.settings);
  });
});

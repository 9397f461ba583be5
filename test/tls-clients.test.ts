import { beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { LoginRefusal } from '../node/directory/index.ts';
import { Brake } from '../node/directory/login/brake.ts';
import { BUILD_TIMEOUT_MS, Driver, LANGUAGES } from './clients/drivers.ts';
import { Jms, messages, receive, useJms } from './jms/remote.ts';
import { PASSWORD } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import { TestNode } from './kit/tree.ts';

const pki = new TestPki();
const stranger = new TestPki('Stranger');

const SUBSCRIBERS = [
  { address: 'N.A', password: PASSWORD },
  { address: 'N.B', certificate: true },
];
const start = () => TestNode.start('N', { tls: pki.node('N'), subscribers: SUBSCRIBERS });
const failure = (code, message) => ({ code, message: expect.stringMatching(message) });

describe.each(Object.keys(LANGUAGES))('the %s client over TLS', (name) => {
  let language = null;
  beforeAll(async () => {
    language = await LANGUAGES[name]();
  }, BUILD_TIMEOUT_MS);

  function certified(holder, signer = pki) {
    const { cert, key } = signer.client(holder);
    const { pkcs12: p12, password: p12Password } = signer.keyStore(holder);
    return { password: '', ca: pki.ca, cert, key, p12, p12Password };
  }

  it('logs in by password and by certificate, and returns after a restart', async () => {
    const [sender, receiver, node] = [new Driver(language), new Driver(language), await start()];
    await sender.connect(node.url, 'N.A', { ca: pki.ca });
    await receiver.connect(`amqps://localhost:${node.port}`, 'N.B', certified('N.B'));
    await node.restart();
    const text = 'вагон '.repeat(50_000);
    await sender.call('send', { to: 'N.B', text });
    expect(await receiver.receive()).toMatchObject({ from: 'N.A', text });
  });

  it('tries again when the node cannot check its login for now', async () => {
    const [driver, node] = [new Driver(language), await start()];
    await driver.connect(node.url, 'N.A', { ca: pki.ca });
    const enter = vi.spyOn(Brake.prototype, 'enter').mockRejectedValueOnce(new LoginRefusal('slowed', 'Try again', 1));
    onTestFinished(() => enter.mockRestore());
    await node.restart();
    await driver.call('send', { to: 'N.B', text: 'back' });
    expect(enter).toHaveBeenCalledTimes(2);
  });

  it("trusts the system's CAs only while it has none of its own", async () => {
    const properties = { 'javax.net.ssl.trustStore': pki.trustStore };
    const env = { SSL_CERT_FILE: pki.ca, NODE_EXTRA_CA_CERTS: pki.ca };
    const [driver, node] = [new Driver(language, { env, properties }), await start()];
    const { ca: _, ...holder } = certified('N.B');
    for (const [user, options] of Object.entries({ 'N.A': {}, 'N.B': holder })) {
      await driver.connect(node.url, user, options);
      const attempt = driver.connect(node.url, user, { ...options, ca: stranger.ca });
      await expect(attempt).rejects.toMatchObject(failure('disconnected', /certific/));
    }
  });

  it('trusts no other CA or host, and is refused with a certificate that the node does not know', async () => {
    const [driver, node] = [new Driver(language), await start()];
    const attempt = (options, url = node.url) => expect(driver.connect(url, 'N.A', options)).rejects;
    await attempt({}).toMatchObject(failure('disconnected', /certific/));
    await attempt({ ca: stranger.ca }).toMatchObject(failure('disconnected', /certific/));
    await attempt({ ca: pki.ca }, `amqp://127.0.0.1:${node.port}`).toMatchObject(failure('invalid', /amqps/));
    await attempt({ ca: pki.ca, password: '' }).toMatchObject(failure('invalid', /password or a certificate/));
    await attempt(certified('N.UNKNOWN')).toMatchObject(failure('refused', /check the name and the certificate/));
    await attempt(certified('N.B', stranger)).toMatchObject(failure('refused', /check the name and the certificate/));
    await node.reload({ tls: pki.node('ELSEWHERE', ['elsewhere.example.org']) });
    await attempt({ ca: pki.ca }).toMatchObject(failure('disconnected', /altnames|alternative names|verify failed/));
  });
});

describe('JMS over TLS', () => {
  useJms();
  const URLS = {
    Core: (port, trust, own) =>
      `tcp://localhost:${port}?sslEnabled=true&trustStorePath=${trust}${own ? `&keyStorePath=${own.pkcs12}&keyStorePassword=${own.password}` : ''}`,
    Qpid: (port, trust, own) =>
      `amqps://localhost:${port}?transport.trustStoreLocation=${trust}${own ? `&transport.keyStoreLocation=${own.pkcs12}&transport.keyStorePassword=${own.password}` : ''}`,
  };

  async function open(url, user, password) {
    const jms = new Jms();
    jms.connection = await (await (await messages.provider(url, user, password)).factory(null)).createConnection();
    onTestFinished(() => jms.close().catch(() => {}));
    jms.session = await jms.connection.createSession(false, 1);
    await jms.connection.start();
    return jms;
  }

  it.each(Object.keys(URLS))('serves %s with the stores of aos2 pki', async (client) => {
    const node = await start();
    const { port } = node;
    pki.client('N.B');
    const body = 'вагон '.repeat(50_000);
    await (await open(URLS[client](port, pki.trustStore), 'N.A', PASSWORD)).send('N.B', body);
    const holder = await open(URLS[client](port, pki.trustStore, pki.keyStore('N.B')), null, null);
    expect((await receive(await holder.consumer('N.B'))).body).toBe(body);
    await expect(open(URLS[client](port, stranger.trustStore), 'N.A', PASSWORD)).rejects.toThrow();
    await node.reload({ tls: pki.node('ELSEWHERE', ['elsewhere.example.org']) });
    await expect(open(URLS[client](port, pki.trustStore), 'N.A', PASSWORD)).rejects.toThrow();
  });
});

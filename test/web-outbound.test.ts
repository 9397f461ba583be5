import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import rhea from 'rhea';
import soap from 'soap';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Calls } from '../node/connectors/web/calls.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import './kit/property-seed.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { basic, httpAs, startServer } from './rest-kit.ts';
import { WSDL } from './web/kit.ts';

const pki = new TestPki();
const QUICK = { retryDelayMs: 1, retryDelayMaxMs: 50 };
const TEXT = { 'Content-Type': 'text/plain; charset=utf-8' };

/** `answer` gives `[status, headers, body]`, or nothing for an echo. */
async function startEcho(answer = () => undefined) {
  const calls = [];
  const url = await startServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const call = {
      method: request.method,
      url: request.url,
      headers: request.headers,
      text: bytes.toString(),
      at: Date.now(),
    };
    const [status = 200, headers = TEXT, body = bytes] = (await answer(call, calls.push(call), request)) ?? [];
    response.writeHead(status, headers).end(body);
  });
  return { url, calls, texts: () => calls.map(({ text }) => text) };
}

async function start(service, settings = {}) {
  const node = await TestNode.start('N', { services: [{ address: 'N.WEB', queue: QUICK, ...service }], ...settings });
  return { node, a: await node.login('A') };
}

async function listening(server) {
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

const asking = (body, application_properties) => ({ body, application_properties });
const askingAt = (reply_to) => ({ body: reply_to, reply_to });

describe('a message to a web service', () => {
  test('from across the tree is a call, whose answer goes to its reply-to or its sender', async () => {
    const { url, calls } = await startEcho(({ text }) => (text === 'Тула' ? [404, { ...TEXT, ETag: 'e' }] : [200, {}]));
    const service = { address: 'R.WEB', url: `${url}/v1?key=1`, methods: ['POST', 'GET'], subPaths: true };
    const services = [{ ...service, user: 'app', password: 'тайна', headers: { Accept: 'text/csv', Link: 'own' } }];
    const [, leaf] = await startTree(['R', 'R.L'], (name) => (name === 'R' ? { services } : {}));
    const a = await leaf.login('A');
    const properties = { http_accept: 'a/b', http_if_match: 'x\r\nHost: y', http_authorization: 'z', private: 'hush' };
    Object.assign(properties, { http_link: 'hush', http_content$language: 'hush', http_content$location: 'hush' });
    await a.send('R.WEB', { ...asking('Тула', properties), message_id: 'm1', reply_to: 'R.L.B' });
    const [answer] = await (await leaf.login('B')).receive('R.L.B');
    expect(answer).toMatchObject({ body: 'Тула', message: { correlation_id: 'm1' } });
    expect(answer.properties).toMatchObject({ stmq_from: 'R.WEB', http_status: 404, http_etag: 'e' });
    expect(calls[0]).toMatchObject({ method: 'POST', url: '/v1?key=1' });
    expect(calls[0].headers).toMatchObject({ authorization: basic('app', 'тайна'), accept: 'text/csv' });
    expect(JSON.stringify(calls[0].headers)).not.toMatch(/hush|if-match/);

    const large = randomBytes(2 ** 21);
    const get = asking('', { http_method: 'get', http_path: '/вагон 1', http_query: 'a=b c#' });
    await a.send('R.WEB', get, { body: rhea.message.data_section(large) });
    expect((await a.receive('R.L.A', 2))[1].body.content.equals(large)).toBe(true);
    expect(calls[1]).toMatchObject({ method: 'GET', url: `/v1/${encodeURI('вагон 1')}?key=1&a=b%20c%23` });
  });

  test('keeps its order and its key through cuts, silence, errors and Retry-After', async () => {
    const { url, calls, texts } = await startEcho((_, count, request) => {
      if (count === 1) request.socket.destroy();
      if (count === 2) return once(request.socket, 'close').then(() => []);
      return { 3: [429, { 'Retry-After': '1' }], 4: [500], 5: [500], 6: [500], 7: [401] }[count];
    });
    const { a } = await start({ url, timeout: '1s' });
    await a.send('N.WEB', 'first', 'second');
    expect(bodies(await a.receive('N.A', 2))).toEqual(['first', 'second']);
    expect(texts()).toEqual([...Array(8).fill('first'), 'second']);
    expect(new Set(calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(2);
    expect(calls[3].at - calls[2].at).toBeGreaterThanOrEqual(990);
  });

  test('becomes a dead letter if it cannot be sent or answered, and the next goes on', async () => {
    const other = await startEcho();
    const answers = { poison: [500], huge: [200, TEXT, 'x'.repeat(101)], moved: [307, { Location: other.url }] };
    const { url, texts } = await startEcho(({ text }) => answers[text]);
    const { node, a } = await start({ url, maxSize: '100B', queue: { ...QUICK, attemptsMax: 2 } });
    await a.send(
      'N.WEB',
      'poison',
      'huge',
      asking('x', { http_path: '/a' }),
      asking('x', { http_method: 'PUT' }),
      asking('x', { http_accept: 'x'.repeat(8000) }),
      'moved',
    );
    const got = await a.receive('N.A', 6);
    expect(got.flatMap(({ properties }) => properties.http_status ?? [])).toEqual([307]);
    const reasons = (await node.deadLetters(5)).map(({ properties }) => properties.stmq_reason);
    expect(reasons).toEqual(
      expect.arrayContaining(
        ['2 attempts', 'methods', 'subPaths', 'over 100 bytes', 'bytes of headers'].map((text) =>
          expect.stringContaining(text),
        ),
      ),
    );
    expect([texts(), other.texts()]).toEqual([['poison', 'poison', 'huge', 'moved'], []]);
  });

  test('that always draws a 503 or silence becomes a dead letter once the next is answered', async () => {
    const { url } = await startEcho(({ text }, _, { socket }) => {
      if (text === 'silent') return once(socket, 'close').then(() => []);
      return text.startsWith('heavy') ? [503] : undefined;
    });
    const { node, a } = await start({ url, timeout: '1s', queue: { ...QUICK, attemptsMax: 1 } });
    await a.send('N.WEB', 'heavy 1', 'heavy 2', 'first', 'silent', 'second');
    expect(bodies(await node.deadLetters(3)).sort()).toEqual(['heavy 1', 'heavy 2', 'silent']);
    const answers = (await a.receive('N.A', 5)).filter(({ properties }) => !properties.stmq_notice);
    expect(bodies(answers)).toEqual(['first', 'second']);
  });

  test('waits, however long all draw a 503', async () => {
    let isUp = false;
    const { url, calls } = await startEcho(({ text }) => {
      isUp ||= text === 'first' && calls.length > 12;
      return isUp ? undefined : [503];
    });
    const { node, a } = await start({ url, queue: { ...QUICK, attemptsMax: 2 } });
    await a.send('N.WEB', 'first', 'second', 'third');
    expect(bodies(await a.receive('N.A', 3))).toEqual(['first', 'second', 'third']);
    expect(node.depth('DLQ')).toBe(0);
  });

  test.each(['second', 'third'])('is no dead letter when an outage ends at the call of the %s', async (lucky) => {
    let isUp = false;
    const { url } = await startEcho(({ text }) => {
      isUp ||= text === lucky;
      return isUp ? undefined : [503];
    });
    const { node, a } = await start({ url, queue: { ...QUICK, attemptsMax: 2 } });
    await a.send('N.WEB', 'first', 'second', 'third');
    expect(bodies(await a.receive('N.A', 3)).sort()).toEqual(['first', 'second', 'third']);
    expect(node.depth('DLQ')).toBe(0);
  });

  test('cannot lead a call out of its URL', async () => {
    const calls = new Calls({ address: 'N.WEB', url: 'http://127.0.0.1/v1/?key=1', subPaths: true, methods: ['GET'] });
    const parts = [
      '..',
      '.',
      '/',
      '\\',
      '%2e',
      '%2F',
      '%25',
      '@',
      ':',
      '?',
      '#',
      '\r\n',
      '\t',
      ' ',
      ';',
      '&',
      'KEY=2',
      'a',
      'я',
    ];
    const text = fc.array(fc.constantFrom(...parts), { maxLength: 6 }).map((chosen) => chosen.join(''));
    let made = 0;
    const holds = fc.asyncProperty(text, text, async (http_path, http_query) => {
      const properties = new Map(Object.entries({ http_path, http_query }));
      const call = await calls
        .callFor({ id: '1', copy: { label: { fields: {} } } }, { properties })
        .catch(({ status }) => void expect(status).toBe(400));
      if (!call) return;
      made++;
      const url = new URL(call.path, 'http://127.0.0.1');
      expect(call.path).toMatch(/^[!-~]+$/);
      expect(url.href).toMatch(/^http:\/\/127\.0\.0\.1\/v1\/[^#]*$/);
      expect([...url.searchParams].filter(([name]) => /^key$/i.test(name))).toEqual([['key', '1']]);
    });
    await fc.assert(holds, { numRuns: 1000 });
    expect(made).toBeGreaterThan(300);
  });

  test('is answered only where its sender may write', async () => {
    const subscribers = [
      { address: 'N.A', password: PASSWORD, rights: { send: ['N.WEB'] } },
      ...['N.B', 'N.A.OTHER'].map((address) => ({ address, password: PASSWORD })),
    ];
    const { node, a } = await start({ url: (await startEcho()).url }, { subscribers });
    const barred = ['N.B', 'N.*', 'N.A,N.B', 'N.A.OTHER'];
    await a.send('N.WEB', ...[...barred, 'N.A.OWN'].map(askingAt));
    const answers = await a.receive('N.A', 5);
    expect(answers.map(({ properties }) => properties.stmq_to)).toEqual([...barred.map(() => 'N.A'), 'N.A.OWN']);
    expect(node.depth('N.B')).toBe(0);
  });

  test('from another node, or through a flow, is held to the same', async () => {
    const { url } = await startEcho();
    const atRoot = {
      services: [
        { address: 'R.WEB', url },
        { address: 'R.PAY', url, senders: ['R.WEB'] },
      ],
      queues: [{ name: 'orders.in', readers: ['R.A'] }],
      flows: [{ address: 'R.BUS', steps: [{ route: [{ to: 'R.WEB' }] }] }],
    };
    const subscribers = [
      { address: 'R.L.A', password: PASSWORD, rights: { send: ['R.WEB', 'R.BUS', 'R.PAY', 'R.C', 'orders.in'] } },
    ];
    const [root, leaf] = await startTree(['R', 'R.L'], (name) => (name === 'R' ? atRoot : { subscribers }));
    const a = await leaf.login('A');
    const barred = ['R.B', 'R.PAY', 'orders.in'];
    for (const to of ['R.WEB', 'R.BUS']) await a.send(to, ...['R.C', ...barred].map(askingAt));
    expect(bodies(await a.receive('R.L.A', 6))).toEqual([...barred, ...barred]);
    expect(['R.C', 'R.B'].map((address) => root.depth(address))).toEqual([2, 0]);
  });

  test('is answered exactly once through crashes of the node, with calls side by side', async () => {
    let [running, most] = [0, 0];
    const { url, calls } = await startEcho(async () => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, 5));
      running--;
    });
    const { node, a } = await start({ url, concurrency: 4 });
    await a.send('N.WEB', ...range(400).map(String));
    expect(most).toBeLessThanOrEqual(4);
    for (const count of [100, 250]) {
      await expect.poll(() => calls.length, { interval: 2 }).toBeGreaterThan(count);
      await node.crash();
    }
    await expect.poll(() => node.depth('N.WEB')).toBe(0);
    expect(most).toBeGreaterThan(1);
    expect(node.depth('N.A')).toBe(400);
    expect(new Set(bodies(await (await node.login('A')).receive('N.A', 400))).size).toBe(400);
    expect(new Set(calls.map(({ headers }) => headers['idempotency-key'])).size).toBe(400);
  });

  test('waits for a dead target, which delays no other', async () => {
    let isUp = false;
    const dead = await startEcho((_call, _count, request) => void (isUp || request.socket.destroy()));
    const services = [
      { address: 'N.DEAD', url: dead.url, queue: { ...QUICK, attemptsMax: 1 }, answer: false },
      { address: 'N.WEB', url: (await startEcho()).url },
    ];
    const { node, a } = await start({}, { services });
    await a.send('N.DEAD,N.WEB', 'both');
    expect(bodies(await a.receive('N.A'))).toEqual(['both']);
    await expect.poll(() => dead.calls.length).toBeGreaterThan(2);
    expect(node.depth('N.DEAD')).toBe(1);
    isUp = true;
    await expect.poll(() => node.depth('N.DEAD')).toBe(0);
    expect([node.depth('N.A'), node.depth('DLQ')]).toEqual([0, 0]);
  });

  test('starts no endless exchange between services', async () => {
    const { url, calls } = await startEcho();
    const { node, a } = await start({ url });
    node.reload({
      services: [
        ...['N.WEB', 'N.TWIN'].map((address) => ({ address, url })),
        { address: 'N.SELF', url: `${await node.http()}/services/again`, user: 'N.B', password: PASSWORD },
        { name: 'again', to: 'N.SELF' },
      ],
    });
    await a.send('N.WEB', { body: 'ping', reply_to: 'N.TWIN' });
    await a.send('N.SELF', 'ping');
    const reasons = (await node.deadLetters(3)).map(({ properties }) => properties.stmq_reason);
    expect(reasons.filter((reason) => reason.includes('loop'))).toHaveLength(2);
    expect(calls).toHaveLength(2);
    expect((await a.receive('N.A'))[0].properties.stmq_reason).toContain('508');
    expect(node.status().queues.filter(({ messages }) => messages > 0)).toEqual([]);
  });

  test('goes over TLS only to a server that it trusts, with its certificate and token', async () => {
    const pem = (files) =>
      Object.fromEntries(Object.entries(files).map(([key, file]) => [key, readFileSync(file, 'utf8')]));
    let refused = 0;
    const server = createTlsServer({ ...pem(pki.node('server')), requestCert: true }, ({ socket, headers }, response) =>
      response.writeHead(200, TEXT).end(`${socket.getPeerCertificate().subject.CN} ${headers['x-api-key']}`),
    ).on('tlsClientError', () => refused++);
    const service = { url: `https://127.0.0.1:${await listening(server)}`, token: 'hush', tokenHeader: 'X-Api-Key' };
    const { node, a } = await start(service);
    await a.send('N.WEB', 'x');
    await expect.poll(() => refused).toBeGreaterThan(0);
    const { key: tlsKey, ...tls } = pem(pki.client('caller'));
    node.reload({ services: [{ address: 'N.WEB', ...service, tls, tlsKey }] });
    expect(bodies(await a.receive('N.A'))).toEqual(['caller hush']);
  });

  test.for(['1.1', '1.2'])('reaches a SOAP %s server, whose fault is an answer', async (version) => {
    const server = createServer();
    const price = ({ station }) => {
      if (station !== 'nowhere') return { price: `${station}: 7` };
      const Fault = version === '1.1' ? { faultcode: 'soap:Client' } : { Code: { Value: 'soap:Sender' } };
      throw { Fault: { ...Fault, statusCode: 500 } };
    };
    const url = `http://127.0.0.1:${await listening(server)}/rates`;
    const options = {
      path: '/rates',
      services: { Rates: { One: { Quote: price }, Two: { Quote: price } } },
      xml: WSDL,
    };
    await new Promise((callback) =>
      soap.listen(server, { ...options, forceSoap12Headers: version === '1.2', callback }),
    );
    const { node, a } = await start({ url, soap: version, action: 'urn:rates:quote' });
    const ask = (station) => `<Quote xmlns="urn:rates"><station>${station}</station></Quote>`;
    await a.send('N.WEB', ask('Тула'), ask('nowhere'));
    const [priced, fault] = await a.receive('N.A', 2);
    expect(priced.body).toMatch(/^<r:QuoteResponse .*>Тула: 7<.*QuoteResponse>$/);
    expect(fault.properties).toMatchObject({ http_status: 500, soap_fault: version === '1.1' ? 'Client' : 'Sender' });

    node.reload({
      services: [
        { address: 'N.WEB', url },
        { name: 'front', to: 'N.WEB', wsdl: WSDL },
      ],
    });
    const dialling = { wsdl_headers: { Authorization: basic('N.A') }, forceSoap12Headers: version === '1.2' };
    const client = await soap.createClientAsync(`${await node.http()}/services/front?wsdl`, dialling);
    client.setSecurity(new soap.BasicAuthSecurity('N.A', PASSWORD));
    expect((await client.QuoteAsync({ station: 'Орёл' }))[0]).toEqual({ price: 'Орёл: 7' });
  });
});

test('the API takes services, hides their secrets and refuses what cannot work', async () => {
  const admin = httpAs(await (await TestNode.start('N')).http(), 'admin');
  const post = (entry) => admin.post('/api/services', JSON.stringify(entry), { 'Content-Type': 'application/json' });
  const outbound = { address: 'N.WEB', url: (await startEcho()).url };
  for (const [entry, cause] of [
    [{ ...outbound, headers: { Authorization: 'x' } }, 'Authorization'],
    [{ ...outbound, passHeaders: ['Host'] }, 'the node alone'],
    [{ ...outbound, unwrap: true }, 'does not take it'],
    [{ ...outbound, action: 'urn:a' }, 'needs 1.1 or 1.2'],
    [{ name: 'in', to: 'N.B', token: 'x' }, 'does not take it'],
  ]) {
    expect(await post(entry)).toMatchObject({ status: 400, text: expect.stringContaining(cause) });
  }
  const full = { ...outbound, token: 'hush', soap: '1.2', concurrency: 2, answer: false, maxSize: '1KiB' };
  expect((await post({ ...full, headers: { 'X-A': 'b' } })).status).toBe(201);
  expect((await post({ name: 'in', to: 'N.B', wsdl: WSDL, unwrap: true, timeout: '5s' })).status).toBe(201);
  const { text } = await admin.ask('GET', '/api/services');
  expect(text).toContain('1KiB');
  expect(text).not.toContain('hush');
});

import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import soap from 'soap';
import { describe, expect, test } from 'vitest';
import { PASSWORD, range } from './kit/client.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { basic, httpAs } from './rest-kit.ts';
import { quote, respondWith, WSDL } from './web/kit.ts';

const SOAP_11 = { 'Content-Type': 'text/xml', SOAPAction: '""' };
const SOAP_12 = { 'Content-Type': 'application/soap+xml' };
const envelope = (body, header = '') =>
  `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Header>${header}</s:Header><s:Body>${body}</s:Body></s:Envelope>`;
const declaring = (namespaces, body) => envelope(body).replace('<s:Body', `<s:Body ${namespaces}`);

async function start(service = {}, settings = {}) {
  const node = await TestNode.start('N', { services: [{ name: 'rates', to: 'N.B', ...service }], ...settings });
  const base = await node.http();
  return { node, base, a: httpAs(base, 'N.A'), b: await node.login('B') };
}

describe('a REST request', () => {
  test('crosses the tree as a message, and each reply finds its own request', async () => {
    const services = [
      { name: 'rates', to: 'R.Y.B', passHeaders: ['X-Trace'] },
      { name: 'lost', to: 'R.Y.NOBODY' },
    ];
    const [, x, y] = await startTree(['R', 'R.X', 'R.Y'], (name) => (name === 'R.X' ? { services } : {}));
    const requests = await respondWith(await y.login('B'), 'R.Y.B', ({ body }) => ({
      body,
      content_type: 'application/json',
      application_properties: { http_status: 201, http_location: '/w/1', http_x_trace: 'back', http_set_cookie: 'a=b' },
    }));
    const a = httpAs(await x.http(), 'R.X.A');
    const headers = { 'Content-Type': 'application/json', 'X-Trace': 't', Cookie: 'hush', Accept: 'text/csv' };
    const answer = await a.ask('PUT', '/services/rates/wagons/a%2Fb?road=1', '"Тула"', headers);
    expect(answer).toMatchObject({ status: 201, text: '"Тула"' });
    expect(answer.headers).toMatchObject({ 'content-type': 'application/json', location: '/w/1', 'x-trace': 'back' });
    expect(answer.headers).not.toHaveProperty('set-cookie');
    expect(requests[0].application_properties).toMatchObject({
      stmq_from: 'R.X.A',
      http_method: 'PUT',
      http_path: '/wagons/a%2Fb',
      http_query: 'road=1',
      http_accept: 'text/csv',
      http_x_trace: 't',
    });
    expect(JSON.stringify(requests[0])).not.toMatch(/hush|Basic/);

    const answers = await Promise.all(range(30).map((index) => a.post('/services/rates', `${index}`, headers)));
    expect(answers.map(({ text }) => Number(text))).toEqual(range(30));
    const large = randomBytes(2 ** 21);
    expect((await a.post('/services/rates', large)).bytes.equals(large)).toBe(true);
    expect(await a.post('/services/lost')).toMatchObject({ status: 502, text: expect.stringContaining('R.Y.NOBODY') });
    await expect.poll(() => x.status().queues.filter(({ messages }) => messages > 0)).toEqual([]);
  });

  test('times out and expires, and a late reply becomes a dead letter with a notice', async () => {
    const { node, a, b } = await start({ timeout: '500ms' });
    expect((await a.post('/services/rates', 'unread')).status).toBe(504);
    expect((await node.deadLetters())[0].properties.stmq_reason).toContain('expired');

    const receiver = await b.receiver('N.B', { autoaccept: true });
    const arriving = receiver.next();
    const asked = a.post('/services/rates', 'read');
    const { message } = await arriving;
    expect((await asked).status).toBe(504);
    await b.send(message.reply_to, { correlation_id: message.message_id, body: 'late' });
    expect((await node.deadLetters())[0].body).toBe('late');
    expect((await receiver.next()).properties.stmq_reason).toContain('no web request waits');
  });

  test('takes a reply only with its id, from a responder, and with a valid status', async () => {
    const { node, a, b } = await start({ responders: ['N.B'] });
    const asked = a.post('/services/rates');
    const [{ message }] = await b.receive('N.B');
    const { reply_to: to, correlation_id } = message;
    await (await node.login('C')).send(to, { correlation_id, body: 'stranger' });
    await b.send(to, { correlation_id: 'ID:guess', body: 'guess' });
    await b.send(to, { correlation_id, body: 'odd', application_properties: { http_status: 101 } });
    expect(await asked).toMatchObject({ status: 502, text: expect.stringContaining('http_status') });
    expect((await node.deadLetters(3)).map(({ body }) => body).sort()).toEqual(['guess', 'odd', 'stranger']);
  });

  test.each([
    ['a subscriber', { to: 'N.B.RATES' }, 'N.B'],
    ["a queue's reader", { to: 'rates.in' }, 'rates.in'],
    ["a reader of a subscriber's queue", { to: 'N.DEPOT' }, 'N.DEPOT'],
    ["a group's member", { to: 'N.DESK' }, 'N.B'],
    ['a listed responder behind a flow', { to: 'N.BUS', responders: ['N.B'] }, 'N.B'],
  ])('is answered by %s, and by no other who knows its id', async (_, service, queue) => {
    const { node, a, b } = await start(service, {
      subscribers: [
        ...['N.A', 'N.C', 'N.DEPOT'].map((address) => ({ address, password: PASSWORD })),
        { address: 'N.B', password: PASSWORD, rights: { receive: ['N.DEPOT'] } },
      ],
      queues: [{ name: 'rates.in', readers: ['N.B'] }],
      groups: [{ address: 'N.DESK', members: ['N.B'] }],
      flows: [{ address: 'N.BUS', steps: [{ to: 'N.B' }] }],
    });
    const asked = a.post('/services/rates');
    const [{ message }] = await b.receive(queue);
    const { reply_to: to, correlation_id } = message;
    await (await node.login('C')).send(to, { correlation_id, body: 'stranger' });
    await b.send(to, { correlation_id, body: 'own' });
    expect((await asked).text).toBe('own');
  });

  test('names the sender whose reply was refused when it times out', async () => {
    const flows = [{ address: 'N.BUS', steps: [{ to: 'N.B' }] }];
    const { a, b } = await start({ to: 'N.BUS', timeout: '2s' }, { flows });
    await respondWith(b, 'N.B', () => ({ body: 'x' }));
    expect(await a.post('/services/rates')).toMatchObject({
      status: 504,
      text: expect.stringMatching(/N\.B was refused.*responders/),
    });
  });

  test('loses no reply to a caller that has gone or to a crash', async () => {
    const { node, a, b } = await start();
    const gone = a.open('POST', '/services/rates').on('error', () => {});
    gone.end();
    const [first] = await b.receive('N.B');
    gone.destroy();
    const asked = a.post('/services/rates');
    const [second] = await b.receive('N.B');
    await b.send(first.message.reply_to, { correlation_id: first.message.message_id, body: 'unheard' });
    await expect.poll(() => node.depth('DLQ')).toBe(1);
    await node.crash();
    expect((await asked).status).toBe(503);
    const late = (await node.login('B')).send(second.message.reply_to, 'late');
    await expect(late).rejects.toThrow(second.message.reply_to);
  });

  test('is refused with the cause', async () => {
    const subscribers = [
      ...['N.A', 'N.B'].map((address) => ({ address, password: PASSWORD })),
      { address: 'N.C', password: PASSWORD, rights: { send: ['N.A'] } },
    ];
    const { node, a, b, base } = await start({ maxSize: '10B' }, { subscribers });
    for (const [path, body, headers, status] of [
      ['rates', '', { Authorization: '' }, 401],
      ['rates', '', { Authorization: basic('N.C') }, 403],
      ['rates', '', { Authorization: basic('admin') }, 403],
      ['rates', '', { stmq_from: 'N.B' }, 403],
      ['rates', '', { 'Sec-Fetch-Site': 'cross-site' }, 403],
      ['rates', '', { Origin: 'http://other.example' }, 403],
      ['other', '', {}, 404],
      ['rates', 'x'.repeat(11), {}, 413],
      ['rates', '', { 'message.reply-to': 'N.C' }, 400],
      ['rates', '', { 'message.property.http_method': 'GET' }, 400],
    ]) {
      expect((await a.post(`/services/${path}`, body, headers)).status).toBe(status);
    }
    expect((await httpAs(base, 'N.C').ask('GET', '/services/rates?wsdl')).status).toBe(403);
    expect(node.depth('N.B')).toBe(0);
    await respondWith(b, 'N.B', () => ({ body: 'x', application_properties: { http_status: '204' } }));
    const once = () => a.post('/services/rates', '', { stmq_dedup_id: '1' });
    expect([(await once()).status, (await once()).status]).toEqual([204, 409]);
  });
});

describe('a SOAP request', () => {
  test.for([
    ['1.1', 'One', 'soap:Client'],
    ['1.2', 'Two', 'soap:Sender'],
  ])('of version %s comes from a client that has read the WSDL', async ([version, port, code]) => {
    const { base, b } = await start({ wsdl: WSDL, unwrap: true });
    const requests = await respondWith(b, 'N.B', quote);
    const options = { wsdl_headers: { Authorization: basic('N.A') }, forceSoap12Headers: version === '1.2' };
    const client = await soap.createClientAsync(`${base}/services/rates?wsdl`, options);
    client.setSecurity(new soap.BasicAuthSecurity('N.A', PASSWORD));
    const ask = (station) =>
      new Promise((resolve) =>
        client.Rates[port].Quote({ station }, (error, result) =>
          resolve(error ? (error.root ?? error.message) : result),
        ),
      );
    expect(await ask('Тула')).toEqual({ price: 'Тула: 7' });
    expect(requests[0].body).toMatch(/^<r:Quote .*>Тула<.*Quote>$/);
    expect(requests[0].application_properties).toMatchObject({ soap_version: version, soap_action: 'urn:rates:quote' });
    const fault = JSON.stringify((await ask('nowhere')).Envelope.Body.Fault);
    expect(fault).toContain(code);
    expect(fault).toContain('no <such> station');
  });

  test('passes byte for byte, but for a WS-Security password', async () => {
    const { a, b } = await start();
    const requests = await respondWith(b, 'N.B', () => ({
      body: envelope('<s:Fault><faultcode>s:X</faultcode></s:Fault>'),
    }));
    const cyrillic = Buffer.from(`<?xml version="1.0" encoding="windows-1251"?>${envelope('<a>\xd2</a>')}`, 'latin1');
    expect(await a.post('/services/rates', cyrillic, SOAP_11)).toMatchObject({
      status: 500,
      text: expect.stringContaining('s:X'),
    });
    expect(requests[0].body).toEqual(rhea.message.data_section(cyrillic));
    await a.post('/services/rates', envelope('<a>Тула</a>', new soap.WSSecurity('app', 'hush').toXML()), SOAP_11);
    expect(requests[1].body).toContain('<a>Тула</a>');
    expect(requests[1].body).not.toContain('hush');
  });

  test('keeps the namespaces in scope when it is unwrapped', async () => {
    const { a, b } = await start({ unwrap: true });
    const requests = await respondWith(b, 'N.B', () => ({ body: '' }));
    const body = declaring('xmlns="urn:d" xmlns:constructor="urn:c"', '<a/><b xmlns="urn:b"/>');
    expect((await a.post('/services/rates', body, SOAP_11)).status).toBe(202);
    expect(requests[0].body.match(/urn:\w/g)).toEqual(['urn:d', 'urn:c', 'urn:b', 'urn:c']);
  });

  test('gets a fault for whatever goes wrong', async () => {
    const { node, a, b } = await start({ unwrap: true });
    for (const [body, headers, status, text] of [
      ['<a', SOAP_11, 500, 'soap:Client'],
      ['<a', SOAP_12, 400, 'soap:Sender'],
      [`<!DOCTYPE a [<!ENTITY b "c">]>${envelope('&b;')}`, SOAP_11, 500, 'DOCTYPE'],
      [declaring(`xmlns:n="urn:${'x'.repeat(9999)}"`, '<a/>'.repeat(500)), SOAP_11, 500, 'too many namespaces'],
      [
        declaring(
          range(300)
            .map((n) => `xmlns:n${n}="urn:n"`)
            .join(' '),
          '<a/>',
        ),
        SOAP_11,
        500,
        'too many namespaces',
      ],
      [envelope(''), SOAP_12, 500, 'soap:VersionMismatch'],
      [envelope('', '<h xmlns="urn:h" s:mustUnderstand="1"/>'), SOAP_11, 500, 'soap:MustUnderstand'],
    ]) {
      const answer = await a.post('/services/rates', body, headers);
      expect(answer).toMatchObject({ status, text: expect.stringContaining(text) });
      expect(answer.headers['content-type']).toContain(headers['Content-Type']);
    }
    node.reload({ services: [{ name: 'rates', to: 'N.C', timeout: '100ms' }] });
    expect((await a.post('/services/rates', envelope('<a/>'), SOAP_11)).text).toContain('soap:Server');
    node.reload({ services: [{ name: 'rates', to: 'N.B' }] });
    await respondWith(b, 'N.B', () => ({ body: '</soap:Body>' }));
    expect((await a.post('/services/rates', envelope(''), SOAP_11)).text).toContain('The reply is not valid');
  });
});

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { removing } from '../node/directory/index.ts';
import { Targets } from '../node/rest/push/targets.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD, range } from './kit/client.ts';
import { subscriber } from './kit/directory.ts';
import { basic, httpAs, LOCAL_NAMES, startRest, startServer, startTarget } from './rest-kit.ts';

const LOGIN = (user, password) =>
  `<authentication><basic-auth><username>${user}</username><password>${password}</password></basic-auth></authentication>`;
const QUICK = '<retryWaitMillis>1</retryWaitMillis>';
const DURABLE = '<durable>true</durable>';

const register = (client, inner) =>
  client.post('/queues/N.A/push-consumers', `<push-registration>${inner}</push-registration>`);
const subscribe = (client, inner) =>
  client.post('/topics/news/push-subscriptions', `<push-topic-registration>${inner}</push-topic-registration>`);

async function startPush(answer, settings = {}) {
  const target = await startTarget(answer);
  const link = `<link href="${target.url}/inbox"/>`;
  return { target, link, ...(await startRest({ pushTargets: [`${target.url}/inbox`], ...settings })) };
}

describe('a push', () => {
  test('carries what its selector takes, in order, with its headers and login', async () => {
    const { node, a, b, target } = await startPush();
    const { status, headers } = await register(
      a,
      `<link href="${target.url}/inbox/a?b=c&amp;d" method="PUT" type="image/png"/><selector>JMSPriority &lt; 5</selector>
       <header name="X-Road">MSK</header><header name="X-Api-Key">hush</header>${LOGIN('app', 'тайна')}`,
    );
    expect(status).toBe(201);
    const large = randomBytes(3 * 2 ** 20);
    await b.post('/queues/N.A?priority=9', 'skipped');
    const sent = await b.post('/queues/N.A', large);
    await b.post('/queues/N.A', 'Тула', { 'Content-Type': 'text/plain' });

    await expect.poll(() => node.depth('N.A')).toBe(1);
    const [first, second] = target.requests;
    expect(first.bytes.equals(large)).toBe(true);
    expect(first.headers).toMatchObject({ 'content-type': 'image/png', stmq_id: sent.headers.stmq_id });
    expect(second).toMatchObject({ method: 'PUT', url: '/inbox/a?b=c&d', text: 'Тула' });
    expect(second.headers).toMatchObject({
      authorization: basic('app', 'тайна'),
      'x-road': 'MSK',
      'x-api-key': 'hush',
    });

    const { text } = await a.ask('GET', headers.location);
    expect(text).toContain('<selector>JMSPriority &#60; 5</selector><header name="X-Road">MSK</header>');
    expect(text).not.toMatch(/тайна|hush/);
    expect((await a.ask('GET', '/queues/N.A/push-consumers')).text).toContain(text.trim());
    expect((await b.ask('DELETE', headers.location)).status).toBe(404);
    expect((await a.ask('DELETE', headers.location)).status).toBe(204);
    expect((await a.ask('GET', headers.location)).status).toBe(404);
  });

  test('retries under one id through errors, a cut and a redirect', async () => {
    const answers = [[500], [503, { 'Retry-After': '0' }], 'cut', [307, { Location: '/inbox/moved' }], [303]];
    const { node, a, b, target } = await startPush((_, count, { socket }) =>
      answers[count - 1] === 'cut' ? void socket.destroy() : answers[count - 1],
    );
    await register(a, `<link rel="template" href="${target.url}/inbox/{id}"/>${QUICK}`);
    const sent = await b.post('/queues/N.A', 'one');
    await expect.poll(() => node.depth('N.A')).toBe(0);

    const urls = target.requests.map(({ url }) => url);
    expect(urls[0]).toContain(sent.headers.stmq_id);
    expect(urls).toEqual([urls[0], urls[0], urls[0], urls[0], '/inbox/moved']);
  });

  test.each([
    [400, 2],
    [404, 6],
  ])('that always gets %i ends as a dead letter after %i requests', async (status, requests) => {
    const { node, a, b, target, link } = await startPush(() => [status], { queueDefaults: { attemptsMax: 2 } });
    await register(a, `${link}${QUICK}<maxRetries>3</maxRetries>`);
    await b.post('/queues/N.A', 'one');
    const [{ properties }] = await node.deadLetters();
    expect(properties.stmq_reason).toContain(`${target.url} answered ${status}`);
    expect(target.requests).toHaveLength(requests);
  });

  test('counts only once the whole body has left, however early the target says 200', async () => {
    const bodies = [];
    let requests = 0;
    const url = await startServer(async (incoming, response) => {
      response.flushHeaders();
      // Long enough for a node that took the status for delivery to delete the body.
      await sleep(500);
      if (++requests === 1) return incoming.socket.destroy();
      bodies.push(await buffer(incoming));
      response.end();
    });
    const { node, a, b } = await startRest({ pushTargets: [url] });
    await register(a, `<link href="${url}"/>${QUICK}`);
    const large = randomBytes(2 ** 25);
    await b.post('/queues/N.A', large);
    await expect.poll(() => [node.depth('N.A'), bodies.length]).toEqual([0, 1]);
    expect([requests, bodies[0].equals(large)]).toEqual([2, true]);
  });

  test('sends nothing through a discovered link that has no place for the id', async () => {
    const answer = () => [200, { 'msg-create-with-id': '/inbox/create/%7Bid%7D' }];
    const { node, a, b, target } = await startPush(answer, { queueDefaults: { attemptsMax: 1 } });
    await register(a, `<link rel="destination" href="${target.url}/inbox"/><maxRetries>1</maxRetries>`);
    await b.post('/queues/N.A', 'one');
    expect((await node.deadLetters())[0].properties.stmq_reason).toContain('msg-create-with-id that has {id}');
    expect(target.requests.map(({ method }) => method)).toEqual(['HEAD']);
  });

  test('runs as many requests at once as it has sessions', async () => {
    let release = () => {};
    const released = new Promise((resolve) => (release = resolve));
    const { node, a, b, target, link } = await startPush(() => released);
    await register(a, `${link}<sessionCount>2</sessionCount>`);
    for (const body of ['1', '2', '3']) await b.post('/queues/N.A', body);
    await expect.poll(() => target.texts().sort()).toEqual(['1', '2']);
    expect((await a.take('N.A')).text).toBe('3');
    release();
    await expect.poll(() => node.depth('N.A')).toBe(0);
  });

  test('reaches a queue of this interface, through its links', async () => {
    const { node, base, a, b, c } = await startRest();
    node.reload({ pushTargets: [`${base}/queues/N.C`] });
    await register(a, `<link rel="destination" href="${base}/queues/N.C"/>${LOGIN('N.A', PASSWORD)}`);
    const headers = { 'message.kind': 'map', 'message.property.n': '1', 'message.type.n': 'short' };
    await b.post('/queues/N.A', '{"a":1}', headers);
    expect(await c.take('N.C', { wait: 30 })).toMatchObject({
      text: '{"a":1}',
      headers: { ...headers, stmq_from: 'N.A' },
    });
  });
});

describe('a registration', () => {
  test('survives a crash and a new password if it is durable, and resends what was on its way', async () => {
    const { node, a, c, target, link } = await startPush((_, count) => (count === 1 ? new Promise(() => {}) : [200]));
    const kept = await subscribe(a, link + DURABLE);
    const lost = await register(a, link);
    await c.post('/topics/news', 'one');
    await expect.poll(target.texts).toEqual(['one']);
    await node.crash();
    await expect.poll(target.texts).toEqual(['one', 'one']);
    expect((await a.ask('GET', lost.headers.location)).status).toBe(404);

    const { subscribers } = node.settings;
    await expect.poll(() => node.status().storedBytes).toBe(0);
    node.reload({
      subscribers: subscribers.map((each) => (each.address === 'N.A' ? { ...each, password: 'new' } : each)),
    });
    await c.post('/topics/news', 'two');
    await expect.poll(target.texts).toEqual(['one', 'one', 'two']);
    node.reload({ subscribers });
    expect((await a.ask('DELETE', kept.headers.location)).status).toBe(204);
    await node.crash();
    await c.post('/topics/news', 'unheard');
    expect(node.status().queues).toEqual([]);
  });

  test('goes with its subscriber, and does not serve the next holder of the address', async () => {
    const { node, base, b, link } = await startPush();
    await node.change(subscriber('N.D'));
    const registration = `<push-registration>${link}${DURABLE}</push-registration>`;
    expect((await httpAs(base, 'N.D').post('/queues/N.D/push-consumers', registration)).status).toBe(201);
    await node.change(removing('subscribers', 'N.D'));
    await node.change(subscriber('N.D'));
    await node.restart();
    await b.post('/queues/N.D', 'private');
    expect(node.status().queues).toMatchObject([{ name: 'N.D', messages: 1, consumers: 0 }]);
  });

  test.each(['reload', 'restart'])('is disabled if its subscriber leaves the config at a %s', async (step) => {
    const { node, a, b, link, target } = await startPush();
    const { subscribers } = node.settings;
    const { location } = (await register(a, link + DURABLE)).headers;
    node.settings = { ...node.settings, subscribers: subscribers.filter(({ address }) => address !== 'N.A') };
    await node[step]();
    node.reload({ subscribers });
    await node.restart();
    await b.post('/queues/N.A', 'private');
    expect((await a.ask('GET', location)).text).toContain('<enabled>false</enabled>');
    expect([node.depth('N.A'), target.requests.length]).toEqual([1, 0]);
    await a.post(`${location}/enable`);
    await expect.poll(target.texts).toEqual(['private']);
  });

  test("does not start for another subscriber that has its owner's address as a login", async () => {
    const { node, a, link } = await startPush();
    await subscribe(a, link + DURABLE);
    const renamed = (each) => (each.address === 'N.A' ? { ...each, address: 'N.NEW', login: 'N.A' } : each);
    node.reload({ subscribers: node.settings.subscribers.map(renamed), topics: [{ name: 'news', readers: ['*'] }] });
    expect(node.broker.topics.ownedBy('N.NEW')).toEqual([]);
  });

  test('says that an operator has closed it, and goes on when it is enabled', async () => {
    const { node, a, b, target, link } = await startPush();
    const { location } = (await register(a, link)).headers;
    const api = await apiAs(node, 'admin');
    const { items } = await api.get('/api/connections');
    await api.remove(`/api/connections/${items.find(({ protocol }) => protocol === 'rest-push').id}`);
    await b.post('/queues/N.A', 'one');
    expect((await a.ask('GET', location)).headers['msg-problem']).toMatch(/closed/i);
    await a.post(`${location}/enable`);
    await expect.poll(target.texts).toEqual(['one']);
  });

  test('is disabled by a failure if it asks to be, until it is enabled', async () => {
    const { node, a, b, target, link } = await startPush((_, count) => [count === 1 ? 403 : 200]);
    const { location } = (await register(a, `${link}${DURABLE}<disableOnFailure>true</disableOnFailure>`)).headers;
    await b.post('/queues/N.A', 'one');
    await expect.poll(async () => (await a.ask('GET', location)).headers['msg-problem']).toContain('answered 403');
    await node.restart();
    expect((await a.ask('GET', location)).text).toContain('<enabled>false</enabled>');
    expect([node.depth('N.A'), target.requests.length]).toEqual([1, 1]);
    await a.post(`${location}/enable`);
    await expect.poll(() => node.depth('N.A')).toBe(0);
  });

  test('pauses while the config forbids its target or its topic', async () => {
    const { node, a, c, target, link } = await startPush();
    const { pushTargets } = node.settings;
    const { location } = (await subscribe(a, link + DURABLE)).headers;
    const problem = async () => (await a.ask('GET', location)).headers['msg-problem'];
    node.reload({ pushTargets: [] });
    await c.post('/topics/news', 'one');
    expect(await problem()).toContain('rest.pushTargets');
    node.reload({ pushTargets, topics: [{ name: 'news', readers: ['N.B'] }] });
    expect(await problem()).toContain('not among the readers');
    expect(target.requests).toEqual([]);
    node.reload(LOCAL_NAMES);
    await expect.poll(target.texts).toEqual(['one']);
  });

  test('is read in the encoding that it was saved in', async () => {
    const { a, link } = await startPush();
    const xml = (encoding) =>
      `<?xml version="1.0" encoding="${encoding}"?>\r\n<push-registration>${link}<selector>a = 'Тула'</selector></push-registration>`;
    const cp1251 = Buffer.from(xml('windows-1251').replace('Тула', '\xd2\xf3\xeb\xe0'), 'latin1');
    for (const bytes of [
      Buffer.from(`\ufeff${xml('UTF-8')}`),
      Buffer.from(`\ufeff${xml('UTF-16')}`, 'utf16le'),
      cp1251,
    ]) {
      const made = await a.post('/queues/N.A/push-consumers', bytes);
      expect(made).toMatchObject({ status: 201, text: '' });
      expect((await a.ask('GET', made.headers.location)).text).toContain("a = 'Тула'");
    }
  });

  test('that is wrong is refused with its cause', async () => {
    const { node, a, c, link, target } = await startPush();
    for (const [inner, status, cause] of [
      ['<link', 400, 'not well-formed'],
      ['', 400, 'needs <link'],
      [`<link href="${target.url}/other"/>`, 403, 'rest.pushTargets'],
      [`<link href="${target.url.replace('//', '//user:pw@')}/inbox"/>`, 400, '<basic-auth>'],
      [`<link rel="template" href="${target.url}/inbox"/>`, 400, 'needs {id}'],
      [`${link}<durabel>true</durabel>`, 400, '<durabel> is unknown'],
      [`${link}<selector>a =</selector>`, 400, 'character 4'],
      [`${link}<sessionCount>33</sessionCount>`, 400, 'from 1 to 32'],
      [`${link}<header name="Host">other</header>`, 400, '"Host"'],
      [`${link}<header name="A">b&#13;&#10;C: d</header>`, 400, 'line break'],
      [`${link}<authentication><digest-auth/></authentication>`, 400, 'only <basic-auth>'],
      [' '.repeat(70_000), 413, '65536 bytes'],
    ]) {
      expect(await register(a, inner)).toMatchObject({ status, text: expect.stringContaining(cause) });
    }
    const entity = `<!DOCTYPE a [<!ENTITY e SYSTEM "${target.url}/inbox">]><push-registration>&e;</push-registration>`;
    expect((await a.post('/queues/N.A/push-consumers', entity)).text).toContain('DOCTYPE');
    expect((await register(c, link)).status).toBe(403);
    expect([node.status().queues, target.requests]).toEqual([[], []]);

    for (let count = 0; count < 100; count++) await register(a, link);
    expect((await register(a, link)).status).toBe(429);
  });
});

describe('the list of targets', () => {
  test('compares parsed URLs', () => {
    const targets = new Targets();
    targets.configure(['http://app.test/inbox', 'https://other.test:8443']);
    const allowed = ['HTTP://APP.test:80/inbox', 'http://app.test/inbox/a?b=../c', 'https://other.test:8443/a%2Fb'];
    const refused = [
      ...[
        'https://app.test/inbox',
        'http://app.test:81/inbox',
        'http://app.test.evil.test/inbox',
        'https://other.test',
      ],
      ...['http://app.test@evil.test/inbox', 'http://u@app.test/inbox', 'blob:http://app.test/inbox'],
      ...['2', '/../a', '/%2e%2e/a', '/..%2fa', '/..;/a', '\\..\\a', '/%252e%252e/a'].map(
        (end) => `http://app.test/inbox${end}`,
      ),
    ];
    expect([...allowed, ...refused].filter((url) => targets.allows(new URL(url)))).toEqual(allowed);
  });

  test.each([
    ['a redirect', '', (url) => [307, { Location: `${url}/a` }]],
    ['a discovered link', 'rel="destination"', (url) => [200, { 'msg-create-with-id': `${url}/{id}` }]],
  ])('holds for %s, which takes no login to another server', async (_, rel, answer) => {
    const other = await startTarget();
    const { node, a, b, target } = await startPush(() => answer(other.url), { queueDefaults: { attemptsMax: 1 } });
    await register(a, `<link ${rel} href="${target.url}/inbox"/>${LOGIN('app', 'hush')}`);
    await b.post('/queues/N.A', 'one');
    expect((await node.deadLetters())[0].properties.stmq_reason).toContain(
      `${other.url} is not under any of rest.push`,
    );

    node.reload({ pushTargets: [target.url, other.url] });
    await b.post('/queues/N.A', 'two');
    await expect.poll(other.texts).toEqual(['two']);
    expect(other.requests[0].headers.authorization).toBeUndefined();
  });
});

describe('a push without maxRetries waits out an outage, and keeps the order,', () => {
  test('of a target that answers 503 or 429', async () => {
    const answer = (_, count) => (count <= 24 ? [count % 2 ? 503 : 429] : undefined);
    const { node, a, b, link, target } = await startPush(answer, { queueDefaults: { attemptsMax: 1 } });
    for (const text of ['1', '2']) await b.post('/queues/N.A', text);
    await register(a, link + QUICK);
    await expect.poll(() => node.depth('N.A')).toBe(0);
    expect(target.texts()).toEqual([...Array(25).fill('1'), '2']);
  });

  test('of a target whose TLS handshake fails', async () => {
    let handshakes = 0;
    const server = createServer().on('connection', () => handshakes++);
    onTestFinished(() => server.close().closeAllConnections());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `https://127.0.0.1:${server.address().port}/`;
    const { node, a, b } = await startRest({ pushTargets: [url], queueDefaults: { attemptsMax: 1 } });
    await b.post('/queues/N.A', 'one');
    await register(a, `<link href="${url}"/>${QUICK}`);
    await expect.poll(() => handshakes).toBeGreaterThan(20);
    expect(node.depth('N.A')).toBe(1);
  });

  test('of a target that does not listen, and shows why it waits', async () => {
    const texts = [];
    const server = createServer(async (request, response) => response.end(void texts.push(`${await buffer(request)}`)));
    onTestFinished(() => server.close().closeAllConnections());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address();
    const url = `http://127.0.0.1:${port}/`;
    const { a, b } = await startRest({ pushTargets: [url], queueDefaults: { attemptsMax: 1 } });
    const { headers } = await register(a, `<link href="${url}"/>${QUICK}`);
    server.close();
    for (const text of ['1', '2']) await b.post('/queues/N.A', text);
    await expect
      .poll(async () => (await a.ask('GET', headers.location)).headers['msg-problem'])
      .toMatch(/ECONNREFUSED/);
    server.listen(port, '127.0.0.1');
    await expect.poll(() => texts).toEqual(['1', '2']);
  });
});

describe('the secrets of a durable push', () => {
  const SECRETS = `${DURABLE}${LOGIN('app', 'hush-word')}<header name="X-Api-Key">hush-key</header>`;
  const marksOf = (node) => [...node.broker.store.state.marks].join();

  test('are stored encrypted, also those of an earlier release, and go with it', async () => {
    const { node, a, link, target } = await startPush();
    const { pathname } = new URL((await register(a, link + SECRETS)).headers.location);
    expect(marksOf(node)).not.toContain('hush');
    const { store, vault } = node.broker;
    const [[name, stored]] = store.marksUnder('push ');
    store.committer.mark(name, { ...stored, ...vault.get(name), lacksSecrets: undefined });
    vault.put(name, undefined);
    await node.broker.settled();
    expect(marksOf(node)).toContain('hush-word');
    for (const _ of range(2)) {
      await node.stop();
      await node.start();
    }
    const again = httpAs(await node.http(), 'N.A');
    await again.post('/queues/N.A', 'one');
    expect(marksOf(node)).not.toContain('hush');
    await expect.poll(target.texts).toEqual(['one']);
    expect(target.requests[0].headers).toMatchObject({
      authorization: basic('app', 'hush-word'),
      'x-api-key': 'hush-key',
    });
    await again.ask('DELETE', pathname);
    expect(marksOf(node)).not.toContain(name);
  });

  test("include a token in the target's query", async () => {
    const { node, a, link, target } = await startPush();
    const { headers } = await register(a, link.replace(/href="[^"]*/, '$&?token=hush-query') + DURABLE);
    expect((await a.ask('GET', headers.location)).text).toContain('/inbox?token=********"');
    await node.restart();
    expect(marksOf(node)).not.toContain('hush');
    await httpAs(await node.http(), 'N.A').post('/queues/N.A', 'one');
    await expect.poll(target.texts).toEqual(['one']);
    expect(target.requests[0].url).toMatch(/\?token=hush-query$/);
  });

  test('are refused by a node without a key', async () => {
    const { a, link } = await startPush(undefined, { secrets: undefined });
    expect(await register(a, link + SECRETS)).toMatchObject({
      status: 403,
      text: expect.stringContaining('secrets.key'),
    });
    expect((await register(a, link + DURABLE)).status).toBe(201);
  });

  test('pause it if they are discarded', async () => {
    const { node, a, link } = await startPush();
    const { pathname } = new URL((await register(a, link + SECRETS)).headers.location);
    await node.stop();
    node.settings.secrets = { key: 'another', discardUnreadable: true };
    await node.start();
    const { headers } = await httpAs(await node.http(), 'N.A').ask('GET', pathname);
    expect(headers['msg-problem']).toContain('discarded its secrets');
    expect(node.status().queues.filter(({ consumers }) => consumers > 0)).toEqual([]);
  });
});

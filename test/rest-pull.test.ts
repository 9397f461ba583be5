import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { range } from './kit/client.ts';
import { answerTo, basic, startRest } from './rest-kit.ts';

const CONSUMERS = '/queues/N.A/pull-consumers';
const SUBSCRIPTIONS = '/topics/news/pull-subscriptions';
const WAIT = { 'Accept-Wait': 30 };

const consumersOf = (node) => node.status().queues.reduce((sum, queue) => sum + queue.consumers, 0);
const waitingAt = (node) => node.status().queues.reduce((sum, queue) => sum + queue.messages, 0);
const nextOf = ({ headers }) => headers['msg-consume-next'] ?? headers['msg-acknowledge-next'];
const decide = (client, { headers }, acknowledge) => client.post(headers['msg-acknowledgement'], { acknowledge });

async function startWith(...bodies) {
  const started = await startRest();
  for (const body of bodies) await started.b.post('/queues/N.A', body);
  return started;
}

/** Reads the start of an answer, and goes away. */
async function abandon(client, url) {
  const request = client.open('POST', url).end();
  const [response] = await once(request, 'response');
  response.on('error', () => {});
  request.destroy();
}

/** Writes all of the requests without waiting for an answer. */
function pipelined(base, ...requests) {
  const socket = connect(Number(new URL(base).port), '127.0.0.1');
  const head = `HTTP/1.1\r\nHost: node.test\r\nAuthorization: ${basic('N.A')}`;
  const written = requests.map(
    ([url, body = '', more = '']) => `POST ${url} ${head}\r\n${more}Content-Length: ${body.length}\r\n\r\n${body}`,
  );
  socket.write(written.join(''));
  return socket;
}

describe('pipelined requests', () => {
  test('take effect in their order, up to a limit', async () => {
    const { node, base } = await startRest();
    const sends = range(130).map((number) => ['/queues/N.A', String(number)]);
    const answers = await text(pipelined(base, ...sends, ['/queues/N.A', 'last', 'Connection: close\r\n']));
    expect(answers.match(/(?<=^HTTP\/1.1 )\d+/gm).map(Number)).toEqual([...Array(129).fill(201), 429]);
    const received = await (await node.login('A')).receive('N.A', 129);
    expect(received.map(({ body }) => Number(body.content))).toEqual(range(129));
  });

  test('do not overtake a send that is to be made again', async () => {
    const { node, base } = await startRest({ queueDefaults: { messagesMax: 1 } });
    const answers = await text(pipelined(base, ...['N.A', 'N.A', 'N.B'].map((to) => [`/queues/${to}`, 'text'])));
    expect(answers.match(/(?<=^HTTP\/1.1 )\d+/gm).map(Number)).toEqual([201, 503]);
    expect(waitingAt(node)).toBe(1);
  });

  test('hold no message once their connection has ended', async () => {
    const { node, base, a, b } = await startRest();
    const socket = pipelined(base, ['/queues/N.A/receive?wait=60&selector=FALSE'], ['/queues/N.A/receive?wait=60']);
    await expect.poll(() => consumersOf(node)).toBeGreaterThan(0);
    socket.destroy();
    await expect.poll(() => consumersOf(node)).toBe(0);
    await b.post('/queues/N.A', 'one');
    expect((await a.take('N.A')).text).toBe('one');
  });
});

describe('receive', () => {
  test('holds a message until it is acknowledged, returned or forgotten', async () => {
    const { node, a, b } = await startWith('one');
    const receive = (fields) => a.post('/queues/N.A/receive', fields);
    const forgotten = await receive({ hold: 1 });
    expect((await receive()).status).toBe(204);
    const returned = await receive({ wait: 30 });
    expect(returned).toMatchObject({ text: 'one', headers: { 'message.delivery-count': '2' } });
    expect((await decide(a, forgotten, true)).status).toBe(412);
    expect((await a.post(returned.headers['msg-acknowledgement'])).status).toBe(400);
    expect((await decide(a, returned, false)).status).toBe(204);

    const last = await receive({ wait: 30 });
    expect((await decide(b, last, true)).status).toBe(412);
    expect([(await decide(a, last, true)).status, (await decide(a, last, true)).status]).toEqual([204, 204]);
    expect((await decide(a, last, false)).status).toBe(412);
    expect(consumersOf(node)).toBe(0);
    await node.crash();
    expect(node.depth('N.A')).toBe(0);
  });

  test('gives each message to one of many who wait', async () => {
    const { a, b } = await startRest();
    const waiting = range(20).map(() => a.take('N.A', { wait: 30 }));
    await Promise.all(range(20).map((number) => b.post('/queues/N.A', String(number))));
    expect((await Promise.all(waiting)).map(({ text }) => Number(text)).sort((x, y) => x - y)).toEqual(range(20));
  });

  test('loses nothing to a client that goes away, even with autoAck', async () => {
    const { node, a, b } = await startRest();
    const poll = a.open('POST', '/queues/N.A/receive?autoAck=true&wait=60').end();
    await expect.poll(() => consumersOf(node)).toBe(1);
    await once(poll.destroy(), 'error');
    await expect.poll(() => consumersOf(node)).toBe(0);

    const large = randomBytes(2 ** 24);
    await b.post('/queues/N.A', large);
    await abandon(a, '/queues/N.A/receive?autoAck=true');
    expect((await a.take('N.A', { wait: 30 })).bytes.equals(large)).toBe(true);
  });

  test('finishes its search of a backlog when the wait runs out', async () => {
    const { node, a } = await startRest();
    await (await node.login('B')).send('N.A', ...range(5000).map((n) => ({ body: `${n}`, subject: `${n}` })));
    const later = setTimeout;
    const spy = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => spy.mockRestore());
    spy.mockImplementation((run, ms, ...rest) => later(run, ms === 77_000 ? 0 : ms, ...rest));
    expect((await a.take('N.A', { wait: 77, selector: "JMSType = '4999'" })).text).toBe('4999');
    expect((await a.take('N.A', { wait: 77, selector: 'FALSE' })).status).toBe(204);
  });

  test('refuses fields that it would misread', async () => {
    const { node, a } = await startWith('one');
    for (const [body, headers, status, cause] of [
      [{ autoAck: 'no' }, {}, 400, 'true or false'],
      [{ selecter: 'FALSE', autoAck: true }, {}, 400, '"selecter" is unknown'],
      [{ selector: 'a =' }, {}, 400, 'character 4'],
      ["selector=a='%D2%F3'", {}, 400, 'not UTF-8'],
      ['', { 'Accept-Wait': 'soon' }, 400, 'whole number'],
      ['{"autoAck":false}', { 'Content-Type': 'application/json' }, 415, 'x-www-form-urlencoded'],
    ]) {
      const answer = await a.post('/queues/N.A/receive', body, headers);
      expect(answer).toMatchObject({ status, text: expect.stringContaining(cause) });
    }
    expect([node.depth('N.A'), consumersOf(node)]).toEqual([1, 0]);
  });
});

describe('a consumer with autoAck', () => {
  test('repeats the previous link, and refuses older ones', async () => {
    const { node, a } = await startWith('one', 'two');
    const made = await a.post(CONSUMERS);
    const url = made.headers.location;
    expect(url).toMatch(/\/pull-consumers\/attributes-0\/[\w-]+$/);
    expect(made).toMatchObject({ status: 201, headers: { 'msg-consume-next': `${url}/consume-next-1` } });

    const one = await a.post(nextOf(made));
    expect(await a.post(nextOf(made))).toMatchObject({ text: 'one', headers: { 'msg-consume-next': nextOf(one) } });
    const two = await a.post(nextOf(one));
    expect(two).toMatchObject({ status: 200, text: 'two', headers: { 'msg-consumer': url } });
    expect((await a.post(nextOf(made))).status).toBe(412);
    expect(await a.post(nextOf(two))).toMatchObject({ status: 503, headers: { 'msg-consume-next': nextOf(two) } });
    expect((await a.post(nextOf(one))).text).toBe('two');
    expect(await a.ask('HEAD', url)).toMatchObject({ status: 204, headers: { 'msg-consume-next': nextOf(two) } });
    await expect.poll(() => node.depth('N.A')).toBe(0);
    expect([(await a.ask('DELETE', url)).status, (await a.ask('DELETE', url)).status]).toEqual([204, 404]);
  });

  test('can repeat a large body, also after a cut', async () => {
    const large = randomBytes(2 ** 24);
    const { node, a } = await startWith(large);
    const first = nextOf(await a.post(CONSUMERS));
    await abandon(a, first);
    await a.post(first);
    const again = await a.post(first);
    expect(again.bytes.equals(large)).toBe(true);
    expect((await a.post(nextOf(again))).status).toBe(503);
    await expect.poll(() => node.depth('N.A')).toBe(0);
  });

  test("loses no message that has too many headers for the client's library", async () => {
    const { node, a } = await startRest({ queueDefaults: { attemptsMax: 3, retryDelayMs: 1 } });
    const long = { body: 'long', application_properties: { note: 'Тула'.repeat(1000) } };
    const many = { body: 'many', application_properties: Object.fromEntries(range(60).map((n) => [`p${n}`, n])) };
    const sender = await node.login('B');
    await sender.send('N.A', long);
    const made = await a.post(CONSUMERS);
    const overflows = (url) => expect(a.post(url, '', WAIT)).rejects.toMatchObject({ code: 'HPE_HEADER_OVERFLOW' });
    await overflows(nextOf(made));
    await overflows(nextOf(made));
    await overflows(nextOf(await a.ask('HEAD', made.headers.location)));
    await a.ask('DELETE', made.headers.location);
    expect((await node.deadLetters())[0].body).toBe('long');

    await sender.send('N.A', many);
    const read = await a.post(nextOf(made));
    expect([read.text, node.depth('N.A')]).toEqual(['many', 1]);
    expect((await a.post(nextOf(read))).status).toBe(503);
    await a.ask('DELETE', made.headers.location);
    expect(node.depth('N.A')).toBe(0);
  });

  test('has its link in the 503 of a node that has lost its database, or is not active', async () => {
    const { node, a } = await startRest();
    const next = nextOf(await a.post(CONSUMERS));
    const poll = a.open('POST', next, { 'Content-Length': 1 });
    poll.flushHeaders();
    await a.post('/queues/N.B', 'meanwhile');
    const [answer] = await Promise.all([answerTo(poll), node.crash()]);
    expect([answer.status, nextOf(answer)]).toEqual([503, next]);
    await node.stop();
    expect(await a.post(next)).toMatchObject({ status: 503, headers: { 'msg-consume-next': next } });
  });

  test('ends a long poll on a message, a timeout, a newer poll, a delete and a stop', async () => {
    const { node, a, b } = await startRest();
    const made = await a.post(CONSUMERS);
    expect((await a.post(nextOf(made), '', { 'Accept-Wait': 1 })).status).toBe(503);
    // One of the two supersedes the other, which shows that it is waiting.
    const pollTwice = async (url) => {
      const polls = [a.post(url, '', WAIT), a.post(url, '', WAIT)];
      expect((await Promise.race(polls)).status).toBe(503);
      return { both: Promise.all(polls) };
    };
    const forMessage = await pollTwice(nextOf(made));
    await b.post('/queues/N.A', 'one');
    const one = (await forMessage.both).find(({ text }) => text === 'one');

    const forDelete = await pollTwice(nextOf(one));
    await a.ask('DELETE', made.headers.location);
    const { location } = (await forDelete.both).find(({ status }) => status === 307).headers;
    expect(location).toBe(`${made.headers.location}/consume-next`);

    const forStop = await pollTwice(location);
    await node.stop();
    expect((await forStop.both).map(({ status }) => status)).toEqual([503, 503]);
  });

  test('is made again from its URL after a restart, unless it had a selector', async () => {
    const { node, a } = await startWith('one', 'two');
    const selective = await a.post(CONSUMERS, { selector: 'JMSPriority > 4' });
    expect((await a.post(nextOf(selective))).status).toBe(503);
    const one = await a.post(nextOf(await a.post(CONSUMERS)));
    await node.restart();

    const stale = await a.post(nextOf(one));
    expect(stale.status).toBe(412);
    expect((await a.post(nextOf(stale))).text).toBe('two');
    const gone = await a.post(nextOf(selective));
    expect(gone).toMatchObject({ status: 410, headers: { 'msg-pull-consumers': expect.stringContaining(CONSUMERS) } });
  });

  test('shows nothing of itself to another reader of its queue', async () => {
    const { a, b, c } = await startRest();
    const queue = `/queues/${encodeURIComponent('orders/новые')}`;
    await c.post(queue, 'for whoever comes first');
    const made = await a.post(`${queue}/pull-consumers`);
    expect((await a.post(nextOf(made))).status).toBe(200);
    expect((await b.ask('DELETE', made.headers.location)).status).toBe(404);
    expect([(await b.post(nextOf(made))).status, (await c.post(nextOf(made))).status]).toEqual([503, 403]);
  });

  test('is one of at most 1,000', async () => {
    const { a, b } = await startRest();
    for (const _ of range(20)) await Promise.all(range(50).map(() => a.post(CONSUMERS)));
    expect(await a.post(CONSUMERS)).toMatchObject({ status: 429, text: expect.stringContaining('1000 consumers') });
    expect((await b.post('/queues/N.B/pull-consumers')).status).toBe(201);
  });
});

describe('a consumer that acknowledges', () => {
  test('gets the same message until it decides, and may repeat its decision', async () => {
    const { node, a } = await startWith('one', 'two');
    const made = await a.post(CONSUMERS, { autoAck: false });
    const next = `${made.headers.location}/acknowledge-next-1`;
    expect(nextOf(made)).toBe(next);
    const first = await a.post(next);
    const link = { 'msg-acknowledgement': first.headers['msg-acknowledgement'] };
    expect(await a.post(next)).toMatchObject({ text: 'one', headers: link });
    expect((await a.ask('GET', made.headers.location)).headers).toMatchObject(link);
    expect((await a.post(link['msg-acknowledgement'])).status).toBe(204);

    const second = await a.post(next);
    expect(second).toMatchObject({ text: 'one', headers: { 'message.delivery-count': '2' } });
    for (const [decision, status] of [
      [true, 204],
      [true, 204],
      [false, 412],
    ]) {
      expect(await decide(a, second, decision)).toMatchObject({ status, headers: { 'msg-acknowledge-next': next } });
    }
    const unsettled = await a.post(next);
    expect(nextOf(await decide(a, second, true))).toBe(next);
    await node.crash();
    expect((await decide(a, unsettled, true)).status).toBe(412);
    expect([node.depth('N.A'), (await a.post(next)).text]).toEqual([1, 'two']);
  });

  test('gives its message back when it has been idle, but not while it polls', async () => {
    const { a, b } = await startRest();
    const made = await a.post(CONSUMERS, { autoAck: false, 'idle-timeout': 700, selector: 'TRUE' });
    expect((await a.post(nextOf(made), '', { 'Accept-Wait': 1 })).status).toBe(503);
    await b.post('/queues/N.A', 'one');
    expect((await a.post(nextOf(made))).text).toBe('one');
    expect((await a.take('N.A', { wait: 30 })).text).toBe('one');
  });
});

describe('a subscription', () => {
  const DESK = { name: 'стол 1', durable: true, selector: "http_content$type = 'text/xml'" };

  test('that is durable keeps its backlog and selector until it is deleted', async () => {
    const { node, a, b, c } = await startRest();
    const publish = (body, type = 'text/xml') => c.post('/topics/news/create', body, { 'Content-Type': type });
    const made = await a.post(SUBSCRIPTIONS, DESK);
    expect(made.headers.location).toContain(`/auto-ack/${encodeURIComponent(DESK.name)}`);
    expect(await a.post(SUBSCRIPTIONS, DESK)).toMatchObject({
      status: 204,
      headers: { 'msg-consume-next': nextOf(made) },
    });
    for (const change of [{ autoAck: false }, { durable: false }, { selector: 'other' }]) {
      expect((await a.post(SUBSCRIPTIONS, { ...DESK, ...change })).status).toBe(412);
    }
    await node.crash();
    await publish('skipped', 'text/plain');
    await publish('one');
    await publish('two');
    expect((await b.post(nextOf(made))).status).toBe(405);
    expect((await a.post(nextOf(made))).text).toBe('one');

    await node.restart();
    const manual = await a.post(SUBSCRIPTIONS, { name: DESK.name, autoAck: false });
    expect([manual.status, (await a.post(nextOf(manual))).text]).toEqual([201, 'two']);
    expect((await a.ask('HEAD', manual.headers.location)).status).toBe(200);
    await node.restart();
    expect((await a.ask('DELETE', manual.headers.location)).status).toBe(204);
    expect((await a.post(nextOf(manual))).status).toBe(405);
    await expect.poll(() => waitingAt(node)).toBe(0);
  });

  test('ends when it is idle, if it is to', async () => {
    const { node, a, c } = await startRest();
    const subscribe = (fields) => a.post(SUBSCRIPTIONS, { 'idle-timeout': 300, ...fields });
    const kept = [await subscribe({ 'delete-when-idle': false }), await subscribe({ durable: true })];
    kept.push(await subscribe({ 'idle-timeout': '9223372036854775807' }));
    const ended = [await subscribe({}), await subscribe({ durable: true, 'delete-when-idle': true })];
    await c.post('/topics/news', 'one');
    await expect.poll(() => consumersOf(node)).toBe(2);

    for (const made of kept) expect((await a.post(nextOf(made))).text).toBe('one');
    for (const made of ended) expect((await a.post(nextOf(made))).status).toBe(405);
  });
});

test("a subscriber's consumers keep 128 MiB of messages at most, and a pull that waits goes on when there is room", async () => {
  const { a, b } = await startRest();
  const body = Buffer.alloc(2 ** 20 - 2 ** 10);
  const made = await Promise.all(range(130).map(() => a.post(CONSUMERS)));
  const [refused, ...others] = made;
  const waiting = a.post('/queues/N.A/receive', { wait: 30, selector: "kind = 'last'" });
  for (const consumer of others) {
    await b.post('/queues/N.A', body);
    expect((await a.post(nextOf(consumer))).status).toBe(200);
  }
  await b.post('/queues/N.A', 'last', { 'message.property.kind': 'last' });
  expect(await a.post(nextOf(refused))).toMatchObject({
    status: 503,
    text: expect.stringContaining('134217728 bytes'),
  });
  await a.ask('DELETE', others[0].headers.location);
  expect((await waiting).text).toBe('last');
});

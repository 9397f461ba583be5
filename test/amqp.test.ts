import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, test } from 'vitest';
import { bodies, close, range } from './kit/client.ts';
import { described, encode, frame, RawPeer, SASL_HEADER } from './kit/raw-peer.ts';
import { TestNode } from './kit/tree.ts';

const { types } = rhea;
const message = (body) => rhea.message.encode({ body });
const data = (bytes) => ({ body: rhea.message.data_section(bytes) });
const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
const [ACCEPTED, REJECTED] = [0x24, 0x25];

test('frames may arrive a byte at a time', async () => {
  const node = await TestNode.start();
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.B');
  for (const byte of peer.encode('transfer', [0, 0, Buffer.from('t'), 0], message('slowly'))) {
    await new Promise((resolve) => peer.socket.write(Buffer.from([byte]), () => setImmediate(resolve)));
  }
  expect((await peer.next('disposition')).fields[4].code).toBe(ACCEPTED);
  expect(bodies(await (await node.login('B')).receive('N.B'))).toEqual(['slowly']);
});

test('an aborted transfer leaves nothing, and frames of two links may interleave', async () => {
  const node = await TestNode.start();
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.B', 0);
  await peer.attachSender('N.B', 1);
  const large = rhea.message.encode(data(randomBytes(4 * 2 ** 20)));
  for (const part of range(15)) peer.transfer(0, large.subarray(part * 200_000, (part + 1) * 200_000), { more: true });
  await expect.poll(() => node.database.count('blobs')).toBe(2);
  const [left, right] = [message('left'), message('right')];
  peer.transfer(1, right.subarray(0, 5), { handle: 1, more: true });
  peer.transfer(0, undefined, { aborted: true });
  peer.transfer(2, left.subarray(0, 9), { more: true });
  peer.transfer(1, right.subarray(5), { handle: 1 });
  peer.transfer(2, left.subarray(9));
  expect(bodies(await (await node.login('B')).receive('N.B', 2))).toEqual(['right', 'left']);
  await expect.poll(() => node.database.count('blobs')).toBe(0);
});

test('a malformed message is rejected, and those around it are accepted', async () => {
  const node = await TestNode.start();
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.B');
  peer.transfer(0, message('before'));
  peer.transfer(1, message('cut short').subarray(0, -2));
  peer.transfer(2, message('other format'), { format: 7 });
  peer.transfer(3, message('after'));
  const answers = [];
  for (const _ of range(4)) answers.push((await peer.next('disposition')).fields);
  const outcomes = answers.sort((a, b) => a[1] - b[1]).map((fields) => fields[4].code);
  expect(outcomes).toEqual([ACCEPTED, REJECTED, REJECTED, ACCEPTED]);
  expect(answers[1][4][0]).toEqual(expect.arrayContaining(['amqp:decode-error', 'The data ends inside a value']));
});

test('a body past the limit is refused before it has all come, and one at the limit passes', async () => {
  const node = await TestNode.start('N', { limits: { messageBytesMax: 300_000 } });
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.B');
  const large = rhea.message.encode(data(Buffer.alloc(10_000_000)));
  for (const part of range(2)) peer.transfer(0, large.subarray(part * 200_000, (part + 1) * 200_000), { more: true });
  expect((await peer.next('detach')).fields[2].join()).toMatch(/message-size-exceeded.*may take 300000 bytes/);
  const a = await node.login('A');
  await a.send('N.B', data(Buffer.alloc(300_000)));
  const application_properties = { huge: 'x'.repeat(600_000) };
  await expect(a.send('N.B', { body: '', application_properties })).rejects.toThrow(/properties and annotations/);
  expect(node.depth('N.B')).toBe(1);
});

test("deliveries keep to the peer's frame size and session window", async () => {
  const node = await TestNode.start();
  const body = randomBytes(5000);
  await (await node.login('A')).send('N.B', data(body), 'next');
  const peer = await RawPeer.open(node.port, 'N.B', { frameMax: 512, window: 3 });
  await peer.attachReceiver('N.B');
  peer.send('flow', [0, 3, 0, 1000, 0, 0, 1]);
  const frames = [];
  do {
    peer.send('flow', [frames.length, 3, 0, 1000, null, null, null, null, false, false]);
    await expect.poll(() => peer.frames.length).toBeGreaterThan(0);
    peer.send('flow', [frames.length, 3, 0, 1000, null, null, null, null, false, true]);
    await expect.poll(() => peer.frames.at(-1).name).toBe('flow');
    const transfers = peer.frames.splice(0).filter((each) => each.name === 'transfer');
    expect(transfers.length).toBeLessThanOrEqual(3);
    frames.push(...transfers);
  } while (frames.at(-1).fields[5]);
  expect(Math.max(...frames.map((each) => each.size))).toBe(512);
  expect(rhea.message.decode(Buffer.concat(frames.map((each) => each.payload))).body.content).toEqual(body);
});

test('drain sends what there is, from disk too, and uses up the rest of the credit', async () => {
  const node = await TestNode.start();
  await (await node.login('A')).send('N.B', ...range(700));
  await node.restart();
  const link = await (await node.login('B')).receiver('N.B');
  expect(bodies(await link.drainAll())).toEqual(range(700));
  expect(await link.drainAll()).toEqual([]);
});

test('pre-settled messages are stored by the close, and are gone once sent to a pre-settled consumer', async () => {
  const node = await TestNode.start();
  const a = await node.login('A');
  const link = await a.sender('N.B', { snd_settle_mode: 1 });
  await expect.poll(() => link.sendable()).toBe(true);
  for (const body of range(3)) link.send({ body });
  await close(link);
  await node.crash();
  const received = await (await (await node.login('B')).receiver('N.B', { snd_settle_mode: 1 })).take(3);
  expect(received.map((each) => [each.body, each.delivery.remote_settled])).toEqual(range(3).map((n) => [n, true]));
  await expect.poll(() => node.depth('N.B')).toBe(0);
});

test('a refused pre-settled message costs the link, so that the sender learns of it', async () => {
  const node = await TestNode.start();
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender(null);
  peer.transfer(0, rhea.message.encode({ to: 'N.NOBODY', body: '' }), { settled: true });
  expect((await peer.next('detach')).fields[2][0]).toBe('amqp:not-found');
});

test('in the second settle mode the node settles once the outcome is stored', async () => {
  const node = await TestNode.start();
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.A', 0, 1);
  peer.transfer(0, message('twice'));
  expect((await peer.next('disposition')).fields.slice(0, 4)).toEqual([true, 0, 0, false]);
  await peer.attachReceiver('N.A', 1);
  peer.send('flow', [0, 1000, 1, 1000, 1, 0, 1]);
  await peer.next('transfer');
  peer.send('disposition', [true, 0, 2 ** 31 - 1, false, described(ACCEPTED)]);
  expect((await peer.next('disposition')).fields.slice(0, 4)).toEqual([false, 0, 2 ** 31 - 1, true]);
  expect(node.depth('N.A')).toBe(0);
});

test("a message over the consumer's own size limit ends in dead letters, and does not block the queue", async () => {
  const node = await TestNode.start('N', { queueDefaults: { attemptsMax: 2 } });
  await (await node.login('A')).send('N.B', 'x'.repeat(2000), 'small');
  const link = await (await node.login('B')).receiver('N.B', { max_message_size: 1000 });
  expect((await link.next()).body).toBe('small');
  link.add_credit(1);
  expect((await node.deadLetters())[0].properties.stmq_reason).toMatch(/exceed the recipient's limit of 1000/);
});

test('an unknown filter is refused rather than ignored', async () => {
  const a = await (await TestNode.start()).login('A');
  const filter = { xpath: rhea.types.wrap_described('/a', 0x468c00000005) };
  await expect(a.receiver({ address: 'N.A', filter })).rejects.toThrow(/filter xpath/);
});

test('the node sends heartbeats, and closes a peer that falls silent', async () => {
  const node = await TestNode.start('N', { limits: { idleTimeoutMs: 1500 } });
  const lively = await node.login('B');
  const peer = await RawPeer.open(node.port, 'N.A', { idleMs: 100 });
  expect(await peer.closeError()).toMatch(/resource-limit-exceeded: The peer has been silent for 1500 ms/);
  expect(peer.heartbeats).toBeGreaterThan(5);
  await lively.send('N.A', 'still here');
});

test.each([
  [
    'an oversized frame',
    (peer) => peer.socket.write(Buffer.from([0, 0x10, 0, 0, 2, 0, 0, 0])),
    /framing-error: A frame of 1048576/,
  ],
  ['a frame too short to be one', (peer) => peer.socket.write(Buffer.from([0, 0, 0, 3, 2, 0, 0, 0])), /framing-error/],
  [
    'a data offset outside the frame',
    (peer) => peer.socket.write(Buffer.from([0, 0, 0, 8, 9, 0, 0, 0])),
    /data offset/,
  ],
  ['deep nesting', (peer) => peer.send('attach', ['x', 0, false, nested(40)]), /decode-error: .* 32 levels of nesting/],
  ['too many elements', (peer) => peer.send('attach', ['x', 0, false, range(9000)]), /decode-error: .* 8192 elements/],
  ['an unknown performative', (peer) => peer.socket.write(frame(encode(described(0x99)))), /unknown performative/],
  ['a field of the wrong type', (peer) => peer.send('attach', [5]), /decode-error: Expected a string/],
  ['a missing field', (peer) => peer.send('attach', ['x']), /invalid-field: .* handle is missing/],
  ['a transfer on no link', (peer) => peer.transfer(0, message('')), /unattached-handle/],
  ['a second open', (peer) => peer.send('open', ['again']), /illegal-state/],
  ['a second begin on one channel', (peer) => peer.send('begin', [null, 0, 1, 1]), /cannot begin on channel 0/],
])('%s closes that connection with the cause', async (_, misbehave, cause) => {
  const node = await TestNode.start();
  const [peer, other] = [await RawPeer.open(node.port, 'N.A'), await node.login('B')];
  misbehave(peer);
  expect(await peer.closeError()).toMatch(cause);
  await other.send('N.A', 'unharmed');
});

test('a transfer without credit closes the connection', async () => {
  const node = await TestNode.start('N', { queueDefaults: { messagesMax: 1 } });
  const peer = await RawPeer.open(node.port, 'N.A');
  await peer.attachSender('N.B');
  for (const id of range(2)) peer.transfer(id, message(id));
  expect(await peer.closeError()).toMatch(/transfer-limit-exceeded/);
});

test.each([
  ['a large frame', (peer) => peer.send('init', [types.wrap_symbol('PLAIN'), Buffer.alloc(9000)]), /8192/],
  ['nesting', (peer) => peer.send('init', [nested(5)]), /4 levels of nesting/],
  ['many elements', (peer) => peer.send('init', [range(100)]), /64 elements/],
  ['an open', (peer) => peer.send('open', ['early']), /Only SASL frames/],
  ['another mechanism', (peer) => peer.send('init', [types.wrap_symbol('ANONYMOUS')]), /SCRAM-SHA-256 or PLAIN/],
  [
    'acting as another',
    (peer) => peer.send('init', [types.wrap_symbol('PLAIN'), Buffer.from('N.B\0N.A\0secret')]),
    /password is wrong/,
  ],
])('before the login, %s ends the connection with the cause', async (_, misbehave, cause) => {
  const peer = await RawPeer.connect((await TestNode.start()).port);
  peer.socket.write(SASL_HEADER);
  misbehave(peer);
  const [code, text] = (await peer.next('outcome')).fields;
  expect(code).toBeGreaterThan(0);
  expect(text.toString()).toMatch(cause);
  await peer.closed;
});

test('PLAIN works without an initial response', async () => {
  const peer = await RawPeer.connect((await TestNode.start()).port);
  peer.socket.write(SASL_HEADER);
  peer.send('init', [types.wrap_symbol('PLAIN')]);
  await peer.next('challenge');
  peer.send('response', [Buffer.from('\0N.A\0secret')]);
  expect((await peer.next('outcome')).fields[0]).toBe(0);
});

test('another protocol is answered with the SASL header and a close', async () => {
  const peer = await RawPeer.connect((await TestNode.start()).port);
  const chunks = [];
  peer.socket.on('data', (chunk) => chunks.push(chunk)).write('GET / HTTP/1.1\r\n\r\n');
  await peer.closed;
  expect(Buffer.concat(chunks)).toEqual(SASL_HEADER);
});

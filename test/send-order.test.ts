import rhea from 'rhea';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Packet } from '../node/artemis/packets.ts';
import { Capacity } from '../node/broker/capacity.ts';
import { head, start, TEXT, textBody } from './core/raw-core.ts';
import { bodies, close, range } from './kit/client.ts';
import { RawPeer } from './kit/raw-peer.ts';
import { TestNode } from './kit/tree.ts';

const SMALL = { queueDefaults: { messagesMax: 2 } };
const OVERTAKES = /The queue for N.B is full.*would overtake/;

const outcomeOf = (sent) => sent.then(() => 'ok').catch(({ message }) => message);

/** The queue of N.B is full for the first message that comes, as if its consumer made room just after. */
function fullOnce() {
  const isFull = vi.spyOn(Capacity.prototype, 'isFull');
  const check = Capacity.prototype.check;
  const checks = vi.spyOn(Capacity.prototype, 'check').mockImplementationOnce(function (...given) {
    isFull.mockReturnValueOnce(true);
    check.apply(this, given);
  });
  onTestFinished(() => void [isFull, checks].map((spy) => spy.mockRestore()));
}

async function anonymous(settings) {
  const node = await TestNode.start('N', settings);
  const link = await (await node.login('A')).sender();
  return { node, link, post: (to, body, more) => outcomeOf(link.post({ to, body, ...more })) };
}

describe('on an anonymous link', () => {
  test('what is sent behind a refused message does not overtake it, and other recipients are served', async () => {
    const { node, post } = await anonymous();
    fullOnce();
    const outcomes = await Promise.all([post('N.B', 1), post('N.C', 2), post('n:b', 3), post('N.C,N.B.PART', 4)]);
    const [full, overtakes] = [/is full: 0 messages, 0 bytes$/, OVERTAKES].map((text) => expect.stringMatching(text));
    expect(outcomes).toEqual([full, 'ok', overtakes, overtakes]);
    expect(await Promise.all([1, 3, 4].map((body) => post('N.B', body)))).toEqual(['ok', 'ok', 'ok']);
    expect(bodies(await (await node.login('B')).receive('N.B', 3))).toEqual([1, 3, 4]);
  });

  test('a sender that goes back to its first refusal keeps its order through a queue that keeps filling', async () => {
    const { node, post } = await anonymous({ queueDefaults: { messagesMax: 1500 } });
    const receiver = await (await node.login('B')).receiver('N.B', { autoaccept: true, credit_window: 1000 });
    let rounds = 0;
    for (let left = range(6000); left.length > 0; rounds++) {
      const outcomes = await Promise.all(left.map((body) => post('N.B', body)));
      left = left.filter((_, place) => outcomes[place] !== 'ok');
    }
    await expect.poll(() => receiver.arrived.length).toBe(6000);
    expect(bodies(receiver.arrived).findIndex((body, place) => body !== place)).toBe(-1);
    expect(rounds).toBeGreaterThan(1);
  });

  test('a sender that awaits each answer is refused only while the queue is full', async () => {
    const { node, post } = await anonymous(SMALL);
    for (const body of [1, 2]) await post('N.B', body);
    expect(await post('N.B', 3)).toMatch(/is full/);
    await (await node.login('B')).receive('N.B');
    expect(await post('N.B', 4)).toBe('ok');
  });

  test('the refused message is taken at once when it comes again under its duplicate id', async () => {
    const { post } = await anonymous();
    const numbered = (body) => post('N.B', body, { application_properties: { stmq_dedup_id: `${body}` } });
    fullOnce();
    const outcomes = await Promise.all([1, 2, 1, 2].map(numbered));
    expect(outcomes).toEqual([expect.stringMatching(/is full/), expect.stringMatching(OVERTAKES), 'ok', 'ok']);
  });

  test('a sender that never pauses or goes back gets through in the end', async () => {
    const { post } = await anonymous();
    fullOnce();
    const [first, second] = [post('N.B', 1), post('N.B', 2)];
    await first;
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 5000);
    onTestFinished(() => clock.mockRestore());
    let last = second;
    for (let next = post('N.B', 3); (await last) !== 'ok'; next = post('N.B', 3)) last = next;
    expect(await second).toMatch(OVERTAKES);
  });

  test('a refusal is not lost when the link is closed', async () => {
    const { link, post } = await anonymous();
    fullOnce();
    const outcomes = [post('N.B', 1), post('N.B', 2)];
    await close(link);
    expect(await outcomes[1]).toMatch(OVERTAKES);
  });

  test('a sender that wants no answers loses the link at once', async () => {
    const node = await TestNode.start('N', SMALL);
    const peer = await RawPeer.open(node.port, 'N.A');
    await peer.attachSender(null);
    for (const id of range(3)) peer.transfer(id, rhea.message.encode({ to: 'N.B', body: id }), { settled: true });
    expect(`${(await peer.next('detach')).fields}`).toMatch(/is full/);
  });
});

test('what a Core sender with listeners and no credit sends behind a refused message does not overtake it', async () => {
  const { node, a } = await start({}, { window: 2 ** 20 });
  const post = async (...addresses) => {
    a.socket.cork();
    for (const address of addresses) a.post(head(address, TEXT), textBody('x'));
    a.socket.uncork();
    const answers = [];
    for (const _ of addresses) answers.push(await a.answer());
    return answers;
  };
  fullOnce();
  expect(await post('N.B', 'N.C', 'N.B')).toEqual([
    expect.stringMatching(/is full/),
    'ok',
    expect.stringMatching(OVERTAKES),
  ]);
  expect([node.depth('N.B'), await post('N.B')]).toEqual([0, ['ok']]);
});

test('a Core session that closes behind a refusal gets both answers', async () => {
  const { a } = await start({}, { window: 2 ** 20 });
  fullOnce();
  a.post(head('N.B', TEXT), textBody('x'));
  a.write(Packet.close);
  expect([await a.answer(), await a.answer()]).toEqual([expect.stringMatching(/is full/), 'ok']);
});

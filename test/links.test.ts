import fc from 'fast-check';
import { expect, test } from 'vitest';
import { reconcile } from '../node/links/history.ts';
import { bodies, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { seed } from './kit/property-seed.ts';
import { Relay } from './kit/proxy.ts';
import { childrenNamed, parentOf, TestNode } from './kit/tree.ts';

async function pair(settings = {}) {
  const parent = await TestNode.start('P', { children: childrenNamed('P.K'), ...settings });
  const relay = await Relay.to(parent.port);
  const child = await TestNode.start('P.K', { parent: parentOf(parent, relay.url), ...settings });
  await Promise.all([parent.linked(), child.linked()]);
  return { parent, child, relay };
}
const link = (node) => node.status().links[0];
const drained = (...nodes) => expect.poll(() => nodes.map((node) => link(node).waiting)).toEqual(nodes.map(() => 0));
const send = async (node, to, ...messages) => (await node.login('A')).send(to, ...messages);
const everything = async (node) =>
  bodies(await (await node.login('B')).receive(`${node.name}.B`, node.depth(`${node.name}.B`)));
const events = (node) =>
  node
    .status()
    .events.map((event) => event.kind)
    .sort();

test.each(['cut', 'child crash', 'parent crash'])('an answer lost in a %s repeats nothing', async (fault) => {
  const { parent, child, relay } = await pair();
  relay.silence({ down: 0 });
  await send(child, 'P.B', ...range(50));
  await expect.poll(() => parent.database.count('lanes WHERE messages = 50')).toBe(1);
  expect(link(child).waiting).toBe(50);
  if (fault !== 'cut') await (fault === 'child crash' ? child : parent).crash();
  relay.cut();
  await send(child, 'P.B', 50);
  await drained(child);
  expect(await everything(parent)).toEqual(range(51));
  expect([...events(parent), ...events(child)]).toEqual([]);
});

test('a half-open link is noticed and dialled again', async () => {
  const { parent, child, relay } = await pair({ limits: { linkTimeoutMs: 1500 } });
  relay.open = false;
  relay.silence({ up: 0, down: 0 });
  await Promise.all([send(child, 'P.B', 'up'), send(parent, 'P.K.B', 'down')]);
  await expect.poll(() => link(parent).cause).toMatch(/silent for 1500 ms/);
  expect(link(parent).oldestWaitingMs).toBeGreaterThan(500);
  relay.open = true;
  await drained(parent, child);
  expect([await everything(parent), await everything(child)]).toEqual([['up'], ['down']]);
});

test("a restarted child takes over from the parent's half-open connection", async () => {
  const { parent, child, relay } = await pair({ limits: { linkTimeoutMs: 3_600_000 } });
  relay.silence({ up: 0, down: 0 });
  await send(parent, 'P.K.B', 1, 2);
  await child.restart();
  await send(parent, 'P.K.B', 3);
  await drained(parent);
  expect(await everything(child)).toEqual([1, 2, 3]);
});

test('a link fails over among its URLs, and says why each failed', async () => {
  const { parent, child, relay } = await pair();
  const second = await Relay.to(parent.port);
  child.reload({ parent: parentOf(parent, relay.url, second.url) });
  await expect.poll(() => link(child).peer).toBe(relay.url);
  relay.open = false;
  relay.cut();
  await expect.poll(() => link(child).peer).toBe(second.url);
  second.open = false;
  second.cut();
  await expect.poll(() => link(child).cause).toMatch(new RegExp(`^${relay.url}: .+; ${second.url}: `));
});

test('the status names a wrong password and a wrong parent, and the age of the backlog after a restart', async () => {
  const { parent, child } = await pair();
  child.reload({ parent: { ...parentOf(parent), password: 'wrong' } });
  await expect.poll(() => link(child).cause).toMatch(/login was refused/);
  await send(child, 'P.B', 'waits');
  const sent = Date.now();
  await child.restart();
  await expect.poll(() => link(child).oldestWaitingMs - (Date.now() - sent - 5)).toBeGreaterThanOrEqual(0);
  child.reload({ parent: { ...parentOf(parent), node: 'Q' } });
  await expect.poll(() => link(child).cause).toMatch(/expects/);
  child.reload({ parent: parentOf(parent) });
  await drained(child);
  expect(await everything(parent)).toEqual(['waits']);
});

test('a message expires behind a dead link, unless it may have crossed already', async () => {
  const { parent, child, relay } = await pair();
  const received = (await (await parent.login('B')).receiver('P.B')).next();
  relay.silence({ down: 0 });
  await send(child, 'P.B', { body: 'crossed', ttl: 2000 });
  expect((await received).body).toBe('crossed');
  relay.open = false;
  relay.cut();
  await expect.poll(() => link(child).state).toBe('down');
  await send(child, 'P.B', { body: 'stuck', ttl: 2000 });
  expect(bodies(await child.deadLetters())).toEqual(['stuck']);
  relay.open = true;
  await drained(child);
  expect([child.depth('DLQ'), parent.depth('DLQ'), parent.depth('P.B')]).toEqual([0, 0, 1]);
});

test.each(['an old backup', 'nothing'])(
  'a child restored from %s resumes, skips nothing new, and is reported',
  async (source) => {
    const { parent, child, relay } = await pair();
    await send(child, 'P.B', 'early');
    await drained(child);
    await child.stop();
    const backup = source === 'nothing' ? await Database.create() : await child.database.copy();
    await child.start();
    await Promise.all([send(child, 'P.B', ...range(20)), send(parent, 'P.K.B', 'forgotten')]);
    await drained(parent, child);
    await child.stop();

    relay.open = false;
    child.database = backup;
    await child.start();
    await Promise.all([send(child, 'P.B', 'new 1', 'new 2'), send(parent, 'P.K.B', 'welcome back')]);
    relay.open = true;
    await drained(parent, child);
    expect(await everything(parent)).toEqual(['early', ...range(20), 'new 1', 'new 2']);
    expect(await everything(child)).toEqual(['welcome back']);
    await Promise.all([parent.restart(), child.restart()]);
    await Promise.all([parent.linked(), child.linked()]);
    const kinds = ['receiver-restored', ...(source === 'nothing' ? [] : ['resent']), 'sender-restored'];
    for (const node of [parent, child]) expect(events(node)).toEqual(kinds);
    expect(JSON.stringify(parent.status().events)).toMatch(
      source === 'nothing' ? /P.K was rebuilt/ : /from number 2 on/,
    );
  },
);

test('real nodes deliver once and in order under random cuts, stalls, crashes and restarts', async () => {
  const side = fc.constantFrom('parent', 'child');
  const traffic = fc.record({
    side,
    count: fc.constantFrom(1, 40, 400),
    size: fc.constantFrom(10, 10, 3000),
    priority: fc.nat(2),
  });
  const step = fc.oneof(
    traffic,
    traffic,
    fc.record({ side, count: fc.constant(1), size: fc.constant(1_500_000), priority: fc.nat(2) }),
    fc.record({ stall: fc.record({ up: fc.nat(20_000), down: fc.nat(20_000) }, { requiredKeys: [] }) }),
    fc.record({ cut: fc.constant(true) }),
    fc.record({ side, event: fc.constantFrom('crash', 'restart') }),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 25 }), async (steps) => {
    const { relay, ...nodes } = await pair();
    const sent = { parent: [], child: [] };
    for (const { side, count, size, priority, stall, cut, event } of steps) {
      if (stall) relay.silence(stall);
      else if (cut) relay.cut();
      else if (event) await nodes[side][event]();
      else {
        const messages = range(count, sent[side].length).map((number) => ({
          priority,
          body: `${number}`.padEnd(size),
        }));
        await send(nodes[side], side === 'child' ? 'P.B' : 'P.K.B', ...messages);
        sent[side].push(...messages);
      }
    }
    relay.cut();
    await drained(nodes.parent, nodes.child);
    for (const [from, to] of [
      ['parent', 'child'],
      ['child', 'parent'],
    ]) {
      const expected = sent[from].sort((a, b) => b.priority - a.priority).map(({ body }) => Number(body));
      expect((await everything(nodes[to])).map(Number)).toEqual(expected);
      expect(events(nodes[to])).toEqual([]);
    }
    await Promise.all([nodes.parent.stop(), nodes.child.stop()]);
  });
  await fc.assert(property, { seed, numRuns: 6, endOnFailure: true });
});

test('whatever backups a sender returns to, no new message is skipped, and only a restore repeats or is reported', () => {
  const step = fc.constantFrom('queue', 'queue', 'pass', 'pass', 'confirm', 'restart', 'backup', 'restore');
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
    let sender = { epochs: [{ id: 'first', firstSeq: 1 }], next: 1, queue: [], confirmed: [0] };
    let receiver = { epochs: [], positions: [0] };
    const backups = [{ epochs: [], next: 1, queue: [], confirmed: [0] }];
    const arrived = [];
    let [passed, restored, connected] = [0, false, false];
    const pass = () => {
      if (!connected) {
        const { positions, findings } = reconcile({ sender: 'S', receiver: 'R' }, sender, receiver);
        if (!restored) expect(findings).toEqual([]);
        receiver = { epochs: sender.epochs, positions: [Math.max(positions[0], sender.confirmed[0])] };
        connected = true;
      }
      const { seq, name } = sender.queue[passed++];
      if (seq > receiver.positions[0]) arrived.push(name);
      receiver.positions[0] = Math.max(seq, receiver.positions[0]);
      expect(arrived).toContain(name);
    };
    for (const [index, kind] of steps.entries()) {
      if (kind === 'queue') sender.queue.push({ seq: sender.next++, name: index });
      else if (kind === 'backup') backups.push(structuredClone(sender));
      else if (kind === 'pass' && passed < sender.queue.length) pass();
      else if (kind === 'confirm' && passed > 0) [sender.confirmed, passed] = [[sender.queue.shift().seq], passed - 1];
      else if (kind === 'restart' || kind === 'restore') {
        if (kind === 'restore') [sender, restored] = [structuredClone(backups[index % backups.length]), true];
        const earlier = sender.epochs.filter((epoch) => epoch.firstSeq < sender.next);
        sender.epochs = [...earlier, { id: `epoch ${index}`, firstSeq: sender.next }];
        [passed, connected] = [0, false];
      }
    }
    while (passed < sender.queue.length) pass();
    if (!restored) expect(arrived).toEqual([...new Set(arrived)].sort((a, b) => a - b));
  });
  fc.assert(property, { seed, numRuns: 3000 });
});

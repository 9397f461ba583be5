import { describe, expect, it } from 'vitest';
import { Move } from '../legacy-aos/bridge/move.ts';
import { arrival } from '../node/broker/moves/offer.ts';
import { ALL_ROLES, DEFAULT_QUEUE_POLICY, Directory, putting, removing } from '../node/directory/index.ts';
import { bodies, close, PASSWORD, range } from './kit/client.ts';
import { depths, group, pause, quiet, sendWithoutGap, state, subscriber } from './kit/directory.ts';
import { MovingTree } from './kit/moves.ts';

const once = (id) => ({ body: id, application_properties: { stmq_dedup_id: id } });

describe('a subscriber that moves', () => {
  it('takes its login, messages, duplicate ids and sub-subscribers across the tree and back', async () => {
    const tree = await MovingTree.start(['R', 'R.X', 'R.Y']);
    const [top, x, y] = tree.nodes;
    await x.change(
      subscriber('R.X.B.SUB', { createdBy: 'R.X.B' }),
      group('R.X.B.TEAM', 'R.X.C'),
      state('R.X.B.SUB', 'held'),
    );
    const [near, b] = [await x.login('A'), await x.login('B')];
    const large = 'x'.repeat(3 * 2 ** 20);
    await near.send('R.X.B', ...range(5000), large, {
      body: 'later',
      message_annotations: { 'x-opt-delivery-time': Date.now() + 3_600_000 },
    });
    await near.send('R.X.B.SUB', 'for the sub');
    await b.send('R.X.C', once('old'));
    await x.broker.store.checkpoint();
    await b.send('R.X.C', once('new'));
    await (await b.receiver('R.X.B')).next();

    await tree.move('R.X.B', 'R.Y');
    expect((await b.ended).description).toBe('R.X.B is being moved to another node');
    await expect(x.login('B')).rejects.toThrow();
    expect(depths(top, x)).toEqual({ 'R.X.C': 2 });
    expect(y.status().queues.find(({ name }) => name === 'R.X.B')).toMatchObject({ messages: 5002, scheduled: 1 });
    expect(y.broker.directory.statesOf('R.X.B.SUB')).toEqual({ held: true });

    await Promise.all(tree.nodes.map((node) => node.restart()));
    const moved = await y.login('R.X.B');
    await moved.send('R.X.C', once('old'), once('new'), 'third');
    await (await x.login('A')).send('R.X.B', 'from the old home');
    await (await y.login('A')).send('R.X.B.TEAM', 'to the group that stayed');
    const received = await moved.receive('R.X.B', 5002);
    expect(bodies(received)).toEqual([...range(5000), large, 'from the old home']);
    expect(received.slice(0, 2).map(({ message }) => message.delivery_count)).toEqual([1, 0]);
    expect(received[0].properties).toMatchObject({ stmq_from: 'R.X.A', stmq_path: 'R.X,R,R.Y' });
    expect(received[0].properties.stmq_via).toBeUndefined();
    await expect.poll(() => x.depth('R.X.C')).toBe(4);
    expect(x.status().events[0].text).toMatch(/still lists subscribers that have moved away: R.X.B/);

    await tree.move('R.X.B', 'R.X');
    await x.restart();
    await x.change(removing('states', 'R.X.B.SUB'));
    expect(bodies(await (await x.login('R.X.B.SUB')).receive('R.X.B.SUB'))).toEqual(['for the sub']);
    expect(depths(...tree.nodes)).toEqual({ 'R.X.B': 1, 'R.X.C': 4 });
    expect([...y.broker.directory.entries.routes.keys()]).toEqual(['R.X.B.TEAM']);
  });

  it("keeps a duplicate id no longer than its 24 hours, and no right to read its new neighbours' queues", async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top, x] = tree.nodes;
    await x.change(subscriber('R.X.D', { rights: { receive: ['*'], send: ['R.C'] } }));
    await (await x.login('D')).send('R.C', once('id'));
    await x.broker.store.checkpoint();
    const table = `duplicates_${Math.floor(Date.now() / 21_600_000)}`;
    const [{ seen }] = await x.database.query(
      `UPDATE ${table} SET seen = date_trunc('second', seen) - interval '23 hours' RETURNING seen`,
    );
    await tree.move('R.X.D', 'R');
    await top.crash();
    expect(await top.database.query(`SELECT seen FROM ${table}`)).toEqual([{ seen }]);
    const d = await top.login('R.X.D');
    await expect(d.receiver('R.C')).rejects.toThrow(/may not read/);
    await expect(d.send('R.B', 'x')).rejects.toThrow(/no right to send/);
  });

  it('stays at work while the next node is away, and goes on by itself', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top, x] = tree.nodes;
    const { operations } = top.broker;
    await operations.control(top.broker.queue('link', 'R.X'), { paused: true }, 'a test');
    expect(await tree.order('R.B', 'R.X')).toMatchObject({ status: 202, state: 'moving' });
    expect(await tree.order('R.B', 'R')).toMatchObject({
      status: 409,
      error: expect.stringMatching(/being moved to R.X/),
    });
    await expect(top.change(state('R.B', 'held'))).rejects.toThrow(/is being moved/);
    await x.restart();
    await top.crash();
    const b = await top.login('B');
    await b.send('R.B', 1, 2);
    expect(bodies(await b.receive('R.B'))).toEqual([1]);
    await top.broker.operations.control(top.broker.queue('link', 'R.X'), { paused: false }, 'a test');
    await tree.move('R.B', 'R.X');
    expect(bodies(await (await x.login('R.B')).receive('R.B'))).toEqual([2]);
  });

  it('can send, and gets each broadcast and split message once, while both nodes have it', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top, x] = tree.nodes;
    for (const node of tree.nodes) await node.change(subscriber(`${node.name}.D`, { rights: { broadcast: ['*'] } }));
    await x.change(group('R.X.G', 'R.X.B'));
    await pause(top, 'link', 'R.X');
    await tree.order('R.X.B', 'R');
    await expect.poll(() => tree.find('R.X.B')).toMatchObject({ phase: 'arriving' });
    await (await x.login('B')).send('R.C', 'from the mover');
    await (await x.login('D')).send('R.*', 'from below');
    await quiet(x);
    // These overtake the fences of the lower priorities, and so reach the old home before it lets go.
    const above = await top.login('D');
    await above.send('R.X.B,R.X.G', { body: 'split', priority: 9 });
    await above.send('R.X.*', { body: 'from above', priority: 9 });
    await pause(top, 'link', 'R.X', false);
    await tree.move('R.X.B', 'R');
    const waiting = async (address) => bodies(await (await (await top.login(address)).receiver(address)).drainAll());
    expect(await waiting('R.X.B')).toEqual(['split', 'from above', 'from below']);
    expect(await waiting('R.C')).toEqual(['from the mover', 'from below']);
  });

  it('gets through while every commit at the new home brings another message', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top] = tree.nodes;
    const stop = sendWithoutGap(top, 'R.X.B');
    await tree.move('R.X.B', 'R');
    const sent = stop();
    expect(bodies(await (await top.login('R.X.B')).receive('R.X.B', sent))).toEqual(range(sent));
  });

  it('off MQ gets through such traffic too, twice, and keeps what its groups bring', async () => {
    const top = (await MovingTree.start(['R', 'R.X'])).nodes[0];
    const [a, b] = [await top.login('A'), await top.login('B')];
    const move = new Move(top.broker, 'R.B');
    for (const _ of range(2)) {
      move.configure(true, Promise.resolve());
      await move.setAside;
      await a.send('R.B,R.X.B', 'split');
      const stop = sendWithoutGap(top, 'R.B');
      move.release([]);
      await expect.poll(() => move.isUnderWay, { timeout: 10_000 }).toBe(false);
      const sent = stop();
      expect(bodies(await b.receive('R.B', sent + 1))).toEqual(['split', ...range(sent)]);
      move.configure(false, Promise.resolve());
    }
  });

  it('keeps its tokens as they were offered, and starts no durable subscription meanwhile', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top] = tree.nodes;
    const token = (id) => putting('tokens', { id, subject: 'R.B', tokenHash: '00' });
    await top.change(token('old'), putting('topics', { name: 'news', readers: ['*'] }));
    await pause(top, 'link', 'R.X');
    await tree.order('R.B', 'R.X');
    for (const change of [removing('tokens', 'old'), token('new')])
      await expect(top.change(change)).rejects.toThrow(/R.B is being moved/);
    const subscribing = (await top.login('B')).receiver({ address: 'news', durable: 2 }, { name: 'late' });
    await expect(subscribing).rejects.toThrow(/R.B is being moved/);
  });

  it('can be shut out of a stalled move through the branch above it', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top] = tree.nodes;
    await top.change(subscriber('R.PAY.B'));
    await pause(top, 'link', 'R.X');
    await tree.order('R.PAY.B', 'R.X');
    const client = await top.login('R.PAY.B');
    await top.change(state('R.PAY', 'suspended'));
    expect((await client.ended).description).toMatch(/R.PAY.B is suspended/);
  });

  it("frees its login name and its place among the readers, although the old home's config lists it", async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top] = tree.nodes;
    top.reload({ subscribers: [{ address: 'R.B', login: 'app', password: PASSWORD }] });
    await top.change(subscriber('R.A'), subscriber('R.C'), putting('queues', { name: 'in', readers: ['R.B', 'R.C'] }));
    await tree.move('R.B', 'R.X');
    await top.change(subscriber('R.A', { login: 'app' }));
    top.reload({});
    await top.restart();
    await (await top.login('app')).receiver('R.A');
    await top.change(removing('subscribers', 'R.C'));
    const bridged = { ...top.settings, subscribers: [{ address: 'R.B', mq: {} }] };
    expect(() => top.broker.reload(bridged)).toThrow(/R.B: it has moved away/);
    expect(() => top.reload({ subscribers: [], groups: [{ address: 'R.B', members: ['R.A'] }] })).toThrow(/conflicts/);
  });

  it('under traffic from every side, with cuts and crashes, misses nothing and gets nothing twice or out of order', async () => {
    const counts = await (await MovingTree.start(['R', 'R.X', 'R.Y', 'R.X.Z'])).shake(5);
    expect(counts.confirmed).toBeGreaterThan(200);
  });
});

describe('a move is refused', () => {
  it('with its cause, and the subscriber stays', async () => {
    const roles = (name) => (name === 'R.Y' ? undefined : ALL_ROLES);
    const tree = await MovingTree.start(['R', 'R.X', 'R.Y'], roles);
    const [top, x] = tree.nodes;
    await x.change(
      subscriber('R.X.A.SUB', { createdBy: 'R.X.A' }),
      putting('topics', { name: 'news', readers: ['*'] }),
      subscriber('R.X.LAB.ONE'),
      state('R.X.LAB', 'test'),
    );
    await close(await (await x.login('C')).receiver({ address: 'news' }));
    await (await x.login('C')).receiver({ address: 'news', durable: 2 }, { name: 'kept' });
    for (const [address, to, asked, status, cause] of [
      ['R.X.B', 'R', x, 403, /order the move at a node above both homes/],
      ['R.B', 'R.X', x, 404, /if it lives beyond R, ask there/],
      ['R.X.NOBODY', 'R', top, 404, /no subscriber of R.X/],
      ['R.X.B', 'R.X.NOWHERE', top, 404, /knows no node R.X.NOWHERE/],
      ['R.X.B', 'R.Y', top, 403, /administrator/],
      ['R.X.A.SUB', 'R', top, 409, /moves only with it/],
      ['R.X.C', 'R', top, 409, /durable subscription to news/],
      ['R.X.LAB.ONE', 'R', top, 409, /state test from the branch R.X.LAB/],
    ]) {
      expect(await tree.order(address, to, asked)).toMatchObject({ status, error: expect.stringMatching(cause) });
    }
    await x.login('B');
    await x.change(state('R.X.LAB.ONE', 'test'));
    await tree.move('R.X.LAB.ONE', 'R');
  });

  it('for an offer that takes over what lies elsewhere, or that could not be stored or spoken for', () => {
    const directory = new Directory({
      node: 'R',
      queueDefaults: DEFAULT_QUEUE_POLICY,
      children: [{ node: 'R.X' }, { node: 'R.Y' }],
      routes: [{ prefix: 'R.X.B.AWAY', via: 'R.Y' }],
    });
    const take = (more, staying = []) => {
      const entries = [putting('subscribers', { address: 'R.X.B' }), ...more];
      return arrival(directory, JSON.stringify({ entries, staying }), 'R.X.B', 'R.X').changes.map(({ key }) => key);
    };
    for (const address of ['R.X.B.AWAY', 'R.X.B.AWAY.SUB'])
      expect(() => take([putting('subscribers', { address })])).toThrow(/does not lead to R.X/);
    expect(take([], ['R.X.B.AWAY.SUB', 'R.X.B.TEAM'])).toEqual(['R.X.B', 'R.X.B.TEAM']);
    for (const change of [
      putting('subscribers', { address: 'R.X.B.ß' }),
      putting('tokens', { id: '\0', subject: 'R.X.B', tokenHash: '00' }),
    ])
      expect(() => take([change])).toThrow(/no node would send/);
  });

  it('by a node that has its login name, or no order', async () => {
    const tree = await MovingTree.start(['R', 'R.X']);
    const [top, x] = tree.nodes;
    await top.change(subscriber('R.D', { login: 'app' }));
    await x.change(subscriber('R.X.D', { login: 'app' }));
    await (await x.login('A')).send('R.X.D', 'x');
    await tree.order('R.X.D', 'R');
    await expect
      .poll(() => tree.find('R.X.D'))
      .toMatchObject({ state: 'failed', node: 'R.X', cause: expect.stringMatching(/app is taken/) });
    await x.broker.moves.start({ id: 'made up', address: 'R.X.B', to: 'R', actor: 'the child' });
    await expect
      .poll(() => tree.find('R.X.B'))
      .toMatchObject({ state: 'failed', cause: expect.stringMatching(/R has no order/) });
    await quiet(top, x);
    expect(bodies(await (await x.login('app', { password: PASSWORD })).receive('R.X.D'))).toEqual(['x']);
    await expect(top.login('R.X.B')).rejects.toThrow();
  });
});

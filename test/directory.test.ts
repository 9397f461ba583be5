import fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, it, vi } from 'vitest';
import { Relay } from '../node/broker/index.ts';
import { DEFAULT_QUEUE_POLICY, Directory, nameProblems, putting, removing } from '../node/directory/index.ts';
import { addressKey, attempt, composeReply } from '../node/message/index.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { alias, depths, force, group, state, subscriber } from './kit/directory.ts';
import { seed } from './kit/property-seed.ts';
import { childrenNamed, parentOf, startTree, TestNode } from './kit/tree.ts';

/** As if the child R.X had forwarded it. */
function forward(node, fields, to, isLegacy = false) {
  const label = JSON.stringify({ origin: 'R.X-1', from: 'R.X.A', path: ['R.X'], ...fields });
  new Relay(node.broker, 'R.X', true, !isLegacy).accept(label, 1, to, composeReply('x', undefined));
}

it('takes no label from a child that could not be delivered', async () => {
  const top = await TestNode.start('R', { children: childrenNamed('R.X') });
  expect(() => forward(top, { via: null }, 'R.B')).toThrow(/no node would write/);
});

describe('a stored entry', () => {
  it('acts at once, outlasts a crash and a restart, and is audited without its secret', async () => {
    const node = await TestNode.start('N');
    await node.change(subscriber('N.D', { login: 'dora', queue: { bytesMax: Infinity }, owner: 'Dispatch' }));
    await (await node.login('dora')).send('N.D', 'x');
    await node.crash();
    await node.restart();
    expect(bodies(await (await node.login('dora')).receive('N.D'))).toEqual(['x']);
    expect(node.broker.directory.policyOf('N.D').bytesMax).toBe(Infinity);
    const records = await node.broker.store.audit({ limit: 10 });
    expect(records).toMatchObject([
      {
        actor: 'a test',
        action: 'subscribers.create',
        target: 'N.D',
        details: { after: { owner: 'Dispatch' }, secretChanged: true },
      },
    ]);
    const stored = await node.database.query('SELECT value FROM marks');
    expect(JSON.stringify(stored)).toContain('SCRAM-SHA-256');
    expect(JSON.stringify(stored)).not.toContain(`"${PASSWORD}`);
    expect(JSON.stringify(records)).not.toContain('SCRAM');
  });

  it('is refused with all the others if one is faulty', async () => {
    const node = await TestNode.start('N');
    const changes = [
      subscriber('N.D'),
      group('n:b', 'N.A'),
      subscriber('N.E', { login: 'Admin' }),
      putting('routes', { prefix: 'X', via: 'Y' }),
    ];
    const { problems } = await node.change(...changes).catch((error) => error);
    expect(problems.map(({ index, path, text }) => [index, path[0], text.split(/[,;]/)[0]])).toEqual([
      [1, 'address', 'n:b is taken by the subscriber N.B'],
      [2, 'login', 'Admin is taken by the admin ADMIN'],
      [3, 'via', 'Y is not a neighbour'],
    ]);
    await expect(node.login('D')).rejects.toThrow();
    await expect(node.change(removing('subscribers', 'N.A'))).rejects.toThrow(/comes from the config file/);
    await node.login('B');
  });

  it('among very many is refused if the config takes its name between the check and the commit', async () => {
    const node = await TestNode.start('N');
    const changes = range(2000).map((number) => group(`N.G${number}`, 'N.A'));
    const reload = () => node.reload({ subscribers: [{ address: 'N.G7', password: PASSWORD }] });
    const precondition = vi.fn().mockImplementationOnce(() => setImmediate(reload));
    const changing = node.broker.registry.change(changes, { actor: 'a test', precondition });
    await expect(changing).rejects.toThrow(/N.G7 is taken by the subscriber/);
  });

  it('gives way to the same entry in the config for good, and keeps out another of its name', async () => {
    const node = await TestNode.start('N');
    const { subscribers } = node.settings;
    await node.change(subscriber('N.D'), group('N.G', 'N.A'));
    expect(() => node.reload({ subscribers: [{ address: 'N.G', password: 'x' }] })).toThrow(
      /conflicts with the stored group N.G/,
    );
    await node.login('A');
    node.reload({ subscribers: [...subscribers, { address: 'N.D', password: 'other' }] });
    await node.login('D', { password: 'other' });
    await node.change(putting('tokens', { id: 'id', subject: 'N.D', tokenHash: '00' }));
    node.reload({ subscribers });
    await node.restart();
    await expect(node.login('D')).rejects.toThrow();
    expect(node.broker.store.marksUnder('entry tokens').size).toBe(0);
  });

  it("keeps the config from taking its terminal's id", async () => {
    const stdp = { id: '(11 8004 7)15', from: ['127.0.0.1'] };
    const settings = { stdp: { id: '(11 8000 5)00' }, stdpListener: { host: '127.0.0.1', port: 0 } };
    const node = await TestNode.start('N', settings);
    await node.change(putting('subscribers', { address: 'N.T', stdp }));
    expect(() => node.reload({ subscribers: [{ address: 'N.U', stdp }] })).toThrow(
      /stored subscriber N.T: .* is taken by N.U/,
    );
    expect(node.status().terminals).toMatchObject([{ address: 'N.T' }]);
  });

  it('and a legacy node cannot have one name, whichever comes first', async () => {
    const node = await TestNode.start('N', { legacy: { managers: [], nodes: ['N.OLD'] } });
    await expect(node.change(subscriber('n:old'))).rejects.toThrow(/n:old is taken by the legacy node N.OLD/);
    await node.change(subscriber('N.D'));
    expect(() => node.reload({ legacy: { managers: [], nodes: ['N.D'] } })).toThrow(/stored subscriber N.D/);
  });

  it("gives its queue policy to its own queue and its sub-subscribers' at once", async () => {
    const node = await TestNode.start('N');
    await node.change(subscriber('N.D'), subscriber('N.D.SUB'));
    const limits = () => ['N.D', 'N.D.SUB'].map((key) => node.broker.queue('subscriber', key).policy.messagesMax);
    expect(limits()).toEqual([Infinity, Infinity]);
    await node.change(subscriber('N.D', { queue: { messagesMax: 5 } }));
    await node.change(subscriber('N.D.SUB', { createdBy: 'N.D' }));
    expect(limits()).toEqual([5, 5]);
    await node.change(subscriber('N.D'));
    expect(limits()).toEqual([Infinity, Infinity]);
  });

  it('for a child lets it link at once', async () => {
    const top = await TestNode.start('R');
    const child = await TestNode.start('R.X', { parent: parentOf(top) });
    await top.change(putting('children', childrenNamed('R.X')[0]));
    await (await top.login('A')).send('R.X.B', 'x');
    await expect.poll(() => child.depth('R.X.B')).toBe(1);
    expect(top.status().links).toMatchObject([{ node: 'R.X', state: 'up' }]);
  });

  it('that holds messages or has sub-subscribers goes only by force, which buries the messages', async () => {
    const node = await TestNode.start('N');
    const queue = putting('queues', { name: 'orders', readers: ['N.D', 'N.B'] });
    await node.change(subscriber('N.D'), subscriber('N.D.SUB', { createdBy: 'N.D' }), queue, state('N.D', 'held'));
    await expect(node.change(removing('subscribers', 'N.D'))).rejects.toThrow(/N.D.SUB depends on N.D; force/);
    const [a, sub] = [await node.login('A'), await node.login('N.D.SUB')];
    await a.send('N.D.SUB', 1, { body: 2, message_annotations: { 'x-opt-delivery-time': Date.now() + 3_600_000 } });
    await expect(node.change(removing('subscribers', 'N.D.SUB'))).rejects.toThrow(/holds 2 messages; force/);
    await force(node, removing('subscribers', 'N.D'));
    expect((await sub.ended).condition).toBe('amqp:unauthorized-access');
    await expect.poll(() => depths(node)).toEqual({ DLQ: 2, 'N.A': 2 });
    const { subscribers, states, queues } = node.broker.directory.entries;
    expect([subscribers.size, states.size, queues.get('orders').readers]).toEqual([3, 0, ['N.B']]);
  });

  it.each(['reload', 'restart'])(
    'that leaves the config at a %s leaves no way in to its former holder',
    async (step) => {
      const node = await TestNode.start('N');
      const { subscribers } = node.settings;
      const orders = putting('queues', { name: 'orders', readers: ['N.A', 'N.B'] });
      await node.change(subscriber('N.A.SUB', { createdBy: 'N.A' }), orders);
      await node.broker.operations.control(node.broker.queue('subscriber', 'N.A'), { redirect: 'N.C' }, 'a test');
      node.settings = { ...node.settings, subscribers: subscribers.filter(({ address }) => address !== 'N.A') };
      await node[step]();
      node.reload({ subscribers });
      for (const recover of [() => {}, () => node.restart()]) {
        await recover();
        await (await node.login('B')).send('N.A', 'private');
        expect([node.depth('N.C'), node.broker.directory.entries.queues.get('orders').readers]).toEqual([0, ['N.B']]);
        await expect(node.login('N.A.SUB')).rejects.toThrow();
      }
      expect(node.depth('N.A')).toBe(2);
      await node.change(removing('states', 'N.A.SUB'));
      await node.login('N.A.SUB');
    },
  );

  it('that is deleted by force leaves nothing to the next holder of its name, whenever the node stops', async () => {
    const node = await TestNode.start('N');
    await node.change(subscriber('N.D'), subscriber('N.E'));
    await (await node.login('A')).send('N.D,N.E', ...range(1500));
    const { operations, store } = node.broker;
    await operations.control(node.broker.queue('subscriber', 'N.E'), { redirect: 'N.C' }, 'a test');
    const deleted = new Promise((resolve) => {
      node.broker.registry.onChange = resolve;
    });
    void force(node, removing('subscribers', 'N.D'), removing('subscribers', 'N.E')).catch(() => {});
    await deleted;
    const early = node.change(subscriber('N.E'));
    store.fail(new Error('a crash'));
    await expect(early).rejects.toThrow(/N.E is still being deleted/);
    await node.restart();
    await expect.poll(() => depths(node), { timeout: 10_000 }).toEqual({ DLQ: 3000, 'N.A': 3000 });
    await expect.poll(() => node.change(subscriber('N.E'))).toHaveLength(1);
    await (await node.login('A')).send('N.E', 'x');
    await node.restart();
    expect(node.depth('N.E')).toBe(1);
  });

  it("for a child can be deleted and made again while a move's answer waits for it", async () => {
    const top = await TestNode.start('R');
    const child = putting('children', childrenNamed('R.X')[0]);
    await top.change(child);
    forward(top, { move: { id: 'unordered', step: 'offer' } }, 'R.X.B');
    await force(top, removing('children', 'R.X'));
    await expect.poll(() => top.broker.store.state.bytes, { timeout: 10_000 }).toBe(0);
    await expect.poll(() => top.change(child)).toHaveLength(1);
  });
});

it('any run of changes leaves the same directory as building it anew', () => {
  const address = fc.constantFrom('N.A', 'N.A.B', 'n:c', 'N', 'app', 'X.Y');
  const change = fc.oneof(
    fc.tuple(address, fc.option(address, { nil: undefined })).map(([name, login]) => subscriber(name, { login })),
    fc.tuple(address, fc.constantFrom('N', 'N.A')).map(([name, createdBy]) => subscriber(name, { createdBy })),
    fc.tuple(address, address).map(([id, subject]) => putting('tokens', { id, subject })),
    address.map((name) => group(name, 'N.A')),
    address.map((name) => alias(name, 'Z')),
    address.map((name) => putting('admins', { name })),
    address.map((name) => putting('queues', { name, readers: [] })),
    address.map((prefix) => putting('routes', { prefix, via: 'N.K' })),
    fc
      .tuple(fc.constantFrom('subscribers', 'groups', 'aliases', 'admins', 'queues', 'routes', 'tokens'), address)
      .map((pair) => removing(...pair)),
  );
  const base = { node: 'N', queueDefaults: DEFAULT_QUEUE_POLICY };
  const view = (directory) =>
    ['N.A', 'N.A.B', 'N.C', 'N', 'APP', 'X.Y'].map((key) => [
      directory.routes.resolve({ key }),
      directory.account(key),
      directory.localName(key),
      directory.localSpellings.get(key),
      directory.tokens.get(key),
      directory.made.get(key),
    ]);
  const property = fc.property(fc.array(change, { maxLength: 30, size: 'max' }), (changes) => {
    const directory = new Directory(base);
    for (const each of changes) {
      const undo = directory.set({ ...each, entry: undefined });
      directory.set(nameProblems(directory, each).length > 0 ? undo : each);
    }
    const lists = Object.entries(directory.entries).map(([name, entries]) => [name, [...entries.values()]]);
    const addressed = ['subscribers', 'groups', 'aliases', 'routes'].flatMap((name) => [
      ...directory.entries[name].keys(),
    ]);
    const keys = [...addressed, ...[...directory.localNames.values()].map(({ address }) => addressKey(address))];
    for (const branch of ['N', 'N.A', 'X']) {
      const below = [...directory.routes.below(branch)].map(([key]) => key);
      expect(below.sort()).toEqual(keys.filter((key) => key.startsWith(`${branch}.`)).sort());
    }
    expect(view(directory)).toEqual(view(new Directory({ ...base, ...Object.fromEntries(lists) })));
  });
  fc.assert(property, { seed, numRuns: 1000 });
});

describe('rights', () => {
  it('bound where a subscriber sends, by whole names, but not its replies', async () => {
    const node = await TestNode.start('N', { queues: [{ name: 'orders.in', readers: [] }] });
    await node.change(subscriber('N.D', { rights: { send: ['n:b', 'orders'] } }), subscriber('N.BB'));
    const d = await node.login('D');
    for (const to of ['N.B.X', 'orders.in']) await d.send(to, 'x');
    for (const to of ['N.BB', 'N.B,N.C'])
      await expect(d.send(to, 'x')).rejects.toThrow(/N.D has no right to send to N.(BB|C)/);
    const replies = await (await node.login('A')).receiver({ dynamic: true });
    await d.send(replies.source.address, 'reply');
    expect((await replies.next()).body).toBe('reply');
    await expect(d.send(`N.C.TMP${'A'.repeat(24)}`, 'x')).rejects.toThrow(/knows no address/);
  });

  it("let it read others' queues and topics, and taking one away cuts its connection", async () => {
    const node = await TestNode.start('N', {
      queues: [{ name: 'orders.in', readers: [] }],
      topics: [{ name: 'news.all', readers: [] }],
    });
    await node.change(subscriber('N.D', { rights: { receive: ['N.B', 'orders'], subscribe: ['news'] } }));
    const [a, d] = [await node.login('A'), await node.login('D')];
    const news = await d.receiver('news.all');
    for (const to of ['N.B', 'orders.in', 'news.all']) await a.send(to, to);
    expect(bodies([...(await d.receive('N.B')), ...(await d.receive('orders.in')), await news.next()])).toEqual([
      'N.B',
      'orders.in',
      'news.all',
    ]);
    await expect(d.receiver('N.C')).rejects.toThrow(/may not read N.C/);
    const { passwordHash } = node.broker.directory.entries.subscribers.get('N.D');
    await node.change(
      putting('subscribers', { address: 'N.D', passwordHash, rights: { receive: ['N'], subscribe: ['news'] } }),
    );
    expect((await d.ended).condition).toBe('amqp:unauthorized-access');
  });

  it('of a sub-subscriber shrink with those of its creator', async () => {
    const node = await TestNode.start('N');
    await node.change(subscriber('N.D'), subscriber('N.D.SUB', { createdBy: 'N.D', rights: { receive: ['N'] } }));
    await (await node.login('N.D.SUB')).send('N.C', 'x');
    await expect((await node.login('N.D.SUB')).receiver('N.C')).rejects.toThrow(/may not read/);
    await expect(
      (await node.login('D')).send('N.C', { body: 'x', application_properties: { stmq_from: 'N.D.SUB' } }),
    ).rejects.toThrow(/may not send as/);
    await node.change(subscriber('N.D', { rights: { send: ['N.B'] } }));
    await expect((await node.login('N.D.SUB')).send('N.C', 'x')).rejects.toThrow(/no right to send/);
  });
});

describe('a state', () => {
  it('held keeps what comes, through a restart, and lets the subscriber send', async () => {
    const node = await TestNode.start('N');
    await node.change(state('N.B', 'held'));
    await node.restart();
    const b = await node.login('B');
    await b.send('N.B', 'x');
    const link = await b.receiver('N.B');
    expect(await link.drainAll()).toEqual([]);
    const next = link.next();
    await node.change(removing('states', 'N.B'));
    expect((await next).body).toBe('x');
  });

  it('held on a child keeps its messages at the parent', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await expect(top.change(state('R.X.B', 'held'))).rejects.toThrow(/lies beyond R.X; set its state at its own node/);
    await expect(top.change(state('R.TYPO', 'held'))).rejects.toThrow(/has nothing at or below/);
    await top.change(state('R.X', 'held'));
    await (await top.login('A')).send('R.X.B', 'down');
    await (await child.login('A')).send('R.B', 'up');
    await expect.poll(() => depths(top, child)).toEqual({ 'R.X': 1, 'R.B': 1 });
    await top.change(removing('states', 'R.X'));
    await expect.poll(() => depths(top, child)).toEqual({ 'R.X.B': 1, 'R.B': 1 });
  });

  it('suspended cuts and refuses a whole branch, and keeps what it held', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await child.change(subscriber('R.X.B.SUB'));
    const [near, far, sub] = [await child.login('A'), await top.login('A'), await child.login('R.X.B.SUB')];
    await near.send('R.X.B', 'before');
    await child.change(state('R.X.B', 'suspended'));
    expect((await sub.ended).description).toBe('R.X.B.SUB is suspended');
    await expect(child.login('B')).rejects.toThrow();
    await expect(near.send('R.X.B', 'x')).rejects.toThrow('R.X.B is suspended');
    await far.send('R.X.B.SUB', 'x');
    expect((await far.receive('R.A'))[0].properties.stmq_reason).toBe('R.X.B.SUB is suspended');
    await child.change(removing('states', 'R.X.B'));
    expect(bodies(await (await child.login('B')).receive('R.X.B'))).toEqual(['before']);
  });

  it('suspended makes dead letters of what a legacy child sends, as it has no link to cut', async () => {
    const top = await TestNode.start('R', { children: childrenNamed('R.X') });
    await top.change(state('R.X', 'suspended'));
    forward(top, {}, 'R.B', true);
    expect([top.depth('R.B'), top.depth('DLQ')]).toEqual([0, 1]);
  });

  it('test keeps its messages and the real ones apart, across nodes and through groups', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await top.change(state('R.A', 'test'), state('R.B', 'test'));
    await child.change(state('R.X.A', 'test'), group('R.X.G', 'R.X.A', 'R.X.C', 'R.B'));
    const [tester, real] = [await top.login('A'), await top.login('C')];
    await expect(tester.send('R.C', 'x')).rejects.toThrow('The sender is in test, and R.C is not');
    await expect(real.send('R.B', 'x')).rejects.toThrow(/R.B is in test/);
    await tester.send('R.X.G', 'trial');
    await real.send('R.X.A', 'real');
    await expect.poll(() => depths(top, child)).toEqual({ 'R.X.A': 1, 'R.B': 1, DLQ: 2, 'R.A': 1, 'R.C': 1 });
    expect(bodies(await (await child.login('A')).receive('R.X.A'))).toEqual(['trial']);
  });

  it("test keeps a reader from the other side's queues and topics", async () => {
    const node = await TestNode.start('N', {
      queues: [
        { name: 'orders', readers: ['*'] },
        { name: 'N.D.TRIALS', readers: ['*'] },
      ],
      topics: [{ name: 'news', readers: ['*'] }],
    });
    await node.change(subscriber('N.D', { rights: { receive: ['N'] } }));
    const before = await node.login('D');
    await before.receiver({ address: 'news', durable: 2 }, { name: 'kept' });
    await node.change(state('N.D', 'test'));
    const [tester, real] = [await node.login('D'), await node.login('A')];
    await real.send('news', 'real');
    expect(depths(node)).toEqual({});
    await before.ended;
    for (const source of ['orders', 'news', 'N.B']) await expect(tester.receiver(source)).rejects.toThrow(/in test/);
    await expect(real.receiver('N.D.TRIALS')).rejects.toThrow(/in test/);
    await tester.receiver('N.D.TRIALS');
  });

  it('test stays on a refused message that an operator retries', async () => {
    const node = await TestNode.start('N');
    await node.change(state('N.A', 'test'));
    const arrival = node.broker.arriveWhole(rhea.message.encode({ body: 'x' }));
    const producer = node.broker.loginAs('N.A').producer();
    await new Promise((done) =>
      producer.abandon(
        arrival,
        'N.B',
        attempt(() => producer.plan('N.B')),
        done,
      ),
    );
    await node.broker.operations.retry({}, 'a test');
    expect([node.depth('N.B'), node.depth('DLQ')]).toEqual([0, 1]);
  });

  it("test on a child covers what it re-addresses in another's name", async () => {
    const top = await TestNode.start('R', { children: childrenNamed('R.X') });
    await top.change(state('R.X', 'test'));
    forward(top, { from: 'R.A', via: 'R.X' }, 'R.B');
    expect([top.depth('R.B'), top.depth('DLQ')]).toEqual([0, 1]);
  });

  it('test on a child covers its subscribers, although it does not know', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await top.change(state('R.A', 'test'), state('R.X', 'test'));
    await (await top.login('A')).send('R.X.B', 'x');
    await expect((await top.login('C')).send('R.X.B', 'x')).rejects.toThrow(/in test/);
    await (await child.login('A')).send('R.A,R.C', 'x');
    await expect.poll(() => depths(top, child)).toEqual({ 'R.X.B': 1, 'R.A': 1, DLQ: 1, 'R.X.A': 1 });
  });
});

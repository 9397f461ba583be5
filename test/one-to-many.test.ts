import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readSections, writeSections } from '../node/broker/routing/sections.ts';
import { putting, removing } from '../node/directory/index.ts';
import { parseRecipient } from '../node/message/index.ts';
import { bodies, range } from './kit/client.ts';
import { alias, depths, group, quiet, state, subscriber } from './kit/directory.ts';
import { seed } from './kit/property-seed.ts';
import { startTree, TestNode } from './kit/tree.ts';

const forwarded = (...nodes) => nodes.map((node) => node.status().counters.forwarded);
const announcer = (address) => subscriber(address, { rights: { broadcast: ['*'] } });

describe('a group', () => {
  it('gives each member one copy, and crosses a link once together with the named recipients', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await top.change(group('R.G', 'R.B', 'R.X.A', 'R.X.B', 'R.H'), group('R.H', 'r:b', 'R.X.C', 'R.G'));
    await (await top.login('A')).send('R.G, R.X.B', 'x');
    await quiet(top, child);
    expect(depths(top, child)).toEqual({ 'R.B': 1, 'R.X.A': 1, 'R.X.B': 1, 'R.X.C': 1 });
    expect(forwarded(top)).toEqual([1]);
    const seen = [];
    for (const last of 'ABC') seen.push((await (await child.login(last)).receive(`R.X.${last}`))[0].properties);
    expect(seen.map(({ stmq_via, stmq_to, stmq_from }) => [stmq_from, stmq_via, stmq_to])).toEqual([
      ['R.A', 'R.G', 'R.X.A'],
      ['R.A', undefined, 'R.X.B'],
      ['R.A', 'R.H', 'R.X.C'],
    ]);
    expect(new Set(seen.map(({ stmq_id }) => stmq_id)).size).toBe(1);
  });

  it('reaches a member of two groups at different nodes once and in order, through a crash', async () => {
    const nodes = await startTree(['R', 'R.X', 'R.Y']);
    const [top, x, y] = nodes;
    await x.change(group('R.X.G', 'R.B', 'R.Y.G'));
    await y.change(group('R.Y.G', 'R.B', 'R.X.G', 'R.Y.A'));
    await y.stop();
    await (await top.login('A')).send('R.X.G,R.Y.G', ...range(50));
    await expect.poll(() => top.depth('R.B')).toBe(50);
    await top.crash();
    await y.start();
    await expect.poll(() => y.depth('R.Y.A')).toBe(50);
    await quiet(...nodes);
    expect(depths(...nodes)).toEqual({ 'R.B': 50, 'R.Y.A': 50 });
    expect(bodies(await (await top.login('B')).receive('R.B', 50))).toEqual(range(50));
  });

  it('is not stopped by a member that is unknown, suspended or full, and the sender hears of the first two', async () => {
    const node = await TestNode.start('N', { queueDefaults: { messagesMax: 1 } });
    await node.change(group('N.G', 'N.B', 'N.C', 'N.NOBODY'), state('N.C', 'suspended'));
    const a = await node.login('A');
    await a.send('N.G', 1, 2);
    expect(depths(node)).toEqual({ 'N.A': 4, 'N.B': 2, DLQ: 4 });
    const reasons = (await a.receive('N.A', 2)).map(({ properties }) => properties.stmq_reason);
    expect(reasons).toEqual(['N.C is suspended', 'N knows no address N.NOBODY']);
  });

  it('that holds itself through another node reports an unknown member once', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await top.change(group('R.G', 'R.NOBODY', 'R.X.G'));
    await child.change(group('R.X.G', 'R.G', 'R.X.B'));
    await (await top.login('A')).send('R.G', 'x');
    await quiet(top, child);
    expect(depths(top, child)).toEqual({ DLQ: 1, 'R.A': 1, 'R.X.B': 1 });
  });

  it('of a child cannot speak for another branch', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await child.change(group('R.ELSEWHERE', 'R.B'));
    await (await child.login('A')).send('R.ELSEWHERE', 'x');
    const [{ properties }] = await top.deadLetters();
    expect(properties.stmq_reason).toMatch(/takes no message of R.ELSEWHERE from R.X/);
    expect(top.depth('R.B')).toBe(0);
  });

  it('of ten thousand members behind a link reaches them all', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await top.change(group('R.G', ...range(10_000).map((number) => `R.X.B.A_RATHER_LONG_NAME_${number}`)));
    await (await top.login('A')).send('R.G', 'x');
    await expect.poll(() => child.depth('R.X.B')).toBe(10_000);
  });
});

describe('an alias', () => {
  it('stands for an address and all below it, anywhere in the tree', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await child.change(alias('R.X.OLD', 'R.B'));
    await (await top.login('A')).send('r.x.old.Wagons', 'x');
    const [{ properties }] = await (await top.login('B')).receive('R.B');
    expect(properties).toMatchObject({
      stmq_to: 'R.B.Wagons',
      stmq_via: 'R.X.OLD',
      stmq_from: 'R.A',
      stmq_path: 'R,R.X,R',
    });
  });

  it('in a loop is refused at one node, and ends in dead letters across two', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await expect(top.change(alias('R.L', 'R.L.L'))).rejects.toThrow(/leads back to this alias/);
    await top.change(alias('R.L1', 'R.L2'), alias('R.L2', 'R.L1'), alias('R.M', 'R.X.M'));
    await child.change(alias('R.X.M', 'R.M'));
    const a = await top.login('A');
    await expect(a.send('R.L1', 'x')).rejects.toThrow(/leads round in a loop/);
    await a.send('R.M', 'x');
    expect((await a.receive('R.A'))[0].properties.stmq_reason).toMatch(/is a loop: R,R.X,R,/);
  });
});

describe('a broadcast', () => {
  it('takes its own right', async () => {
    const node = await TestNode.start('N');
    await node.change(subscriber('N.D', { rights: { broadcast: ['N.B'] } }), subscriber('N.B.SUB'));
    await expect((await node.login('A')).send('N.*', 'x')).rejects.toThrow('N.A has no right to broadcast to N.*');
    const d = await node.login('D');
    await expect(d.send(undefined, { body: 'x', to: 'N.A,n:*' })).rejects.toThrow(/no right to broadcast/);
    await d.send('N.B.*', 'x');
    expect(depths(node)).toEqual({ 'N.B.SUB': 1 });
  });

  it('reaches every subscriber of a branch once, wherever it lives, with one copy on each link', async () => {
    const nodes = await startTree(['R', 'R.X', 'R.Y', 'R.X.Z']);
    const [top, x, y] = nodes;
    await y.change(announcer('R.Y.D'), subscriber('R.X.AWAY'));
    await top.change(putting('routes', { prefix: 'R.X.AWAY', via: 'R.Y' }));
    await x.change(putting('routes', { prefix: 'R.X.AWAY', via: 'R' }), state('R.X.C', 'suspended'));
    await (await y.login('D')).send('R.X.*', 'x');
    await expect.poll(() => forwarded(...nodes)).toEqual([1, 1, 1, 0]);
    const reached = ['R.X.A', 'R.X.B', 'R.X.AWAY', 'R.X.Z.A', 'R.X.Z.B', 'R.X.Z.C'];
    await expect.poll(() => depths(...nodes)).toEqual(Object.fromEntries(reached.map((address) => [address, 1])));
    expect((await (await x.login('A')).receive('R.X.A'))[0].properties.stmq_to).toBe('R.X.A');
  });

  it('to a branch that does not exist is refused, or comes back as a notice', async () => {
    const [top, child] = await startTree(['R', 'R.X']);
    await child.change(announcer('R.X.D'));
    const d = await child.login('D');
    await expect(d.send('R.X.TYPO.*', 'x')).rejects.toThrow('R.X knows no branch R.X.TYPO');
    await d.send('R.TYPO.*', 'x');
    expect((await d.receive('R.X.D'))[0].properties.stmq_reason).toBe('R knows no branch R.TYPO');
    await d.send('R.B.TYPO.*', 'x');
    await quiet(top, child);
    expect(depths(top, child)).toEqual({ DLQ: 2, 'R.X.D': 1 });
  });
});

it('gives exactly one copy to whomever any mesh of groups, aliases and broadcasts leads to', async () => {
  const names = ['R', 'R.X', 'R.Y', 'R.X.Z'];
  const nodes = await startTree(names);
  await nodes[3].change(announcer('R.X.Z.D'));
  const sender = await nodes[3].login('D');
  const people = [...names.flatMap((name) => ['A', 'B', 'C'].map((last) => `${name}.${last}`)), 'R.X.Z.D'];
  const [groups, aliases] = ['G', 'L'].map((last) => names.map((name) => `${name}.${last}`));
  const anyone = fc.oneof(fc.constantFrom(...people), fc.constantFrom(...groups, ...aliases, 'R.X.*', 'R.Y.*'));
  const each = (arbitrary) => fc.array(arbitrary, { minLength: names.length, maxLength: names.length });
  const expected = {};
  const property = fc.asyncProperty(
    each(fc.tuple(fc.constantFrom(...people), fc.array(anyone, { maxLength: 3 }))),
    each(fc.constantFrom(...people, ...groups)),
    fc.array(anyone, { minLength: 1, maxLength: 3 }),
    async (members, targets, recipients) => {
      const leads = new Map();
      for (const [index, node] of nodes.entries()) {
        leads.set(groups[index], members[index].flat()).set(aliases[index], [targets[index]]);
        await node.change(group(groups[index], ...members[index].flat()), alias(aliases[index], targets[index]));
      }
      const reached = new Set(recipients);
      for (const name of reached) {
        const below = name.endsWith('*') ? people.filter((person) => person.startsWith(name.slice(0, -1))) : [];
        for (const next of leads.get(name) ?? below) reached.add(next);
      }
      for (const person of people) if (reached.has(person)) expected[person] = (expected[person] ?? 0) + 1;
      await sender.send(undefined, { body: 'x', to: recipients.join() });
      await quiet(...nodes);
      expect(depths(...nodes)).toEqual(expected);
    },
  );
  await fc.assert(property, { seed, numRuns: 60, endOnFailure: true });
  await nodes[0].change(removing('groups', 'R.G'));
  await expect((await nodes[0].login('A')).send('R.G', 'x')).rejects.toThrow(/knows no address/);
});

it('writes the recipients of a link copy so that they read back the same', () => {
  const name = fc.constantFrom('A', 'b.C', 'D:e', 'F.*').map(parseRecipient);
  const section = fc.record({
    via: fc.constantFrom(undefined, 'G', 'H.i'),
    recipients: fc.array(name, { minLength: 1 }),
  });
  const property = fc.property(fc.array(section, { minLength: 1 }), (sections) => {
    expect(writeSections(sections).flatMap(readSections)).toEqual(sections);
  });
  fc.assert(property, { seed });
});

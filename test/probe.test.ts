import { expect, test } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD } from './kit/client.ts';
import { alias, depths, group, state, subscriber } from './kit/directory.ts';
import { get, post, trace } from './kit/tracing.ts';
import { startTree } from './kit/tree.ts';

const TREE = ['R', 'R.X', 'R.Y'];
const probe = (node, to, from = undefined) => get(node, `probe?${new URLSearchParams({ to, ...(from && { from }) })}`);
const rulesOf = ({ steps }) => steps.map(({ address, rule, text }) => `${rule}: ${address} ${text}`);
const timeless = (hop) => ({ ...hop, links: hop.links.map((link) => ({ ...link, roundTripMs: expect.any(Number) })) });

test('reports each rule and link across the tree, stores nothing, and agrees with a real message', async () => {
  const nodes = await startTree(TREE);
  const [top, x, y] = nodes;
  await x.change(alias('R.X.ALL', 'R.TEAM'));
  await top.change(group('R.TEAM', 'R.Y.A', 'R.Y.B', 'R.Y.NOBODY', 'R.Y.MORE'));
  await y.change(state('R.Y.B', 'held'), group('R.Y.MORE', 'R.X.C'));
  await y.broker.operations.control(y.broker.queue('subscriber', 'R.Y.A'), { redirect: 'R.Y.C' }, 'a test');
  await (await x.login('C')).receiver('R.X.C');

  const found = await probe(x, 'R.X.ALL', 'R.X.A');
  expect(found).toMatchObject({ state: 'waiting', complete: true, counts: { waiting: 2, dead: 1, delivered: 1 } });
  expect(found.hops.map(({ node }) => node)).toEqual(['R.X', 'R', 'R.Y', 'R', 'R.X']);
  expect(rulesOf(found.hops[0])).toEqual([
    'right: R.X.ALL R.X.A may send there',
    'alias: R.X.ALL stands for R.TEAM',
    'route: R.TEAM goes over the link to R',
  ]);
  expect(rulesOf(found.hops[1])).toContain('group: R.TEAM has 4 members');
  expect(rulesOf(found.hops[2])).toEqual(
    expect.arrayContaining(['redirect: R.Y.A is redirected to R.Y.C', 'state: R.Y.B has the state held']),
  );
  expect(found.hops[1].links).toMatchObject([{ node: 'R.Y', state: 'up', roundTripMs: expect.any(Number) }]);
  expect(found.hops[2].ends).toMatchObject([
    { to: ['R.Y.NOBODY'], state: 'dead', detail: 'R.Y knows no address R.Y.NOBODY' },
    { queue: 'R.Y.B', reason: 'held' },
    { queue: 'R.Y.C', reason: 'no consumer' },
  ]);
  for (const node of nodes) expect((await get(node, 'messages')).items).toEqual([]);

  const id = await post(x, 'A', 'R.X.ALL');
  await expect.poll(() => depths(...nodes)).toEqual({ 'R.Y.B': 1, 'R.Y.C': 1, 'R.X.C': 1, DLQ: 1, 'R.X.A': 1 });
  expect(await trace(x, id)).toMatchObject({ complete: true, counts: { waiting: 3, dead: 1 } });
});

test('is refused, or ends as a dead letter, where a message would', async () => {
  const [top, x, y] = await startTree(TREE);
  await x.change(subscriber('R.X.D', { rights: { send: ['R.X'] } }), state('R.X.B', 'test'));
  await top.change(alias('R.ROUND', 'R.Y.ROUND'), putting('routes', { prefix: 'R.X.C', via: 'R.Y' }));
  await y.change(alias('R.Y.ROUND', 'R.ROUND'), group('R.Y.G', 'R.Y.A', 'R.G'));
  await top.change(group('R.G', 'R.A', 'R.Y.G'));
  const endOf = async (...asked) => {
    const { state, hops } = await probe(x, ...asked);
    return `${state} at ${hops.at(-1).node}: ${hops.at(-1).ends[0].detail}`;
  };
  expect(await endOf('R.Y.A', 'R.X.D')).toBe('refused at R.X: R.X.D has no right to send to R.Y.A');
  expect(await endOf('R.*', 'R.X.A')).toBe('refused at R.X: R.X.A has no right to broadcast to R.*');
  expect(await endOf('R.X.NOBODY')).toBe('refused at R.X: R.X knows no address R.X.NOBODY');
  expect(await endOf('R.Y.A', 'R.X.B')).toBe('dead at R.Y: The sender is in test, and R.Y.A is not');
  expect(await endOf('R.Y.A', 'R.X.C')).toMatch(/^dead at R: R takes no message of R.X.C from R.X/);
  expect(await endOf('R.ROUND')).toMatch(/^dead at R.*is a loop: R.X,R,R.Y,R,/);
  expect((await probe(x, 'R.*')).counts).toEqual({ waiting: 9 });
  expect(await probe(x, 'R.G')).toMatchObject({ complete: true, counts: { waiting: 2 } });
  expect((await probe(x, 'a b')).status).toBe(400);
  expect(await probe(x, 'R.A', 'R.Y.A')).toMatchObject({ status: 404, error: expect.stringMatching(/its own node/) });
});

test('stops at a link that is down, and at a child that shuts its parent out', async () => {
  const [top, x, y] = await startTree(TREE);
  await y.stop();
  x.reload({ parent: { ...x.settings.parent, roles: [] } });
  await x.linked();
  const links = [
    { node: 'R.X', state: 'up', gap: expect.stringContaining('parent.roles') },
    { node: 'R.Y', state: 'down', reason: 'link down', detail: expect.any(String) },
  ];
  await expect
    .poll(() => probe(top, 'R.X.A,R.Y.A'))
    .toMatchObject({ state: 'waiting', complete: false, hops: [{ links }] });

  await top.change(putting('admins', { name: 'ofA', password: PASSWORD, roles: [{ role: 'auditor', branch: 'R.A' }] }));
  const statusOf = async (query) => (await get(top, `probe?to=R.B${query}`, 'ofA')).status;
  expect([await statusOf('&from=R.A'), await statusOf('&from=R.C'), await statusOf('')]).toEqual([200, 403, 403]);
});

test("does not show a branch's auditor where others' groups, aliases and redirections lead", async () => {
  const [top, , y] = await startTree(TREE);
  const ofA = putting('admins', { name: 'ofA', password: PASSWORD, roles: [{ role: 'auditor', branch: 'R.A' }] });
  await top.change(ofA, group('R.TEAM', 'R.C', 'R.Y.C'), subscriber('R.A.SHUT', { rights: { send: ['R.A'] } }));
  await y.change(alias('R.Y.DESK', 'R.Y.C'));
  await y.broker.operations.control(y.broker.queue('subscriber', 'R.Y.A'), { redirect: 'R.Y.C' }, 'a test');
  for (const [to, from, state] of [
    ['R.TEAM', 'R.A', 'waiting'],
    ['R.Y.DESK', 'R.A', 'waiting'],
    ['R.Y.A', 'R.A', 'waiting'],
    ['R.TEAM', 'R.A.SHUT', 'refused'],
  ]) {
    const found = await get(top, `probe?to=${to}&from=${from}`, 'ofA');
    expect(found.state).toBe(state);
    expect(JSON.stringify(found)).not.toMatch(/R\.C|R\.Y\.C/);
    expect(JSON.stringify(await probe(top, to, from))).toContain('R.Y.C');
  }
  const { hops } = await get(top, 'probe?to=r.y.b&from=R.A', 'ofA');
  expect(hops).toEqual((await probe(top, 'r.y.b', 'R.A')).hops.map(timeless));
});

test('takes a body through the flows of two nodes, and delivers nothing', async () => {
  const nodes = await startTree(['R', 'R.X']);
  const [top, x] = nodes;
  const route = [
    { when: { xpath: "/order/kind = 'coal'" }, to: 'R.X.B' },
    { when: { xpath: '/order/kind' }, drop: 'not coal' },
  ];
  for (const [node, flow] of [
    [top, { address: 'R.BUS', steps: [{ jsonToXml: { root: 'order' } }, { to: 'R.X.A' }] }],
    [x, { address: 'R.X.SORT', intercept: [{ to: 'R.X.A', type: '497' }], steps: [{ route }] }],
  ]) {
    await (await apiAs(node, 'admin')).post('/api/flows', flow);
  }
  const ask = (text, type = '497') =>
    get(top, `probe?${new URLSearchParams({ to: 'R.BUS', from: 'R.A', text, type })}`);
  const endsOf = ({ hops }) => hops.flatMap(({ ends }) => ends.map(({ to, state, detail }) => [to[0], state, detail]));

  const found = await ask('{"kind":"coal"}');
  expect(found).toMatchObject({ complete: true, state: 'waiting', counts: { waiting: 1 } });
  expect(found.hops.flatMap(rulesOf).filter((rule) => rule.includes(' step '))).toEqual([
    'flow: R.BUS step 1 (jsonToXml): goes on',
    'flow: R.BUS step 2 (to): sent on',
    'flow: R.X.SORT step 1 (route): sent on',
  ]);
  expect(endsOf(found)[0].slice(0, 2)).toEqual(['R.X.B', 'waiting']);
  expect(endsOf(await ask('{"kind":"coal"}', 'other'))[0][0]).toBe('R.X.A');
  expect(endsOf(await ask('{"kind":"ore"}'))).toEqual([['R.X.A', 'dead', 'dropped at step 1 (route): not coal']]);
  expect(endsOf(await ask('no JSON'))).toEqual([['R.BUS', 'dead', expect.stringMatching(/failed at step 1/)]]);
  expect(depths(...nodes)).toEqual({});
});

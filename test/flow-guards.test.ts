import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { describe, expect, it, vi } from 'vitest';
import { loadWholeConfig } from '../node/config/load.ts';
import { configSchema } from '../node/config/schema.ts';
import { putting } from '../node/directory/index.ts';
import { apiAs } from './api-kit.ts';
import { flow, having, startWith, table, tallyOf, where } from './flow-kit.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { depths, group, state, subscriber } from './kit/directory.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { QUICK } from './monitor-kit.ts';

const lookup = (more = {}) => ({ lookup: { table: 't', keys: [{ pattern: '(.+)' }], ...more } });
const admin = (name, role, branch) => putting('admins', { name, password: PASSWORD, roles: [{ role, branch }] });
const RECEIPT = { stmq_receipt: 'delivered' };

it.each([
  ['dead letters', undefined, 'dead/DLQ'],
  ['a fault address', { to: 'N.C', answer: 'true' }, 'subscriber/N.C'],
])('shows a cause that quotes the body only to those who may read it: %s', async (_, fault, backlog) => {
  const { monitoring } = configSchema.parse({ node: 'N', monitoring: {} });
  const node = await TestNode.start('N', { monitoring: { ...monitoring, ...QUICK } });
  await node.change(table('t', ['k'], []), flow('N.F', [lookup()], { fault }), admin('blind', 'auditor', 'N'));
  const a = await node.login('A');
  await a.send('N.F', 'SECRET');
  const blind = await apiAs(node, 'blind');
  const queues = [backlog, 'subscriber/N.A'].map((name) => `/api/backlogs/${name}/messages`);
  await expect.poll(() => node.depth('N.A')).toBe(1);
  const id = `${node.broker.origin}-1`;
  const urls = [...queues, `/api/messages/${id}`, '/api/flows/N.F/status', ...(fault ? [] : ['/api/alerts'])];
  for (const url of urls) {
    await expect.poll(async () => JSON.stringify(await blind.get(url))).toContain('failed at step 1 (lookup)');
    expect(JSON.stringify(await blind.get(url)), url).not.toContain('SECRET');
  }
  const [{ content }] = (await (await apiAs(node, 'admin')).get(queues[0])).items;
  expect(content.reason).toMatch(/has no row for "SECRET"/);
  const [notice] = await a.receive('N.A');
  for (const text of [notice.body, notice.properties.stmq_reason]) expect(text).toMatch(/has no row for "SECRET"/);
});

describe('notices', () => {
  it("name the sender's own message, however many flows and nodes it has passed", async () => {
    const [root, child] = await startTree(['R', 'R.N']);
    await root.change(flow('R.F', [{ copy: 'R.B' }, { copy: 'R.N.BAD' }, { copy: 'R.N.NOBODY' }, { to: 'R.N.G' }]));
    await child.change(
      flow('R.N.G', [{ to: 'R.B' }]),
      flow('R.N.BAD', [{ route: [{ fault: 'no' }] }], { fault: { answer: 'true' } }),
    );
    const a = await root.login('A');
    await a.send('R.F', having('x', RECEIPT));
    const id = (await (await root.login('B')).receive('R.B', 2))[0].properties.stmq_ref;
    const notices = await a.receive('R.A', 4);
    expect(notices.map(({ properties }) => properties.stmq_ref)).toEqual([id, id, id, id]);
  });

  it('do not call a message delivered that has gone to the fault address', async () => {
    const { node, a, c } = await startWith(flow('N.F', [{ route: [{ fault: 'no' }] }], { fault: { to: 'N.C' } }));
    await a.send('N.F', having('x', RECEIPT));
    await c.receive('N.C');
    expect((await a.receive('N.A'))[0].properties.stmq_notice).toBe('undeliverable');
    await expect.poll(() => node.depth('N.C')).toBe(0);
    await c.send('N.A', 'next');
    expect(bodies(await a.receive('N.A'))).toEqual(['next']);
  });
});

it("lets two full flows go on that wait for each other's queue", async () => {
  const relay = (address, other) =>
    flow(address, [{ route: [{ when: where('stmq_via IS NULL'), to: other }, { to: 'N.B' }] }], {
      queue: { maxMessages: '2' },
    });
  const { node, a, c } = await startWith(relay('N.F', 'N.G'), relay('N.G', 'N.F'));
  await node.change(state('N.F', 'held'), state('N.G', 'held'));
  await Promise.all([a.send('N.F', ...range(2)), c.send('N.G', ...range(2))]);
  await node.change({ collection: 'states', key: 'N.F' }, { collection: 'states', key: 'N.G' });
  await expect.poll(() => depths(node)).toEqual({ 'N.B': 4 });
});

it('keeps the order of delayed messages of which some are due before they are stored', async () => {
  const { node, a, b } = await startWith(flow('N.F', [{ delay: '2ms' }, { to: 'N.B' }]), state('N.F', 'held'));
  await a.send('N.F', ...range(2000));
  await node.change({ collection: 'states', key: 'N.F' });
  expect(bodies(await b.receive('N.B', 2000))).toEqual(range(2000));
});

describe('a flow that makes large messages of small ones', () => {
  const inflating = (bytes, ...steps) => flow('N.F', [{ jsonata: `$pad('', ${bytes}, 'x')` }, ...steps]);

  it('holds few of them while its recipient is full', async () => {
    const { node, a } = await startWith(
      subscriber('N.SMALL', { queue: { messagesMax: 1 } }),
      inflating(900_000, { to: 'N.SMALL' }),
      state('N.F', 'held'),
    );
    await a.send('N.F', ...range(100).map(String));
    await node.change({ collection: 'states', key: 'N.F' });
    await expect.poll(() => tallyOf(node, 'N.F').hindrance).toMatch(/is full/);
    expect(await node.broker.operations.purge(node.broker.queue('flow', 'N.F'), {}, 'a test')).toBeGreaterThan(50);
  });

  it('sends none if a recipient goes while they are being stored', async () => {
    const { node, a } = await startWith(
      putting('queues', { name: 'orders in', readers: [] }),
      inflating(1_200_000, { copy: 'N.B' }, { to: 'orders in' }),
    );
    const { broker } = node;
    const arriveWhole = broker.arriveWhole.bind(broker);
    vi.spyOn(broker, 'arriveWhole').mockImplementationOnce((bytes) => {
      broker.registry.place([{ collection: 'queues', key: 'orders in' }], 'a test');
      return arriveWhole(bytes);
    });
    await a.send('N.F', '1');
    await expect.poll(() => depths(node)).toEqual({ DLQ: 1, 'N.A': 1 });
  });
});

describe('tables', () => {
  it('must be there for a flow of the API, with its key, and stay', async () => {
    const { node } = await startWith();
    const api = await apiAs(node, 'admin');
    const body = { steps: [{ copy: 'N.C' }, lookup()] };
    expect(await api.refusal('PUT', '/api/flows/N.F', body)).toMatch(/^400 .*step 2 \(lookup\): there is no table t/);
    await api.put('/api/tables/t', { key: ['a', 'b'] });
    expect(await api.refusal('PUT', '/api/flows/N.F', body)).toMatch(/^400 .*has the key a, b/);
    await api.put('/api/tables/t', { key: ['a'] });
    await api.put('/api/flows/N.F', body);
    expect(await api.refusal('DELETE', '/api/tables/t')).toMatch(/^409 .*the flow N.F/);
    expect(await api.refusal('PUT', '/api/tables/t', { key: ['a', 'b'] })).toMatch(/^409 .*the flow N.F/);
    await api.remove('/api/flows/N.F');
    await api.remove('/api/tables/t');
  });

  it('must be in the config for a flow of the config, unless it says that one is stored', async () => {
    const file = join(scratchDirectory(), 'aos2.yaml');
    const load = (step, tables) => {
      writeFileSync(file, JSON.stringify({ node: 'N', flows: [{ address: 'N.F', steps: [step] }], tables }));
      return loadWholeConfig(file);
    };
    await expect(load(lookup())).rejects.toThrow(/flows\[0\]: step 1 \(lookup\): there is no table t/);
    await load(lookup(), [{ name: 't', key: ['k'] }]);
    await load(lookup({ stored: true }));
  });

  it.each([
    ['/api/tables/mars-bindings/rows', 'NAME;ADDRESS\r\n;\r\n'],
    ['/api/mars/tables/bindings', 'NAME;ADDRESS\r\n;\r\n'],
  ])('are not emptied by a file that has only its header: %s', async (url, csv) => {
    const { node } = await startWith(table('mars-bindings', ['NAME'], [{ NAME: 'Q', ADDRESS: 'N.B' }]));
    const api = await apiAs(node, 'admin');
    expect(await api.refusal('PUT', url, csv)).toMatch(/^400 .*no row below its header/);
    expect((await api.get('/api/tables/mars-bindings')).rows).toHaveLength(1);
  });
});

describe('business processes', () => {
  const TITLES = 'BP_ID,SYS_ID,ROUTE_HOP,ORGANIZATION,WORK_FLAG,TRANS_HOP,ROUTE_TO,WRITE_BODY';

  it('keep the bodies that a table asks for in the archive, and none in the log', async () => {
    const logged = [];
    const node = await TestNode.start('N', { log: pino({}, { write: (line) => logged.push(line) }) });
    const api = await apiAs(node, 'admin');
    const load = (name, ...lines) => api.put(`/api/mars/tables/${name}`, lines.join('\n'));
    await load('systems', 'ADDRESS,SYS_ID', 'N.A,S');
    await load('processes', TITLES, 'KEPT,S,0,O,1,0,N.B,1', 'PLAIN,S,0,O,1,0,N.B,0');
    await node.change(flow('N.FILTER', ['stockFilter']));
    await load('destinations', 'destination_from,default_destination,strategies,log_message', 'N.FILTER,N.B,junk,1');
    await load('strategies', 'strategy_name,strategy_value', 'junk,DROP');
    await load('rules', 'strategy_name,filter_rule', 'junk,Body=.*');
    await node.change(flow('N.F', ['process', { filter: where('junk IS NULL') }, 'finish']));
    const hop = (HBPID, body, more) => having(body, { HBPID, HROUTE_HOP: '0', HOrganization: 'O', ...more });
    const large = 'SECRET'.repeat(400_000);
    const a = await node.login('A');
    await a.send('N.F', hop('KEPT', 'SECRET 1'), hop('PLAIN', 'SECRET 2'), hop('KEPT', 'SECRET 3', { junk: 1 }));
    await a.send('N.F', hop('KEPT', large));
    await a.send('N.FILTER', 'SECRET 4');
    await (await node.login('B')).receive('N.B', 3);
    await expect.poll(() => depths(node)).toEqual({});
    expect(logged.join()).not.toContain('SECRET');
    await node.restart();
    const { items } = await api.get('/api/archived/messages');
    const kept = await Promise.all(items.map(({ id }) => api.ask('GET', `/api/archived/messages/${id}/body`)));
    expect(kept.map(({ bytes }) => (String(bytes) === large ? 'large' : String(bytes))).sort()).toEqual([
      'SECRET 1',
      'SECRET 3',
      'SECRET 4',
      'large',
    ]);
  });

  it("hide no group and no child's address behind a new queue", async () => {
    const [root] = await startTree(['R', 'R.N']);
    await root.change(group('R.ALL', 'R.B'));
    const csv = [TITLES, 'P,S,0,O,1,0,R.N.B,0', 'P,S,1,O,1,1,R.ALL,0'].join('\n');
    const { queues } = await (await apiAs(root, 'admin')).put('/api/mars/tables/processes', csv);
    expect(queues).toEqual(['MARS.BP_ROUTER.STOCK.TRANSIT']);
  });

  it.each(['process', 'processGuard', 'stockFilter'])("keep the node's tables from a branch's %s", async (step) => {
    const { node } = await startWith(admin('branch', 'administrator', 'N.X'));
    const api = await apiAs(node, 'branch');
    expect(await api.refusal('PUT', '/api/flows/N.X.F', { steps: [step] })).toMatch(/^403 .*auditor over N, /);
  });
});

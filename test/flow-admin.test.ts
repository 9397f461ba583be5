import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readTable } from '../node/config/csv/index.ts';
import { configSchema } from '../node/config/schema.ts';
import { apiAs } from './api-kit.ts';
import { flow, startWith, where } from './flow-kit.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import { state } from './kit/directory.ts';
import { aos2, ROOT, SpawnedNode } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { post } from './kit/tracing.ts';
import { TestNode } from './kit/tree.ts';
import { QUICK } from './monitor-kit.ts';

const stylesheet = (word) =>
  `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output method="text"/><xsl:template match="/">${word}</xsl:template></xsl:stylesheet>`;

function folderWith(files) {
  const folder = scratchDirectory();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

describe('the API', () => {
  it('refuses a bad flow whole, with the step and the cause', async () => {
    const { node, a, b } = await startWith(flow('N.F', [{ to: 'N.B' }]));
    const api = await apiAs(node, 'admin');
    const refusal = (...steps) => api.refusal('PUT', '/api/flows/N.F', { steps: [{ copy: 'N.C' }, ...steps] });
    expect(await refusal({ rout: [] })).toMatch(/^400 steps\[1\].rout: .*did you mean "route"/);
    expect(await refusal({ filter: where('a =') })).toMatch(/^400 steps\[1\].filter.selector: /);
    expect(await refusal({ filter: { xpath: '/a[' } })).toMatch(/^400 .*step 2 \(filter\)/);
    expect(await refusal({ xslt: 'none.xsl' })).toMatch(/^400 .*step 2 \(xslt\).*none.xsl/);
    expect(await refusal({ to: 'N.*' })).toMatch(/^400 .*cannot broadcast/);
    expect(await refusal({ to: 'N.B', copy: 'N.C' })).toMatch(/^400 .*exactly one key/);
    expect(await refusal({ set: { properties: { stmq_from: 'N.C' } } })).toMatch(/^400 .*belongs to the node/);
    expect(await api.refusal('PUT', '/api/flows/ELSE.F', { steps: [{ to: 'N.B' }] })).toMatch(/does not lie below N/);
    expect(await api.refusal('PUT', '/api/flows/N.A', { steps: [{ to: 'N.B' }] })).toMatch(/^409 .*is taken/);
    await a.send('N.F', 'x');
    expect(bodies(await b.receive('N.B'))).toEqual(['x']);
    expect(await api.get('/api/flows/N.F/status')).toMatchObject({ version: 1, taken: 1, sent: 1 });
  });

  it('keeps the last versions over a restart, goes back to one, and forgets them with the flow', async () => {
    const { node } = await startWith();
    const api = await apiAs(node, 'admin');
    const numbered = (n) => ({
      steps: [{ set: { properties: { n } } }, { to: 'N.B' }],
      queue: { maxSize: 'unlimited' },
    });
    for (const n of range(22, 1)) await api.put('/api/flows/N.F', numbered(n));
    await node.restart();
    const versions = async () => (await api.get('/api/flows/N.F/versions')).items.map(({ version }) => version);
    expect(await versions()).toEqual(range(20, 3).reverse());
    expect(await api.refusal('POST', '/api/flows/N.F/versions/2/restore')).toBe('404 N.F keeps the versions 3 to 22');
    expect((await api.post('/api/flows/N.F/versions/5/restore')).version).toBe(23);
    await (await node.login('A')).send('N.F', 'x');
    expect((await (await node.login('B')).receive('N.B'))[0].properties.n).toBe('5');
    await api.remove('/api/flows/N.F');
    await api.put('/api/flows/N.F', numbered(0));
    expect(await versions()).toEqual([1]);
  });

  it("operates on a flow's queue, and makes dead letters of it only by force", async () => {
    const { node, a } = await startWith(flow('N.F', [{ to: 'N.B' }]));
    const api = await apiAs(node, 'admin');
    await api.patch('/api/backlogs/flow/N.F', { paused: true });
    await a.send('N.F', 'x', 'y');
    expect((await api.get('/api/backlogs/flow/N.F/messages')).items).toHaveLength(2);
    const metrics = String((await api.ask('GET', '/metrics')).bytes);
    expect(metrics).toMatch(/^aos2_queue_messages\{queue="N.F",kind="flow".* 2$/m);
    expect(metrics).toMatch(/^aos2_flow_taken_total\{flow="N.F".* 0$/m);
    expect(await api.refusal('DELETE', '/api/flows/N.F')).toMatch(/^409 .*holds 2 messages/);
    await api.remove('/api/flows/N.F?force=true');
    expect(bodies(await node.deadLetters(2))).toEqual(['x', 'y']);
  });

  it('changes a table row by row, audits only the difference, and tests a flow against it', async () => {
    const { node } = await startWith(
      flow('N.F', [{ lookup: { table: 't', keys: [{ property: 'k' }], access: 'none' } }]),
    );
    const api = await apiAs(node, 'admin');
    const csv = `k;To\n${range(10_000)
      .map((n) => `${n};N.B`)
      .join('\n')}`;
    expect(await api.put('/api/tables/t/rows?key=k', csv)).toEqual({ rows: 10_000 });
    const change = (body) => api.refusal('PATCH', '/api/tables/t/rows', body);
    expect(await change({ put: [{ to: 'N.C' }] })).toMatch(/^400 put\[0\]: it lacks the key column "k"/);
    expect(await change({ put: [{ k: 7, to: 'N.A' }], remove: [{ k: 'none' }] })).toMatch(/^404 /);
    expect(await api.patch('/api/tables/t/rows', { put: [{ k: 7, to: 'N.C' }], remove: [{ k: 8 }] })).toEqual({
      rows: 9999,
    });
    const tried = async (k) =>
      (await api.post('/api/flow-tests', { flow: 'N.F', sample: { text: 'x', properties: { k } } })).outcome;
    expect(await tried(7)).toMatchObject({ failed: false, results: [{ kind: 'send', to: 'N.C', text: 'x' }] });
    expect(await tried('8')).toMatchObject({ failed: true, results: [{ reason: 'the table t has no row for "8"' }] });
    await expect
      .poll(
        async () => (await api.get('/api/audit')).items.find(({ action }) => action === 'tables.update')?.details.after,
      )
      .toMatchObject({ rows: [{ k: '7', to: 'N.C' }], rowCount: 9999 });
  });
});

it("names a flow's owner in the alerts about its queue and its dead letters", async () => {
  const owned = { owner: 'Freight', contacts: ['duty@example.org'] };
  const { monitoring } = configSchema.parse({ node: 'N', monitoring: {} });
  const node = await TestNode.start('N', { monitoring: { ...monitoring, ...QUICK, slowDeliveryMs: 100 } });
  await node.change(flow('N.F', [{ throttle: '1/h' }, { to: 'N.NOBODY' }], owned));
  await (await node.login('B')).send('N.F', 'dies', 'waits');
  const about = () => node.status().alerts.filter(({ address }) => address === 'N.F');
  await expect
    .poll(() =>
      about()
        .map(({ kind }) => kind)
        .sort(),
    )
    .toEqual(['dead-letters', 'slow-delivery']);
  expect(about()).toMatchObject([owned, owned]);
});

describe('a CSV table', () => {
  const read = (text) => readTable(Buffer.from(text), ['Business', 'service']);

  it('is read as spreadsheets save it', async () => {
    expect(await read('\ufeffServices;;\r\n\r\nBUSINESS; Service ;To;\r\nb;="007";"N.A;N.B";\r\n;;\r\n')).toEqual([
      { Business: 'b', service: '007', to: 'N.A;N.B' },
    ]);
  });

  it.each([
    ['business,to\nb,x', /has the titles Business, service/],
    ['business,service\nb,s\n\nb, s', /^row 4: it has the same Business, service as row 2/],
    ['business,service\nb,s,stray', /^row 2: a value stands in a column with no title/],
    ['b,s\nbusiness,service', /^row 1: it stands above the header/],
    ['business,service\nb,s\n```', /^row 3: it ends before its key/],
    ['business,service,to,TO', /^row 1: the column "to" stands twice/],
    ['business,service\nb,"s', /^row 2: a quote is not closed/],
  ])('is refused with its row: %j', (text, cause) => expect(read(text)).rejects.toThrow(cause));
});

describe('the commands', () => {
  it('check and test the examples of the manual', async () => {
    const manual = readFileSync(join(ROOT, 'docs/flows.md'), 'utf8');
    const examples = [...manual.matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => `node: RZD.MSK\n${text}`);
    const [bus, stamp, report, esb] = examples.map((text) => ({ cwd: folderWith({ 'aos2.yaml': text }) }));
    const [, input, shown] = /^\$ echo '(.*?)' \| aos2 flow test RZD.MSK.BUS -\n(.*?)^```/ms.exec(manual);
    const request = '<root><head><bussiness>billing</bussiness><servicename>rates</servicename></head></root>';
    const test = (options, input, ...words) => aos2(['flow', 'test', ...words, '-'], { ...options, input });
    const [checked, scheduled, routed, stamped, admitted, refused] = await Promise.all([
      aos2(['check'], bus),
      aos2(['check'], report),
      test(bus, input, 'RZD.MSK.BUS'),
      test(stamp, '(:1042 2207:)', '--to', 'RZD.MSK.ASOUP', 'RZD.MSK.STAMP'),
      test(esb, request, '--from', 'RZD.SPB.DUTY', 'RZD.MSK.ESB'),
      test(esb, request, '--from', 'RZD.MSK.OTHER', 'RZD.MSK.ESB'),
    ]);
    for (const { stdout } of [checked, scheduled]) expect(stdout).toMatch(/is valid.*1 flow\n/);
    expect(routed.stdout).toBe(shown);
    expect(stamped.stdout).toMatch(/train = 2207.*outcome: sent to RZD.MSK.AUDIT; sent to RZD.MSK.ASOUP\n$/s);
    expect(admitted.stdout).toContain('outcome: sent to RZD.MSK.TARIFF');
    expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining('is not among the senders') });
  });

  it('reload a changed file of the config as a new version, and refuse a bad one', async () => {
    const node = await SpawnedNode.create('N', {
      flows: [{ address: 'N.F', steps: [{ xslt: 'a.xsl' }, { to: 'N.B' }] }],
    });
    const run = (...words) => aos2(words, { cwd: node.folder });
    const save = (text) => writeFileSync(join(node.folder, 'a.xsl'), text);
    expect((await run('check')).stderr).toMatch(/aos2.yaml:\d+:\d+: flows\[0\]: cannot read a.xsl/);
    save(stylesheet('one'));
    await node.start();
    save('<broken');
    for (const command of ['check', 'reload'])
      expect((await run(command)).stderr).toMatch(/flows\[0\]: step 1 \(xslt\): /);
    save(stylesheet('two'));
    expect((await run('reload')).stdout).toContain('flows');
    expect((await run('flow', 'show', 'N.F', '1')).stdout).toContain('>one<');
    await run('send', '--user', 'N.A', '--to', 'N.F', '--text', '<a/>');
    expect((await run('receive', '--user', 'N.B', '-n', '1')).stdout).toMatch(/^two/);
  });

  it('apply files, export them, roll back, and trace and probe through a flow', async () => {
    const { node } = await startWith();
    const cwd = folderWith({
      'a.xsl': stylesheet('made'),
      't.csv': 'k,to,senders\n1,N.B,*\n',
      'flows.yaml': `tables: [{ name: t, key: [k], file: t.csv }]
flows: [{ address: N.F, steps: [xslt: a.xsl, filter: { selector: "stmq_type = '1'" }, lookup: { table: t, keys: [property: stmq_type] }] }]`,
    });
    const access = ['--url', await node.http(), '--user', 'admin'];
    const run = async (...words) => {
      const { status, stdout, stderr } = await aos2([...words, ...access], { cwd, env: { AOS2_PASSWORD: PASSWORD } });
      expect(status, stderr).toBe(0);
      return stdout;
    };
    await run('apply', 'flows.yaml');
    await node.change(state('N.F', 'held'));
    const [passed, dropped] = [
      await post(node, 'A', 'N.F', { body: '<a/>', subject: '1' }),
      await post(node, 'A', 'N.F', { body: '<a/>' }),
    ];
    await node.change({ collection: 'states', key: 'N.F' });
    await expect.poll(() => node.depth('N.F')).toBe(0);
    const [exported, traced, lost, probed] = await Promise.all([
      run('export'),
      run('trace', passed),
      run('trace', dropped),
      run('probe', 'N.F'),
    ]);
    expect(traced).toMatch(/transformed by N.F as (\S+).*\n\n\1: waiting/s);
    expect(lost).toMatch(/dropped by N.F.*step 2 \(filter\): it does not pass the filter/);
    expect(probed).toContain('goes through the flow N.F: 1 (xslt), 2 (filter), 3 (lookup)');
    writeFileSync(join(cwd, 'export.yaml'), exported);
    writeFileSync(join(cwd, 'a.xsl'), stylesheet('newer'));
    expect(JSON.parse(await run('apply', 'export.yaml', '--json'))).toMatchObject({
      outcome: { updated: 0, unchanged: 2 },
    });
    await run('apply', 'flows.yaml');
    expect(await run('flow', 'rollback', 'N.F', '1')).toContain('now has version 3');
    await run('table', 'put', 't', 'k=2', 'to=N.C');
    const [rows, history, flows] = await Promise.all([
      run('table', 'show', 't'),
      run('flow', 'history', 'N.F'),
      run('flow', 'list'),
    ]);
    expect([rows, history, flows]).toEqual(
      [/1 +N.B +\*\n2 +N.C/, /\n3 .*\n2 .*\n1 /, /N.F +stored +active +3/].map((each) => expect.stringMatching(each)),
    );
  });
});

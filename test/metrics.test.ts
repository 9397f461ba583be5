import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { isOpenScrape } from '../node/admin/metrics-access.ts';
import { ALERT_KINDS } from '../node/monitor/alerts.ts';
import { choose, top } from '../node/monitor/top.ts';
import { placeOf } from '../scripts/system.js';
import { apiAs } from './api-kit.ts';
import { PASSWORD, range } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import { launch, ROOT } from './kit/processes.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { checked, QUICK, scrape } from './monitor-kit.ts';
import { httpAs } from './rest-kit.ts';

const pki = new TestPki();
const named = (values, start) => Object.keys(values).filter((name) => name.startsWith(start));

describe('a scrape', () => {
  it('counts by protocol, queue, link and branch', async () => {
    const [root, left, right] = await startTree(['R', 'R.L', 'R.M']);
    await (await left.login('A')).send('R.M.B', 'one', 'two', 'three');
    await await httpAs(await left.http(), 'R.L.A').post('/queues/R.L.B,R.M.B,R.M.C,R.A', 'four');
    await httpAs(await left.http(), 'R.L.A').post('/queues/R.L.NOBODY', 'five');
    await (await right.login('B')).receive('R.M.B', 4);
    await expect.poll(() => [left.depth('R'), root.depth('R.M')]).toEqual([0, 0]);
    expect(await scrape(left)).toMatchObject({
      'aos2_protocol_received_messages_total{protocol="amqp"}': 3,
      'aos2_protocol_received_messages_total{protocol="rest"}': 1,
      'aos2_protocol_refused_messages_total{protocol="rest"}': 1,
      'aos2_protocol_sent_messages_total{protocol="link"}': 4,
      'aos2_link_sent_messages_total{neighbour="R",role="parent"}': 4,
      'aos2_branch_messages_total{from="R.L",to="R.M"}': 4,
      'aos2_branch_messages_total{from="R.L",to="R"}': 1,
      'aos2_branch_messages_total{from="R.L",to="R.L"}': 1,
      'aos2_faults_total{kind="unknown-address"}': 1,
    });
    expect(await scrape(root)).toMatchObject({
      'aos2_link_received_messages_total{neighbour="R.L",role="child"}': 4,
      'aos2_branch_messages_total{from="R.L",to="R.M"}': 4,
      'aos2_links{state="up"}': 2,
    });
    const values = await scrape(right);
    expect(values).toMatchObject({
      'aos2_queue_added_messages_total{queue="R.M.B",kind="subscriber"}': 4,
      'aos2_queue_acknowledged_messages_total{queue="R.M.B",kind="subscriber"}': 4,
      'aos2_queues_messages{kind="subscriber"}': 1,
      'aos2_delivery_wait_seconds_count{protocol="amqp"}': 4,
      'aos2_delivery_wait_seconds_bucket{protocol="amqp",le="+Inf"}': 4,
      aos2_commit_duration_seconds_count: values.aos2_commits_total,
    });
  });

  it('gives the age of a backlog that is not in memory, without reading it in, and then its wait', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    const sender = await node.login('A');
    await sender.send('N.B', 'old');
    await sender.send('N.C', {
      body: 'later',
      message_annotations: { 'x-opt-delivery-time': new Date(Date.now() + 3_600_000) },
    });
    await node.stop();
    await node.database.query('UPDATE pages SET queued_ms = queued_ms - 600000');
    await node.start();
    const age = async (name) => (await scrape(node))[`aos2_queue_oldest_seconds{queue="${name}",kind="subscriber"}`];
    await expect.poll(() => age('N.B')).toBeGreaterThan(600);
    expect([await age('N.C'), node.broker.queue('subscriber', 'N.B').stored.lanes[0].pages]).toEqual([0, []]);
    await (await node.login('A')).send('N.B', 'new');
    await (await node.login('B')).receive('N.B');
    await expect.poll(() => age('N.B')).toBeLessThan(600);
    expect(await scrape(node)).toMatchObject({
      'aos2_delivery_wait_seconds_bucket{protocol="amqp",le="300"}': 0,
      'aos2_delivery_wait_seconds_bucket{protocol="amqp",le="3600"}': 1,
    });
  });

  it('names a bounded number of queues, the deepest among them, and keeps the totals whole', async () => {
    const subscribers = range(2500).map((number) => ({ address: `N.S${number}`, password: PASSWORD }));
    subscribers[0].rights = { broadcast: ['N'] };
    const node = await TestNode.start('N', { subscribers, monitoring: { ...QUICK, seriesMax: 10 } });
    const sender = await node.login('N.S0');
    await sender.send('N.*', 'all');
    await sender.send('N.S250', 'more');
    await checked(node);
    const values = await scrape(node);
    expect(named(values, 'aos2_queue_messages{')).toHaveLength(10);
    expect(values).toMatchObject({
      'aos2_queue_messages{queue="N.S250",kind="subscriber"}': 2,
      'aos2_queues_messages{kind="subscriber"}': 2501,
      'aos2_series_omitted{family="queue"}': 2490,
    });
  });

  it('stays small when a sender invents branches, and the history still adds up', async () => {
    const parent = { node: 'R', urls: [], password: PASSWORD };
    const node = await TestNode.start('R.N', { parent, monitoring: { seriesMax: 10, historyStepMs: 3_600_000 } });
    const sender = await node.login('A');
    const invented = (from) =>
      range(1000, from)
        .map((number) => `R.X${number}.A`)
        .join(',');
    await sender.send('R.REAL.A', 1, 2, 3);
    for (const from of [0, 1000, 2000])
      await sender.send(undefined, { application_properties: { stmq_to: invented(from) } });
    const { monitor } = node.service;
    const values = await scrape(node);
    expect(named(values, 'aos2_branch_messages_total')).toHaveLength(10);
    expect(values['aos2_branch_messages_total{from="R.N",to="R.REAL"}']).toBe(3);
    expect(monitor.meters.traffic.pairs.size).toBe(2001);
    monitor.history.endStep(monitor.active.watched, monitor.active.ages);
    await sender.send('R.LATE.A', 'text');
    const { items } = await (await apiAs(node, 'admin')).get('/api/traffic');
    expect(items.map(({ to }) => to)).toEqual(expect.arrayContaining(['(other)', 'R.REAL', 'R.LATE']));
    // The addresses that found no room count once for each message.
    expect([items.length, items.reduce((sum, { messages }) => sum + messages, 0)]).toEqual([102, 3 + 1999 + 2 + 1]);
  });

  it('chooses as a full sort would', () => {
    fc.assert(
      fc.property(fc.array(fc.nat(50), { size: 'large' }), fc.integer({ min: 1, max: 12 }), (numbers, count) => {
        const sorted = numbers.filter(Boolean).sort((left, right) => right - left);
        expect(top(numbers, count, Number)).toEqual(sorted.slice(0, count));
        const items = numbers.map((value) => ({ value }));
        const chosen = choose(items, count, [({ value }) => value, ({ value }) => Number(value === 7)]);
        expect(new Set(chosen).size).toBe(Math.min(count, items.length));
        if (count > 1 && numbers.includes(7)) expect(chosen).toContainEqual({ value: 7 });
      }),
    );
  });

  it('needs an auditor of the whole node, unless it comes straight from loopback', async () => {
    const admin = (name, branch) => ({ name, password: PASSWORD, roles: [{ role: 'auditor', branch }] });
    const node = await TestNode.start('N', { admins: [admin('whole', 'N'), admin('part', 'N.A')] });
    const url = `${await node.http()}/metrics`;
    const statusOf = async (headers, user) => {
      const [response] = await once(get(url, { headers, auth: user && `${user}:${PASSWORD}` }), 'response');
      return response.resume().statusCode;
    };
    const proxied = { 'X-Forwarded-For': '192.0.2.1' };
    expect([await statusOf({}), await statusOf(proxied), await statusOf({ Host: 'example.org' })]).toEqual([
      200, 401, 401,
    ]);
    expect(await Promise.all(['whole', 'part', 'N.A'].map((user) => statusOf(proxied, user)))).toEqual([200, 403, 403]);
    node.reload({ monitoring: { openMetrics: 'nobody' } });
    expect(await statusOf({})).toBe(401);
    node.reload({ monitoring: { openMetrics: 'anyone' } });
    expect(await statusOf(proxied)).toBe(200);
    const from = (remoteAddress) =>
      isOpenScrape({ socket: { remoteAddress }, headers: { host: '[::1]:80' } }, 'loopback');
    expect(['::1', '::ffff:127.0.0.1', '192.0.2.1', undefined].map(from)).toEqual([true, true, false, false]);
    const local = { socket: { remoteAddress: '::1' }, headers: { host: '[::1]:80' } };
    expect(['1.0', '1.1'].map((httpVersion) => isOpenScrape({ ...local, httpVersion }, 'loopback'))).toEqual([
      false,
      true,
    ]);
  });
});

describe('the files in deploy/', () => {
  const read = (name) => readFileSync(join(ROOT, 'deploy', name), 'utf8');
  const rules = parse(read('prometheus-rules.yaml')).groups.flatMap((group) => group.rules);
  const dashboard = JSON.parse(read('grafana-dashboard.json'));
  const queries = dashboard.panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr));

  async function promtool(parameters, input = '') {
    const { child, finished } = launch('promtool', parameters, { cwd: ROOT, env: placeOf('promtool').env });
    child.stdin.end(input);
    const { status, stdout, stderr } = await finished;
    expect(status, stdout + stderr).toBe(0);
  }

  it('pass promtool, and each rule has a case in which it fires', async () => {
    await promtool(['check', 'config', 'deploy/prometheus.yaml']);
    await promtool(['check', 'rules', 'deploy/prometheus-rules.yaml']);
    await promtool(['test', 'rules', 'test/prometheus-rules.yaml']);
    const { tests } = parse(readFileSync(join(ROOT, 'test/prometheus-rules.yaml'), 'utf8'));
    const fired = tests.flatMap((test) => test.alert_rule_test ?? []).filter((each) => each.exp_alerts);
    expect(fired.map(({ alertname }) => alertname)).toEqual(rules.map(({ alert }) => alert));
  });

  it('have a runbook for each rule, as each of the alerts of the node has', () => {
    const runbooks = readFileSync(join(ROOT, 'docs/operations.md'), 'utf8');
    const names = [...rules.map(({ alert }) => alert), ...ALERT_KINDS];
    expect(names.filter((name) => !runbooks.includes(`\`${name}\``))).toEqual([]);
  });

  it('hold a dashboard whose queries are PromQL', async () => {
    const file = join(scratchDirectory(), 'queries.yaml');
    const asRules = queries.map((expr, place) => ({
      record: `query_${place}`,
      expr: expr.replaceAll('$__rate_interval', '1m'),
    }));
    writeFileSync(file, stringify({ groups: [{ name: 'dashboard', rules: asRules }] }));
    expect(queries.length).toBeGreaterThan(20);
    await promtool(['check', 'rules', file]);
  });

  it('name only metrics and labels that a live node has, all of which the docs list', async () => {
    const tls = { tls: pki.node('N'), tlsListeners: ['stdp'] };
    const node = await TestNode.start('N', {
      ...tls,
      children: [{ node: 'N.K', password: PASSWORD }],
      monitoring: QUICK,
    });
    node.service.monitor.dataFolder = scratchDirectory();
    await (await node.login('A')).send('N.B', 'text');
    await checked(node);
    await expect.poll(() => node.service.monitor.disk).toBeDefined();
    const text = await (await fetch(`${await node.http()}/metrics`)).text();
    await promtool(['check', 'metrics'], text);
    for (const expr of [...rules.map((rule) => rule.expr), ...queries].filter((each) => !each.startsWith('up{'))) {
      const labels = [...expr.matchAll(/by \(([^)]*)\)|(\w+)(?:=~?|!~|!=)"/g)].flatMap(
        ([, by, matched]) => by?.split(', ') ?? matched,
      );
      for (const name of expr.match(/\b(aos2|process)_\w+/g)) {
        const [line] = new RegExp(`^${name}\\{.*`, 'm').exec(text) ?? [];
        expect(line, name).toBeDefined();
        for (const label of labels.filter((each) => each !== 'kind' || !expr.includes(' or ')))
          expect(line, expr).toMatch(new RegExp(`[{,]${label}="`));
      }
    }
    const docs = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');
    expect(
      [...text.matchAll(/^# TYPE aos2_(\w+)/gm)]
        .map(([, name]) => name)
        .filter((name) => !docs.includes(`\`${name}\``)),
    ).toEqual([]);
  });
});

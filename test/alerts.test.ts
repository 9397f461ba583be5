import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { monitoringSchema } from '../node/config/monitoring-schema.ts';
import { Alerts } from '../node/monitor/alerts.ts';
import { Webhook } from '../node/monitor/webhook.ts';
import { apiAs } from './api-kit.ts';
import { PASSWORD, range } from './kit/client.ts';
import { TestPki } from './kit/pki.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { startTree, TestNode } from './kit/tree.ts';
import { alertsOf, checked, QUICK, startTarget } from './monitor-kit.ts';

const pki = new TestPki();
const OWNED = { owner: 'Freight', contacts: ['duty@example.org'] };
const subscriber = (address, rest = {}) => ({ address, password: PASSWORD, ...rest });
const to = (address) => ({ body: 'text', application_properties: { stmq_to: address } });

describe('the judging of alerts', () => {
  const verdict = (subjects) => ({
    kind: 'slow-delivery',
    suspects: new Map(subjects.map((subject) => [subject, subject])),
    weigh: () => 1,
    describe: (address) => ({ address, severity: 'warning', text: 'slow' }),
  });

  it('keeps a few open, and clears each that it has raised exactly once', () => {
    fc.assert(
      fc.property(fc.array(fc.uniqueArray(fc.constantFrom(...'ABCDEFGHIJKL'))), (rounds) => {
        const alerts = new Alerts('N');
        const open = new Set();
        for (const [second, subjects] of [...rounds, ...range(200).map(() => [])].entries()) {
          for (const { subject, state } of alerts.judge(verdict(subjects), 1000 * second, 2000)) {
            expect(open.has(subject)).toBe(state === 'cleared');
            if (!open.delete(subject)) open.add(subject);
          }
          expect(open.size).toBeLessThanOrEqual(6);
          expect(subjects.every((subject) => open.has(subject) || open.has('*'))).toBe(true);
        }
        expect(open.size).toBe(0);
      }),
    );
  });

  it('announces the shared alert again when one of those behind it turns critical', () => {
    const alerts = new Alerts('N');
    const subjects = [...'ABCDEFGHIJKLMNOPQRST'];
    alerts.judge(verdict(subjects), 0, 2000);
    const describe = (address) => ({ address, severity: address === 'T' ? 'critical' : 'warning', text: 'slow' });
    const changes = alerts.judge(
      { ...verdict(subjects), weigh: (subject) => (subject === 'T' ? 2 : 1), describe },
      1,
      2000,
    );
    expect(changes).toMatchObject([{ subject: '*', severity: 'critical', text: expect.stringContaining('worst: T') }]);
  });

  it('makes one alert of a cause that keeps coming back', () => {
    const alerts = new Alerts('N');
    const changes = range(1440).flatMap((minute) =>
      alerts.judge(verdict(minute % 5 ? [] : ['A']), 60_000 * minute, 60_000),
    );
    expect(changes.map(({ state }) => state)).toEqual(['raised', 'cleared', 'raised', 'cleared', 'raised']);
  });
});

describe('an alert', () => {
  it('of an unknown address names the owner of the sender, and goes everywhere', async () => {
    const target = await startTarget();
    const monitoring = { ...QUICK, webhook: target.webhook, alertsTo: 'N.DUTY', unknownAddresses: 3 };
    const node = await TestNode.start('N', {
      monitoring,
      subscribers: [subscriber('N.A', OWNED), subscriber('N.DUTY')],
    });
    const sender = await node.login('A');
    const stray = (address) => expect(sender.send(undefined, to(address))).rejects.toThrow('knows no address');
    await Promise.all([stray('N.X'), stray('N.Y')]);
    await checked(node);
    expect(alertsOf(node)).toEqual([]);
    await stray('N.Z');
    const alert = {
      kind: 'unknown-address',
      subject: 'N.A',
      state: 'raised',
      ...OWNED,
      text: expect.stringMatching(/3 lately.*N\.Z/),
    };
    const [message] = await (await node.login('N.DUTY')).receive('N.DUTY');
    expect(message.properties).toMatchObject({ stmq_from: 'N', stmq_type: 'aos2.alert' });
    expect(JSON.parse(message.body)).toMatchObject({ node: 'N', ...alert });
    await expect
      .poll(() => target.posts)
      .toMatchObject([{ headers: { 'x-key': 'hidden-secret' }, body: JSON.parse(message.body) }]);
    const api = await apiAs(node, 'admin');
    expect((await api.get('/api/alerts')).items).toMatchObject([alert]);
    node.reload({ monitoring: { ...monitoring, faultWindowMs: 100 } });
    await expect.poll(target.told).toEqual(['raised unknown-address N.A', 'cleared unknown-address N.A']);
    const { items } = await api.get('/api/events?kind=alert');
    expect(items).toMatchObject([
      { kind: 'alert-cleared', address: 'N.A' },
      { kind: 'alert-raised', alert },
    ]);
  });

  it('stands for a flood of faults with a few others', async () => {
    const target = await startTarget();
    const subscribers = range(20).map((number) => subscriber(`N.S${number}`));
    const node = await TestNode.start('N', { subscribers, monitoring: { ...QUICK, webhook: target.webhook } });
    for (const { address } of subscribers) {
      const sender = await node.login(address);
      await Promise.allSettled(range(20).map((number) => sender.send(undefined, to(`N.X${number}`))));
    }
    await checked(node);
    await expect.poll(() => target.posts.length).toBe(6);
    expect(node.status().alerts.at(-1)).toMatchObject({ subject: '*', text: expect.stringMatching(/^15 more/) });
  });

  it('tells dead letters, loops and unknown addresses further along apart', async () => {
    const [root, child] = await startTree(['R', 'R.K'], (name) => ({
      monitoring: QUICK,
      aliases: [{ address: `${name}.ROUND`, to: name === 'R' ? 'R.K.ROUND' : 'R.ROUND' }],
      subscribers: [subscriber(`${name}.A`), subscriber(`${name}.B`, OWNED)],
    }));
    const sender = await root.login('A');
    await sender.send('R.B', 'bad');
    (await (await (await root.login('B')).receiver('R.B')).next()).delivery.reject();
    await sender.send('R.K.NOBODY', 'lost');
    await sender.send('R.ROUND', 'dizzy');
    const all = () => [...alertsOf(root), ...alertsOf(child)].sort();
    await expect.poll(all).toEqual(['dead-letters R.B', expect.stringMatching(/^loop R/), 'unknown-address R']);
    expect(root.status().alerts.find(({ subject }) => subject === 'R.B')).toMatchObject(OWNED);
  });

  it('causes no alert or notice when it is undeliverable or unread', async () => {
    const monitoring = { ...QUICK, slowDeliveryMs: 1, alertsTo: 'R.NOBODY' };
    const [root, child] = await startTree(['R', 'R.K'], () => ({ monitoring }));
    const stray = async (name) => (await child.login(name)).sender('R.K.X').catch(() => {});
    await stray('A');
    await expect.poll(() => root.depth('DLQ')).toBe(1);
    child.reload({ monitoring: { ...monitoring, alertsTo: 'R.K.C' } });
    await stray('B');
    await expect.poll(() => child.depth('R.K.C')).toBe(1);
    await Promise.all([checked(root), checked(child)]);
    expect([alertsOf(root), alertsOf(child)]).toEqual([[], ['unknown-address R.K.A', 'unknown-address R.K.B']]);
    expect([root.status().counters.forwarded, root.depth('DLQ'), child.depth('DLQ')]).toEqual([0, 1, 0]);
  });

  it('follows a link that is down', async () => {
    const [root, child] = await startTree(['R', 'R.K'], () => ({ monitoring: QUICK }));
    root.reload({
      children: [{ node: 'R.K', password: PASSWORD, ...OWNED }],
      monitoring: { ...QUICK, stuckLinkMs: 50 },
    });
    await root.linked();
    await checked(root);
    await child.stop();
    await expect
      .poll(() => root.status().alerts)
      .toMatchObject([{ kind: 'stuck-link', severity: 'warning', ...OWNED }]);
    await (await root.login('A')).send('R.K.A', 'text');
    await expect.poll(() => root.status().alerts).toMatchObject([{ severity: 'critical' }]);
    await child.start();
    await expect.poll(() => alertsOf(root)).toEqual([]);
    const { items } = await (await apiAs(root, 'admin')).get('/api/events?branch=R.K&limit=5');
    expect(items.map(({ kind }) => kind)).toEqual([
      'alert-cleared',
      'link-up',
      'alert-raised',
      'alert-raised',
      'link-down',
    ]);
  });

  it('of a link does not turn critical by waiting for that link itself', async () => {
    const parent = { node: 'R', urls: [], password: PASSWORD };
    const node = await TestNode.start('R.K', { parent, monitoring: { ...QUICK, stuckLinkMs: 1, alertsTo: 'R.DUTY' } });
    await expect.poll(() => node.depth('R')).toBeGreaterThan(0);
    await checked(node);
    expect(node.status().alerts).toMatchObject([{ kind: 'stuck-link', severity: 'warning' }]);
    await (await node.login('A')).send('R.A', 'text');
    await expect.poll(() => node.status().alerts).toMatchObject([{ severity: 'critical' }]);
  });

  it('is cleared although the clock has been set back', async () => {
    const node = await TestNode.start('N', { monitoring: QUICK });
    await expect((await node.login('A')).send(undefined, to('N.X'))).rejects.toThrow();
    await expect.poll(() => alertsOf(node)).toEqual(['unknown-address N.A']);
    const { now } = Date;
    vi.spyOn(Date, 'now').mockImplementation(() => now() - 86_400_000);
    onTestFinished(() => vi.restoreAllMocks());
    node.reload({ monitoring: { ...QUICK, faultWindowMs: 100 } });
    await expect.poll(() => alertsOf(node)).toEqual([]);
  });

  it('of slow delivery spares a held queue, and outlasts a restart without being raised again', async () => {
    const target = await startTarget();
    const monitoring = { ...QUICK, slowDeliveryMs: 50, clearAfterMs: 60_000, webhook: target.webhook };
    const node = await TestNode.start('N', { monitoring, states: [{ address: 'N.C', state: 'held' }] });
    await (await node.login('A')).send('N.B,N.C', 'text');
    await expect.poll(target.told).toEqual(['raised slow-delivery N.B']);
    await node.restart();
    expect(alertsOf(node)).toEqual(['slow-delivery N.B']);
    await (await node.login('B')).receive('N.B');
    node.reload({ monitoring: { ...monitoring, clearAfterMs: 0 } });
    await expect.poll(target.told).toEqual(['raised slow-delivery N.B', 'cleared slow-delivery N.B']);
  });

  it('warns of storage, the disk and certificates', async () => {
    const tls = { ...pki.node('N'), cert: join(scratchDirectory(), 'node.crt') };
    copyFileSync(pki.node('N').cert, tls.cert);
    const monitoring = { ...QUICK, diskPercent: 0 };
    const node = await TestNode.start('N', {
      monitoring,
      tls,
      tlsListeners: ['stdp'],
      limits: { storageBytesMax: 100_000 },
    });
    node.service.monitor.dataFolder = scratchDirectory();
    await (await node.login('A')).send('N.B', 'x'.repeat(85_000));
    writeFileSync(tls.cert, 'broken');
    await expect
      .poll(() =>
        node
          .status()
          .alerts.map(({ text }) => text)
          .sort(),
      )
      .toEqual(
        [
          /^The ca certificate Test CA expires/,
          /files cannot be used/,
          /\d+% full/,
          /^The node certificate N expires/,
          /take 85%/,
        ].map((text) => expect.stringMatching(text)),
      );
    const { items } = await (await apiAs(node, 'admin')).get('/api/events?kind=certificate');
    expect(items.map(({ kind }) => kind)).toEqual(['certificate-refused', 'certificate-trusted', 'certificate-loaded']);
  });
});

describe('a webhook', () => {
  function open(settings) {
    const faults = [];
    const webhook = new Webhook((cause) => faults.push(cause));
    onTestFinished(() => webhook.configure(undefined));
    webhook.configure(settings);
    return { webhook, faults };
  }

  it('tries again, in order, after an error or silence, and names no secret', async () => {
    const target = await startTarget((number) => (number === 1 ? 503 : number === 2 ? undefined : 200));
    const { webhook, faults } = open({ ...target.webhook, timeoutMs: 1000 });
    for (const body of ['1', '2']) webhook.post(body);
    await webhook.drained();
    expect(target.posts.map(({ body }) => body)).toEqual([1, 1, 1, 2]);
    expect(faults).toEqual([
      expect.stringMatching(/^http:..127.0.0.1:\d+ answered 503$/),
      expect.stringMatching(/:\d+: no answer within 1000 ms$/),
    ]);
    expect(webhook.status()).toEqual({ waiting: 0, sent: 2, dropped: 0 });
  });

  it('follows no redirect', async () => {
    const elsewhere = await startTarget();
    const target = await startTarget((_number, response) => response.setHeader('Location', elsewhere.url) && 307);
    const { webhook } = open(target.webhook);
    webhook.post('1');
    await webhook.drained();
    expect([target.posts.length, elsewhere.posts, webhook.status().dropped]).toEqual([1, [], 1]);
  });

  it('keeps the latest thousand, and takes them to a new target', async () => {
    const [silent, target] = [await startTarget(() => undefined), await startTarget()];
    const { webhook } = open(silent.webhook);
    for (const number of range(1500)) webhook.post(String(number));
    expect(webhook.status()).toMatchObject({ waiting: 1000, dropped: 500 });
    webhook.configure(target.webhook);
    await expect.poll(() => target.posts.slice(0, 3).map(({ body }) => body)).toEqual([0, 501, 502]);
  });
});

it.each([
  [{ webhook: { url: 'http://192.0.2.1/hidden' } }, 'use https://'],
  [{ webhook: { url: 'https://user:hidden@example.org/' } }, 'with no login'],
  [{ webhook: { url: 'hidden' } }, 'write a URL'],
  [{ webhook: { url: 'https://example.org/', secret: 'hidden\r\nX: y' } }, 'Latin letters'],
  [{ webhook: { url: 'https://example.org/', secretHeader: 'Host' } }, 'name another'],
  [{ storage: '80' }, 'such as 80%'],
  [{ deadLetters: '0' }, 'at least 1'],
])('the config refuses %j', (alerts, remedy) => {
  const messages = monitoringSchema.safeParse({ alerts }).error.issues.map(({ message }) => message);
  expect(messages).toEqual([expect.stringContaining(remedy)]);
  expect(messages[0]).not.toContain('hidden');
});

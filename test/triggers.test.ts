import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { entrySchemas } from '../node/config/index.ts';
import { removing } from '../node/directory/index.ts';
import { Schedule } from '../node/flows/triggers/schedule.ts';
import { apiAs } from './api-kit.ts';
import { flow, startWith, tallyOf } from './flow-kit.ts';
import { bodies } from './kit/client.ts';
import { state } from './kit/directory.ts';

const HOUR_MS = 3_600_000;
const toB = [{ to: 'N.B' }];
const timesOf = (received) => received.map(({ properties }) => Date.parse(properties.triggerTime));
const waitingFor = (node, key) => node.service.active.broker.queue('subscriber', key).stored.messages;

/** Moves the clock ahead, and lets it run on. */
function leap(byMs) {
  const now = Date.now;
  vi.spyOn(Date, 'now').mockImplementation(
    (
      (real) => () =>
        real() + byMs
    )(now.getMockImplementation?.() ?? now),
  );
}

afterEach(() => vi.restoreAllMocks());

describe('a schedule', () => {
  it('starts a flow once for each time, in order, across crashes', async () => {
    const { node } = await startWith(flow('N.F', toB, { triggers: [{ cron: '* * * * * *', type: 'tick' }] }));
    for (const count of [1, 2]) {
      await expect.poll(() => waitingFor(node, 'N.B')).toBeGreaterThanOrEqual(count);
      await node.crash();
    }
    const received = await (await node.login('B')).receive('N.B', 3);
    const times = timesOf(received);
    expect(times).toEqual([...new Set(times)].sort());
    expect(times.map((time) => time % 1000)).toEqual([0, 0, 0]);
    expect(received[0].properties).toMatchObject({ trigger: 'cron', stmq_type: 'tick', stmq_from: 'N.F.STARTER' });
  });

  it('makes one start of the times that the node has missed, or none with "skip"', async () => {
    const minute = (new Date().getUTCMinutes() + 30) % 60;
    const hourly = { cron: `${minute} * * * *`, zone: 'UTC' };
    const triggers = [
      { ...hourly, text: 'skipped', missed: 'skip' },
      { ...hourly, text: 'caught up' },
      { on: 'start', text: 'up' },
    ];
    const { node } = await startWith(flow('N.F', toB, { triggers }));
    await node.service.stop();
    leap(5 * HOUR_MS);
    await node.start();
    await node.restart();
    const received = await (await node.login('B')).receive('N.B', 3);
    expect(bodies(received)).toEqual(['up', 'caught up', 'up']);
    expect(Math.round((Date.now() - timesOf(received)[1]) / (HOUR_MS / 2))).toBe(1);
    const { nextStart } = await (await apiAs(node, 'admin')).get('/api/flows/N.F/status');
    expect(Date.parse(nextStart)).toBe(timesOf(received)[1] + HOUR_MS);
  });

  it('waits while its flow is suspended, and is forgotten with the flow', async () => {
    const { node, b } = await startWith(
      state('N.F', 'suspended'),
      flow('N.F', toB, { triggers: [{ cron: '@hourly' }] }),
    );
    const marks = () => node.service.active.store.marksUnder('flow-schedule ').size;
    leap(2 * HOUR_MS);
    await node.change(flow('N.G', toB));
    expect(tallyOf(node, 'N.F').taken + node.service.active.broker.queue('flow', 'N.F').stored.messages).toBe(0);
    await node.change(removing('states', 'N.F'));
    expect(await b.receive('N.B')).toHaveLength(1);
    expect(marks()).toBe(1);
    await node.change(removing('flows', 'N.F'));
    await expect.poll(marks).toBe(0);
  });

  it('follows its zone through a change of the clocks', () => {
    const schedule = new Schedule({ cron: '30 2 * * *', zone: 'Europe/Berlin' });
    const from = (time) => {
      const first = schedule.after(Date.parse(time));
      return [first, schedule.after(first)].map((each) => new Date(each).toISOString().slice(5, 16));
    };
    expect(from('2027-03-27T12:00Z')).toEqual([expect.stringMatching(/^03-28T01/), '03-29T00:30']);
    expect(from('2027-10-30T12:00Z')).toEqual(['10-31T00:30', '11-01T01:30']);
  });

  it('finds the latest time that has come', () => {
    const crons = fc.constantFrom('* * * * * *', '0/7 * * * *', '0 6 * * MON-FRI', '15 3 L * *', '@yearly');
    const property = fc.property(crons, fc.integer({ min: 1.8e12, max: 1.9e12 }), fc.nat(), (cron, startMs, lateMs) => {
      const schedule = new Schedule({ cron, zone: 'Europe/Moscow' });
      const nowMs = schedule.after(startMs) + lateMs;
      const latest = schedule.latest(nowMs - lateMs, nowMs);
      expect(latest).toBeLessThanOrEqual(nowMs);
      expect(schedule.after(latest - 1000)).toBe(latest);
      expect(schedule.after(latest)).toBeGreaterThan(nowMs);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it.each([
    [{ cron: '61 * * * *' }, /61/],
    [{ cron: 'daily' }, /write minute, hour/],
    [{ cron: '0 0 30 2 *' }, /never comes/],
    [{ cron: '@daily', zone: 'Moscow' }, /Invalid time zone.*Moscow/],
    [{ cron: '@daily', on: 'start' }, /exactly one/],
    [{ on: 'start', zone: 'UTC' }, /belong to cron/],
    [{ on: 'start', properties: { stmq_from: 'N.A' } }, /belong to the node/],
  ])('refuses %j', (trigger, cause) => {
    const { error } = entrySchemas.flows.safeParse({ address: 'N.F', steps: toB, triggers: [trigger] });
    expect(error.issues[0].message).toMatch(cause);
  });
});

describe("the node's start and stop", () => {
  it('start a flow, whose work is done before the node ends', async () => {
    const triggers = ['start', 'stop'].map((on) => ({ on, text: on }));
    const { node } = await startWith(flow('N.F', toB, { triggers }));
    const { broker } = node.service.active;
    await node.restart();
    expect(broker.queue('subscriber', 'N.B').stored.messages).toBe(1);
    await node.change(flow('N.G', toB));
    await node.crash();
    expect(bodies(await (await node.login('B')).receive('N.B', 3))).toEqual(['stop', 'start', 'start']);
    expect(tallyOf(node, 'N.F').taken).toBe(1);
  });
});

describe('an operator', () => {
  it('starts a flow, and gives a message only to one that asks for it', async () => {
    const { node, b } = await startWith(
      flow('N.OPEN', toB, { triggers: [{ on: 'operator', properties: { a: '1', b: '1' } }] }),
      flow('N.DAILY', toB, { triggers: [{ cron: '@yearly', text: 'report' }] }),
      flow('N.PLAIN', toB),
    );
    const api = await apiAs(node, 'admin');
    const { id } = await api.post('/api/flows/N.OPEN/start', { text: 'own', properties: { b: '2' } });
    const [own] = await b.receive('N.B');
    expect(own.properties).toMatchObject({ a: '1', b: '2', trigger: 'operator', triggerBy: 'admin', stmq_ref: id });
    await api.post('/api/flows/N.DAILY/start');
    expect(bodies([own, ...(await b.receive('N.B'))])).toEqual(['own', 'report']);
    expect(await api.refusal('POST', '/api/flows/N.DAILY/start', { text: 'x' })).toMatch(/^409 .*on: operator/);
    expect(await api.refusal('POST', '/api/flows/N.PLAIN/start')).toMatch(/^409 /);
    await node.change(state('N.OPEN', 'suspended'));
    expect(await api.refusal('POST', '/api/flows/N.OPEN/start')).toMatch(/^409 N.OPEN is suspended/);
    const audited = async () => (await api.get('/api/audit')).items.filter(({ action }) => action === 'flows.start');
    await expect.poll(audited).toMatchObject([{ target: 'N.DAILY' }, { target: 'N.OPEN', details: { id } }]);
  });

  it('does not set off a loop with what comes back to the starter', async () => {
    const triggers = [{ on: 'operator' }];
    const { node, b } = await startWith(
      flow('N.F', toB, { triggers }),
      flow('N.BAD', [{ to: 'N.NONE' }], { triggers }),
    );
    const api = await apiAs(node, 'admin');
    await api.post('/api/flows/N.BAD/start');
    await expect.poll(() => tallyOf(node, 'N.BAD')).toMatchObject({ taken: 2, failed: 1, dropped: 1 });
    await b.send('N.F.STARTER', 'an answer');
    await expect.poll(() => tallyOf(node, 'N.F').lastFault?.reason).toMatch(/answers a start of the flow/);
    expect(tallyOf(node, 'N.F').sent).toBe(0);
  });
});

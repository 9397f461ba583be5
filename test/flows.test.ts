import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { flow, having, startWith, table, tallyOf, where } from './flow-kit.ts';
import { bodies, range } from './kit/client.ts';
import { depths, group, state, subscriber } from './kit/directory.ts';
import { startTree } from './kit/tree.ts';

const reasonOf = async (node) => (await node.deadLetters())[0].properties.stmq_reason;

describe('steps', () => {
  it('routes by the first rule that holds, under a new id that names its parent', async () => {
    const rules = [
      { when: { xpath: "/root/head/business = 'billing'" }, to: 'N.B' },
      { when: where("kind = 'urgent'"), to: ['N.C', 'N.B'] },
      { to: 'N.C' },
    ];
    const { a, b, c } = await startWith(flow('N.BUS', [{ route: rules }]));
    const billing = '<root><head><business>billing</business></head></root>';
    const first = having(
      billing,
      { kind: 'urgent' },
      { priority: 7, reply_to: 'N.A.REPLIES', message_id: 'm1', subject: 't' },
    );
    await a.send('N.BUS', first, having('<u/>', { kind: 'urgent' }), '<other/>');
    const [one, two] = await b.receive('N.B', 2);
    expect(bodies([one, two])).toEqual([billing, '<u/>']);
    expect(bodies(await c.receive('N.C', 2))).toEqual(['<u/>', '<other/>']);
    expect(one.message).toMatchObject({ priority: 7, reply_to: 'N.A.REPLIES', message_id: 'm1' });
    expect(one.properties).toMatchObject({ stmq_from: 'N.A', stmq_via: 'N.BUS', stmq_to: 'N.B', stmq_type: 't' });
    expect(one.properties.stmq_ref).toMatch(/^N-.*-1$/);
    expect(one.properties.stmq_id).not.toBe(one.properties.stmq_ref);
  });

  it('copies the message as it is at that step, and sets typed properties', async () => {
    const properties = {
      a: 'x',
      n: { value: '7', as: 'int' },
      who: { from: { property: 'stmq_from' } },
      forged: { from: { property: 'none' } },
    };
    const set = { properties, remove: ['secret'], type: 'order', priority: '9', ttl: '1h' };
    const { a, b, c } = await startWith(
      flow('N.F', [{ copy: 'N.C' }, { set }, { filter: where('n + 1 = 8') }, { to: 'N.B' }]),
    );
    await a.send('N.F', having('body', { secret: 's', forged: 'f' }));
    const [{ properties: got, message }] = await b.receive('N.B');
    expect(got).toMatchObject({ a: 'x', n: 7, who: 'N.A', stmq_type: 'order' });
    expect([got.secret, got.forged, message.priority, message.body]).toEqual([undefined, undefined, 9, 'body']);
    expect(message.ttl).toBeGreaterThan(3_000_000);
    expect((await c.receive('N.C'))[0].properties).toMatchObject({ secret: 's', forged: 'f' });
  });

  it('delays by scheduling, in order', async () => {
    const { node, a, b } = await startWith(
      flow('N.SOON', [{ delay: '50ms' }, { to: 'N.B' }]),
      flow('N.LATE', [{ delay: '1h' }, { to: 'N.C' }]),
    );
    await a.send('N.LATE', 'late');
    await a.send('N.SOON', ...range(200));
    expect(bodies(await b.receive('N.B', 200))).toEqual(range(200));
    expect(node.status().queues.find(({ name }) => name === 'N.C').scheduled).toBe(1);
  });

  it('lets through what a throttle allows, and hands the rest to the next version in order', async () => {
    const { node, a, b } = await startWith(flow('N.F', [{ throttle: '1/h' }, { to: 'N.B' }]));
    await a.send('N.F', ...range(50));
    await expect.poll(() => depths(node)).toEqual({ 'N.B': 1, 'N.F': 49 });
    await node.change(flow('N.F', [{ throttle: '5000/s' }, { to: 'N.B' }]));
    expect(bodies(await b.receive('N.B', 50))).toEqual(range(50));
  });

  it('looks up a table, checks the sender, and follows a change of its rows', async () => {
    const keys = [{ xpath: '/root/head/business | /root/head/bussiness' }, { xpath: '/root/head/servicename' }];
    const rows = range(10_000).map((n) => ({
      business: 'b',
      service: `s${n}`,
      to: 'N.B',
      senders: n === 1 ? 'N.AA, N.C' : 'N.A',
    }));
    const services = (all) => table('services', ['business', 'service'], all);
    const { node, a, b, c } = await startWith(services(rows), flow('N.F', [{ lookup: { table: 'services', keys } }]));
    const ask = (service) =>
      `<root><head><bussiness> b </bussiness><servicename>${service}</servicename></head></root>`;
    await a.send('N.F', ask('s9999'), ask('s1'), ask('none'));
    expect(bodies(await b.receive('N.B'))).toEqual([ask('s9999')]);
    expect((await node.deadLetters(2)).map(({ properties }) => properties.stmq_reason)).toEqual([
      'the flow N.F failed at step 1 (lookup): N.A is not among the senders of "b", "s1"',
      'the flow N.F failed at step 1 (lookup): the table services has no row for "b", "none"',
    ]);
    await node.change(
      services([
        { business: 'b', service: 's1', to: 'N.C', senders: '*' },
        { business: 'b', service: 's2', to: 'N.C' },
      ]),
    );
    await a.send('N.F', ask('s2'), ask('s1'));
    expect(bodies(await c.receive('N.C'))).toEqual([ask('s1')]);
    expect(await reasonOf(node)).toMatch(/not among the senders of "b", "s2"/);
  });
});

describe('faults', () => {
  it.each([
    [[{ copy: 'N.B' }, { route: [{ when: where('a = 1'), to: 'N.B' }] }], /step 2 \(route\): no rule matches/],
    [[{ copy: 'N.B' }], /has no recipient/],
    [[{ copy: 'N.B' }, { to: 'N.NOBODY' }], /step 2 \(to\): N knows no address N.NOBODY/],
    [[{ copy: 'N.B' }, { filter: { xpath: '/a' } }], /step 2 \(filter\)/],
  ])('makes a dead letter of the original alone: %j', async (steps, cause) => {
    const { node, a } = await startWith(flow('N.F', steps));
    await a.send('N.F', 'no XML');
    expect((await a.receive('N.A'))[0].properties).toMatchObject({
      stmq_notice: 'undeliverable',
      stmq_reason: expect.stringMatching(cause),
    });
    expect(depths(node)).toEqual({ DLQ: 1 });
  });

  it('puts a retried dead letter through the mended flow', async () => {
    const { node, a, b } = await startWith(flow('N.F', [{ to: 'N.NOBODY' }]));
    await a.send('N.F', 'x');
    await expect.poll(() => node.depth('DLQ')).toBe(1);
    await node.change(flow('N.F', [{ to: 'N.B' }]));
    await node.broker.operations.retry({}, 'a test');
    const [{ body, properties }] = await b.receive('N.B');
    expect([body, properties.stmq_reason]).toEqual(['x', undefined]);
  });

  it("sends the original to the fault address, and answers in the request's format", async () => {
    const steps = [{ set: { properties: { a: 'changed' } } }, { route: [{ fault: 'a < b' }] }];
    const { node, a, c } = await startWith(flow('N.F', steps, { fault: { to: 'N.C', answer: 'true' } }));
    await a.send(
      'N.F',
      { body: ' <a/>', message_id: 'm', reply_to: 'N.A.R' },
      { body: '{}', reply_to: 'N.B' },
      'plain',
    );
    const [xml, json, text] = await a.receive('N.A', 3);
    expect(xml.body).toMatch(
      /^<fault><id>.*<step>2 \(route\)<\/step><code>refused<\/code><cause>a &#60; b<\/cause><\/fault>$/,
    );
    expect([xml.message.correlation_id, xml.properties.stmq_to]).toEqual(['m', 'N.A.R']);
    expect(JSON.parse(json.body).fault).toMatchObject({ flow: 'N.F', cause: 'a < b' });
    expect(text.body).toMatch(/the flow N.F failed at step 2 \(route\): a < b$/);
    const [original] = await c.receive('N.C', 3);
    expect([original.body, original.properties.a]).toEqual([' <a/>', undefined]);
    expect(original.properties.stmq_reason).toBe('the flow N.F failed at step 2 (route): a < b');
    expect(depths(node)).toEqual({});
  });

  it('answers the sender, if the reply-to below its address is another subscriber', async () => {
    const refusing = flow('N.F', [{ route: [{ fault: 'no' }] }], { fault: { answer: 'true' } });
    const { a } = await startWith(refusing, subscriber('N.A.OTHER'));
    await a.send('N.F', { body: 'x', reply_to: 'N.A.OTHER' });
    expect((await a.receive('N.A'))[0].properties.stmq_to).toBe('N.A');
  });

  it('ends a loop in dead letters with its path', async () => {
    const { node, a } = await startWith(
      flow('N.F', [{ to: 'N.G' }], { fault: { to: 'N.F' } }),
      flow('N.G', [{ to: 'N.F' }]),
    );
    await a.send('N.F', 'x');
    expect(await reasonOf(node)).toMatch(/in a loop: (N.F,N.G,){15}N.F,N.G$/);
  });

  it('ends a loop that multiplies its messages early', async () => {
    const { node, a } = await startWith(flow('N.F', [...range(10).map(() => ({ copy: 'N.F' })), { to: 'N.F' }]));
    await a.send('N.F', 'x');
    await expect.poll(() => depths(node), { timeout: 20_000 }).toEqual({ DLQ: 11 ** 4, 'N.A': 11 ** 4 });
  });
});

describe('rules', () => {
  const mark = (name) => [{ set: { properties: { [name]: 'yes' } } }];

  it('passes what it has caught through each matching flow once, and on to its recipient', async () => {
    const { a, b, c } = await startWith(
      flow('N.F', mark('f'), { intercept: [{ to: 'N.B' }] }),
      flow('N.G', mark('g'), { intercept: [{ from: 'N.A', selector: "kind = 'g'" }, { type: 'g' }] }),
      group('N.ALL', 'N.B', 'N.C'),
    );
    const marks = (received) =>
      received.map(({ body, properties: { f, g } }) => `${body}${f ? 'f' : ''}${g ? 'g' : ''}`).sort();
    await a.send('N.ALL', '1', having('2', { kind: 'g' }));
    await c.send('N.ALL', having('3', { kind: 'g' }), { body: '4', subject: 'g' });
    expect(marks(await b.receive('N.B', 4))).toEqual(['1f', '2fg', '3f', '4fg']);
    expect(marks(await c.receive('N.C', 4))).toEqual(['1', '2g', '3', '4g']);
  });

  it('catches messages for a local queue, and no notice', async () => {
    const { a, b } = await startWith(
      putting('queues', { name: 'orders in', readers: ['N.B'] }),
      flow('N.F', mark('f'), { intercept: [{ to: 'orders in' }, { to: 'N.A' }] }),
    );
    await a.send('orders in', having('x', { stmq_receipt: 'delivered' }, { message_id: 'm' }));
    expect((await b.receive('orders in'))[0].properties.f).toBe('yes');
    const [{ properties, message }] = await a.receive('N.A');
    expect([properties.stmq_reason, properties.f, message.correlation_id]).toEqual([
      'delivered to orders in',
      undefined,
      'm',
    ]);
  });

  it('works across the tree, for a sender of another branch', async () => {
    const [root, child] = await startTree(['R', 'R.N']);
    await child.change(flow('R.N.F', [...mark('f'), { to: 'R.B' }]));
    await root.change(flow('R.G', mark('g'), { intercept: [{ to: 'R.N' }] }));
    await (await root.login('A')).send('R.N.F', ...range(20));
    const received = await (await root.login('B')).receive('R.B', 20);
    expect(bodies(received)).toEqual(range(20));
    expect(received[0].properties).toMatchObject({ f: 'yes', g: 'yes', stmq_from: 'R.A', stmq_via: 'R.N.F' });
  });
});

describe('promises', () => {
  it('tells of a drop where a receipt is awaited', async () => {
    const { node, a } = await startWith(flow('N.F', [{ filter: where('keep') }, { to: 'N.B' }]));
    await a.send('N.F', 'silent', having('x', { stmq_receipt: 'delivered' }));
    expect((await a.receive('N.A'))[0].properties.stmq_reason).toMatch(/dropped it at step 1 \(filter\)/);
    expect([depths(node), tallyOf(node, 'N.F').dropped]).toEqual([{}, 2]);
  });

  it("waits for a recipient's full queue, and delays no other flow", async () => {
    const { node, a, b } = await startWith(
      subscriber('N.SMALL', { queue: { messagesMax: 2 } }),
      flow('N.F', [{ to: 'N.SMALL' }]),
      flow('N.G', [{ to: 'N.B' }]),
    );
    await a.send('N.F', ...range(10));
    await expect.poll(() => tallyOf(node, 'N.F').hindrance).toBe('the queue for N.SMALL is full');
    await a.send('N.G', 'other');
    await b.receive('N.B');
    expect(depths(node)).toEqual({ 'N.SMALL': 2, 'N.F': 8 });
    const small = await node.login('N.SMALL');
    for (const expected of range(10)) expect(bodies(await small.receive('N.SMALL'))).toEqual([expected]);
  });

  it('is not delayed by a flow whose step never ends', async () => {
    const endless = { jsonata: '($f := function($n) { $f($n) }; $f(1))' };
    const { node, a, b } = await startWith(
      flow('N.F', [{ filter: endless }, { to: 'N.C' }], { limits: { time: '30s' } }),
      flow('N.G', [{ filter: { jsonata: 'true' } }, { to: 'N.B' }]),
    );
    await a.send('N.F', '{}');
    await a.send('N.G', ...range(20).map(String));
    await b.receive('N.B', 20);
    expect(depths(node)).toEqual({ 'N.F': 1 });
  });

  it('respects the states of the flow, the sender and the recipient', async () => {
    const { node, a, b } = await startWith(flow('N.F', [{ to: 'N.B' }]), state('N.F', 'held'));
    await a.send('N.F', 'held');
    await a.send('N.F', { body: 'short-lived', ttl: 1 });
    expect(await reasonOf(node)).toMatch(/expired/);
    expect(node.depth('N.B')).toBe(0);
    await node.change({ collection: 'states', key: 'N.F' }, state('N.A', 'test'));
    expect(bodies(await b.receive('N.B'))).toEqual(['held']);
    await a.send('N.F', 'a test');
    expect(await reasonOf(node)).toMatch(/The sender is in test, and N.B is not/);
  });

  it('carries large bodies, changed or not, and refuses to read one past its limit', async () => {
    const { node, a, b } = await startWith(
      flow('N.F', [{ set: { properties: { a: 'x' } } }, { to: 'N.B' }], { limits: { body: '1MiB' } }),
      flow(
        'N.G',
        [{ copy: 'N.B' }, { set: { properties: { n: { from: { xpath: 'string-length(/a) > 5' } } } } }, { to: 'N.B' }],
        { limits: { body: '4MiB' } },
      ),
    );
    const text = (bytes) => `<a>${'x'.repeat(bytes)}</a>`;
    await a.send('N.F', text(3e6));
    await a.send('N.G', text(3e6), text(5e6));
    const received = await b.receive('N.B', 3);
    expect(received.map(({ body }) => body === text(3e6))).toEqual([true, true, true]);
    expect(received.map(({ properties }) => properties.a ?? properties.n).sort()).toEqual(['true', 'x', undefined]);
    expect(await reasonOf(node)).toMatch(/larger than 4 ?MiB/);
  });

  it('gives every output once and in order across crashes and changes', async () => {
    const steps = (rate) => [{ throttle: rate }, { copy: 'N.C' }, { filter: { jsonata: 'true' } }, { to: 'N.G' }];
    const { node, a } = await startWith(
      flow('N.F', steps('1500/s')),
      flow('N.G', [{ to: 'N.B' }]),
      state('N.F', 'held'),
    );
    const sent = range(1500).map(String);
    await a.send('N.F', ...sent);
    await node.change({ collection: 'states', key: 'N.F' });
    for (const round of range(3)) {
      const before = node.depth('N.C');
      await expect.poll(() => node.depth('N.C'), { interval: 5 }).toBeGreaterThan(before + 20);
      expect(node.depth('N.F')).toBeGreaterThan(0);
      await node.change(flow('N.F', steps(`${1501 + round}/s`)));
      await node.crash();
    }
    await expect.poll(() => depths(node)).toEqual({ 'N.B': 1500, 'N.C': 1500 });
    for (const name of ['B', 'C'])
      expect(bodies(await (await node.login(name)).receive(`N.${name}`, 1500))).toEqual(sent);
  });

  it('does to any messages what a model of its steps does', async () => {
    const { node, a, b, c } = await startWith(flow('N.F', [{ to: 'N.B' }]));
    const step = fc.record({
      kind: fc.constantFrom('copy', 'filter', 'set', 'throttle'),
      bound: fc.nat(9),
      inSandbox: fc.boolean(),
    });
    const written = ({ kind, bound, inSandbox }) => {
      const when = inSandbox ? { jsonata: `n >= ${bound}` } : where(`n >= ${bound}`);
      return {
        copy: { copy: { to: 'N.C', when } },
        filter: { filter: when },
        set: { set: { properties: { mark: `${bound}` } } },
        throttle: { throttle: '2000/s' },
      }[kind];
    };
    const told = (received) => received.map(({ body, properties }) => `${JSON.parse(body).place} ${properties.mark}`);
    await fc.assert(
      fc.asyncProperty(
        fc.array(step, { maxLength: 6 }),
        fc.array(fc.nat(9), { minLength: 1, maxLength: 80, size: 'max' }),
        async (steps, values) => {
          const expected = { b: [], c: [] };
          for (const [place, n] of values.entries()) {
            let mark = 'undefined';
            const passes = steps.every(({ kind, bound }) => {
              if (kind === 'set') mark = bound;
              if (kind === 'copy' && n >= bound) expected.c.push(`${place} ${mark}`);
              return kind !== 'filter' || n >= bound;
            });
            if (passes) expected.b.push(`${place} ${mark}`);
          }
          await node.change(flow('N.F', [...steps.map(written), { to: 'N.B' }]));
          await a.send('N.F', ...values.map((n, place) => having(JSON.stringify({ n, place }), { n })));
          expect(told(await b.receive('N.B', expected.b.length))).toEqual(expected.b);
          expect(told(await c.receive('N.C', expected.c.length))).toEqual(expected.c);
          await expect.poll(() => depths(node), { interval: 5 }).toEqual({});
        },
      ),
      { numRuns: 15 },
    );
  });
});

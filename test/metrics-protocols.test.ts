import { describe, expect, it } from 'vitest';
import { PROTOCOLS } from '../node/broker/index.ts';
import { head, i64, start, TEXT, textBody } from './core/raw-core.ts';
import { PASSWORD } from './kit/client.ts';
import { FROM, INBOX, OUTBOX, TestManager, TO, useMq, zosMessage } from './kit/mq.ts';
import { NODE_ID, Terminal } from './kit/stdp-terminal.ts';
import { TestNode } from './kit/tree.ts';
import { scrape } from './monitor-kit.ts';
import { startRest, startTarget } from './rest-kit.ts';

useMq();

/** Every count that is not 0. A count of bytes must stand beside each of messages. */
async function countsOf(node) {
  const values = await scrape(node);
  const counts = PROTOCOLS.flatMap((protocol) => {
    const read = (name) => values[`aos2_${name}{protocol="${protocol}"}`];
    const messages = (verb) => read(`protocol_${verb}_messages_total`);
    for (const verb of ['received', 'sent']) expect(read(`protocol_${verb}_bytes_total`) > 0).toBe(messages(verb) > 0);
    return [
      ...['received', 'refused', 'sent'].map((verb) => [`${protocol} ${verb}`, messages(verb)]),
      [`${protocol} waits`, read('delivery_wait_seconds_count')],
    ];
  });
  return Object.fromEntries(counts.filter(([, count]) => count !== 0));
}

const counted = (node, counts) => expect.poll(() => countsOf(node)).toEqual(counts);

describe('a scrape counts what comes, is refused and goes by', () => {
  it('Artemis Core', async () => {
    const { node, a } = await start();
    for (const to of ['N.A', 'N.B', 'N.NOBODY']) await a.send(head(to, TEXT), textBody('text'));
    await a.consume('N.A');
    expect(await a.ask(41, i64(0), i64((await a.delivery()).id), 1)).toBe('ok');
    await counted(node, { 'core received': 2, 'core refused': 1, 'core sent': 1, 'core waits': 1 });
    expect((await scrape(node))['aos2_protocol_logins{protocol="core"}']).toBe(1);
  });

  it('STDP', async () => {
    const [desk, other] = ['(11 8004 7)15', '(11 9000 1)00'];
    const node = await TestNode.start('N', {
      stdpListener: { host: '127.0.0.1', port: 0 },
      stdp: { id: NODE_ID, ids: [{ id: other, address: 'N.A' }] },
      subscribers: [
        { address: 'N.DESK', stdp: { id: desk, from: ['127.0.0.1'] } },
        { address: 'N.A', password: PASSWORD },
      ],
    });
    const terminal = await Terminal.connect(node, desk);
    for (const to of [other, desk]) await terminal.send(to, `for ${to}`);
    await terminal.receive();
    await counted(node, { 'stdp received': 2, 'stdp sent': 1, 'stdp waits': 1 });
    expect((await scrape(node))['aos2_protocol_logins{protocol="stdp"}']).toBe(1);
    await terminal.send('(00 0000 0)00', 'astray');
    await expect.poll(() => countsOf(node)).toMatchObject({ 'stdp received': 2, 'stdp refused': 1 });
  });

  it('IBM MQ, for a subscriber and for a legacy node', async () => {
    const mq = await TestManager.start();
    const node = await TestNode.start('R.M', {
      legacy: mq.legacy({ nodes: ['R.S'] }),
      parent: { node: 'R', mq: mq.bridge({ put: TO, get: FROM, remote: { queue: 'Q', queueManager: 'FAR' } }) },
      subscribers: [
        { address: 'R.M.A', password: PASSWORD },
        { address: 'R.M.OLD', mq: mq.bridge({ put: INBOX, get: OUTBOX }) },
      ],
    });
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.S:DUTY', 'UP'));
    await mq.put(FROM, zosMessage('R.S:DUTY', 'R.M:OLD', 'DOWN'), zosMessage('R.S:DUTY', 'R.M:A', 'STAYS'));
    await counted(node, { 'mq received': 3, 'mq sent': 2, 'mq waits': 2 });
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.M:NOBODY', 'ASTRAY'));
    await expect.poll(() => countsOf(node)).toMatchObject({ 'mq received': 3, 'mq refused': 1 });
  });

  it('REST, pulled and pushed, with a failed attempt as no further delivery', async () => {
    const target = await startTarget((_request, count) => (count === 1 ? [500] : undefined));
    const { node, a, b } = await startRest({ pushTargets: [`${target.url}/inbox`] });
    const inner = `<link href="${target.url}/inbox"/><retryWaitMillis>1</retryWaitMillis>`;
    await a.post('/queues/N.A/push-consumers', `<push-registration>${inner}</push-registration>`);
    for (const to of ['N.A', 'N.A', 'N.B', 'N.NOBODY']) await a.post(`/queues/${to}`, 'text');
    await b.take('N.B');
    await counted(node, {
      'rest received': 3,
      'rest refused': 1,
      'rest sent': 1,
      'rest waits': 1,
      'rest-push sent': 2,
      'rest-push waits': 2,
    });
    expect(target.requests).toHaveLength(3);
  });
});

import rhea from 'rhea';
import { describe, expect, test } from 'vitest';
import { Feedback, MsgType, Report, unwrapXqh } from '../legacy-aos/index.ts';
import { composeReply, Label } from '../node/message/index.ts';
import { bodies, PASSWORD, range } from './kit/client.ts';
import {
  FROM,
  INBOX,
  isRunning,
  OUTBOX,
  QUICK_RETRIES,
  readZos,
  SMALL,
  TestManager,
  TO,
  textsOf,
  useMq,
  zosMessage,
} from './kit/mq.ts';
import { seededBytes } from './kit/seed.ts';
import { childrenNamed, parentOf, TestNode } from './kit/tree.ts';

useMq();

const own = (...names) => names.map((last) => ({ address: `R.M.${last}`, password: PASSWORD }));
const bridgeOf = (node, name) => node.status().links.find((link) => link.node === name);
const reasons = (letters) => letters.map((letter) => letter.properties.stmq_reason);

/** The node R.M, with the subscribers A, B and C unless `settings` says otherwise. */
async function start(settings) {
  const mq = await TestManager.start();
  const node = await TestNode.start('R.M', { queueDefaults: QUICK_RETRIES, legacy: mq.legacy(), ...settings(mq) });
  return { mq, node };
}

const underParent = (queues = { put: TO, get: FROM }) =>
  start((mq) => ({ parent: { node: 'R', mq: mq.bridge(queues) }, legacy: mq.legacy({ nodes: ['R.S'] }) }));

const withSubscriber = (queues = { put: INBOX, get: OUTBOX }, settings = {}) =>
  start((mq) => ({ subscribers: [...own('A'), { address: 'R.M.OLD', mq: mq.bridge(queues) }], ...settings }));

describe('a legacy node', () => {
  test('as the parent sends down and takes up, with addresses in colon form', async () => {
    const { mq, node } = await underParent();
    await mq.put(FROM, zosMessage('R.S:DUTY', 'R.M:A', 'ВНИЗ', { priority: 7 }));
    const a = await node.login('A');
    const [{ body, message, properties }] = await a.receive('R.M.A');
    expect([body, message.priority]).toEqual(['ВНИЗ', 7]);
    expect(properties).toMatchObject({ stmq_from: 'R.S:DUTY', stmq_to: 'R.M:A', stmq_path: 'R,R.M' });

    await a.send('R.S.DUTY,R.HQ', 'ВВЕРХ');
    expect((await mq.take(TO, 2)).map(readZos)).toEqual(
      ['R.S:DUTY', 'R:HQ'].map((to) => ({ kind: 'D', from: 'R.M:A', to, text: 'ВВЕРХ' })),
    );
    await node.linked();
    expect(bridgeOf(node, 'R')).toMatchObject({ role: 'parent', peer: expect.stringContaining(mq.settings.name) });
  });

  test('gets the same bytes that another legacy node sent, Cyrillic in the descriptor included', async () => {
    const { mq } = await start((mq) => ({
      parent: { node: 'R', mq: mq.bridge({ get: FROM }) },
      children: [{ node: 'R.M.T', mq: mq.bridge({ put: TO }) }],
    }));
    const context = {
      applIdentityData: ' ДС Тула',
      userIdentifier: 'ivanov',
      putApplName: 'АСОУП',
      putDate: '20261231',
    };
    const small = zosMessage('R:HQ', 'R.M.T:DESK', '(:497 8004:)', { msgId: seededBytes('id', 24), ...context });
    small.data.write('\x01\xfe\x00\x7f', 96, 'latin1');
    const large = zosMessage('R:HQ', 'R.M.T:DESK', 'ВАГОН '.repeat(300_000), { msgId: seededBytes('other', 24) });
    await mq.put(FROM, small, large);
    const arrived = await mq.take(TO, 2);
    expect(arrived.map(({ md }) => md)).toEqual([small.md, large.md]);
    expect(arrived[0].data).toEqual(small.data);
    expect(arrived[1].data.equals(large.data)).toBe(true);
  });

  test('as a child is trusted for its own branch only, and gets nothing back that it sent', async () => {
    const { mq, node } = await start((mq) => ({
      children: [{ node: 'R.M.T', mq: mq.bridge({ put: TO, get: FROM }) }],
    }));
    const sent = [
      ['R.M:B', 'R.M:A', 'FORGED'],
      ['R.M.T:DESK', 'R.M.T:OTHER', 'LOOP'],
      ['R.M.T:DESK', 'R.M:NOBODY', 'LOST'],
      ['R.M.T:DESK', 'R.M:A', 'GOOD'],
    ];
    await mq.put(FROM, ...sent.map((each) => zosMessage(...each)));
    expect(bodies(await (await node.login('A')).receive('R.M.A'))).toEqual(['GOOD']);
    expect(reasons(await node.deadLetters(3))).toEqual([
      expect.stringContaining('takes no message of R.M:B from R.M.T'),
      expect.stringContaining('is a loop'),
      expect.stringContaining('knows no address R.M:NOBODY'),
    ]);
    expect((await mq.take(TO, 3)).map((error) => readZos(error).kind)).toEqual(['E', 'E', 'E']);
    expect(node.depth('R.M.A') + node.depth('R.M.B')).toBe(0);
  });

  test('is served through transmission queues, and gets the reports that a queue manager would write', async () => {
    const remote = { queue: 'AOS.IN', queueManager: 'QM.OLD' };
    const { mq, node } = await underParent({ put: 'AOS2.TEST.XMIT.TO', get: 'AOS2.TEST.XMIT.FROM', remote });
    const msgId = seededBytes('id', 24);
    const asks = { msgId, report: Report.coa | Report.cod, replyToQ: 'REPORTS', replyToQMgr: 'QM.FAR' };
    await mq.put('AOS2.TEST.REMOTE', zosMessage('R:HQ', 'R.M:A', 'ЗАПРОС', asks));
    const a = await node.login('A');
    expect(bodies(await a.receive('R.M.A'))).toEqual(['ЗАПРОС']);
    await a.send('R.HQ', 'ОТВЕТ');

    const [coa, cod, answer] = (await mq.take('AOS2.TEST.XMIT.TO', 3)).map(unwrapXqh);
    expect([coa, cod]).toMatchObject(
      [Feedback.coa, Feedback.cod].map((feedback) => ({
        remote: { queue: 'REPORTS', queueManager: 'QM.FAR' },
        message: { md: { msgType: MsgType.report, feedback, correlId: msgId } },
      })),
    );
    expect([answer.remote, readZos(answer.message).text]).toEqual([remote, 'ОТВЕТ']);
  });

  test('gets no message under a guessed address, and a sub-subscriber once the node names are complete', async () => {
    const { mq, node } = await underParent();
    const a = await node.login('A');
    await a.send('R.UNLISTED.DUTY', 'FOR ANOTHER NODE');
    await a.send('R.S:DUTY.NIGHT', { body: 'COLON', application_properties: { stmq_from: 'R.M.A.SUB' } });
    expect((await mq.take(TO)).map(readZos)).toMatchObject([{ from: 'R.M:A', to: 'R.S:DUTY', text: 'COLON' }]);
    expect(reasons(await a.receive('R.M.A'))).toEqual([expect.stringContaining('R.UNLISTED may be a node')]);

    node.reload({ legacy: mq.legacy({ nodes: ['R.S'], nodesComplete: true }) });
    await a.send('R.S.DUTY.NIGHT', 'DOTS');
    expect((await mq.take(TO)).map(readZos)).toMatchObject([{ to: 'R.S:DUTY', text: 'DOTS' }]);
  });

  test("gets an MQXQH in the queue manager's own code page and byte order", async () => {
    const mq = await TestManager.double();
    const native = { codedCharSetId: 1025, encoding: 785 };
    const node = await TestNode.start('R.M', {
      legacy: { managers: [{ ...mq.settings, native }], nodes: [] },
      parent: { node: 'R', mq: mq.bridge({ put: TO, remote: { queue: 'AOS.IN', queueManager: 'QM.OLD' } }) },
    });
    await (await node.login('A')).send('R.HQ', 'ТЕКСТ');
    const [outer] = await mq.take(TO);
    // "XQH " in EBCDIC, and the version big-endian.
    expect([outer.md, outer.data.toString('hex', 0, 8)]).toMatchObject([native, 'e7d8c84000000001']);
    expect(readZos(unwrapXqh(outer).message).text).toBe('ТЕКСТ');
  });

  test('gets a text file in its own code page', async () => {
    const { mq, node } = await underParent();
    const file = (bytes, keys) => ({ body: rhea.message.data_section(bytes), ...keys });
    const windows = file(Buffer.from('d4c0c9cb', 'hex'), { content_type: 'text/plain;charset=windows-1251' });
    await (await node.login('A')).send('R.HQ', file(Buffer.from('ФАЙЛ')), windows);
    expect(textsOf(await mq.take(TO, 2))).toEqual(['ФАЙЛ', 'ФАЙЛ']);
  });

  test('gets a scheduled message no sooner than it is due', async () => {
    const { mq, node } = await underParent();
    const due = Date.now() + 700;
    const later = { body: 'LATER', message_annotations: { 'x-opt-delivery-time': due } };
    await (await node.login('A')).send('R.HQ', later);
    expect(textsOf(await mq.take(TO))).toEqual(['LATER']);
    expect(Date.now()).toBeGreaterThanOrEqual(due);
  });

  test('gets a large message for many recipients once for each, in several units of work', async () => {
    const { mq, node } = await underParent();
    const a = await node.login('A');
    await a.send(
      range(7)
        .map((n) => `R.D${n}`)
        .join(),
      'X'.repeat(3_000_000),
    );
    await a.send('R.HQ', 'NEXT');
    const arrived = (await mq.take(TO, 8)).map(readZos).map(({ to, text }) => [to, text.length]);
    expect(arrived).toEqual([...range(7).map((n) => [`R:D${n}`, 3_000_000]), ['R:HQ', 4]]);
  });

  test('that becomes an AOS-2 node gets the backlog over its new link', async () => {
    const { mq, node } = await start((mq) => ({ children: [{ node: 'R.M.T', mq: mq.bridge({ put: SMALL }) }] }));
    await (await node.login('A')).send('R.M.T.A', ...range(6).map(String));
    await expect.poll(() => node.depth('R.M.T')).toBe(3);
    const { pid } = bridgeOf(node, 'R.M.T');
    node.reload({ children: childrenNamed('R.M.T') });
    const child = await TestNode.start('R.M.T', { parent: parentOf(node) });
    expect(bodies(await (await child.login('A')).receive('R.M.T.A', 3))).toEqual(['3', '4', '5']);
    expect(textsOf(await mq.take(SMALL, 3))).toEqual(['0', '1', '2']);
    await expect.poll(() => isRunning(pid)).toBe(false);
  });
});

describe('a legacy subscriber', () => {
  test('sends under its own address only, and is told what was refused', async () => {
    const { mq, node } = await withSubscriber();
    const sent = [
      ['R.M:A', 'R.M:A', 'FORGED'],
      ['R.M:OLD', 'R.M:NOBODY', 'LOST'],
      ['R.M:OLD', 'R.M:A', 'NAMED'],
      ['', 'R.M:A', 'UNNAMED'],
    ];
    await mq.put(OUTBOX, ...sent.map((each) => zosMessage(...each)));
    const received = await (await node.login('A')).receive('R.M.A', 2);
    expect(received.map(({ body, properties }) => [body, properties.stmq_from])).toEqual([
      ['NAMED', 'R.M:OLD'],
      ['UNNAMED', 'R.M.OLD'],
    ]);
    expect(bodies(await node.deadLetters(2))).toEqual(['FORGED', 'LOST']);
    expect((await mq.take(INBOX, 2)).map(readZos)).toMatchObject([
      { kind: 'E', to: 'R.M:OLD', text: expect.stringContaining('may not send as R.M:A') },
      { kind: 'E', to: 'R.M:OLD', text: expect.stringContaining('knows no address R.M:NOBODY') },
    ]);
  });

  test('gets a receipt when its recipient acknowledges', async () => {
    const { mq, node } = await withSubscriber();
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.M:A', 'ВАЖНО', { receipt: true }));
    const [{ properties }] = await (await node.login('A')).receive('R.M.A');
    expect((await mq.take(INBOX)).map(readZos)).toMatchObject([
      { kind: 'R', text: `ДОСТАВЛЕНО ${properties.stmq_id}` },
    ]);
  });

  test('reaches other recipients while one is full', async () => {
    const { mq, node } = await withSubscriber(undefined, { queueDefaults: { messagesMax: 2 } });
    node.reload({ subscribers: [...node.settings.subscribers, ...own('B')] });
    await mq.put(OUTBOX, ...range(2).map((n) => zosMessage('R.M:OLD', 'R.M:A', `${n}`)));
    await expect.poll(() => node.depth('R.M.A')).toBe(2);
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.M:A', '2'), zosMessage('R.M:OLD', 'R.M:B', 'OTHER'));
    expect(bodies(await (await node.login('B')).receive('R.M.B'))).toEqual(['OTHER']);
    expect(bodies(await (await node.login('A')).receive('R.M.A', 3))).toEqual(range(3).map(String));
  });

  test('is held back 64 MiB past the limit, shows why, and goes on when that recipient leaves the config', async () => {
    const { mq, node } = await withSubscriber(undefined, { queueDefaults: { bytesMax: 1 } });
    await (await node.login('A')).send('R.M.A', { body: rhea.message.data_section(Buffer.alloc(2 ** 26)) });
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.M:A', 'FILLS'));
    await expect.poll(() => node.depth('R.M.A')).toBe(2);
    await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.M:B', 'NEXT'));
    expect(bridgeOf(node, 'R.M.OLD').cause).toContain('the queue for R.M.A is full');
    expect(await mq.depth(OUTBOX)).toBe(1);
    node.reload({ subscribers: [...own('B'), node.settings.subscribers[1]] });
    expect(bodies(await (await node.login('B')).receive('R.M.B'))).toEqual(['NEXT']);
    await node.linked();
  });
});

describe('a message that cannot cross', () => {
  test('from MQ is a dead letter with its raw bytes, and the next one passes', async () => {
    const { mq, node } = await start((mq) => ({ parent: { node: 'R', mq: mq.bridge({ put: TO }) } }));
    const asks = { report: Report.exception, replyToQ: 'REPORTS' };
    const garbage = { md: zosMessage('', '', '', asks).md, data: seededBytes('garbage', 1_500_000) };
    await mq.put(
      FROM,
      garbage,
      zosMessage('R:HQ', 'R.M:АСОУП', 'CYRILLIC ADDRESS'),
      zosMessage('R:HQ', 'R.M:A', 'GOOD'),
    );
    const raw = (await mq.browseRaw(FROM)).map(({ descriptor, data }) => Buffer.concat([descriptor, data]));
    node.reload({ parent: { node: 'R', mq: mq.bridge({ put: TO, get: FROM }) } });

    expect(bodies(await (await node.login('A')).receive('R.M.A'))).toEqual(['GOOD']);
    const letters = await node.deadLetters(2);
    expect(letters.map(({ body }, place) => body.content.equals(raw[place]))).toEqual([true, true]);
    expect(reasons(letters)).toEqual([expect.stringContaining(FROM), expect.stringContaining('the Cyrillic letter')]);
    expect(await mq.take(TO)).toMatchObject([{ md: { msgType: MsgType.report, feedback: Feedback.applFirst } }]);
  });

  test('to MQ is a dead letter for that recipient alone, and its sender is told', async () => {
    const { mq, node } = await underParent({ put: SMALL });
    const a = await node.login('A');
    await a.send('R.HQ', 'X'.repeat(3000), '€');
    await a.send('R.NEW_DESK,R.HQ', 'GOOD');
    expect((await mq.take(SMALL)).map(readZos)).toMatchObject([{ to: 'R:HQ', text: 'GOOD' }]);
    const letters = await node.deadLetters(3);
    expect(reasons(letters)).toEqual([
      expect.stringContaining('2030 MQRC_MSG_TOO_BIG_FOR_Q'),
      expect.stringContaining('U+20AC'),
      expect.stringContaining('R.NEW_DESK has no legacy form'),
    ]);
    expect(reasons(await a.receive('R.M.A', 3))).toEqual(reasons(letters));
    await expect.poll(() => node.depth('R')).toBe(0);
  });
});

test('a put that MQ refuses for the properties or a structure in the data stops no later message', async () => {
  const mq = await TestManager.double();
  const node = await TestNode.start('R.M', { legacy: mq.legacy(), parent: { node: 'R', mq: mq.bridge({ put: TO }) } });
  await node.linked();
  const refusals = [2478, 2149];
  mq.double.intercept = (verb, { handles }, { object }) =>
    verb === 'put' && handles[object - 1].queue === mq.double.queues.get(TO) ? refusals.shift() : undefined;
  await (await node.login('A')).send('R.HQ', '1', '2', 'GOOD');
  expect(textsOf(await mq.take(TO))).toEqual(['GOOD']);
  expect(reasons(await node.deadLetters(2)).join()).toMatch(/MQRC_PROPERTIES_TOO_BIG.*MQRC_PCF_ERROR/);
});

test('an idle bridge notices that its queue manager is ending, and lets go of it', async () => {
  const mq = await TestManager.double();
  const node = await TestNode.start('R.M', {
    legacy: { managers: [{ ...mq.settings, timeoutMs: 4000 }], nodes: [] },
    parent: { node: 'R', mq: mq.bridge({ put: TO }) },
  });
  await node.linked();
  mq.double.intercept = (verb) => (verb === 'get' || verb === 'connect' ? 2161 : undefined);
  await expect.poll(() => bridgeOf(node, 'R').cause).toContain('MQRC_Q_MGR_QUIESCING');
  await expect.poll(() => mq.double.sockets.size).toBe(0);
});

test('a bridge with a batch in doubt is not removed by a reload, and a restart makes it dead letters', async () => {
  const mq = await TestManager.double();
  const onMq = { children: ['R.M.T', 'R.M.U'].map((name) => ({ node: name, mq: mq.bridge({ put: TO }) })) };
  const node = await TestNode.start('R.M', { legacy: mq.legacy(), ...onMq });
  const a = await node.login('A');
  await a.send('R.M.T.A,R.M.U.A', 'SETTLED');
  await mq.take(TO, 2);
  mq.double.intercept = (verb, connection) => {
    if (verb !== 'commit' || connection.putMessages.length < 2) return undefined;
    mq.line.open = false;
    connection.commit();
    return 2009;
  };
  await a.send('R.M.T.A', 'IN DOUBT');
  await expect.poll(() => bridgeOf(node, 'R.M.T').state).toBe('down');
  await a.send('R.M.T.A', 'LATER');
  expect(() => node.reload({ children: childrenNamed('R.M.T', 'R.M.U') })).toThrow(
    'The bridge to R.M.T is down, and 1 of its messages may be in MQ too',
  );
  expect(bridgeOf(node, 'R.M.T').peer).toContain('MQ');
  await node.stop();
  node.settings.children = childrenNamed('R.M.T', 'R.M.U');
  await node.start();
  await expect.poll(() => node.status().events).toHaveLength(1);
  await node.stop();
  await node.start();

  const child = await TestNode.start('R.M.T', { parent: parentOf(node) });
  expect(bodies(await (await child.login('A')).receive('R.M.T.A'))).toEqual(['LATER']);
  const [{ body, properties }] = await node.deadLetters(1);
  expect([body, ...textsOf(await mq.take(TO))]).toEqual(['IN DOUBT', 'IN DOUBT']);
  expect(properties.stmq_reason).toContain('may have reached its recipient through MQ');
  expect(node.status().events).toMatchObject([
    { kind: 'mq-in-doubt', text: expect.stringMatching(`to R.M.T .* dead letters: ${properties.stmq_id}$`) },
  ]);
});

test('a batch in doubt with a borrowed id is not repeated, and does not stand for the real message', async () => {
  const mq = await TestManager.double();
  const children = [{ node: 'R.M.T', mq: mq.bridge({ put: TO }) }, ...childrenNamed('R.M.X')];
  const legacy = mq.legacy({ nodes: ['R.M.X'] });
  const node = await TestNode.start('R.M', { queueDefaults: QUICK_RETRIES, legacy, children });
  const child = await TestNode.start('R.M.X', { parent: parentOf(node) });
  await expect.poll(() => bridgeOf(node, 'R.M.T').state).toBe('up');
  mq.double.intercept = (verb, connection) => {
    if (verb !== 'commit' || connection.putMessages.length < 2) return undefined;
    mq.line.open = false;
    connection.commit();
    return 2009;
  };
  const label = new Label({ origin: node.broker.origin, from: 'R.M.X.A', path: ['R.M.X'] });
  child.broker.router.enqueue(child.broker.queue('link', 'R.M'), label, 1, 'R.M.T.A', composeReply('DECOY', undefined));
  await expect.poll(() => bridgeOf(node, 'R.M.T').state).toBe('down');
  await (await node.login('A')).send('R.M.T.A', { body: 'REAL', priority: 9 });
  mq.double.intercept = () => undefined;
  mq.line.open = true;
  await expect.poll(() => bridgeOf(node, 'R.M.T')).toMatchObject({ state: 'up', waiting: 0 });
  expect(textsOf(await mq.takeRaw(TO))).toEqual(['REAL', 'DECOY']);
});

test('a copy that waited for a legacy child is recognised when the node that has replaced it sends it back', async () => {
  const mq = await TestManager.double();
  mq.line.open = false;
  const children = [{ node: 'R.M.T', mq: mq.bridge({ put: TO }) }];
  const node = await TestNode.start('R.M', { legacy: mq.legacy(), children });
  await (await node.login('A')).send('R.M.B,R.M.T.ALL', 'ONCE');
  await node.stop();
  node.settings.children = childrenNamed('R.M.T');
  await node.start();
  const groups = [{ address: 'R.M.T.ALL', members: ['R.M.B', 'R.M.C'] }];
  await TestNode.start('R.M.T', { parent: parentOf(node), groups });
  await expect.poll(() => node.depth('R.M.C')).toBe(1);
  expect(node.depth('R.M.B')).toBe(1);
});

test('a subscriber does not move back by a reload while its drain is in doubt, and a restart repeats nothing', async () => {
  const mq = await TestManager.double();
  const withOld = (entry) => ({ subscribers: [...own('A'), { address: 'R.M.OLD', ...entry }] });
  const draining = withOld({ password: PASSWORD, mq: mq.bridge({ drain: INBOX }) });
  const node = await TestNode.start('R.M', { legacy: mq.legacy(), ...draining });
  await mq.put(INBOX, zosMessage('R.M:A', 'R.M:OLD', 'DRAINED'));
  await expect.poll(() => node.depth('R.M.OLD')).toBe(1);
  await expect.poll(() => mq.depth(INBOX)).toBe(0);
  await node.linked();
  mq.double.intercept = (verb) => {
    if (verb !== 'commit' || node.depth('R.M.OLD') < 2) return undefined;
    mq.line.open = false;
    return 2009;
  };
  await mq.put(INBOX, zosMessage('R.M:A', 'R.M:OLD', 'IN DOUBT'));
  await expect.poll(() => bridgeOf(node, 'R.M.OLD').state).toBe('down');
  const back = withOld({ mq: mq.bridge({ put: INBOX }) });
  expect(() => node.reload(back)).toThrow('1 of its messages may be in MQ too');
  await node.stop();
  mq.double.intercept = () => undefined;
  mq.line.open = true;
  Object.assign(node.settings, back);
  await node.start();
  expect(bodies(await node.deadLetters(1))).toEqual(['IN DOUBT']);
  await expect.poll(() => node.depth('R.M.OLD')).toBe(0);
  expect(textsOf(await mq.take(INBOX, 2))).toEqual(['IN DOUBT', 'DRAINED']);
  expect(await mq.depth(INBOX)).toBe(0);
});

test('a notice that leaves as a report and as an error reply is not repeated when only the first fits', async () => {
  const { mq } = await underParent({ put: SMALL, get: FROM });
  await mq.put(SMALL, ...['1', '2'].map((text) => zosMessage('R:A', 'R:B', text)));
  await mq.put(FROM, zosMessage('R:HQ', 'R.M:NOBODY', 'LOST', { report: Report.exception, replyToQ: 'REPORTS' }));
  await expect.poll(() => mq.depth(SMALL)).toBe(3);
  const [, , report, reply] = await mq.take(SMALL, 4);
  expect([report.md.msgType, readZos(reply).kind]).toEqual([MsgType.report, 'E']);
});

test('a full MQ queue shows in the status, and takes the rest in order as it empties', async () => {
  const { mq, node } = await underParent({ put: SMALL });
  const recipients = range(7).map((n) => `R.D${n}`);
  const a = await node.login('A');
  await a.send(recipients.join(), 'FIRST');
  await a.send('R.HQ', 'SECOND');
  await expect
    .poll(() => bridgeOf(node, 'R'))
    .toMatchObject({ state: 'down', cause: expect.stringContaining('2053 MQRC_Q_FULL'), waiting: 2 });
  expect(bridgeOf(node, 'R').oldestWaitingMs).toBeGreaterThanOrEqual(0);
  const first = await mq.take(SMALL, 2);
  await node.crash();
  const arrived = [...first, ...(await mq.take(SMALL, 6))];
  expect(arrived.map((message) => readZos(message).to)).toEqual([...range(7).map((n) => `R:D${n}`), 'R:HQ']);
  await expect.poll(() => bridgeOf(node, 'R')).toMatchObject({ state: 'up', waiting: 0 });
  expect(await mq.depth(SMALL)).toBe(0);
});

test('an unknown queue alerts the operator and stops no other bridge; a reload repairs it', async () => {
  const { mq, node } = await start((mq) => ({
    parent: { node: 'R', mq: mq.bridge({ put: 'AOS2.TEST.MISSPELT' }) },
    subscribers: [...own('A'), { address: 'R.M.OLD', mq: mq.bridge({ put: INBOX }) }],
  }));
  await (await node.login('A')).send('R.HQ,R.M.OLD', 'TEXT');
  expect(textsOf(await mq.take(INBOX))).toEqual(['TEXT']);
  await expect
    .poll(() => node.status().events)
    .toMatchObject([{ kind: 'mq-alert', text: expect.stringMatching(/MISSPELT failed with 2085 .*define the queue/) }]);

  const { since, pid } = bridgeOf(node, 'R.M.OLD');
  node.reload({ parent: { node: 'R', mq: mq.bridge({ put: TO }) } });
  expect(textsOf(await mq.take(TO))).toEqual(['TEXT']);
  expect(bridgeOf(node, 'R.M.OLD')).toMatchObject({ since, pid });
});

import { randomBytes } from 'node:crypto';
import rhea from 'rhea';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Tap } from '../bench/tap.ts';
import { putting } from '../node/directory/index.ts';
import { Neighbour } from '../node/links/neighbour.ts';
import { Label } from '../node/message/index.ts';
import { parseMessageId } from '../node/store/journal/index.ts';
import { apiAs } from './api-kit.ts';
import { archiveOf, DAY_MS, EVERYTHING } from './kit/archive.ts';
import { bodies, range } from './kit/client.ts';
import { Database } from './kit/database.ts';
import { group } from './kit/directory.ts';
import { parentOf, startTree } from './kit/tree.ts';

const send = async (node, to, ...messages) => (await node.login('A')).send(to, ...messages);
const everything = async (node) => (await node.login('B')).receive(`${node.name}.B`, node.depth(`${node.name}.B`));
const reports = (node) => node.status().events.flatMap(({ kind, text }) => (kind === 'resent' ? text : []));
const backlogs = (nodes) => nodes.flatMap((node) => node.status().links.filter(({ waiting }) => waiting > 0));
const drained = (...nodes) => expect.poll(() => backlogs(nodes)).toEqual([]);

async function backUp(node) {
  await node.stop();
  const backup = await node.database.copy();
  await node.start();
  return backup;
}

/** Has the child forward a message under the id and the sender of one that it was never sent. */
async function sendAs(child, { properties }, to, message) {
  const { origin, counter } = parseMessageId(properties.stmq_id);
  const { router } = child.broker;
  vi.spyOn(router, 'accept').mockImplementationOnce((label, _counter, _to, content) => {
    const forged = new Label({ ...label.fields, origin, from: properties.stmq_from, via: 'P.K.A' });
    router.enqueue(child.broker.queue('link', 'P'), forged, counter, to, content);
  });
  await send(child, 'P.K.B', message);
}

test('a restored node gets back what the archive has, in order, and the next node gets nothing twice', async () => {
  const archive = [{ keep: DAY_MS, selector: "kind IS NULL OR kind <> 'fleeting'" }];
  const nodes = await startTree(['P', 'P.K', 'P.K.T'], (name) => (name === 'P' ? { archive } : {}));
  const [root, middle, leaf] = nodes;
  const large = randomBytes(2 ** 21 + 1);
  await send(root, 'P.K.B,P.K.T.B', 'before');
  await drained(...nodes);
  const backup = await backUp(middle);

  const fleeting = { body: 'not archived', application_properties: { kind: 'fleeting' } };
  await send(root, 'P.K.B,P.K.T.B', 'after 1', fleeting, { body: 'urgent', priority: 9 }, 'after 2');
  await send(root, 'P.K.B', { body: rhea.message.data_section(large) });
  await drained(...nodes);
  const idOf = new Map((await everything(middle)).map(({ body, properties }) => [body, properties.stmq_id]));
  await leaf.stop();
  await send(root, 'P.K.T.B', 'stranded');
  await drained(root);
  await middle.stop();
  await send(root, 'P.K.B,P.K.T.B', 'new');

  middle.database = backup;
  await Promise.all([middle.start(), leaf.start()]);
  await drained(...nodes);
  const again = await everything(middle);
  expect(again.splice(4, 1)[0].body.content.equals(large)).toBe(true);
  expect(again.map(({ body, message }) => [body, message.delivery_count ?? 0])).toEqual([
    ['urgent', 1],
    ['before', 0],
    ['after 1', 1],
    ['after 2', 1],
    ['new', 0],
  ]);
  expect(again[2].properties).toMatchObject({ stmq_id: idOf.get('after 1'), stmq_from: 'P.A', stmq_path: 'P,P.K' });
  const passedOn = ['urgent', 'before', 'after 1', 'not archived', 'after 2', 'stranded', 'new'];
  expect(bodies(await everything(leaf))).toEqual(passedOn);
  const report = new RegExp(`archive of P: 5\\..*not in its archive: 1, .*\\(${idOf.get('not archived')}\\)$`);
  for (const node of [root, middle]) await expect.poll(() => reports(node)).toEqual([expect.stringMatching(report)]);
});

test('the next node takes a resent message whose id it has had only for another recipient', async () => {
  const nodes = await startTree(['P', 'P.K', 'P.K.T'], (name) => (name === 'P' ? { archive: EVERYTHING } : {}));
  const [root, middle, leaf] = nodes;
  await root.change(group('P.BOTH', 'P.K.T.B', 'P.LATER'));
  await send(root, 'P.BOTH', 'one id');
  await drained(...nodes);
  const backup = await backUp(middle);
  await leaf.stop();
  await root.change(putting('aliases', { address: 'P.LATER', to: 'P.K.T.C' }));
  await (await apiAs(root, 'admin')).post('/api/dead-letters/retry', { all: true });
  await drained(root);
  await middle.stop();
  middle.database = backup;
  await Promise.all([middle.start(), leaf.start()]);
  await expect.poll(() => reports(middle)).toEqual([expect.stringMatching(/archive of P: 1\./)]);
  await drained(...nodes);
  expect(['B', 'C'].map((name) => leaf.depth(`P.K.T.${name}`))).toEqual([1, 1]);
});

test('a resend that is cut again and again, and interrupted by crashes, gives each message once', async () => {
  const [parent, child] = await startTree(['P', 'P.K'], () => ({ archive: EVERYTHING }));
  await send(parent, 'P.K.B', 'before');
  await drained(parent);
  const backup = await backUp(child);
  const messages = range(900).map((number) => ({ body: `${number}`.padEnd(3000), priority: number % 3 }));
  await send(parent, 'P.K.B', ...messages);
  await drained(parent);
  await child.stop();

  const tap = await Tap.to({ host: '127.0.0.1', port: parent.port });
  onTestFinished(() => tap.close());
  tap.mend(500_000);
  child.settings.parent = parentOf(parent, `amqp://127.0.0.1:${tap.port}`);
  child.database = backup;
  await child.start();
  for (const fault of [() => {}, () => child.crash(), () => parent.crash()]) {
    await expect.poll(() => tap.left.down).toBe(0);
    expect(child.depth('P.K.B')).toBeLessThan(900);
    await fault();
    tap.mend(500_000);
  }
  tap.mend();
  await send(parent, 'P.K.B', { body: 'new', priority: 0 });
  await drained(parent);
  const inOrder = bodies(messages.toSorted((left, right) => right.priority - left.priority));
  expect(bodies(await everything(child))).toEqual(['before', ...inOrder, 'new']);
});

test('a node that was rebuilt from nothing is not sent the whole archive', async () => {
  const [parent, child] = await startTree(['P', 'P.K'], () => ({ archive: EVERYTHING }));
  await send(parent, 'P.K.B', 'old');
  await drained(parent);
  await child.stop();
  child.database = await Database.create();
  await child.start();
  await send(parent, 'P.K.B', 'new');
  await drained(parent);
  expect(bodies(await everything(child))).toEqual(['new']);
});

test("a child that gives its own message another's id is not resent the other's body", async () => {
  const archive = [{ to: 'P.B', keep: DAY_MS }];
  const [parent, child] = await startTree(['P', 'P.K'], () => ({ archive }));
  await send(parent, 'P.B', 'secret');
  const [original] = await everything(parent);
  const backup = await backUp(child);

  await sendAs(child, original, 'P.K.B', 'decoy');
  await expect.poll(() => child.depth('P.K.B')).toBe(1);
  await drained(parent, child);
  await child.stop();
  child.database = backup;
  await child.start();
  await expect.poll(() => reports(child)).toEqual([expect.stringContaining('archive of P: 0.')]);
  expect(child.depth('P.K.B')).toBe(0);
});

test.each([
  ['the real one', EVERYTHING, ['real']],
  ['nothing', [{ keep: DAY_MS, selector: "kind = 'decoy'" }], []],
])('a node is resent %s where a sibling has used the id first', async (_, archive, resent) => {
  const nodes = await startTree(['P', 'P.K', 'P.L'], (name) => (name === 'P' ? { archive } : {}));
  const [parent, child, sibling] = nodes;
  const backup = await backUp(sibling);
  const properties = { stmq_id: `${parent.broker.origin}-1`, stmq_from: 'P.A' };
  await sendAs(child, { properties }, 'P.L.B', { body: 'decoy', application_properties: { kind: 'decoy' } });
  await expect.poll(() => sibling.depth('P.L.B')).toBe(1);
  await send(parent, 'P.L.B', 'real');
  await drained(...nodes);
  await sibling.stop();
  sibling.database = backup;
  await sibling.start();
  await expect.poll(() => reports(sibling)).toHaveLength(1);
  const again = (await everything(sibling)).filter(({ properties }) => properties.stmq_path === 'P,P.L');
  expect(bodies(again)).toEqual(resent);
});

test('a resend waits while the neighbour is still searching for a connection that was cut', async () => {
  const [parent, child] = await startTree(['P', 'P.K'], () => ({ archive: EVERYTHING }));
  await send(parent, 'P.K.B', 'before');
  await drained(parent);
  const backup = await backUp(child);
  await send(parent, 'P.K.B', 'after');
  await drained(parent);
  await child.stop();

  let endSearch = () => {};
  const search = vi.spyOn(parent.broker.store.journal, 'forwarded');
  search.mockReturnValueOnce(new Promise((resolve) => (endSearch = () => resolve({ stays: [], reached: 0 }))));
  const asked = vi.spyOn(Neighbour.prototype, 'resend');
  onTestFinished(() => asked.mockRestore());
  child.database = backup;
  await child.start();
  await expect.poll(() => search.mock.calls.length).toBe(1);
  await child.restart();
  await expect.poll(() => asked.mock.calls.length).toBe(2);
  endSearch();
  await expect.poll(() => child.depth('P.K.B')).toBe(2);
  expect(asked).toHaveBeenCalledTimes(2);
});

test.each([10, 2 ** 21])('an archived body of %i bytes is joined by its repeat, and by no other', async (bytes) => {
  const [parent, child] = await startTree(['P', 'P.K'], (name) => (name === 'P' ? { archive: EVERYTHING } : {}));
  const archive = await archiveOf(parent);
  const [text, other] = ['a', 'b'].map((last) => last.padStart(bytes));
  await send(parent, 'P.B', text);
  const [original] = await everything(parent);
  for (const [to, body, records] of [
    ['P.C', text, 1],
    ['P.A', other, 2],
  ]) {
    await sendAs(child, original, to, body);
    await drained(child);
    expect(await archive.search()).toHaveLength(records);
    expect(`${await archive.body(original.properties.stmq_id)}`.trim()).toBe('a');
  }
});

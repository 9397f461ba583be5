import { expect, test } from 'vitest';
import { putting } from '../node/directory/index.ts';
import { head, start, TEXT, textBody } from './core/raw-core.ts';
import { archiveOf, EVERYTHING } from './kit/archive.ts';
import { PASSWORD } from './kit/client.ts';
import { FROM, INBOX, OUTBOX, TestManager, TO, textsOf, useMq, zosMessage } from './kit/mq.ts';
import { NODE_ID, Terminal } from './kit/stdp-terminal.ts';
import { TestNode } from './kit/tree.ts';

useMq();

/** The senders and recipients of the messages that have the text. */
async function holders(archive, text) {
  return (await archive.search({ text })).map(({ from, recipients }) => `${from} > ${recipients}`);
}

async function replay(archive, recipient, text) {
  const { id } = await archive.post('/api/replays', { recipient, selection: { text } });
  await expect.poll(() => archive.get(`/api/replays/${id}`)).toMatchObject({ state: 'done', sent: 1 });
}

test('archives what Artemis Core sends, and replays it', async () => {
  const { node, a } = await start();
  await node.change(putting('archive', EVERYTHING[0]));
  for (const text of ['Вагон 42', 'other']) await a.send(head('N.B', TEXT), textBody(text));
  const archive = await archiveOf(node);
  expect(await holders(archive, 'ВАГОН')).toEqual(['N.A > N.B']);
  await replay(archive, 'N.C', 'ВАГОН');
  expect(await (await node.login('C')).receive('N.C')).toMatchObject([{ body: 'Вагон 42' }]);
});

test('archives what an STDP terminal sends, and replays it to one', async () => {
  const [desk, other] = ['(11 8004 7)15', '(11 9000 1)00'];
  const node = await TestNode.start('N', {
    archive: EVERYTHING,
    stdpListener: { host: '127.0.0.1', port: 0 },
    stdp: { id: NODE_ID, ids: [{ id: other, address: 'N.A' }] },
    subscribers: [
      { address: 'N.DESK', stdp: { id: desk, from: ['127.0.0.1'] } },
      { address: 'N.A', password: PASSWORD },
    ],
  });
  const [terminal, archive] = [await Terminal.connect(node, desk), await archiveOf(node)];
  for (const text of ['wagon 42', 'other']) await terminal.send(other, text);
  await expect.poll(() => holders(archive, 'WAGON')).toEqual(['N.DESK > N.A']);
  await replay(archive, 'N.DESK', 'WAGON');
  expect(await terminal.receive()).toMatchObject([{ from: desk, text: 'wagon 42' }]);
});

test('archives what the MQ bridge takes from a subscriber and from a legacy node, and replays it into MQ', async () => {
  const mq = await TestManager.start();
  const node = await TestNode.start('R.M', {
    archive: EVERYTHING,
    legacy: mq.legacy({ nodes: ['R.S'] }),
    parent: { node: 'R', mq: mq.bridge({ put: TO, get: FROM, remote: { queue: 'Q', queueManager: 'FAR' } }) },
    subscribers: [
      { address: 'R.M.A', password: PASSWORD },
      { address: 'R.M.OLD', mq: mq.bridge({ put: INBOX, get: OUTBOX }) },
    ],
  });
  const archive = await archiveOf(node);
  await mq.put(OUTBOX, zosMessage('R.M:OLD', 'R.S:DUTY', 'ВАГОН 42'));
  await mq.put(FROM, zosMessage('R.S:DUTY', 'R.M:A', 'ПОЕЗД 7'));
  await expect.poll(() => holders(archive, 'вагон')).toEqual(['R.M:OLD > R.S:DUTY']);
  await expect.poll(() => holders(archive, 'поезд')).toEqual(['R.S:DUTY > R.M:A']);
  await replay(archive, 'R.M.OLD', 'поезд');
  expect(textsOf(await mq.take(INBOX))).toEqual(['ПОЕЗД 7']);
});

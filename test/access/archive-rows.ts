import { FileWriter } from '../../node/archive/index.ts';
import { putting } from '../../node/directory/index.ts';
import { fresh } from './api-rows.ts';
import { OWN, SUBSCRIBER, TARGET } from './stage.ts';

const DAY_MS = 86_400_000;

async function rule({ node }) {
  const name = fresh();
  await node.change(putting('archive', { name, to: TARGET, keep: DAY_MS }));
  return { params: [name] };
}

const sending = async (stage) => ({ ...(await rule(stage)), body: { to: TARGET, keep: '2d' } });

async function archived({ node, sender }) {
  await node.change(putting('archive', { to: SUBSCRIBER, keep: DAY_MS }));
  await sender.send(SUBSCRIBER, 'classified', 'classified');
  const course = { newestFirst: true, limit: 1, signal: new AbortController().signal };
  return { params: (await node.service.active.archive.search({}, course, ({ pin }) => pin.id)).items };
}

const asking = (query) => async (stage) => ({ ...(await archived(stage)), query });

async function noReplayRuns(stage) {
  const { replays } = stage.node.service.active.archive;
  for (const { id, state } of replays.list()) if (state === 'running') await replays.cancel(id, 'a test');
  await archived(stage);
  return replays;
}

async function replay(stage) {
  const order = { recipient: TARGET, address: TARGET, criteria: {}, perSecond: 0.001, actor: 'a test' };
  return { params: [(await (await noReplayRuns(stage)).start(order)).id] };
}

function emptyFile() {
  const file = new FileWriter();
  return { body: Buffer.concat([file.header('R.N'), file.trailer()]) };
}

export const rows = {
  'GET /api/archive': { role: 'auditor', lists: [], prepare: rule },
  'GET /api/archive/{name}': { role: 'auditor', prepare: rule },
  'POST /api/archive': { role: 'administrator', prepare: () => ({ body: { from: fresh(), keep: '1d' } }) },
  'POST /api/archive for all': {
    role: 'administrator',
    wholeNode: true,
    prepare: () => ({ body: { type: fresh(), keep: '1d' } }),
  },
  'POST /api/archive with a selector': {
    role: 'administrator',
    bodies: true,
    prepare: () => ({ body: { from: fresh(), selector: 'a = 1', keep: '1d' } }),
  },
  'PUT /api/archive/{name}': { role: 'administrator', prepare: sending },
  'PATCH /api/archive/{name}': { role: 'administrator', prepare: sending },
  'DELETE /api/archive/{name}': { role: 'administrator', prepare: rule },
  'GET /api/archived': { role: 'auditor', wholeNode: true },
  'GET /api/archived/messages': { role: 'auditor', lists: [], prepare: archived },
  'GET /api/archived/messages by text': { role: 'auditor', bodies: true, lists: [], prepare: asking('text=class') },
  'GET /api/archived/messages/{id}': { role: 'auditor', hides: true, prepare: archived },
  'GET /api/archived/messages/{id}/body': { role: 'auditor', bodies: true, hides: true, prepare: archived },
  'GET /api/archived/export': { role: 'auditor', bodies: true, lists: [], prepare: archived },
  'GET /api/archived/export as CSV': { role: 'auditor', lists: [], prepare: asking('format=csv') },
  'POST /api/archived/restore': { role: 'administrator', bodies: true, wholeNode: true, prepare: emptyFile },
  'POST /api/replays': {
    role: 'operator',
    bodies: true,
    prepare: async (stage) => (await noReplayRuns(stage)) && { body: { recipient: TARGET, selection: { to: OWN } } },
  },
  'GET /api/replays': { role: 'auditor', lists: [], prepare: replay },
  'GET /api/replays/{id}': { role: 'auditor', prepare: replay },
  'POST /api/replays/{id}/cancel': { role: 'operator', prepare: replay },
};

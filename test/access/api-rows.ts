import { expect } from 'vitest';
import { putting } from '../../node/directory/index.ts';
import { PASSWORD } from '../kit/client.ts';
import { OWN, SENDER, SUBSCRIBER, TARGET } from './stage.ts';

let serial = 0;
/** A name that nothing has yet. */
export const fresh = (branch = OWN) => `${branch}.E${++serial}`;

const DOCUMENTS = {
  subscribers: () => ({ address: fresh(SUBSCRIBER), password: PASSWORD }),
  groups: () => ({ address: fresh(), members: [TARGET] }),
  aliases: () => ({ address: fresh(), to: TARGET }),
  routes: () => ({ prefix: fresh(), via: 'R' }),
  children: () => ({ node: fresh(), password: PASSWORD }),
  admins: () => ({ name: fresh(), password: PASSWORD, roles: [{ role: 'auditor', branch: OWN }] }),
  queues: () => ({ name: fresh(), readers: [TARGET] }),
  topics: () => ({ name: fresh(), readers: [TARGET] }),
};

function collectionRows([collection, make]) {
  const [field] = Object.keys(make());
  const also = collection === 'subscribers' ? ['subscriber'] : [];
  const stored = async ({ node }) => {
    const document = make();
    await node.change(putting(collection, also.length > 0 ? { ...document, createdBy: SUBSCRIBER } : document));
    return { params: [document[field]], document };
  };
  const sending = async (stage) => {
    const { params, document } = await stored(stage);
    return { params, body: document };
  };
  const [all, one] = [`/api/${collection}`, `/api/${collection}/{${field}}`];
  const others = also.length > 0 ? ['subscriber-other', 'subscriber-entitled'] : [];
  return Object.entries({
    [`GET ${all}`]: { role: 'auditor', also, lists: others, prepare: stored },
    [`GET ${one}`]: { role: 'auditor', also, prepare: stored },
    [`POST ${all}`]: { role: 'administrator', also, prepare: () => ({ body: make() }) },
    [`PUT ${one}`]: { role: 'administrator', also, prepare: sending },
    [`PATCH ${one}`]: { role: 'administrator', also, prepare: sending },
    [`DELETE ${one}`]: { role: 'administrator', also, prepare: stored },
  });
}

const QUEUE = ['subscriber', SUBSCRIBER];
const BACKLOG = '/api/backlogs/{kind}/{name}';
const SUBSCRIBERS = ['subscriber', 'subscriber-other', 'subscriber-entitled'];

/** Sends a message that waits, or one that dies at once, and gives its id. */
async function message({ node, sender }, isDead) {
  await sender.send(SUBSCRIBER, { body: 'classified', ttl: isDead ? 1 : undefined });
  const queue = isDead ? node.broker.letters.queue : node.broker.queue(...QUEUE);
  const first = async () => (await node.broker.operations.browse(queue, { count: 1 }))[0]?.delivery.entry;
  await expect.poll(first, { interval: 5 }).toBeDefined();
  const { label, counter } = await first();
  return label.id(counter);
}

function messageRows(path, listPath, isDead) {
  const params = isDead ? [] : QUEUE;
  const some = (rest) => async (stage) => ({ params, id: await message(stage, isDead), ...rest });
  // Another branch's operator is let in to the dead letters, and finds none.
  const lists = isDead ? [] : undefined;
  const taking = { role: 'operator', lists, shows: /"count":1/ };
  return {
    [`GET ${listPath}`]: { role: 'auditor', lists, prepare: some() },
    [`GET ${listPath} with a selector`]: {
      role: 'auditor',
      bodies: true,
      lists,
      shows: /classified/,
      prepare: some({ query: 'selector=TRUE' }),
    },
    [`GET ${listPath}/{id}/body`]: {
      role: 'auditor',
      bodies: true,
      hides: isDead,
      prepare: async (stage) => ({ params: [...params, await message(stage, isDead)] }),
    },
    [`POST ${path}/move`]: { role: 'operator', prepare: some({ body: { count: 1, to: TARGET } }) },
    [`POST ${path}/purge`]: { ...taking, prepare: some({ body: { count: 1 } }) },
    [`POST ${path}/purge with a selector`]: {
      ...taking,
      bodies: true,
      prepare: some({ body: { count: 1, selector: 'TRUE' } }),
    },
    ...(isDead && { [`POST ${path}/retry`]: { ...taking, prepare: some({ body: { count: 1 } }) } }),
  };
}

async function connection({ node }) {
  await node.login(TARGET);
  return { params: [[...node.broker.logins.values()].at(-1).id] };
}

export const rows = {
  ...Object.fromEntries(Object.entries(DOCUMENTS).flatMap(collectionRows)),
  'GET /api/openapi.json': { anyone: true },
  'GET /api/whoami': { role: 'auditor', anyBranch: true, also: SUBSCRIBERS },
  'GET /api/nodes': { role: 'auditor', anyBranch: true },
  'PUT /api/password': {
    role: 'auditor',
    anyBranch: true,
    also: SUBSCRIBERS,
    except: ['parent-administrator', 'parent-auditor'],
    prepare: () => ({ body: { password: PASSWORD } }),
  },
  'GET /api/status': { role: 'auditor', lists: [], prepare: (stage) => message(stage, false) },
  'GET /api/routing': { role: 'auditor', prepare: () => ({ query: `to=${TARGET}` }) },
  'GET /api/audit': {
    role: 'auditor',
    lists: [],
    shows: /"address":"R.N.OWN/,
    prepare: () => ({ query: 'search=R.N.OWN' }),
  },
  'PUT /api/states/{address}': {
    role: 'operator',
    prepare: () => ({ params: [SENDER], body: { state: 'held', reason: fresh() } }),
  },
  'GET /api/states': {
    role: 'auditor',
    lists: [],
    prepare: ({ node }) => node.change(putting('states', { address: SENDER, state: 'held' })),
  },
  'GET /api/states/{address}': { role: 'auditor', prepare: () => ({ params: [SENDER] }) },
  'GET /api/connections': { role: 'auditor', lists: [] },
  'DELETE /api/connections/{id}': { role: 'operator', prepare: connection },
  'GET /api/backlogs': { role: 'auditor', lists: [] },
  [`GET ${BACKLOG}`]: { role: 'auditor', prepare: () => ({ params: QUEUE }) },
  [`PATCH ${BACKLOG}`]: { role: 'operator', prepare: () => ({ params: QUEUE, body: { paused: false } }) },
  ...messageRows(BACKLOG, `${BACKLOG}/messages`, false),
  'GET /api/dead-letters/reasons': {
    role: 'auditor',
    lists: [],
    shows: /"count"/,
    prepare: (stage) => message(stage, true).then(() => ({})),
  },
  ...messageRows('/api/dead-letters', '/api/dead-letters', true),
};

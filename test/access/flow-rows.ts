import { putting } from '../../node/directory/index.ts';
import { fresh } from './api-rows.ts';
import { TARGET } from './stage.ts';

const steps = [{ to: TARGET }];
const withModule = {
  steps: [{ module: 'own.js' }, ...steps],
  files: { 'own.js': 'export default (message) => message;' },
};
const row = { service: 'rates', to: TARGET };

async function flow({ node }) {
  const address = fresh();
  await node.change(putting('flows', { address, steps, triggers: [{ on: 'operator' }] }));
  return { params: [address] };
}

async function table({ node }) {
  const name = fresh();
  await node.change(putting('tables', { name, key: ['service'], rows: [row] }));
  return { params: [name] };
}

const sending = (prepare, body) => async (stage) => ({ ...(await prepare(stage)), body });
const version = async (stage) => ({ params: [...(await flow(stage)).params, '1'] });
const creating = (keys) => () => ({ body: { address: fresh(), steps, ...keys } });
const trying = (keys) => () => ({ body: { flow: { address: fresh(), steps, ...keys }, sample: { text: 'x' } } });
const auditor = (prepare, more) => ({ role: 'auditor', prepare, ...more });
const administrator = (prepare, more) => ({ role: 'administrator', prepare, ...more });
const wholeNode = { wholeNode: true };

export const rows = {
  'GET /api/flows': auditor(flow, { lists: [] }),
  'GET /api/flows/{address}': auditor(flow),
  'GET /api/flows/{address}/status': auditor(flow),
  'POST /api/flows/{address}/start': { role: 'operator', prepare: flow },
  'GET /api/flows/{address}/versions': auditor(flow),
  'GET /api/flows/{address}/versions/{version}': auditor(version),
  'POST /api/flows/{address}/versions/{version}/restore': administrator(version),
  'POST /api/flows': administrator(creating()),
  'POST /api/flows with a module': administrator(creating(withModule), wholeNode),
  "POST /api/flows with the node's table": administrator(async ({ node }) => {
    await node.change(putting('tables', { name: 'services', key: ['service'], rows: [row] }));
    return creating({ steps: [{ lookup: { table: 'services', keys: [{ property: 'a' }] } }] })();
  }, wholeNode),
  "POST /api/flows that catches its branch's": administrator(() => creating({ intercept: [{ to: fresh() }] })(), {
    bodies: true,
  }),
  "POST /api/flows that catches anybody's": administrator(creating({ intercept: [{ type: 'never' }] }), {
    ...wholeNode,
    bodies: true,
  }),
  'PUT /api/flows/{address}': administrator(sending(flow, { steps: [{ copy: TARGET }, ...steps] })),
  'PATCH /api/flows/{address}': administrator(sending(flow, { owner: 'Wagons' })),
  'DELETE /api/flows/{address}': administrator(flow),
  'POST /api/flow-tests': administrator(trying()),
  'POST /api/flow-tests with a module': administrator(trying(withModule), wholeNode),
  'GET /api/tables': auditor(table, { lists: [] }),
  'GET /api/tables/{name}': auditor(table),
  'POST /api/tables': administrator(() => ({ body: { name: fresh(), key: ['service'] } })),
  'POST /api/tables for the node': administrator(() => ({ body: { name: fresh('t'), key: ['service'] } }), wholeNode),
  'PUT /api/tables/{name}': administrator(sending(table, { key: ['to'] })),
  'PATCH /api/tables/{name}': administrator(sending(table, { owner: 'Wagons' })),
  'DELETE /api/tables/{name}': administrator(table),
  'PATCH /api/tables/{name}/rows': administrator(sending(table, { remove: [row] })),
  'PUT /api/tables/{name}/rows': administrator(sending(table, Buffer.from(`service,to\nfares,${TARGET}\n`))),
};

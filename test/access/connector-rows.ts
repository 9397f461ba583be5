import { putting } from '../../node/directory/index.ts';
import { fresh } from './api-rows.ts';

/** A pattern's target is dialled only for a message, and a service only called for one. */
const DOCUMENTS = {
  connectors: () => ({
    name: fresh('C').replace('.', ''),
    kind: 'amqp',
    address: fresh(),
    urls: ['amqp://127.0.0.1:1'],
    targets: [{ name: '*', senders: [] }],
  }),
  services: () => ({ address: fresh(), url: 'http://127.0.0.1:1/' }),
};

function collectionRows([collection, make]) {
  const stored = async ({ node }) => {
    const body = make();
    await node.change(putting(collection, body));
    return { params: [body.name ?? body.address], body };
  };
  const named = async (stage) => ({ params: (await stored(stage)).params });
  const changing = (prepare) => ({ role: 'administrator', wholeNode: true, prepare });
  const [all, one] = [`/api/${collection}`, `/api/${collection}/{name}`];
  return Object.entries({
    [`GET ${all}`]: { role: 'auditor', lists: [], prepare: named },
    [`GET ${one}`]: { role: 'auditor', prepare: named },
    [`POST ${all}`]: changing(() => ({ body: make() })),
    [`PUT ${one}`]: changing(stored),
    [`PATCH ${one}`]: changing(stored),
    [`DELETE ${one}`]: changing(named),
  });
}

export const rows = Object.fromEntries(Object.entries(DOCUMENTS).flatMap(collectionRows));

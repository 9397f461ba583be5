import { randomUUID } from 'node:crypto';
import { OWN, TARGET } from './stage.ts';

export const rows = {
  'POST /api/moves': {
    role: 'administrator',
    wholeNode: true,
    prepare: () => ({ body: { address: TARGET, to: 'R.N' } }),
  },
  'GET /api/moves/{address}': { role: 'auditor', prepare: () => ({ params: [TARGET] }) },
  // Whoever is let in learns that there is no such subscriber.
  'PUT /api/moves/{address}/order': {
    also: ['parent-administrator'],
    status: 404,
    prepare: () => ({ params: [`${OWN}.NONE`], body: { id: randomUUID(), to: 'R', side: 'old' } }),
  },
};

import { post } from '../kit/tracing.ts';
import { OTHER, SENDER, SUBSCRIBER, TARGET } from './stage.ts';

const OTHERS = ['subscriber-other', 'subscriber-entitled'];
const SUBSCRIBERS = ['subscriber', ...OTHERS];

const one = {
  also: ['subscriber'],
  hides: OTHERS,
  prepare: async ({ node }) => ({ params: [await post(node, SENDER, SUBSCRIBER)] }),
};

export const rows = {
  'GET /api/endpoint': { role: 'auditor', anyBranch: true, also: SUBSCRIBERS },
  'GET /api/inbox': {
    also: ['subscriber'],
    lists: OTHERS,
    shows: /"to":"R\.N\.OWN\./,
    prepare: (stage) => one.prepare(stage).then(() => ({})),
  },
  'GET /api/inbox/{id}': one,
  'GET /api/inbox/{id}/body': one,
  'DELETE /api/inbox/{id}': one,
  'POST /api/outbox': { also: SUBSCRIBERS, prepare: () => ({ query: `to=${OTHER}.S`, body: 'text' }) },
  'GET /api/outbox': {
    also: ['subscriber'],
    lists: OTHERS,
    shows: /"from":"R\.N\.OWN\./,
    prepare: ({ node }) => post(node, SUBSCRIBER, TARGET).then(() => ({})),
  },
};

import { post } from '../kit/tracing.ts';
import { OWN, SENDER, SUBSCRIBER, TARGET } from './stage.ts';

const sent = ({ node }) => post(node, SUBSCRIBER, TARGET);

export const rows = {
  'GET /api/messages': {
    role: 'auditor',
    also: ['subscriber'],
    lists: ['subscriber-other', 'subscriber-entitled'],
    prepare: (stage) => sent(stage).then(() => ({ query: `from=${OWN}` })),
  },
  'GET /api/messages/{id}': {
    role: 'auditor',
    also: ['subscriber'],
    // Any subscriber is let in, and told that there is no such message unless it is its own.
    hides: ['subscriber-other', 'subscriber-entitled'],
    prepare: async (stage) => ({ params: [await sent(stage)] }),
  },
  'GET /api/probe': { role: 'auditor', wholeNode: true, prepare: () => ({ query: `to=${TARGET}` }) },
  'GET /api/probe as a subscriber': { role: 'auditor', prepare: () => ({ query: `to=${TARGET}&from=${SENDER}` }) },
};

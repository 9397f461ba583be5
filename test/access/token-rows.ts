import { putting } from '../../node/directory/index.ts';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { fresh } from './api-rows.ts';

/** A new one each time, as a subject may have only so many tokens. */
async function subject({ node }) {
  const address = fresh();
  await node.change(putting('subscribers', { address, password: PASSWORD }));
  return { subject: address };
}

const token = async (stage) => (await apiAs(stage.node, 'admin')).post('/api/tokens', await subject(stage));
const identity = async (stage) => ({ ident_token: (await token(stage)).token });

export const rows = {
  'POST /api/tokens': { role: 'administrator', prepare: async (stage) => ({ body: await subject(stage) }) },
  'GET /api/tokens': { role: 'auditor', lists: [], prepare: token },
  'DELETE /api/tokens/{id}': {
    role: 'administrator',
    hides: true,
    prepare: async (stage) => ({ params: [(await token(stage)).id] }),
  },
  'POST /api/token-key': { role: 'administrator', wholeNode: true },
  'POST /auth-common/auth': { anyone: true, prepare: async (stage) => ({ body: await identity(stage) }) },
  'POST /auth-common/refresh': {
    anyone: true,
    async prepare(stage) {
      const { refresh_token } = await (await apiAs(stage.node)).post('/auth-common/auth', await identity(stage));
      return { body: { refresh_token } };
    },
  },
  'GET /auth-common/key': { anyone: true },
  'GET /auth-common/jwks': { anyone: true },
};

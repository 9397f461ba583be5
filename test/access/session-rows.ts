import { PASSWORD } from '../kit/client.ts';
import { CALLERS, SUBSCRIBER } from './stage.ts';

const AT_THE_NODE = CALLERS.filter(({ above }) => !above).map(({ name }) => name);

export const rows = {
  'POST /api/session': { also: AT_THE_NODE, prepare: () => ({ body: { user: SUBSCRIBER, password: PASSWORD } }) },
  'DELETE /api/session': { also: AT_THE_NODE },
};

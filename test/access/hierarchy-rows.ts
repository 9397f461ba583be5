import { OWN } from './stage.ts';

export const rows = {
  'GET /api/hierarchy': { role: 'auditor', lists: [], prepare: () => ({ query: `branch=${OWN}` }) },
};

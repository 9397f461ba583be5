import { rows as flowRows } from './flow-rows.ts';

export const rows = {
  'GET /api/flow-summaries': flowRows['GET /api/flows'],
  'GET /api/table-summaries': flowRows['GET /api/tables'],
  'GET /api/mars/columns': { role: 'auditor', anyBranch: true },
  'POST /api/flow-checks': flowRows['POST /api/flows'],
  'POST /api/flow-checks with a module': flowRows['POST /api/flows with a module'],
};

import { expect } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { fresh } from './api-rows.ts';

const csv = () => `address,certificate\n${fresh()},TRUE`;

/** Only so many jobs run at once. */
async function idle({ node }) {
  const api = await apiAs(node, 'admin');
  const running = async () => (await api.get('/api/jobs')).items.filter(({ state }) => state === 'running');
  await expect.poll(running, { interval: 5 }).toEqual([]);
  return api;
}

async function job(stage) {
  const { id } = await (await idle(stage)).post('/api/import?dryRun=true', csv());
  return { params: [id] };
}

/** Any administrator may start a job. It then fails for entries beyond its branch, as transfer.test.ts shows. */
const starting = (body) => ({
  role: 'administrator',
  anyBranch: true,
  prepare: (stage) => idle(stage).then(() => ({ query: 'dryRun=true', body: body() })),
});

export const rows = {
  'GET /api/export': { role: 'auditor', lists: [] },
  'GET /api/export/subscribers.csv': { role: 'auditor', lists: [] },
  'POST /api/apply': starting(() => ({ subscribers: [{ address: fresh(), certificate: true }] })),
  'POST /api/import': starting(csv),
  'GET /api/jobs': { role: 'administrator', wholeNode: true, lists: [], shows: /"actor":"admin"/, prepare: job },
  'GET /api/jobs/{id}': { role: 'administrator', wholeNode: true, hides: true, prepare: job },
};

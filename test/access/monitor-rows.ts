import { expect } from 'vitest';
import { OWN, TARGET } from './stage.ts';

/** Gives the branch a backlog, an alert and its event. */
async function stir({ node, sender }) {
  node.reload({ monitoring: { checkEveryMs: 100, historyStepMs: 1000 } });
  await sender.send(TARGET, 'text');
  await sender.sender(`${OWN}.NOBODY`).catch(() => {});
  await expect.poll(() => node.status().alerts).not.toEqual([]);
}

async function stirForHistory(stage) {
  await stir(stage);
  const { monitor } = stage.node.service;
  monitor.history.endStep(monitor.active.watched, monitor.active.ages);
}

export const rows = {
  // The test asks from loopback. Who may scrape from elsewhere is tested with the metrics.
  'GET /metrics': { anyone: true },
  'GET /api/alerts': { role: 'auditor', lists: [], prepare: stir },
  'GET /api/events': { role: 'auditor', lists: [], prepare: stir },
  'GET /api/overview': { role: 'auditor', lists: [], prepare: stir },
  'GET /api/overview of the node': { role: 'auditor', wholeNode: true, lists: [], shows: /"latency"|"node"/ },
  'GET /api/history of queues': {
    role: 'auditor',
    lists: [],
    prepare: (stage) => stirForHistory(stage).then(() => ({ query: 'kind=queue' })),
  },
  'GET /api/history': { role: 'auditor', wholeNode: true, lists: [], shows: /"points"/, prepare: stirForHistory },
  'GET /api/traffic': { role: 'auditor', wholeNode: true, lists: [], shows: /"from"/, prepare: stir },
};

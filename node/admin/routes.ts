import { z } from 'zod';
import { accountRoutes } from './account-routes.ts';
import { archiveRoutes } from './archive-routes.ts';
import { auditRoutes } from './audit-routes.ts';
import { backlogRoutes } from './backlog-routes.ts';
import { connectionRoutes } from './connection-routes.ts';
import { entryRoutes } from './entry-routes.ts';
import { flowRoutes } from './flow-routes.ts';
import { hierarchyRoutes } from './hierarchy-routes.ts';
import { journalRoutes } from './journal-routes.ts';
import { marsRoutes } from './mars-routes.ts';
import { messageRoutes } from './message-routes.ts';
import { monitorRoutes } from './monitor-routes.ts';
import { moveRoutes } from './move-routes.ts';
import { nodeRoutes } from './node-routes.ts';
import { openApiOf } from './openapi.ts';
import { replayRoutes } from './replay-routes.ts';
import { type Route, route } from './route.ts';
import { statusRoutes } from './status-routes.ts';
import { tableRoutes } from './table-routes.ts';
import { tokenRoutes } from './token-routes.ts';
import { transferRoutes } from './transfer-routes.ts';

let description: Record<string, unknown> | undefined;

/** Every route of the API. Each needs a row in the test of who may do what. */
export const ROUTES: readonly Route[] = [
  ...statusRoutes,
  ...accountRoutes,
  ...nodeRoutes,
  ...entryRoutes,
  ...hierarchyRoutes,
  ...connectionRoutes,
  ...backlogRoutes,
  ...messageRoutes,
  ...journalRoutes,
  ...auditRoutes,
  ...monitorRoutes,
  ...archiveRoutes,
  ...replayRoutes,
  ...flowRoutes,
  ...tableRoutes,
  ...tokenRoutes,
  ...transferRoutes,
  ...moveRoutes,
  ...marsRoutes,
  route({
    method: 'GET',
    path: '/api/openapi.json',
    summary: 'This description',
    access: 'anyone',
    answer: z.looseObject({}),
    handle: () => (description ??= openApiOf(ROUTES)),
  }),
];

import { z } from 'zod';
import { type Route, route } from './route.ts';

export const statusRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/status',
    summary: "The node's state, queues and links",
    access: ['auditor'],
    answer: z.looseObject({}),
    handle: ({ node }) => ({ ...node.status() }),
  }),
];

import { z } from 'zod';
import { type Grant, isUnder } from '../directory/index.ts';
import type { LinkStatus } from '../links/index.ts';
import { addressKey, isAddress } from '../message/index.ts';
import { parseDuration } from '../notation/index.ts';
import { flag, scalar, section } from '../notation/shapes.ts';
import { grantsSchema } from './account-routes.ts';
import { Authority } from './authority.ts';
import { isObject } from './documents.ts';
import { apiErrorOf } from './errors.ts';
import { type ApiRequest, type Route, route } from './route.ts';
import { type Vitals, vitalsOf, vitalsSchema } from './vitals.ts';

const TIMEOUT_MS = { usual: 5000, max: 60_000 };
/** A node gives its children a little less time than it has, so that a silent one does not hide its siblings. */
const TIMEOUT_SHARE = 0.8;

interface TreeNode {
  node: string;
  state: 'up' | 'down' | 'legacy';
  cause?: string | undefined;
  roles: Grant[];
  vitals?: Vitals | undefined;
  children: TreeNode[];
}

const treeSchema: z.ZodType<TreeNode, TreeNode> = z
  .object({
    node: z.string(),
    state: z.enum(['up', 'down', 'legacy']).describe('A legacy node is reached through MQ, and takes no requests'),
    cause: z.string().optional().describe('Why nothing more is known of it'),
    roles: grantsSchema.describe('What the caller may do there'),
    vitals: vitalsSchema.optional(),
    get children() {
      return z.array(treeSchema);
    },
  })
  .meta({ id: 'Node' });

export const nodeRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/nodes',
    summary: 'This node and the tree below it, with what the caller may do at each',
    access: ['auditor'],
    query: section({
      timeout: scalar((text) => parseDuration(text, 1, TIMEOUT_MS.max), 'string')
        .default(TIMEOUT_MS.usual)
        .describe('How long to wait for a child: 5s unless given'),
      vitals: flag.optional().describe("Adds each node's rate, backlog, links and alerts, as a map shows them"),
    }),
    answer: treeSchema,
    async handle(request) {
      const { broker, actor, query } = request;
      const branches = Authority.of(request).branches('auditor');
      const links = request.node
        .status(false)
        .links.filter(({ role }) => role === 'child')
        .filter(({ node }) => branches?.some((branch) => isUnder(node, branch) || isUnder(branch, node)) ?? true);
      const children = await Promise.all(links.map((link) => subtreeOf(request, link, query)));
      const vitals = query.vitals ? vitalsOf(request) : undefined;
      return { node: broker.directory.node.text, state: 'up' as const, roles: actor.roles, vitals, children };
    },
  }),
];

async function subtreeOf(
  request: ApiRequest,
  { node, cause }: LinkStatus,
  { timeout: timeoutMs, vitals }: { timeout: number; vitals?: boolean | undefined },
): Promise<TreeNode> {
  const unseen = (state: TreeNode['state'], why: string | undefined): TreeNode => ({
    node,
    state,
    cause: why,
    roles: [],
    children: [],
  });
  if (request.broker.directory.entries.children.get(addressKey(node))?.mq) return unseen('legacy', cause);
  try {
    const path = `/api/nodes?timeout=${Math.ceil(timeoutMs * TIMEOUT_SHARE)}ms${vitals ? '&vitals=true' : ''}`;
    const answer = await request.callBelow(node, { method: 'GET', path, timeoutMs });
    const data = isTreeOf(answer, node) ? treeSchema.safeParse(answer).data : undefined;
    return data ? { ...data, node } : unseen('up', 'Its answer cannot be read');
  } catch (failure) {
    const error = apiErrorOf(failure);
    if (!error) throw failure;
    return unseen(error.status < 500 ? 'up' : 'down', error.message);
  }
}

/** A child speaks only of its own branch. Each name is longer than the one above, which bounds the depth too. */
function isTreeOf(answer: unknown, node: string): boolean {
  const isBelow = (name: unknown): name is string =>
    typeof name === 'string' && isAddress(name) && addressKey(name).startsWith(`${addressKey(node)}.`);
  if (!isObject(answer) || !Array.isArray(answer.children)) return false;
  return answer.children.every((child) => isBelow(child?.node) && isTreeOf(child, child.node));
}

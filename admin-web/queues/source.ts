import { api, type Request, type Schemas, urlOf } from '../api/index.ts';

export type QueueName = Request<'GET /api/backlogs/{kind}/{name}'>['params'];

/** The dead letters have routes of their own, by which a branch's admin gets those of its branch. */
export const DEAD_LETTERS: QueueName = { kind: 'dead', name: 'DLQ' };

/** Reads one waiting message with its content, which the audit records. */
export async function readWaiting(
  node: string | undefined,
  params: QueueName,
  id: string,
): Promise<Schemas['Message'] | null> {
  const query = { selector: `stmq_id = '${id.replaceAll("'", "''")}'`, content: true, limit: 1 };
  const { items } = await (params.kind === 'dead'
    ? api('GET /api/dead-letters', { node, query })
    : api('GET /api/backlogs/{kind}/{name}/messages', { node, params, query }));
  return items[0] ?? null;
}

export function bodyUrlOf(node: string | undefined, params: QueueName, id: string): string {
  if (params.kind === 'dead') return urlOf('GET /api/dead-letters/{id}/body', { node, params: { id } });
  return urlOf('GET /api/backlogs/{kind}/{name}/messages/{id}/body', { node, params: { ...params, id } });
}

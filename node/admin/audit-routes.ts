import { z } from 'zod';
import type { Entries } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { parseWhole } from '../notation/index.ts';
import { scalar, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { commonBranches } from './common-roles.ts';
import { DOCUMENTED, type Documented, isObject, toDocument } from './documents.ts';
import { listKeys, next, time } from './paging.ts';
import { type Route, route } from './route.ts';

const record = z
  .strictObject({
    id: z.int(),
    at: z.iso.datetime(),
    actor: z.string(),
    action: z.string().describe('Such as subscribers.create or messages.purge'),
    target: z.string(),
    address: z.string().describe('The address concerned, which decides who may read the record'),
    details: z.looseObject({}).describe('For a change of an entry, its documents `before` and `after`'),
  })
  .meta({ id: 'AuditRecord' });

export const auditRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/audit',
    summary: 'Read who has done what, newest first',
    access: ['auditor'],
    query: section({ ...listKeys, cursor: scalar(parseWhole, 'string').optional(), since: time, until: time }),
    answer: z.strictObject({ items: z.array(record), next }),
    async handle(request) {
      const { limit, cursor, branch, ...filters } = request.query;
      const branches = commonBranches(
        Authority.of(request).scope('auditor'),
        branch ? [addressKey(branch)] : undefined,
      );
      const rows = await request.broker.store.audit({ ...filters, branches, before: cursor, limit: limit + 1 });
      const items = rows.slice(0, limit).map(({ id, at, actor, action, target, address, details }) => ({
        id: Number(id),
        at: at.toISOString(),
        actor,
        action,
        target,
        address,
        details: withDocuments(action, details),
      }));
      return { items, next: rows.length > limit ? String(items.at(-1)?.id) : undefined };
    },
  }),
];

function withDocuments(action: string, details: Readonly<Record<string, unknown>>): Record<string, unknown> {
  const collection = DOCUMENTED.find((name) => action.startsWith(`${name}.`));
  if (!collection) return details;
  const [before, after] = [details.before, details.after].map((entry) =>
    isObject(entry) ? toDocument(collection, entry as unknown as Entries[Documented]) : undefined,
  );
  return { ...details, before, after };
}

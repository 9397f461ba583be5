import { z } from 'zod';
import { flag, section } from '../notation/shapes.ts';
import { ApiError } from './errors.ts';
import { BODY_BYTES_MAX, JSON_TYPE, Reply, type Route, route } from './route.ts';
import { apply, directorySchema } from './transfer/apply.ts';
import { documentsOf, exportDirectory, toCsv } from './transfer/export.ts';
import { Jobs, jobSchema } from './transfer/jobs.ts';

const DELIMITERS = { comma: ',', semicolon: ';', tab: '\t' };

const off = (description: string): z.ZodDefault<typeof flag> => flag.default(false).describe(description);
const dryRun = off('Check it and give the changes, but make none');
const withConfig = off("Include the config file's entries");

export const transferRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/export',
    summary: "The directory in the config's shape, without secrets",
    access: ['auditor'],
    query: section({ withConfig }),
    answer: directorySchema,
    handle: async (request) => new Reply(200, JSON_TYPE, await exportDirectory(request, request.query.withConfig)),
  }),
  route({
    method: 'GET',
    path: '/api/export/subscribers.csv',
    summary: 'The subscribers as the import takes them, without secrets',
    access: ['auditor'],
    query: section({ withConfig, delimiter: z.enum(['comma', 'semicolon', 'tab']).default('comma') }),
    rawAnswer: ['text/csv'],
    async handle(request) {
      const subscribers = await documentsOf(request, 'subscribers', request.query.withConfig);
      const text = await toCsv(subscribers, DELIMITERS[request.query.delimiter]);
      return new Reply(200, { 'Content-Type': 'text/csv; charset=utf-8' }, text);
    },
  }),
  route({
    method: 'POST',
    path: '/api/apply',
    summary: 'Start a job that brings the directory to a document, all or nothing',
    access: ['administrator'],
    query: section({
      dryRun,
      prune: off('Delete the entries that the document lacks, in the collections that it has'),
      force: off('Delete even what holds messages or has dependents'),
    }),
    body: directorySchema,
    bodyBytesMax: BODY_BYTES_MAX,
    answer: jobSchema,
    statuses: [202],
    handle(request) {
      const { node, body, query } = request;
      return Jobs.of(node).start(request, 'apply', query.dryRun, (progress) => apply(request, body, query, progress));
    },
  }),
  route({
    method: 'POST',
    path: '/api/import',
    summary: 'Start a job that imports subscribers from CSV, all or nothing. Its faults have a row, letter and column',
    access: ['administrator'],
    query: section({
      dryRun,
      update: off('Change the subscribers that exist, instead of refusing their rows'),
      encoding: z.string().max(40, 'name an encoding, such as windows-1251').default('utf-8'),
    }),
    rawBody: ['text/csv'],
    bodyBytesMax: BODY_BYTES_MAX,
    answer: jobSchema,
    statuses: [202],
    async handle(request) {
      const { importSubscribers } = await import('./transfer/import.ts');
      const { node, query } = request;
      return Jobs.of(node).start(request, 'import', query.dryRun, (progress) =>
        importSubscribers(request, query, progress),
      );
    },
  }),
  route({
    method: 'GET',
    path: '/api/jobs',
    summary: 'The latest imports and applies, without their changes and faults',
    access: ['administrator'],
    answer: z.strictObject({ items: z.array(jobSchema) }),
    handle: ({ node, actor }) => ({
      items: Jobs.of(node)
        .seenBy(actor)
        .map(({ outcome, failure, ...job }) => ({
          ...job,
          outcome: outcome && { ...outcome, changes: [] },
          failure: failure && { ...failure, problems: undefined },
        })),
    }),
  }),
  route({
    method: 'GET',
    path: '/api/jobs/{id}',
    summary: 'The progress or the outcome of an import or apply',
    access: ['administrator'],
    params: z.strictObject({ id: z.string() }),
    answer: jobSchema,
    handle({ node, actor, params }) {
      const job = Jobs.of(node)
        .seenBy(actor)
        .find(({ id }) => id === params.id);
      if (job) return job;
      throw new ApiError(404, 'There is no such job. A restart forgets them; the audit shows what was stored');
    },
  }),
];

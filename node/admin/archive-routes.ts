import { z } from 'zod';
import { type Criteria, EXPORT_COURSE, exportFile, type Found, type Reading, restoreFile } from '../archive/index.ts';
import { BYTE_ORDER_MARK, csvRow } from '../config/csv/index.ts';
import { archiveKeep } from '../config/index.ts';
import { scalar, section } from '../notation/shapes.ts';
import { type Mark, parseMessageId } from '../store/index.ts';
import {
  type ArchivedMessage,
  archivedSchema,
  auditArchive,
  auditRead,
  criteriaOf,
  departure,
  describe,
  isWithin,
  selectionSchema,
  shownRecipients,
} from './archived.ts';
import { Authority, checkStillHolds } from './authority.ts';
import { ApiError } from './errors.ts';
import { attachment, contentOf, download, messageSchema } from './messages.ts';
import { limitUpTo, next } from './paging.ts';
import { type ApiRequest, Reply, type Route, route } from './route.ts';

const RESTORED_KEEP_MS = 30 * 86_400_000;
/** The largest message, in base64, must fit. */
const RESTORE_BYTES_MAX = 144 * 2 ** 20;
const FILE_TYPE = 'application/x-ndjson';
const COLUMNS = Object.keys(archivedSchema.shape) as (keyof ArchivedMessage)[];

const mark = scalar((text): Mark => {
  const [, at, number] = /^(\d{1,16})\.(\d{1,16})$/.exec(text) ?? [];
  if (!Number.isSafeInteger(Number(at)) || !Number.isSafeInteger(Number(number)))
    throw new Error('give the "next" of the page before');
  return { at: Number(at), number: Number(number) };
}, 'string');

const params = section({ id: z.string() });
const moment = z.iso.datetime().optional();

const searching = route({
  method: 'GET',
  path: '/api/archived/messages',
  summary: 'Search the archive. A page comes within about a second, and may be short or empty while it has a next',
  access: ['auditor'],
  query: selectionSchema.extend({
    order: z.enum(['newest', 'oldest']).default('newest').describe('Which come first'),
    limit: limitUpTo(1000, 100),
    cursor: mark.optional(),
  }),
  answer: z.strictObject({
    items: z.array(archivedSchema),
    next,
    progress: z.strictObject({
      reached: moment.describe('The time up to which the archive has been searched'),
      examined: z.int().describe('The messages read for this page'),
      remaining: z.int().describe('At most this many are still to be read'),
    }),
  }),
  async handle(request) {
    const { order, limit, cursor, ...selection } = request.query;
    const criteria = criteriaOf(request, selection, 'auditor', false);
    // Each page, as anyone can make up a cursor.
    if (criteria.text !== undefined) await auditArchive(request, 'search', criteria, { cursor });
    const course = { newestFirst: order === 'newest', after: cursor, limit, signal: departure(request) };
    const page = await request.active.archive.search(criteria, course, (found) => describe(criteria, found));
    const { items, next, examined, remaining } = page;
    const progress = { reached: next && new Date(next.at).toISOString(), examined, remaining };
    return { items, next: next && `${next.at}.${next.number}`, progress };
  },
});

const fetching = [
  route({
    method: 'GET',
    path: '/api/archived/messages/{id}',
    summary: 'Read one archived message: its envelope, and with the right to read bodies its properties and body',
    access: ['auditor'],
    params,
    answer: archivedSchema.extend({ content: messageSchema.shape.content }),
    async handle(request) {
      const criteria = criteriaOf(request, request.params, 'auditor', false);
      const found = await find(request, criteria);
      const readable = { branches: Authority.of(request).scope('readBodies') };
      const ends = [found.pin.label.fields.from, ...found.pin.recipients.list];
      if (!ends.some((end) => isWithin(criteria, end) && isWithin(readable, end))) return describe(criteria, found);
      await auditRead(request, criteria, found);
      return { ...describe(criteria, found), content: await contentOf(request.broker, shown(found)) };
    },
  }),
  route({
    method: 'GET',
    path: '/api/archived/messages/{id}/body',
    summary: 'Download the body of an archived message. It takes the right to read bodies',
    access: ['auditor'],
    params,
    rawAnswer: ['application/octet-stream'],
    async handle(request) {
      const { archive, broker } = request.active;
      const criteria = criteriaOf(request, request.params, 'auditor', true);
      const found = await find(request, criteria);
      await auditRead(request, criteria, found);
      if (!found.content.blob) return download(broker, shown(found));
      archive.checkRoom('download');
      return attachment(
        archive.stream('download', departure(request), async function* (reading) {
          const large = await reading.largeBody(found);
          if (large) yield* large.chunks();
          else yield (await download(broker, shown({ ...found, content: await reading.whole(found) }))).body as Buffer;
        }),
      );
    },
  }),
];

const transferring = [
  route({
    method: 'GET',
    path: '/api/archived/export',
    summary: 'Export a selection, oldest first: as a file that can be restored, or its envelopes as CSV',
    access: ['auditor'],
    query: selectionSchema.extend({
      format: z.enum(['archive', 'csv']).default('archive').describe('`archive` takes the right to read bodies'),
      delimiter: z.enum([',', ';', '\t']).default(','),
    }),
    rawAnswer: [FILE_TYPE, 'text/csv'],
    async handle(request) {
      const { archive, broker } = request.active;
      const { format, delimiter, ...selection } = request.query;
      const asked = criteriaOf(request, selection, 'auditor', format === 'archive');
      const criteria = { ...asked, untilMs: asked.untilMs ?? Date.now() + 1 };
      archive.checkRoom('export');
      await auditArchive(request, 'export', criteria, { format });
      await broker.store.archived();
      const body = archive.stream('export', departure(request), (reading) =>
        format === 'csv'
          ? exportCsv(reading, criteria, delimiter)
          : exportFile(reading, criteria, broker.directory.node.text, (pin) => shownRecipients(criteria, pin)),
      );
      const type = format === 'csv' ? 'text/csv; charset=utf-8' : FILE_TYPE;
      return new Reply(200, { 'Content-Type': type, 'Content-Disposition': 'attachment' }, whileAllowed(request, body));
    },
  }),
  route({
    method: 'POST',
    path: '/api/archived/restore',
    summary:
      'Add the messages of an exported file that the archive lacks. For an administrator of the whole node who may read bodies',
    access: ['administrator'],
    query: section({ keep: archiveKeep.optional().describe('How long from now they are kept: 30d unless given') }),
    rawBody: [FILE_TYPE],
    bodyBytesMax: RESTORE_BYTES_MAX,
    answer: z.strictObject({ messages: z.int(), restored: z.int(), keptUntil: z.iso.datetime() }),
    async handle(request) {
      const { store, directory } = request.broker;
      for (const need of ['administrator', 'readBodies'] as const)
        Authority.of(request).require(need, directory.node.text);
      const keptUntil = new Date(Date.now() + (request.query.keep ?? RESTORED_KEEP_MS));
      const audit = (messages: number): Promise<void> => auditArchive(request, 'restore', {}, { messages, keptUntil });
      const counts = await restoreFile(store, request.bytes, keptUntil.getTime(), audit);
      return { ...counts, keptUntil: keptUntil.toISOString() };
    },
  }),
];

const summary = route({
  method: 'GET',
  path: '/api/archived',
  summary: "Tell how much the archive holds. For the whole node's auditors",
  access: ['auditor'],
  answer: z.strictObject({ messages: z.int(), diskBytes: z.int(), oldest: moment, newest: moment }),
  async handle(request) {
    const { archive, broker } = request.active;
    Authority.of(request).require('auditor', broker.directory.node.text);
    await broker.store.archived();
    const { oldestMs, newestMs, ...sizes } = await archive.read('search', departure(request), ({ reader }) =>
      reader.summary(),
    );
    const [oldest, newest] = [oldestMs, newestMs].map((ms) => (ms === null ? undefined : new Date(ms).toISOString()));
    return { ...sizes, oldest, newest };
  },
});

export const archiveRoutes: readonly Route[] = [summary, searching, ...fetching, ...transferring];

/** One outside the actor's branches is not told from one that is not there. Of two, the later has borrowed the id. */
async function find(request: ApiRequest, criteria: Criteria): Promise<Found> {
  const { archive, broker } = request.active;
  if (!parseMessageId(criteria.id ?? ''))
    throw new ApiError(400, 'That is no stmq_id; search by messageId for the id that a sender gave');
  let after: Mark | undefined;
  do {
    const course = { newestFirst: false, after, limit: 1, signal: departure(request) };
    const { items, next } = await archive.search(criteria, course, (found) => found);
    if (items[0]) return items[0];
    after = next;
  } while (after);
  throw new ApiError(404, `The archive of ${broker.directory.node.text} has no message ${criteria.id}`);
}

/** An export may take hours. */
async function* whileAllowed({ node, actor }: ApiRequest, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    checkStillHolds(node, actor);
    yield chunk;
  }
}

function shown({ pin: { label, counter }, content }: Found): Parameters<typeof download>[1] {
  return { delivery: { entry: { label, counter, to: '' }, count: 0 }, content };
}

async function* exportCsv(reading: Reading, criteria: Criteria, delimiter: string): AsyncGenerator<Buffer> {
  yield Buffer.from(BYTE_ORDER_MARK + csvRow(COLUMNS, delimiter));
  for await (const { found } of reading.batches(criteria, EXPORT_COURSE)) {
    const rows = found.map((each) => {
      const message = describe(criteria, each);
      const cells = COLUMNS.map((column) => [message[column] ?? ''].flat().join(' '));
      return csvRow(cells, delimiter);
    });
    if (rows.length > 0) yield Buffer.from(rows.join(''));
  }
}

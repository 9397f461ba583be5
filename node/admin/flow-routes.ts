import { z } from 'zod';
import { type FlowDefinition, putting, type TableDefinition, type TriggerDefinition } from '../directory/index.ts';
import {
  causeOf,
  impulseKeys,
  sampleSchema,
  startFlow,
  type Trial,
  trialSchema,
  tryFlow,
  type Version,
} from '../flows/index.ts';
import { MARS_TABLES } from '../flows/mars/index.ts';
import { addressKey, attempt, Refusal } from '../message/index.ts';
import { parseWhole } from '../notation/index.ts';
import { address, scalar, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { applyChanges } from './changes.ts';
import { READ_ONLY, toDocument } from './documents.ts';
import { EntryStore } from './entries.ts';
import { ApiError } from './errors.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';

const TRIALS_AT_ONCE_MAX = 4;

const ofFlow = section({ address });
const ofVersion = section({ address, version: scalar((text) => parseWhole(text)) });
const document = z.record(z.string(), z.unknown());
const version = z.object({ version: z.int(), at: z.string() });
const listed = {
  owner: z.string().optional(),
  fromConfig: READ_ONLY.fromConfig,
  effectiveState: READ_ONLY.effectiveState,
};
const flowStatus = z.object({
  version: z.int(),
  waiting: z.int(),
  taken: z.int(),
  sent: z.int(),
  dropped: z.int(),
  failed: z.int(),
  hindrance: z.string().optional(),
  nextStart: z.iso.datetime().optional().describe('By its schedules'),
  lastFault: z.object({ at: z.string(), reason: z.string() }).optional(),
});

type Listed<Entry> = Entry & z.output<z.ZodObject<typeof listed>>;

let trials = 0;

async function asTrial<Result>(run: () => Promise<Result>): Promise<Result> {
  if (trials >= TRIALS_AT_ONCE_MAX) throw new ApiError(409, `${trials} tests of flows are running; try again`);
  trials++;
  try {
    return await run();
  } finally {
    trials--;
  }
}

function statusOf(request: ApiRequest, address: string): z.output<typeof flowStatus> {
  const key = addressKey(address);
  const { version = 0 } = versionsOf(request, key).at(-1) ?? {};
  const { taken = 0, sent = 0, dropped = 0, failed = 0, ...rest } = request.active.flows.tallies.get(key) ?? {};
  const nextMs = request.active.flows.triggers.nextMs(key);
  return {
    version,
    nextStart: nextMs === undefined ? undefined : new Date(nextMs).toISOString(),
    waiting: request.broker.queue('flow', key).stored.messages,
    taken,
    sent,
    dropped,
    failed,
    ...rest,
  };
}

function versionsOf(request: ApiRequest, name: string): readonly Version[] {
  new EntryStore(request, 'flows').existing(name);
  return request.active.flows.versions.of(addressKey(name));
}

function versionOf(request: ApiRequest<z.output<typeof ofVersion>>): Version {
  const { address, version } = request.params;
  const all = versionsOf(request, address);
  const found = all.find((each) => each.version === version);
  if (found) return found;
  throw new ApiError(404, `${address} keeps the versions ${all[0]?.version} to ${all.at(-1)?.version}`);
}

/** A trial runs the flow's code and reads its tables, so it takes all that storing the flow does. */
async function trialOf(
  request: ApiRequest,
  flow: FlowDefinition,
  sample: z.output<typeof sampleSchema>,
): Promise<Trial> {
  const authority = Authority.of(request);
  const denied = authority.problems(putting('flows', flow));
  if (denied.length > 0) throw ApiError.of(403, denied);
  const { tables } = request.broker.directory.entries;
  const seen = (key: string): TableDefinition | undefined =>
    authority.sees({ collection: 'tables', key }) ? tables.get(key) : undefined;
  return asTrial(() =>
    tryFlow(flow, sample, seen).catch((error) => {
      throw ApiError.of(400, [{ path: ['flow'], text: causeOf(error) }]);
    }),
  );
}

async function startByOperator(
  request: ApiRequest<z.output<typeof ofFlow>, unknown, Pick<TriggerDefinition, keyof typeof impulseKeys>>,
): Promise<{ id: string }> {
  const { broker, actor, params, body } = request;
  const address = addressKey(params.address);
  Authority.of(request).require('operator', address);
  const flow = new EntryStore(request, 'flows').existing(params.address) as FlowDefinition;
  const own = flow.triggers?.find(({ on }) => on === 'operator');
  const trigger = own ?? (Object.keys(body).length === 0 ? flow.triggers?.[0] : undefined);
  if (!trigger) throw new ApiError(409, `${flow.address} takes no message from an operator; give it "on: operator"`);
  const properties = { ...trigger.properties, ...body.properties };
  const impulse = { ...trigger, ...body, properties, cause: 'operator', timeMs: Date.now(), by: actor.name } as const;
  const id = attempt(() => startFlow(broker, flow, impulse));
  if (id instanceof Refusal) throw new ApiError(409, id.message);
  const { committer } = broker.store;
  committer.audit({ actor: actor.name, action: 'flows.start', target: flow.address, address, details: { id } });
  await broker.store.guard(committer.flushed());
  return { id };
}

export const flowRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/flows/{address}/status',
    summary: 'Read what a flow has done since the node became active, and why it waits',
    access: ['auditor'],
    params: ofFlow,
    answer: flowStatus,
    handle: (request) => statusOf(request, request.params.address),
  }),
  route({
    method: 'GET',
    path: '/api/flow-summaries',
    summary: 'List the flows with their status, and without their settings and files',
    access: ['auditor'],
    query: section(listKeys),
    answer: pageSchema(flowStatus.extend({ address: z.string(), steps: z.array(z.string()), ...listed })),
    handle(request) {
      const page = new EntryStore(request, 'flows').list(request.query);
      const items = (page.items as readonly unknown[] as Listed<FlowDefinition>[]).map(
        ({ address, steps, owner, fromConfig, effectiveState }) => ({
          ...statusOf(request, address),
          address,
          steps: steps.map((step) => (typeof step === 'string' ? step : Object.keys(step as object).join())),
          owner,
          fromConfig,
          effectiveState,
        }),
      );
      return { ...page, items };
    },
  }),
  route({
    method: 'GET',
    path: '/api/table-summaries',
    summary: 'List the tables without their rows',
    access: ['auditor'],
    query: section(listKeys),
    answer: pageSchema(z.object({ rows: z.int(), name: z.string(), key: z.array(z.string()), ...listed })),
    handle(request) {
      const page = new EntryStore(request, 'tables').list(request.query);
      const items = (page.items as readonly unknown[] as Listed<TableDefinition>[]).map(
        ({ name, key, rows, owner, fromConfig }) => ({ name, key: [...key], rows: rows.length, owner, fromConfig }),
      );
      return { ...page, items };
    },
  }),
  route({
    method: 'GET',
    path: '/api/mars/columns',
    summary: 'The key and the columns of each MARS table',
    access: ['auditor'],
    answer: z.record(
      z.string(),
      z.object({
        key: z.array(z.string()),
        columns: z.array(z.object({ name: z.string(), titles: z.array(z.string()), isRequired: z.boolean() })),
      }),
    ),
    handle: () =>
      Object.fromEntries(
        Object.entries(MARS_TABLES).map(([table, { key, columns }]) => [
          table,
          { key, columns: columns.map(({ name, titles, isRequired }) => ({ name, titles, isRequired })) },
        ]),
      ),
  }),
  route({
    method: 'POST',
    path: '/api/flow-checks',
    summary: 'Check and compile a flow as storing it would, but change nothing',
    access: ['administrator'],
    body: document.describe('A flow as PUT takes it'),
    async handle(request) {
      const flow = new EntryStore(request, 'flows').read(request.body) as FlowDefinition;
      await asTrial(() => applyChanges(request, [putting('flows', flow)], { dryRun: true }));
    },
  }),
  route({
    method: 'POST',
    path: '/api/flows/{address}/start',
    summary: 'Start a flow that has triggers. Only one with `on: operator` takes a message of your own',
    access: ['operator'],
    params: ofFlow,
    body: section(impulseKeys).default({}),
    answer: z.object({ id: z.string().describe('Of the message that starts it') }),
    handle: startByOperator,
  }),
  route({
    method: 'GET',
    path: '/api/flows/{address}/versions',
    summary: 'List the versions of a flow that are kept, the latest first',
    access: ['auditor'],
    params: ofFlow,
    answer: z.object({ items: z.array(version.extend({ steps: z.int() })) }),
    handle: (request) => ({
      items: versionsOf(request, request.params.address)
        .map(({ version, at, flow }) => ({ version, at, steps: flow.steps.length }))
        .reverse(),
    }),
  }),
  route({
    method: 'GET',
    path: '/api/flows/{address}/versions/{version}',
    summary: 'Read one version of a flow',
    access: ['auditor'],
    params: ofVersion,
    answer: version.extend({ flow: document }),
    handle(request) {
      const found = versionOf(request);
      return { ...found, flow: toDocument('flows', found.flow) };
    },
  }),
  route({
    method: 'POST',
    path: '/api/flows/{address}/versions/{version}/restore',
    summary: 'Go back to a version of a flow, which makes a new one',
    access: ['administrator'],
    params: ofVersion,
    answer: version,
    async handle(request) {
      const { address } = request.params;
      const { flow } = versionOf(request);
      const store = new EntryStore(request, 'flows');
      await store.change(address, (before) => store.existing(address, before) && flow);
      const { version, at } = versionsOf(request, address).at(-1) as Version;
      return { version, at };
    },
  }),
  route({
    method: 'POST',
    path: '/api/flow-tests',
    summary: "Run a sample through a flow, and give each step's result. Nothing is stored or sent",
    access: ['administrator'],
    body: section({
      flow: z.union([z.string(), document]).describe("A flow's address, or a flow as PUT takes it"),
      sample: sampleSchema,
    }),
    answer: trialSchema,
    handle(request) {
      const { flow, sample } = request.body;
      const store = new EntryStore(request, 'flows');
      return trialOf(
        request,
        (typeof flow === 'string' ? store.existing(flow) : store.read(flow)) as FlowDefinition,
        sample,
      );
    },
  }),
];

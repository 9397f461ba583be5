import { z } from 'zod';
import { entrySchemas } from '../config/index.ts';
import { COLLECTIONS, type Entries, nameOf } from '../directory/index.ts';
import { address, flag, section } from '../notation/shapes.ts';
import { DOCUMENTED, type Documented, mergePatch, READ_ONLY, shapesOf, toDocument } from './documents.ts';
import { EntryStore, effectiveState } from './entries.ts';
import { ApiError } from './errors.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type ApiRequest, type Caller, type Reply, type Route, route } from './route.ts';

type Shapes = ReturnType<typeof shapesOf>;

/** The paths and the callers of one collection's routes. */
interface Frame extends Shapes {
  readonly collection: Documented;
  readonly noun: string;
  readonly all: string;
  readonly one: string;
  readonly params: z.ZodType<string>;
  readonly callers: readonly Caller[];
}

const state = section({ ...entrySchemas.states.shape, state: z.enum(['active', 'held', 'suspended', 'test']) }).extend(
  READ_ONLY,
);
const stateShown = state.meta({ id: 'State' });
const stateTaken = state.partial({ address: true, fromConfig: true }).meta({ id: 'StateInput' });

function frameOf(collection: Documented): Frame {
  const { field, noun } = COLLECTIONS[collection];
  return {
    ...shapesOf(
      collection,
      noun.replace(/^./, (first) => first.toUpperCase()),
    ),
    collection,
    noun,
    all: `/api/${collection}`,
    one: `/api/${collection}/{${field}}`,
    params: section({ [field]: field === 'name' ? z.string() : address }).transform((given) => given[field] as string),
    callers: collection === 'subscribers' ? ['subscriber'] : [],
  };
}

function readingRoutes({ collection, noun, all, one, params, callers, shown }: Frame): Route[] {
  const access = ['auditor', ...callers] as const;
  return [
    route({
      method: 'GET',
      path: all,
      summary: `List the ${collection}`,
      access,
      query: section(listKeys),
      answer: pageSchema(shown),
      handle: (request) => new EntryStore(request, collection).list(request.query),
    }),
    route({
      method: 'GET',
      path: one,
      summary: `Read one ${noun}. Its ETag can go into the If-Match of a change`,
      access,
      params,
      answer: shown,
      handle(request) {
        const store = new EntryStore(request, collection);
        return store.reply(200, store.existing(request.params));
      },
    }),
  ];
}

function puttingRoutes({ collection, noun, all, one, params, callers, shown, taken, patch }: Frame): Route[] {
  const common = { access: ['administrator', ...callers], body: z.unknown(), answer: shown } as const;
  type Entry = Entries[Documented];
  const put = async (store: EntryStore, name: string, successor: (before?: Entry) => Entry): Promise<Reply> => {
    const { before, after } = await store.change(name, successor);
    return store.reply(before ? 200 : 201, after as Entry);
  };
  return [
    route({
      ...common,
      method: 'POST',
      path: all,
      summary: `Create one ${noun}`,
      bodyShape: taken,
      statuses: [201],
      handle(request) {
        const store = new EntryStore(request, collection);
        const entry = store.read(request.body);
        const name = nameOf(collection, entry);
        return put(store, name, (before) => {
          if (before) throw new ApiError(409, `The ${noun} ${name} exists already; PUT replaces it`);
          return entry;
        });
      },
    }),
    route({
      ...common,
      method: 'PUT',
      path: one,
      summary: `Replace or create one ${noun}. A secret that is left out is kept`,
      params,
      bodyShape: taken,
      statuses: [200, 201],
      handle(request) {
        const store = new EntryStore(request, collection);
        return put(store, request.params, (before) => store.read(request.body, request.params, before));
      },
    }),
    route({
      ...common,
      method: 'PATCH',
      path: one,
      summary: `Change some keys of one ${noun}, as a JSON merge patch`,
      params,
      bodyShape: patch,
      handle(request) {
        const { params: name, body } = request;
        const store = new EntryStore(request, collection);
        return put(store, name, (before) =>
          store.read(mergePatch(toDocument(collection, store.existing(name, before)), body), name, before),
        );
      },
    }),
  ];
}

function deletingRoute({ collection, noun, one, params, callers }: Frame): Route {
  return route({
    method: 'DELETE',
    path: one,
    summary: `Delete one ${noun}`,
    access: ['administrator', ...callers],
    params,
    query: section({
      force: flag.optional().describe('Also remove what depends on it, and make dead letters of its messages'),
    }),
    async handle(request) {
      const { params: name, query } = request;
      const store = new EntryStore(request, collection);
      await store.change(name, (before) => void store.existing(name, before), query.force);
    },
  });
}

/** An address with no entry is active. */
function stateOf(request: ApiRequest, name: string): z.input<typeof state> {
  const store = new EntryStore(request, 'states');
  const entry = store.find(name);
  if (entry) return store.view(entry) as z.input<typeof state>;
  return { address: name, state: 'active', fromConfig: false, effectiveState: effectiveState(request.broker, name) };
}

const stateRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/states',
    summary: 'List the addresses and branches whose state is set',
    access: ['auditor'],
    query: section(listKeys),
    answer: pageSchema(stateShown as z.ZodType),
    handle: (request) => new EntryStore(request, 'states').list(request.query),
  }),
  route({
    method: 'GET',
    path: '/api/states/{address}',
    summary: 'Read the state of an address or a branch',
    access: ['auditor'],
    params: section({ address }),
    answer: stateShown,
    handle: (request) => stateOf(request, request.params.address),
  }),
  route({
    method: 'PUT',
    path: '/api/states/{address}',
    summary: 'Set the state of an address or a branch, be its entry from the config',
    access: ['operator'],
    params: section({ address }),
    body: stateTaken,
    answer: stateShown,
    async handle(request) {
      const { params, body } = request;
      const store = new EntryStore(request, 'states');
      const entry = store.read({ ...body, state: body.state === 'active' ? 'held' : body.state }, params.address);
      await store.change(params.address, () => (body.state === 'active' ? undefined : entry));
      return stateOf(request, params.address);
    },
  }),
];

export const entryRoutes: readonly Route[] = [
  ...DOCUMENTED.filter((collection) => collection !== 'states')
    .map(frameOf)
    .flatMap((frame) => [...readingRoutes(frame), ...puttingRoutes(frame), deletingRoute(frame)]),
  ...stateRoutes,
];

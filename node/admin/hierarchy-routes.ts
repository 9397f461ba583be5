import { z } from 'zod';
import { type Directory, type Entries, isUnder, localAddress, nameOf } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { address, section } from '../notation/shapes.ts';
import { Authority } from './authority.ts';
import { effectiveState } from './entries.ts';
import { pageOf } from './listing.ts';
import { listKeys, pageSchema } from './paging.ts';
import { type ApiRequest, type Route, route } from './route.ts';

/** Those whose entries have a place among the addresses. */
const PLACED = ['subscribers', 'children', 'groups', 'aliases', 'routes', 'flows', 'queues', 'topics'] as const;
type Placed = (typeof PLACED)[number];

const placeSchema = z
  .strictObject({
    address: z.string(),
    entry: z
      .strictObject({
        collection: z.enum(PLACED),
        name: z.string(),
        fromConfig: z.boolean(),
        owner: z.string().optional(),
      })
      .optional()
      .describe('What has this very address. A mere branch has none'),
    entries: z.int().describe('Of all kinds below it'),
    subscribers: z.int().describe('Below it'),
    messages: z.int().describe("In the subscribers' and local queues at and below it"),
    effectiveState: z.enum(['active', 'held', 'suspended', 'test']),
  })
  .meta({ id: 'Place' });

interface Tally {
  readonly key: string;
  own?: { readonly collection: Placed; readonly key: string };
  entries: number;
  subscribers: number;
  messages: number;
}

interface Survey {
  readonly whole: Tally;
  readonly level: Tally[];
}

export const hierarchyRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/hierarchy',
    summary: "List one level of the addresses in this node's directory, with counts of what lies below each",
    access: ['auditor'],
    query: section({
      ...listKeys,
      branch: address.optional().describe('Whose next level to list. Without it, the first names'),
      search: listKeys.search.describe('Lists the entries at any depth with this in their name, login or owner'),
    }),
    answer: pageSchema(placeSchema).extend({
      branch: placeSchema.optional().describe('The branch itself, on the first page'),
    }),
    handle(request) {
      const { branch, search, ...paging } = request.query;
      const key = addressKey(branch ?? '');
      let surveyed: Survey | undefined;
      const look = (): Survey => (surveyed ??= survey(request, key, search?.toLowerCase()));
      const page = pageOf(request, paging, {
        name: JSON.stringify(['hierarchy', key, search]),
        all: () => look().level,
        has: () => true,
        key: orderOf,
        addresses: () => [],
        texts: () => [],
      });
      const items = page.items.map((tally) => placeOf(request, tally));
      const isFirst = paging.cursor === undefined;
      return { ...page, items, branch: branch !== undefined && isFirst ? placeOf(request, look().whole) : undefined };
    },
  }),
];

/** Counts only what the actor may see, so that a branch above its own tells it nothing of the others. */
function survey(request: ApiRequest, branch: string, search: string | undefined): Survey {
  const { directory, queues } = request.broker;
  const visible = Authority.of(request).branches('auditor');
  const prefix = branch && `${branch}.`;
  const whole = emptyTally(branch);
  const level = new Map<string, Tally>();
  for (const collection of PLACED) {
    const queueKind = collection === 'subscribers' ? 'subscriber' : collection === 'queues' && 'queue';
    for (const [key, entry] of directory.entries[collection]) {
      const at = addressOf(directory, collection, key);
      if (at !== branch && !at.startsWith(prefix)) continue;
      if (visible && !visible.some((each) => isUnder(at, each))) continue;
      const messages = (queueKind && queues.get(`${queueKind} ${key}`)?.stored.messages) || 0;
      count(whole, at, collection, key, messages);
      if (search ? !mentions(key, entry, search) : at === branch) continue;
      const end = search ? -1 : at.indexOf('.', prefix.length);
      const twig = end < 0 ? at : at.slice(0, end);
      if (!level.has(twig)) level.set(twig, emptyTally(twig));
      count(level.get(twig) as Tally, at, collection, key, messages);
    }
  }
  return { whole, level: [...level.values()] };
}

/** Puts ST2 before ST10. The key itself follows, as ST01 and ST1 are two addresses. */
function orderOf({ key }: Tally): string {
  return `${key.replace(/\d+/g, (digits) => digits.padStart(10, '0'))} ${key}`;
}

function addressOf({ node }: Directory, collection: Placed, key: string): string {
  return collection === 'queues' || collection === 'topics' ? addressKey(localAddress(key, node)) : key;
}

function emptyTally(key: string): Tally {
  return { key, entries: 0, subscribers: 0, messages: 0 };
}

function count(tally: Tally, at: string, collection: Placed, key: string, messages: number): void {
  tally.messages += messages;
  if (at === tally.key) tally.own ??= { collection, key };
  else {
    tally.entries++;
    if (collection === 'subscribers') tally.subscribers++;
  }
}

function mentions(key: string, entry: Entries[Placed], search: string): boolean {
  const { owner, login } = entry as Partial<Entries['subscribers']>;
  return [key, owner, login].some((text) => text?.toLowerCase().includes(search));
}

function placeOf(request: ApiRequest, { key, own, ...counts }: Tally): z.input<typeof placeSchema> {
  const { broker } = request;
  const entry = own && broker.directory.entries[own.collection].get(own.key);
  return {
    address: key,
    entry: entry && {
      collection: own.collection,
      name: nameOf(own.collection, entry),
      fromConfig: broker.registry.isFromConfig(own.collection, own.key),
      owner: 'owner' in entry ? entry.owner : undefined,
    },
    ...counts,
    effectiveState: Authority.of(request).over('auditor', key) ? effectiveState(broker, key) : 'active',
  };
}

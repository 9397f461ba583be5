import type { Broker } from '../broker/index.ts';
import { isUnder } from '../directory/index.ts';
import { type ListQuery, PAGE_MAX } from './paging.ts';
import type { ApiRequest } from './route.ts';

const WALKS_MAX = 8;
const WALK_MS = 30_000;

export interface Page<Item> {
  readonly items: Item[];
  readonly total: number;
  readonly next: string | undefined;
}

/** How a list sees its items. */
export interface Listing<Item> {
  /** With the query and the actor, it tells the list from all others. */
  readonly name: string;
  all(): Iterable<Item>;
  /** Whether the item belongs to the list now, and the actor may see it. It may come from an earlier `all`. */
  has(item: Item): boolean;
  /** Unique, and the order of the list. A cursor is one, so a change between two pages skips and repeats nothing. */
  key(item: Item): string;
  addresses(item: Item): readonly string[];
  texts(item: Item): readonly (string | undefined)[];
}

interface Keyed<Item> {
  readonly key: string;
  readonly item: Item;
}

/** The sorted items of a list whose keys come `after` one. */
interface Walk<Item> {
  readonly after: string;
  readonly items: readonly Keyed<Item>[];
  readonly total: number;
}

/** Kept from a long list's second page on, since to go through all of it for each page would take quadratic time. */
class Walks {
  private readonly kept = new Map<string, { readonly walk: Walk<unknown>; readonly timer: NodeJS.Timeout }>();

  get hasRoom(): boolean {
    return this.kept.size < WALKS_MAX;
  }

  get<Item>(name: string): Walk<Item> | undefined {
    return this.kept.get(name)?.walk as Walk<Item> | undefined;
  }

  keep(name: string, walk: Walk<unknown>): void {
    this.kept.set(name, { walk, timer: setTimeout(() => this.end(name), WALK_MS).unref() });
  }

  end(name: string): void {
    clearTimeout(this.kept.get(name)?.timer);
    this.kept.delete(name);
  }
}

const walksOf = new WeakMap<Broker, Walks>();

/** Every item that is there from the first page to the last is on one. One that comes meanwhile may be on none. */
export function pageOf<Item>(
  { actor, broker }: Pick<ApiRequest, 'actor' | 'broker'>,
  { limit, cursor, ...filters }: ListQuery,
  listing: Listing<Item>,
): Page<Item> {
  const walks = walksOf.get(broker) ?? new Walks();
  walksOf.set(broker, walks);
  const name = JSON.stringify([listing.name, filters, actor.kind, actor.name, actor.roles]);
  const after = Buffer.from(cursor ?? '', 'base64url').toString();
  const matches = matcherOf(listing, filters);
  let walk = walks.get<Item>(name);
  // A first page comes before every walk, so it ends the one that is older than itself.
  if (!walk || after < walk.after) {
    walks.end(name);
    const goesOn = after !== '' && walks.hasRoom;
    walk = gather(listing, matches, after, goesOn ? Number.POSITIVE_INFINITY : limit + 1);
    if (goesOn && walk.total > PAGE_MAX) walks.keep(name, walk);
  }
  const found: Keyed<Item>[] = [];
  for (let place = placeAfter(walk.items, after); place < walk.items.length && found.length <= limit; place++) {
    const keyed = walk.items[place] as Keyed<Item>;
    if (matches(keyed.item)) found.push(keyed);
  }
  const last = found.length > limit ? found[limit - 1] : undefined;
  if (!last) walks.end(name);
  return {
    items: found.slice(0, limit).map(({ item }) => item),
    total: walk.total,
    next: last && Buffer.from(last.key).toString('base64url'),
  };
}

function matcherOf<Item>(listing: Listing<Item>, query: Pick<ListQuery, 'branch' | 'search'>): (item: Item) => boolean {
  const { branch } = query;
  const search = query.search?.toLowerCase();
  return (item) =>
    listing.has(item) &&
    (!branch || listing.addresses(item).some((each) => isUnder(each, branch))) &&
    (!search || listing.texts(item).some((text) => text?.toLowerCase().includes(search)));
}

/** Keeps the `count` least keys, since to sort a whole directory would take most of a first page's time. */
function gather<Item>(
  listing: Listing<Item>,
  matches: (item: Item) => boolean,
  after: string,
  count: number,
): Walk<Item> {
  const least = (all: Keyed<Item>[]): Keyed<Item>[] =>
    all.sort((one, other) => (one.key < other.key ? -1 : 1)).slice(0, count);
  let items: Keyed<Item>[] = [];
  let ceiling: string | undefined;
  let total = 0;
  for (const item of listing.all()) {
    if (!matches(item)) continue;
    total++;
    const key = listing.key(item);
    if (key <= after || (ceiling !== undefined && key > ceiling)) continue;
    if (items.push({ key, item }) < 2 * count) continue;
    items = least(items);
    ceiling = items.at(-1)?.key;
  }
  return { after, items: least(items), total };
}

function placeAfter(sorted: readonly Keyed<unknown>[], key: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as Keyed<unknown>).key <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

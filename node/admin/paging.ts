import { z } from 'zod';
import { isUnder } from '../directory/index.ts';
import { parseWhole } from '../notation/index.ts';
import { address, scalar } from '../notation/shapes.ts';

const PAGE_DEFAULT = 100;
const PAGE_MAX = 1000;
const SEARCH_LENGTH_MAX = 255;

export interface Page<Item> {
  readonly items: Item[];
  readonly total: number;
  readonly next: string | undefined;
}

export const cursor = z.string().optional().describe('The `next` of the page before');

export function limitUpTo(max: number, usual: number): z.ZodType<number> {
  return scalar((text) => parseWhole(text, 1, max))
    .default(usual)
    .describe(`Items on a page: ${usual} unless given, and at most ${max}`);
}

export const time = z
  .union([z.iso.datetime({ offset: true }), z.iso.date()], {
    error: 'write a date, or a time such as 2027-01-31T09:00:00Z',
  })
  .transform((text) => new Date(text))
  .optional();

/** What every list takes in its query. */
export const listKeys = {
  limit: limitUpTo(PAGE_MAX, PAGE_DEFAULT),
  cursor,
  search: z
    .string()
    .max(SEARCH_LENGTH_MAX, `use at most ${SEARCH_LENGTH_MAX} characters`)
    .optional()
    .describe('A part of the text, in any case'),
  branch: address.optional().describe('Only what lies at or below this address'),
};

export type ListQuery = z.output<z.ZodObject<typeof listKeys>>;

export const next = z.string().optional().describe('The cursor of the next page, if there is one');

export function pageSchema<Item extends z.ZodType>(item: Item) {
  return z.strictObject({ items: z.array(item), total: z.int().describe('On all pages together'), next });
}

/** How a list sees its items. */
export interface Listing<Item> {
  /** Unique, and the order of the list. A cursor is one, so a change between two pages skips and repeats nothing. */
  key(item: Item): string;
  addresses(item: Item): readonly string[];
  texts(item: Item): readonly (string | undefined)[];
}

export function pageOf<Item>(items: Iterable<Item>, listing: Listing<Item>, query: ListQuery): Page<Item> {
  const { limit, branch } = query;
  const search = query.search?.toLowerCase();
  const after = Buffer.from(query.cursor ?? '', 'base64url').toString();
  const first = new Least<Item>(limit + 1);
  let total = 0;
  for (const item of items) {
    if (branch && !listing.addresses(item).some((each) => isUnder(each, branch))) continue;
    if (search && !listing.texts(item).some((text) => text?.toLowerCase().includes(search))) continue;
    total++;
    const key = listing.key(item);
    if (key > after) first.offer(key, item);
  }
  const found = first.sorted();
  const last = found.length > limit ? found[limit - 1] : undefined;
  return {
    items: found.slice(0, limit).map(({ item }) => item),
    total,
    next: last && Buffer.from(last.key).toString('base64url'),
  };
}

/** Keeps the items with the least keys, since to sort a whole directory would take most of a list's time. */
class Least<Item> {
  private readonly count: number;
  private kept: { readonly key: string; readonly item: Item }[] = [];
  private ceiling: string | undefined;

  constructor(count: number) {
    this.count = count;
  }

  offer(key: string, item: Item): void {
    if (this.ceiling !== undefined && key > this.ceiling) return;
    if (this.kept.push({ key, item }) >= 2 * this.count) this.ceiling = this.sorted().at(-1)?.key;
  }

  sorted(): Least<Item>['kept'] {
    this.kept = this.kept.sort((one, other) => (one.key < other.key ? -1 : 1)).slice(0, this.count);
    return this.kept;
  }
}

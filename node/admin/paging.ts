import { z } from 'zod';
import { parseWhole } from '../notation/index.ts';
import { address, scalar } from '../notation/shapes.ts';

const PAGE_DEFAULT = 100;
export const PAGE_MAX = 1000;
const SEARCH_LENGTH_MAX = 255;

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

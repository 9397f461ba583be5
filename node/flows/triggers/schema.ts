import { z } from 'zod';
import { TYPE_LENGTH_MAX } from '../../message/index.ts';
import { scalar, section } from '../../notation/shapes.ts';
import { Schedule } from './schedule.ts';

const TRIGGERS_MAX = 20;
const TEXT_LENGTH_MAX = 2 ** 16;
const PROPERTIES_MAX = 32;
const PROPERTY_LENGTH_MAX = 255;

const RESERVED = 'names with stmq_ and trigger belong to the node; choose another';
const short = z.string().max(PROPERTY_LENGTH_MAX, `use at most ${PROPERTY_LENGTH_MAX} characters`);

/** The message with which a flow is started. */
export const impulseKeys = {
  type: z.string().min(1, 'it is empty; leave it out').max(TYPE_LENGTH_MAX).optional(),
  text: z.string().max(TEXT_LENGTH_MAX, `use at most ${TEXT_LENGTH_MAX} characters`).optional(),
  properties: z
    .record(short.regex(/^(?!stmq_|trigger(Time|By)?$)./), short, {
      error: ({ code }) => (code === 'invalid_key' ? RESERVED : undefined),
    })
    .refine((all) => Object.keys(all).length <= PROPERTIES_MAX, `give at most ${PROPERTIES_MAX}`)
    .optional(),
};

const cron = scalar((text) => {
  if (new Schedule({ cron: text }).after(Date.now()) < Number.POSITIVE_INFINITY) return text;
  throw new Error('that time never comes');
}, 'string');

const zone = scalar((timeZone) => {
  new Intl.DateTimeFormat('en', { timeZone }).format();
  return timeZone;
}, 'string');

const trigger = section({
  cron: cron.optional().describe('Minute, hour, day, month and weekday, perhaps after a second'),
  zone: zone.optional().describe("Such as Europe/Moscow. By default the machine's"),
  missed: z.enum(['once', 'skip']).optional(),
  on: z.enum(['start', 'stop', 'operator']).optional(),
  ...impulseKeys,
})
  .refine(({ cron, on }) => (cron === undefined) !== (on === undefined), 'write exactly one of cron and on')
  .refine(({ on, zone, missed }) => !on || !(zone || missed), 'zone and missed belong to cron');

export const triggersSchema = z.array(trigger).max(TRIGGERS_MAX, `give at most ${TRIGGERS_MAX} triggers`);

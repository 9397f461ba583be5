import { z } from 'zod';
import { alertSchema } from './alert-schema.ts';

const counts = {
  received: z.int().describe('Accepted by the node or a protocol, come over a link, or put into a queue'),
  sent: z.int().describe('Delivered or forwarded, and acknowledged'),
  failed: z.int().describe("A protocol's refusals, a queue's or link's dead letters, or for the node both"),
  bytes: z.int().describe('Of those received; for a link, of those queued for it'),
  waits: z.int().describe('First deliveries'),
  waitedMs: z.number().describe('How long those had waited, together'),
  commits: z.int().describe('For the node only'),
  commitMs: z.number().describe('How long those took, together'),
  waiting: z.int().describe('The backlog'),
  oldestMs: z.int().describe('The age of its oldest message'),
};
const names = { name: z.string(), qualifier: z.string().describe("A link's role, a queue's kind, or empty") };
export const sampleSchema = z.strictObject({ ...names, ...counts }).meta({ id: 'Sample' });
export const histogramSchema = z
  .strictObject({
    boundsMs: z.array(z.number()),
    counts: z.array(z.int()).describe('Up to each bound from the one before, and last those beyond all'),
  })
  .meta({ id: 'Histogram' });
const span = { since: z.iso.datetime(), until: z.iso.datetime() };

export const overviewSchema = z.strictObject({
  ...span,
  node: sampleSchema.optional().describe('This, the protocols and the latency are for an auditor of the whole node'),
  protocols: z.array(sampleSchema),
  latency: z
    .strictObject({ commit: histogramSchema, delivery: z.record(z.string(), histogramSchema) })
    .optional()
    .describe('Since the process started; delivery by protocol'),
  links: z.array(sampleSchema.extend({ state: z.enum(['up', 'down']), cause: z.string().optional() })),
  queues: z.array(sampleSchema).describe('If there are more than `limit`: the busiest, the deepest and the oldest'),
  alerts: z.array(alertSchema),
});

export const eventSchema = z
  .strictObject({
    id: z.string(),
    at: z.iso.datetime(),
    kind: z.string().describe('Such as link-down or alert-raised'),
    address: z.string().describe('The address concerned, which decides who may read the event'),
    text: z.string(),
    alert: alertSchema.optional(),
  })
  .meta({ id: 'Event' });

export const historySchema = z.strictObject({
  ...span,
  stepMs: z.int(),
  series: z.array(z.strictObject({ ...names, points: z.array(z.strictObject({ at: z.iso.datetime(), ...counts })) })),
});

export const trafficSchema = z.strictObject({
  ...span,
  items: z.array(z.strictObject({ from: z.string(), to: z.string(), messages: z.int(), bytes: z.int() })),
});

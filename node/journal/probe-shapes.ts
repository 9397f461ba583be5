import { z } from 'zod';
import { copy, counts, STATES } from './shapes.ts';

const more = z.int().nonnegative().optional().describe('How many more there are');

const step = z.object({
  address: z.string(),
  rule: z.enum(['right', 'route', 'alias', 'group', 'broadcast', 'redirect', 'state', 'flow']),
  text: z.string(),
});
export type ProbeStep = z.output<typeof step>;

const end = copy.pick({ to: true, moreRecipients: true, via: true, queue: true, reason: true, detail: true }).extend({
  state: z.enum([...STATES, 'refused', 'unknown']).describe('What would become of the copy'),
});
export type ProbeEnd = z.output<typeof end>;

const link = copy.pick({ to: true, moreRecipients: true, reason: true, detail: true }).extend({
  node: z.string(),
  state: z.enum(['up', 'down']),
  waiting: z.int().describe('The messages that wait for it'),
  roundTripMs: z.number().optional(),
  gap: z.string().optional().describe('Why nothing is known of what lies beyond'),
});
export type ProbeLink = z.output<typeof link>;

export const probeHop = z
  .object({
    node: z.string(),
    cameFrom: z.string().optional(),
    steps: z.array(step),
    moreSteps: more,
    ends: z.array(end),
    moreEnds: more,
    links: z.array(link),
    counts,
  })
  .meta({ id: 'ProbeHop' });
export type ProbeHop = z.output<typeof probeHop>;

export const probeSchema = z
  .object({
    to: z.string(),
    from: z.string(),
    state: z.enum([...STATES, 'refused']).describe('What would become of a message'),
    complete: z.boolean().describe('False if a link has a gap, or a flow could not be asked'),
    counts,
    hops: z.array(probeHop),
  })
  .meta({ id: 'Probe' });
export type Probe = z.output<typeof probeSchema>;

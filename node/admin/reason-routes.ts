import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { Place } from '../broker/index.ts';
import { reachDeadLetters } from './backlogs.ts';
import { type Route, route } from './route.ts';

const REASONS_MAX = 100;
const COUNTING_MS_MAX = 500;
/** A browsed message is held with its body. */
const BATCH = 100;

export const reasonRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/dead-letters/reasons',
    summary: 'Count the dead letters by their reason, from the oldest on and for about half a second',
    access: ['auditor'],
    answer: z.strictObject({
      items: z
        .array(z.strictObject({ reason: z.string(), count: z.int() }))
        .describe(`The ${REASONS_MAX} most frequent`),
      counted: z.int(),
      complete: z.boolean().describe('False if the time ran out, so that there are more than were counted'),
    }),
    async handle(request) {
      const { queue, branches } = reachDeadLetters(request, 'auditor');
      const deadline = performance.now() + COUNTING_MS_MAX;
      const counts = new Map<string, number>();
      let counted = 0;
      let after: Place | undefined;
      do {
        const batch = await request.broker.operations.browse(queue, { branches, count: BATCH }, after);
        for (const { delivery } of batch) {
          const { reason = '' } = delivery.entry.label.fields;
          counts.set(reason, (counts.get(reason) ?? 0) + 1);
        }
        counted += batch.length;
        const last = batch[BATCH - 1]?.delivery.entry;
        after = last && { lane: last.lane.number, seq: last.seq };
        await setImmediate();
      } while (after && performance.now() < deadline);
      const items = [...counts]
        .map(([reason, count]) => ({ reason, count }))
        .sort((one, other) => other.count - one.count);
      return { items: items.slice(0, REASONS_MAX), counted, complete: after === undefined };
    },
  }),
];

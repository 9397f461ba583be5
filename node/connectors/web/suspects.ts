import type { Queue } from '../../broker/index.ts';

/** More than a service has in hand at once. */
const SUSPECTS_MAX = 1024;

/** They outlast an attempt, which each such call ends. */
const counts = new WeakMap<Queue, Map<string, number>>();

/** A call has failed in a way that an outage explains, but a message that the target cannot cope with would too. */
export class Doubtful extends Error {}

/** Notes a doubtful call, and gives how many of them that message has had. */
export function countDoubt(queue: Queue, id: string): number {
  const known = counts.get(queue) ?? new Map<string, number>();
  const count = (known.get(id) ?? 0) + 1;
  if (known.size >= SUSPECTS_MAX) known.clear();
  counts.set(queue, known.set(id, count));
  return count;
}

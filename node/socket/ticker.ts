/** So that the heartbeats of one group hold up the event loop for a few milliseconds at most. */
const MEMBERS_MAX = 256;

interface Group {
  readonly ticks: Set<() => void>;
  readonly timer: NodeJS.Timeout;
}

/** By period, the group that takes new members. */
const newest = new Map<number, Group>();

/**
 * Calls `tick` every `periodMs`, the first time at any moment within it, until the result is called. Connections share
 * timers, as one each would wake a quiet node a hundred times a second.
 */
export function tickEvery(periodMs: number, tick: () => void): () => void {
  const last = newest.get(periodMs);
  const group = last && last.ticks.size < MEMBERS_MAX ? last : startGroup(periodMs);
  group.ticks.add(tick);
  return () => {
    if (!group.ticks.delete(tick) || group.ticks.size > 0) return;
    clearInterval(group.timer);
    if (newest.get(periodMs) === group) newest.delete(periodMs);
  };
}

function startGroup(periodMs: number): Group {
  const ticks = new Set<() => void>();
  const timer = setInterval(() => {
    for (const tick of ticks) tick();
  }, periodMs);
  const group = { ticks, timer };
  newest.set(periodMs, group);
  return group;
}

import { parseDuration, parseWhole } from '../../notation/index.ts';
import { scalar } from '../../notation/shapes.ts';
import { next, type StepKind } from '../step.ts';

/** A timer fires late, and up to this much of that is made up for. */
const SLACK_MS = 10;

/** Its config is the time between two messages, in milliseconds. */
export const throttle: StepKind<number> = {
  name: 'throttle',
  schema: scalar((text) => {
    const [, count, amount, unit] = /^\s*(\d+)\s*\/\s*(\d*)\s*([a-z]+)\s*$/.exec(text) ?? [];
    if (!count) throw new Error('write a rate, such as 100/s or 10/5m');
    return parseDuration(`${amount || 1}${unit}`, 1) / parseWhole(count);
  }, 'string'),
  place: () => 'main',
  compile(gapMs, { wait, isTrial }) {
    let dueAtMs = Number.NEGATIVE_INFINITY;
    return async (message) => {
      if (isTrial) return next(message);
      const nowMs = performance.now();
      const turnAtMs = nowMs - dueAtMs > SLACK_MS ? nowMs : dueAtMs;
      dueAtMs = turnAtMs + gapMs;
      if (turnAtMs - nowMs >= 1) await wait(turnAtMs - nowMs);
      return next(message);
    };
  },
};

/** It schedules the message, which then waits in the database and holds up nothing. */
export const delay: StepKind<number> = {
  name: 'delay',
  schema: scalar((text) => parseDuration(text, 1)),
  place: () => 'any',
  compile: (delayMs) => (message) =>
    next(message.withHead({ deliverAt: Math.max(message.head.deliverAt, Date.now()) + delayMs })),
};

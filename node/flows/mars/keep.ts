import { parseDuration } from '../../notation/index.ts';
import { scalar } from '../../notation/shapes.ts';
import type { Message } from '../message.ts';
import { ARCHIVE_MS } from '../step.ts';

const DAY_MS = 86_400_000;

/** MARS logs the bodies that a table asks for. Here they go to the archive, where a right guards them. */
export const keepBodies = scalar((text) => parseDuration(text, 1000, 36_500 * DAY_MS)).default(7 * DAY_MS);

export function archived(keepMs: number, isAsked: boolean): Message['variables'] {
  return isAsked ? { [ARCHIVE_MS]: String(keepMs) } : {};
}

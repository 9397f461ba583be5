import type pg from 'pg';
import { Likeness } from './likeness.ts';
import { type Pin, Recipients } from './pin.ts';
import { Archived } from './run.ts';
import { lookUp } from './scan.ts';

/**
 * Leaves one pin for each message. A repeat that brings a new recipient or a longer keep takes over from the earlier
 * record, at its place in the order. One from a file, which anyone may have written, always gives way. Another content
 * under the same id is no repeat. Part of a checkpoint, after its other runs are written.
 */
export async function withoutRepeats(client: pg.Client, pins: readonly Pin[]): Promise<readonly Pin[]> {
  const suspects = pins.filter((pin) => pin.mayRepeat);
  if (suspects.length === 0) return pins;
  const known: Map<string, Pin> = await lookUp(client, suspects);
  const counters = new Set(suspects.map(({ counter }) => counter));
  const candidates = pins.filter(({ counter }) => counters.has(counter));
  const likeness = await Likeness.of(client, known, candidates);
  const unite = uniter();
  const dropped = new Set<Pin>();
  const gone = new Map<number, number[]>();
  for (const pin of candidates) {
    const earlier = known.get(pin.id);
    if (earlier?.isRestored) pin.keepMs = Math.max(pin.keepMs, earlier.at + earlier.keepMs - pin.at);
    else if (earlier) {
      if (!(await likeness.holds(earlier, pin))) continue;
      const recipients = unite(earlier.recipients, pin.recipients);
      if (recipients.list.length === earlier.recipients.list.length && pin.keepMs <= earlier.keepMs) {
        dropped.add(pin);
        continue;
      }
      const { label, at, number } = earlier;
      Object.assign(pin, { label, at, number, recipients, keepMs: Math.max(pin.keepMs, earlier.keepMs) });
    }
    if (earlier instanceof Archived) {
      if (!gone.get(earlier.home.id)?.push(earlier.place)) gone.set(earlier.home.id, [earlier.place]);
    } else if (earlier) dropped.add(earlier);
    known.set(pin.id, pin);
  }
  for (const [run, places] of gone) {
    await client.query('UPDATE archive_runs SET gone = gone || $2::int[] WHERE id = $1', [run, places]);
  }
  return pins.filter((pin) => !dropped.has(pin));
}

function uniter(): (left: Recipients, right: Recipients) => Recipients {
  const unions = new Map<Recipients, Map<Recipients, Recipients>>();
  return (left, right) => {
    const withLeft = unions.get(left) ?? new Map<Recipients, Recipients>();
    const union = withLeft.get(right) ?? Recipients.of([...left.list, ...right.list]);
    unions.set(left, withLeft.set(right, union));
    return union;
  };
}

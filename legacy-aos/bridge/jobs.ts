import { ACCEPTED, EXPIRED, type Outcome, type Taken } from '../../node/broker/index.ts';
import type { Copy } from '../../node/message/index.ts';
import { BATCH_BYTES, BATCH_MESSAGES_MAX } from './calls.ts';
import type { Context } from './context.ts';
import { Multiset } from './multiset.ts';
import { type Packed, pack } from './packing.ts';

/** A large message for many recipients leaves in several units of work, each of about this size. */
const UNIT_BYTES = 4 * BATCH_BYTES;

/** The legacy side will send the receipt. */
export const DELIVERED_QUIETLY: Outcome = { kind: 'discarded', fate: 'delivered' };

/** Its dead letter has been made already. */
export const DEAD: Outcome = { kind: 'discarded', fate: 'dead' };

export interface Task extends Packed {
  readonly keys: readonly string[];
}

/** One entry's part in a unit of work. */
export interface Job extends Taken {
  /** What no earlier unit has done. */
  readonly tasks: readonly Task[];
  /** If earlier units have done all of it: its messages, as they left. */
  readonly gone?: readonly Packed[];
  /** Those of all its tasks, earlier ones included. */
  readonly keys: readonly string[];
  /** What becomes of the entry after these tasks; nothing if more remain. */
  readonly outcome: Outcome | undefined;
}

/** Names one recipient's copy among all that were ever in the queue. */
export function keyOf({ label, counter }: Copy, recipient: string): string {
  return `${label.copyId(counter)} ${recipient}`;
}

/** Converts as much of the batch as one unit of work should hold. `doneKeys` name what must not leave again. */
export async function planJobs(context: Context, batch: readonly Taken[], doneKeys: readonly string[]): Promise<Job[]> {
  const done = new Multiset(doneKeys);
  const jobs: Job[] = [];
  let [bytes, puts] = [0, 0];
  for (const { delivery, content } of batch) {
    const whole = content.blob ? await context.broker.wholeContent(content) : content;
    const job = { ...planJob(context, { delivery, content: whole }, done), delivery, content };
    jobs.push(job);
    bytes += job.tasks.length * content.bytes;
    puts += job.tasks.length;
    if (!job.outcome || bytes >= UNIT_BYTES || puts >= BATCH_MESSAGES_MAX) break;
  }
  return jobs;
}

function planJob(context: Context, { delivery: { entry }, content }: Taken, done: Multiset): Omit<Job, keyof Taken> {
  const recipients = entry.to.split(',');
  const open = recipients.filter((recipient) => !done.take(keyOf(entry, recipient)));
  if (open.length === recipients.length && content.expiresAt > 0 && content.expiresAt <= Date.now()) {
    return { tasks: [], keys: [], outcome: EXPIRED };
  }
  const part = open.slice(0, Math.ceil(UNIT_BYTES / (content.bytes + 1)));
  // One that has left already is converted again, to learn who owes its receipt.
  const copy = { label: entry.label, counter: entry.counter, to: part.join() || (recipients[0] as string) };
  const parcels = pack(context, copy, content);
  const isQuiet = context.queue.kind !== 'link' && parcels.some((parcel) => parcel.receiptPassedOn);
  const keys = recipients.map((recipient) => keyOf(entry, recipient));
  const tasks = parcels.flatMap((parcel, place): Task[] => {
    // A notice may leave as two messages. Only the last one finishes its recipient.
    if (parcels[place + 1]?.to !== parcel.to) {
      return [{ ...parcel, keys: parcel.to.split(',').map((recipient) => keyOf(entry, recipient)) }];
    }
    const key = `${keyOf(entry, parcel.to)} ${place}`;
    keys.push(key);
    return done.take(key) ? [] : [{ ...parcel, keys: [key] }];
  });
  const outcome = isQuiet ? DELIVERED_QUIETLY : ACCEPTED;
  if (part.length === 0) return { tasks: [], gone: parcels, keys, outcome };
  return { tasks, keys, outcome: part.length === open.length ? outcome : undefined };
}

import { encodeMessage, Refusal } from '../../message/index.ts';
import type { Incoming } from '../kind.ts';
import { MessageWriter, type Origin } from './incoming.ts';
import { type Batch, committedAmong, HEADERS_MAX } from './records.ts';
import type { Fetched } from './requests.ts';

const GAP_TYPE = 'aos2.kafka.gap';

/** The next offset to read, and the leader's epoch of the record before it. */
export type Place = readonly [offset: number, epoch: number];

/** What moves a partition's stored place, with the message that must be stored along with that. */
export interface Step {
  readonly partition: number;
  readonly place: Place;
  readonly incoming?: Incoming;
}

/** A dead letter, as that is stored with the new place, raises an alert, and stays until somebody has seen it. */
export function gapReport(fault: string): Incoming {
  return { bytes: encodeMessage({ subject: GAP_TYPE }, { kind: 'text', text: fault }), fault };
}

function unread(bytes: Buffer, fault: string): Incoming {
  return { bytes: encodeMessage({}, { kind: 'bytes', bytes }), fault };
}

/** A batch may start before the offset that was asked for. */
export function* stepsIn(
  batches: readonly Batch[],
  aborted: Fetched['aborted'],
  from: number,
  origin: Origin,
): Generator<Step> {
  const { topic, partition } = origin;
  const isCommitted = committedAmong(aborted);
  const writer = new MessageWriter(origin);
  for (const batch of batches) {
    const { firstOffset, nextOffset, leaderEpoch } = batch;
    const place = [Math.max(nextOffset, from), leaderEpoch] as const;
    try {
      const isWanted = isCommitted(batch);
      batch.check();
      for (const record of isWanted ? batch.records() : []) {
        const { offset, overlong } = record;
        if (offset < from) continue;
        const incoming = overlong
          ? unread(overlong, `the record ${topic}-${partition}@${offset} has more than ${HEADERS_MAX} headers`)
          : writer.write(record);
        yield { partition, place: [offset + 1, leaderEpoch], incoming };
      }
      yield { partition, place };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const range = `${firstOffset} to ${nextOffset - 1} of ${topic}-${partition}`;
      const fault = `the batch with the offsets ${range} cannot be read: ${error.message}`;
      yield { partition, place, incoming: unread(batch.bytes, fault) };
    }
  }
}

import { encodeMessage } from '../../message/index.ts';
import type { Incoming } from '../kind.ts';
import { MessageWriter, type Origin } from './incoming.ts';
import { type Batch, committedAmong } from './records.ts';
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
    const place = [nextOffset, leaderEpoch] as const;
    try {
      for (const record of isCommitted(batch) ? batch.records() : []) {
        if (record.offset < from) continue;
        yield { partition, place: [record.offset + 1, leaderEpoch], incoming: writer.write(record) };
      }
      yield { partition, place };
    } catch (error) {
      const range = `${firstOffset} to ${nextOffset - 1} of ${topic}-${partition}`;
      const fault = `the batch with the offsets ${range} cannot be read: ${(error as Error).message}`;
      yield { partition, place, incoming: { bytes: encodeMessage({}, { kind: 'bytes', bytes: batch.bytes }), fault } };
    }
  }
}

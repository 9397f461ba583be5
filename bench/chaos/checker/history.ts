import { createReadStream } from 'node:fs';

/**
 * A run's histories are a folder with `lanes.json`, a list of these, and two files of lines for each subscriber.
 *
 * ADDRESS.sent:      `sent LANE NUMBER CRC` before each attempt; `confirmed LANE NUMBER`; `refused CAUSE`
 * ADDRESS.received:  `connected`; `got LANE NUMBER CRC FROM ID MARK`; `acknowledging` before the client tries to
 *                    acknowledge all that it has had on the connection; `acknowledged PLACE` once the node has
 *                    confirmed the acknowledgement of the connection's delivery at that place, counted from 0
 *
 * NUMBER counts a lane's messages from 0. ID is the `stmq_id`, and MARK is `first` or `again`; STDP shows neither,
 * and has `-` for both.
 */
export interface Lane {
  readonly from: string;
  readonly to: string;
  readonly priority: number;
  readonly recipients: readonly string[];
  /** Without duplicate ids, each attempt to send a message may rightly add a copy. */
  readonly deduplicated: boolean;
}

export async function readHistory(file: string, onRecord: (words: string[]) => void): Promise<void> {
  let rest = '';
  for await (const chunk of createReadStream(file, 'utf8')) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() as string;
    for (const line of lines) onRecord(line.split(' '));
  }
  if (rest) throw new Error(`${file} ends within a line`);
}

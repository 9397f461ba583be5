import { randomBytes } from 'node:crypto';

export const USUAL_BYTES = 500;
export const BODY_BYTES_MAX = 500_000;

/** `main` sets the size before it makes a kind. */
export const load = {
  bodyBytes: USUAL_BYTES,
  /** Unconfirmed messages of a library's sender, and the prefetch of its receiver. */
  get window(): number {
    return Math.min(2000, Math.ceil(2 ** 24 / this.bodyBytes));
  },
};

/** A server and its client library. The folder of each kind has a `kind.ts` whose `make` gives one. */
export interface Kind {
  readonly library: string;
  /** Resolves when the queues take messages, with a line of versions. */
  start(directory: string, queues: readonly string[]): Promise<string>;
  /** The keys of a connector that reaches it. */
  readonly keys: object;
  /** Resolves when the server has confirmed them all. */
  send(queue: string, count: number): Promise<void>;
  /** Takes the next ones, which are all that the queue has left, and acknowledges them. */
  receive(queue: string, count: number): Promise<void>;
  cpuSeconds(): Record<string, number>;
  stop(): Promise<void>;
}

const NOISE = randomBytes(2 ** 20);
let serial = 0;

/** A message with as many properties as a connector's. */
export function nextMessage(): { id: string; body: Buffer; properties: Record<string, string> } {
  const id = `LIBRARY-${process.pid}-${++serial}`;
  const at = (serial * 499) % (NOISE.length - load.bodyBytes);
  const properties = { sample_from: 'BENCH.APP', sample_path: 'BENCH', sample_id: id, sample_to: 'OUT:outbound' };
  return { id, body: NOISE.subarray(at, at + load.bodyBytes), properties };
}

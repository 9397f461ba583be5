import { setTimeout } from 'node:timers/promises';
import { Batches, type Broker, type Taken, UNSEEN } from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { formatSize } from '../notation/index.ts';
import { Exit, type Passing, type Tally } from './exit.ts';
import { Message } from './message.ts';
import { Pipeline } from './pipeline.ts';
import { type Compiled, compile, limitOf } from './program.ts';
import { tableOf } from './tables.ts';
import { outcomeOfAnswer, starterOf } from './triggers/impulse.ts';

const BATCH = { messages: 256, bytes: 2 ** 21 };
const WINDOW = { messages: 1024, bytes: 2 ** 23, madeBytes: 2 ** 25 };

/** One version of a flow at work. Until a message has left, nothing of its way is stored, so it can stop at any time. */
export class Runner {
  readonly flow: FlowDefinition;
  private readonly broker: Broker;
  private readonly batches: Batches;
  private readonly exit: Exit;
  private readonly stopping = new AbortController();
  private readonly onError: (error: unknown) => void;
  private readonly taken = new Set<Taken>();
  private takenBytes = 0;
  /** How many messages it may hold. It stays small while a step waits, so that the others can still be operated on. */
  private window = 1;
  /** The most that the steps have lately made of one message. Until they have run, it is taken to be much. */
  private madeBytes = WINDOW.bytes;
  private hasWaited = false;
  private onRoom: (() => void) | undefined;
  private compiled: Compiled | undefined;
  private pipeline: Pipeline<Passing> | undefined;

  constructor(broker: Broker, flow: FlowDefinition, tally: Tally, onError: (error: unknown) => void) {
    this.broker = broker;
    this.flow = flow;
    const { signal } = this.stopping;
    this.onError = (error) => {
      if (!signal.aborted) onError(error);
    };
    this.batches = new Batches(broker.queue('flow', addressKey(flow.address)), {}, BATCH);
    this.exit = new Exit(broker, flow, tally, signal, (taken) => this.release(taken));
    this.run().catch(this.onError);
  }

  /** What has not left goes back to the head of the queue, in order. */
  stop(): void {
    if (this.stopping.signal.aborted) return;
    this.stopping.abort();
    const { consumer } = this.batches;
    for (const { delivery } of this.taken) consumer.settle(delivery, UNSEEN);
    consumer.close(false);
    this.batches.interrupt();
    this.onRoom?.();
    void this.compiled?.session?.close();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    const starter = starterOf(this.flow);
    while (!signal.aborted) {
      const room = Math.min(this.window, Math.ceil(WINDOW.madeBytes / this.madeBytes)) - this.taken.size;
      if (room <= 0 || this.takenBytes >= WINDOW.bytes) {
        await new Promise<void>((resolve) => {
          this.onRoom = resolve;
        });
        continue;
      }
      const batch = await this.batches.next(true, room);
      if (signal.aborted) return;
      for (const taken of batch) {
        this.taken.add(taken);
        this.takenBytes += taken.content.bytes;
      }
      if (this.hasWaited) this.window = Math.max(this.window >> 1, 1);
      else if (this.taken.size >= this.window) this.window = Math.min(2 * this.window, WINDOW.messages);
      this.hasWaited = false;
      this.pipeline ??= await this.open();
      const jobs: Passing[] = [];
      for (const taken of batch) {
        const { content, delivery } = taken;
        if (delivery.entry.to === starter)
          jobs.push({ taken, whole: content, outcome: outcomeOfAnswer(delivery.entry) });
        else jobs.push(content.blob && this.compiled?.session ? await this.load(taken) : passing(taken));
      }
      this.pipeline.push(jobs);
    }
  }

  /** Not before the first message, so that an idle flow has no thread. */
  private async open(): Promise<Pipeline<Passing>> {
    const { signal } = this.stopping;
    const compiled = await compile(this.flow, {
      isTrial: false,
      table: (name) => tableOf(this.broker.directory.entries.tables.get(name)),
      wait: (delayMs) => {
        this.hasWaited = true;
        this.pipeline?.flush();
        return setTimeout(delayMs, undefined, { signal });
      },
    });
    this.compiled = compiled;
    if (signal.aborted) await compiled.session?.close();
    signal.throwIfAborted();
    let turn = Promise.resolve();
    const leave = (jobs: readonly Passing[]): void => {
      this.madeBytes = Math.max(this.madeBytes >> 1, 1, ...jobs.map(bytesMadeOf));
      turn = turn.then(() => this.exit.leave(jobs, compiled.program)).catch(this.onError);
    };
    return new Pipeline(compiled, signal, leave, this.onError);
  }

  private async load(taken: Taken): Promise<Passing> {
    const bytesMax = limitOf(this.flow, 'body');
    const { content } = taken;
    if (content.blobBytes <= bytesMax) {
      return passing(taken, await this.broker.store.guard(this.broker.wholeContent(content)));
    }
    const cause = `the body is larger than ${formatSize(bytesMax)}; raise the flow's limits.body`;
    const step = this.compiled?.program.steps.findIndex(({ place }) => place === 'sandbox') ?? 0;
    return { taken, whole: content, outcome: [{ kind: 'fault', cause, code: 'too-large', isPublic: true, step }] };
  }

  private release(taken: Taken): void {
    this.taken.delete(taken);
    this.takenBytes -= taken.content.bytes;
    this.onRoom?.();
    this.onRoom = undefined;
  }
}

function bytesMadeOf({ outcome, whole }: Passing): number {
  let bytes = 0;
  for (const result of outcome) {
    if ('message' in result && result.message.content !== whole) bytes += result.message.content.sections.length;
  }
  return bytes;
}

function passing(taken: Taken, whole = taken.content): Passing {
  const { label, counter, to } = taken.delivery.entry;
  return { taken, whole, outcome: [{ kind: 'next', message: new Message({ label, counter, to }, whole), step: -1 }] };
}

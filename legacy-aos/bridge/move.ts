import { Batches, type Broker, MOVED, type Queue } from '../../node/broker/index.ts';
import { keyOf } from './jobs.ts';
import { Multiset } from './multiset.ts';

export const MOVE_MARK = 'mq-move ';

type Stage =
  | { readonly phase: 'none' | 'setting-aside' | 'draining' | 'done' }
  /** `sent` names messages that were set aside although MQ had them too. */
  | { readonly phase: 'releasing'; readonly sent: readonly string[] };

/**
 * Keeps the order while a subscriber leaves MQ. Its backlog there is older than what the node holds for it, so that
 * is set aside, and new arrivals are withheld, until the backlog has come. The stage is stored with each step.
 */
export class Move {
  /** Resolves when the subscriber's queue is clear for the backlog. */
  setAside: Promise<void> = Promise.resolve();
  /** Holds what is set aside. */
  readonly older: Queue;
  private readonly broker: Broker;
  private readonly queue: Queue;
  private stage: Stage;
  private wanted = false;

  constructor(broker: Broker, subscriberKey: string) {
    this.broker = broker;
    this.queue = broker.queue('subscriber', subscriberKey);
    this.older = broker.queue('link', `${subscriberKey}/set-aside`);
    this.stage = broker.store.mark<Stage>(MOVE_MARK + subscriberKey) ?? { phase: 'none' };
    if (this.isUnderWay) this.withhold();
    if (this.stage.phase === 'setting-aside') this.setAside = this.putAside(Promise.resolve());
    if (this.stage.phase === 'releasing') void this.putBack(this.stage.sent);
  }

  get isUnderWay(): boolean {
    return this.stage.phase !== 'none' && this.stage.phase !== 'done';
  }

  uses(queue: Queue): boolean {
    return queue === this.older || queue === this.queue.standIn;
  }

  /** Starts the move once the bridges before it are `gone`, or gives it up and releases what it holds. */
  configure(wanted: boolean, gone: Promise<unknown>): void {
    this.wanted = wanted;
    if (wanted && this.stage.phase === 'none') {
      this.enter({ phase: 'setting-aside' });
      this.withhold();
      this.setAside = this.putAside(gone);
    } else if (!wanted && this.stage.phase === 'done') this.enter({ phase: 'none' });
    else if (!wanted) void Promise.all([this.setAside, gone]).then(() => this.wanted || this.release([]));
  }

  /** The backlog has come. */
  release(sent: readonly string[]): void {
    if (this.stage.phase !== 'draining') return;
    this.enter({ phase: 'releasing', sent });
    void this.putBack(sent);
  }

  private async putAside(gone: Promise<unknown>): Promise<void> {
    await gone;
    await this.broker.settled();
    while ((await this.pour(this.queue, this.older, new Multiset([]))) > 0);
    this.enter({ phase: 'draining' });
  }

  private withhold(): void {
    this.queue.standIn = this.broker.queue('link', `${this.queue.name}/withheld`);
  }

  /** When the store fails, the next activation takes the work up again. */
  private async putBack(sent: readonly string[]): Promise<void> {
    const repeats = new Multiset(sent);
    while (this.older.stored.messages > 0) await this.pour(this.older, this.queue, repeats);
    await this.broker.moves.release(this.queue).then(
      () => this.enter({ phase: this.wanted ? 'done' : 'none' }),
      (error: Error) => this.broker.store.fail(error),
    );
  }

  /** Moves one batch, and returns its size. */
  private async pour(from: Queue, to: Queue, repeats: Multiset): Promise<number> {
    const batches = new Batches(from, { ignoresPause: true });
    const batch = await batches.next(false);
    for (const { delivery, content } of batch) {
      const { entry } = delivery;
      if (!repeats.take(keyOf(entry, entry.to)))
        this.broker.router.enqueue(to, entry.label, entry.counter, entry.to, content);
      batches.consumer.settle(delivery, MOVED);
    }
    await this.broker.store.committer.flushed();
    batches.consumer.close(false);
    return batch.length;
  }

  private enter(stage: Stage): void {
    this.stage = stage;
    this.broker.store.committer.mark(MOVE_MARK + this.queue.name, stage.phase === 'none' ? null : stage);
  }
}

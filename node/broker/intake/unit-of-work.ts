import { Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import { type Quota, TRANSACTION_SIZES_MAX } from '../logins/quota.ts';
import { type Delivery, FAILED, type Outcome } from '../queues/consumer.ts';
import type { Producer, Send } from './producer.ts';

const OPERATION_BYTES = 384;
const COPY_BYTES = 128;

/** Some acknowledgements and some sends that commit together or not at all. */
export class UnitOfWork {
  private readonly broker: Broker;
  /** An admin has none, and can only acknowledge. */
  private readonly producer: Producer | undefined;
  /** For all open units of one connection together. A large body counts only with its head. */
  private readonly budget: { bytes: number };
  private readonly quota: Quota;
  private readonly sends: Send[] = [];
  private readonly outcomes = new Map<Delivery, Outcome>();
  private bytes = 0;
  private blobBytes = 0;
  /** Once a part has been refused, the rest must not commit without it. */
  private refusal: Refusal | undefined;

  constructor(broker: Broker, producer: Producer | undefined, budget: { bytes: number }, quota: Quota) {
    this.broker = broker;
    this.producer = producer;
    this.budget = budget;
    this.quota = quota;
  }

  send(send: Send): void {
    const { router, topics, capacity } = this.broker;
    const { sections, blobBytes } = send.draft.content;
    const plan = router.survey(send.recipients);
    const copies = plan.topics.reduce((sum, { topic }) => sum + topics.count(topic), plan.copies.length);
    if (blobBytes > 0) capacity.checkStorage();
    if (!this.charge(sections.length + COPY_BYTES * copies)) throw this.refusal;
    capacity.pledgedBytes += blobBytes;
    this.blobBytes += blobBytes;
    this.sends.push(send);
  }

  settle(delivery: Delivery, outcome: Outcome): void {
    if (!delivery.consumer.handOver(delivery)) return;
    if (this.charge(0)) this.outcomes.set(delivery, outcome);
    else delivery.consumer.queue.recall(delivery.entry);
  }

  spoil(refusal: Refusal): void {
    this.refusal ??= refusal;
  }

  /** A unit that is refused is rolled back. */
  commit(done: (refusal?: Refusal) => void): void {
    const finish = (refusal?: Refusal): void => {
      if (refusal) this.rollBack();
      else this.count(-this.bytes);
      done(refusal);
    };
    const applyOutcomes = (): void => {
      for (const [delivery, outcome] of this.outcomes) delivery.consumer.apply(delivery, outcome);
    };
    this.unpledge();
    if (this.refusal) finish(this.refusal);
    else if (this.producer) this.producer.submit(this.sends, finish, applyOutcomes);
    else {
      applyOutcomes();
      this.broker.store.committer.afterCommit(finish);
    }
  }

  /** Its messages go back as failed attempts, or only as redeliveries if the consumer is not to `blame`. */
  rollBack(blame = true): void {
    for (const delivery of this.outcomes.keys()) {
      if (blame) delivery.consumer.apply(delivery, FAILED);
      else delivery.consumer.queue.recall(delivery.entry);
    }
    for (const send of this.sends) send.upload?.release();
    this.unpledge();
    this.count(-this.bytes);
  }

  private unpledge(): void {
    this.broker.capacity.pledgedBytes -= this.blobBytes;
    this.blobBytes = 0;
  }

  private charge(bytes: number): boolean {
    const excess = this.excess(bytes + OPERATION_BYTES);
    if (excess) this.spoil(new Refusal('limit-exceeded', `${excess}; commit sooner, or raise limits.transactionSize`));
    if (this.refusal) return false;
    this.count(bytes + OPERATION_BYTES);
    return true;
  }

  private excess(bytes: number): string | undefined {
    const { transactionSize } = this.quota.limits;
    if (this.budget.bytes + bytes > transactionSize) {
      return `A connection's open transactions may hold ${transactionSize} bytes`;
    }
    const { used, limits } = this.quota.maker ?? this.quota;
    const bytesMax = TRANSACTION_SIZES_MAX * limits.transactionSize;
    if (used.transactionBytes + bytes <= bytesMax) return undefined;
    return `The open transactions of all of a subscriber's connections may hold ${bytesMax} bytes`;
  }

  private count(bytes: number): void {
    this.bytes += bytes;
    this.budget.bytes += bytes;
    this.quota.count('transactionBytes', bytes);
  }
}

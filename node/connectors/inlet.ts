import { once } from 'node:events';
import {
  type Arrival,
  arriveWhole,
  checkSize,
  Intake,
  Labels,
  LOCAL,
  LOCAL_TEST,
  type Outlook,
} from '../broker/index.ts';
import {
  type ConnectorDefinition,
  connectorAddress,
  type QueuePolicy,
  type SourceDefinition,
} from '../directory/index.ts';
import { addressKey, attempt as attempted, Draft, encodeMessage, Refusal, TIME_MAX } from '../message/index.ts';
import { duplicateKey, keyPrefix, type Lookup } from '../store/index.ts';
import { driverOf } from './drivers.ts';
import type { Attempt, Brought, Incoming, Source } from './kind.ts';
import { type Condition, Lifecycle, type Surroundings } from './lifecycle.ts';
import { REPEAT, withProperty } from './properties.ts';
import { timeoutMsOf } from './servers.ts';

const BATCH_MESSAGES_MAX = 1000;
/** A message this small is within every bound on its values. */
const UNCHECKED_BYTES_MAX = 2 ** 14;
/** What cannot be taken as a message is still kept whole, as a dead letter. */
const DEAD_LETTER_LIMITS = { headBytesMax: 2 ** 10, bodyBytesMax: 2 ** 31 };

interface Entering extends Arrival {
  readonly key: string | undefined;
  /** The key of one that is known to be no repeat, which is only recorded. */
  readonly newKey: string | undefined;
  readonly to: string;
  readonly fault: string | undefined;
}

/** Brings one source's messages in. The source hears of it only after their commit. */
export class Inlet extends Lifecycle<Source> {
  private readonly connector: ConnectorDefinition;
  private readonly source: SourceDefinition;
  /** Names its position, and scopes its duplicate keys. */
  private readonly name: string;
  private readonly keyPrefix: string;
  private readonly from: string;
  private readonly labels: Labels;
  private readonly intake: Intake;
  /** How long a pushed message may wait for room. Its socket may lie unread meanwhile, and must not seem silent. */
  private readonly patienceMs: number;

  constructor(
    surroundings: Surroundings,
    condition: Condition,
    connector: ConnectorDefinition,
    source: SourceDefinition,
  ) {
    super(surroundings, condition);
    this.connector = connector;
    this.source = source;
    this.name = `source ${connector.name}:${source.name}`;
    this.keyPrefix = keyPrefix(this.name);
    this.from = connectorAddress(connector, surroundings.broker.directory.node);
    this.labels = new Labels(surroundings.broker, this.from);
    this.intake = new Intake(surroundings.broker.store);
    this.patienceMs = timeoutMsOf(connector) / 3;
  }

  protected get policy(): QueuePolicy {
    return { ...this.surroundings.broker.directory.queueDefaults, ...this.connector.queue };
  }

  /** The position is read only once all that an earlier attempt has recorded is stored. */
  protected async ready(attempt: Attempt): Promise<void> {
    const { store } = attempt.broker;
    await this.intake.draining;
    await store.guard(store.committer.flushed());
    do this.checkRecipients();
    while ((await this.room(attempt)) === 0 && !attempt.signal.aborted);
  }

  protected async open(attempt: Attempt): Promise<Source> {
    const { connector, source } = this;
    const position = attempt.broker.store.state.marks.get(this.name);
    return (await driverOf(connector)).openSource(connector, source, attempt, position && JSON.parse(position));
  }

  protected async work(source: Source, attempt: Attempt): Promise<void> {
    const { signal } = attempt;
    this.up(false);
    while (!signal.aborted) {
      await this.intake.backlog;
      const room = await this.room(attempt);
      if (room > 0) await this.bring(source, room, attempt);
      else if (!signal.aborted && (source.inbox?.ageMs ?? 0) > this.patienceMs) return this.windUp(source, attempt);
    }
  }

  /** Gives how many it has brought. */
  private async bring(source: Source, room: number, attempt: Attempt): Promise<number> {
    const { signal } = attempt;
    if (signal.aborted) return 0;
    const brought = await source.next(Math.min(room, BATCH_MESSAGES_MAX));
    if (this.isFinishing && !signal.aborted) await once(signal, 'abort');
    if (signal.aborted) return 0;
    this.checkRecipients();
    this.track(this.admit(brought, attempt), attempt);
    return brought.messages.length;
  }

  /**
   * A broker takes back what a consumer keeps too long, and drops what has come back too often. So what it has pushed
   * is taken past the limit, as from any sender on credit, before the source is closed until there is room.
   */
  private async windUp(source: Source, attempt: Attempt): Promise<void> {
    const { capacity, router } = attempt.broker;
    const checkSlack = (): void => {
      capacity.checkStorage();
      for (const queue of router.queuesOf(this.source.to)) capacity.check(queue, true);
    };
    source.inbox?.halt();
    while (!attempted(checkSlack) && (await this.bring(source, BATCH_MESSAGES_MAX, attempt)) > 0)
      await this.intake.backlog;
    await this.settled();
  }

  private get outlook(): Outlook {
    return this.surroundings.broker.directory.statesOf(addressKey(this.from)).test ? LOCAL_TEST : LOCAL;
  }

  /** While they would only become dead letters, the messages stay with the other broker. */
  private checkRecipients(): void {
    const { failures } = this.surroundings.broker.router.plan(this.source.to, this.outlook);
    const failure = failures.find(({ isNamed }) => isNamed);
    if (failure) throw new Error(failure.reason);
  }

  /** How many messages the node would take. Waits for room if there is none, and then answers 0. */
  private async room({ broker: { capacity, router }, signal }: Attempt): Promise<number> {
    const queues = router.queuesOf(this.source.to);
    const room = capacity.room(queues, 1);
    if (room > 0 || signal.aborted) return room;
    this.condition.cause = `there is no room for ${this.source.to}`;
    await capacity.untilRoom(queues, { signal, patienceMs: this.patienceMs / 2 });
    if (this.condition.state !== 'down') this.condition.cause = undefined;
    return 0;
  }

  /** One step of the intake, so that the messages and the position share a commit. */
  private admit(brought: Brought, { signal, broker: { store } }: Attempt): Promise<void> {
    const arrivals = brought.messages.map((incoming) => this.read(incoming));
    return new Promise<void>((resolve) => {
      const run = (lookup: Lookup | undefined): void => {
        if (signal.aborted) return;
        const { outlook } = this;
        for (const arrival of arrivals) this.accept(arrival, outlook, lookup);
        if (brought.position !== undefined) store.committer.mark(this.name, brought.position);
        store.committer.afterCommit(resolve);
      };
      this.intake.push({ arrivals, run });
    }).then(() => {
      if (signal.aborted) return;
      this.up(true);
      brought.acknowledge?.();
    });
  }

  private read({
    bytes,
    headBytes,
    id,
    isFirst,
    mayRepeat,
    expiresAt,
    to = this.source.to,
    fault,
  }: Incoming): Entering {
    const { broker } = this.surroundings;
    const key = id === undefined ? undefined : duplicateKey(this.name, id, this.keyPrefix);
    const read = attempted(() => this.arrive(bytes, headBytes));
    const isUnread = read instanceof Refusal;
    const { draft, upload } = isUnread
      ? arriveWhole(DEAD_LETTER_LIMITS, broker.store.blobs, encodeMessage({}, { kind: 'bytes', bytes }))
      : read;
    // Nobody would read the receipt.
    draft.content.receipt = false;
    if (expiresAt) Object.assign(draft.content, { hasTtl: true, expiresAt: Math.min(expiresAt, TIME_MAX) });
    if (mayRepeat) Object.assign(draft.content, withProperty(draft.content, REPEAT, true));
    if (draft.replyTo !== undefined) this.localizeReplyTo(draft);
    return {
      draft,
      upload,
      key: isFirst ? undefined : key,
      newKey: isFirst ? key : undefined,
      to,
      fault: isUnread ? read.message : fault,
    };
  }

  private arrive(bytes: Buffer, headBytes: number | undefined): Arrival {
    const { broker } = this.surroundings;
    if (headBytes === undefined || bytes.length > UNCHECKED_BYTES_MAX) return broker.arriveWhole(bytes);
    checkSize(broker.sizeLimits, headBytes, bytes.length);
    return { draft: new Draft(bytes, 0, headBytes, bytes.length) };
  }

  /** A reply-to names a queue of the other broker, which replies can reach if it is a target. */
  private localizeReplyTo(draft: Draft): void {
    const localName = `${this.connector.name}:${draft.replyTo}`;
    const target = this.surroundings.broker.directory.remote(localName)?.target;
    if (target) draft.replaceReplyTo(target.address ?? localName);
  }

  private accept({ draft, key, newKey, to, fault }: Entering, outlook: Outlook, lookup: Lookup | undefined): void {
    const { broker } = this.surroundings;
    const { router, counters, meters, letters, store } = broker;
    if (key !== undefined && !router.isFirst(key, lookup)) {
      counters.duplicates++;
      return;
    }
    if (newKey !== undefined) store.committer.key(newKey);
    const plain = this.labels.of(draft.type);
    const label = outlook.test === undefined ? plain : plain.variant({ test: outlook.test });
    const counter = broker.nextCounter();
    const refusal = fault ?? attempted(() => router.accept(label, counter, to, draft.content, { outlook }));
    if (refusal === undefined) {
      counters.accepted++;
      meters.protocols.connector.receive(draft.content.bytes);
      this.condition.moved++;
      return;
    }
    const reason = `a message from ${this.connector.name}:${this.source.name} cannot be taken: ${typeof refusal === 'string' ? refusal : refusal.message}`;
    letters.keep({ label, counter, to: this.source.to }, draft.content, reason);
    this.condition.refused++;
  }
}

import { type Login, type Queue, Relay, type Send } from '../../node/broker/index.ts';
import { asRefusal, Label, type LabelFields, parseRecipients, type Refusal } from '../../node/message/index.ts';
import type { Context } from './context.ts';
import { MqFault } from './faults.ts';
import { keyOf } from './jobs.ts';
import { type Mark, markNameOf } from './position.ts';
import type { Readable, Terms } from './unpacking.ts';

/** Decides how far the messages from one MQ queue are trusted, and has the broker accept them. */
export interface Gate {
  readonly terms: Terms;
  /** The queues whose limits hold back the next batch. */
  readonly limiting: readonly Queue[];
  /** The node's queue for the neighbour that the messages come from. */
  readonly back?: Queue;
  /** Takes all or none. What `alongside` records shares their commit, which the promise follows. */
  admit(messages: readonly Readable[], alongside: () => void): Promise<void>;
  /** MQ holds none of the admitted messages any more. */
  confirmed?(): Promise<void>;
}

const ANY_SIZE = Number.POSITIVE_INFINITY;
/** All of a subscriber's messages lie in one MQ queue, so waiting for a full recipient would delay those for others. */
const OVERDRAFT_BYTES = 2 ** 26;

function labelOf({ broker }: Context, { inbound, arrival }: Readable, path: string[]): LabelFields {
  return { origin: broker.origin, from: inbound.from, path, type: arrival.draft.type, ...inbound.label };
}

/** A legacy node is trusted as an AOS-2 node in its place would be. The twin counts as a child. */
export class NodeGate implements Gate {
  readonly terms: Terms = { bodyBytesMax: ANY_SIZE };
  readonly limiting = [];
  readonly back: Queue;
  private readonly context: Context;
  private readonly relay: Relay;

  constructor(context: Context) {
    this.context = context;
    this.back = context.queue;
    this.relay = new Relay(context.broker, context.queue.name, context.peer.role !== 'parent', false);
  }

  admit(messages: readonly Readable[], alongside: () => void): Promise<void> {
    const { broker, peer } = this.context;
    alongside();
    for (const message of messages) {
      const label = JSON.stringify(labelOf(this.context, message, [peer.address]));
      this.relay.accept(label, broker.nextCounter(), message.inbound.to, message.arrival.draft.content);
    }
    return broker.store.committer.flushed();
  }
}

/** A legacy subscriber sends as any other, but cannot be refused on the spot: it gets a notice instead. */
export class SubscriberGate implements Gate {
  readonly terms: Terms;
  /** Those of the last batch. */
  private recipients: Queue[] = [];
  private readonly context: Context;
  private readonly login: Login;

  constructor(context: Context) {
    const { broker, peer } = context;
    this.context = context;
    this.terms = { from: peer.address, bodyBytesMax: broker.sizeLimits.bodyBytesMax };
    this.login = broker.loginAs(peer.address) as Login;
    this.login.meter = broker.meters.protocols.mq;
  }

  /** A queue that has left the config keeps its messages, and would never make room. */
  get limiting(): Queue[] {
    const isOverdrawn = ({ stored, policy }: Queue): boolean => stored.bytes >= policy.bytesMax + OVERDRAFT_BYTES;
    return this.recipients.filter((queue) => isOverdrawn(queue) && this.context.broker.isConfigured(queue));
  }

  admit(messages: readonly Readable[], alongside: () => void): Promise<void> {
    const producer = this.login.producer();
    const sends: Send[] = [];
    const refused = new Map<Readable, Refusal>();
    for (const message of messages) {
      try {
        sends.push(this.prepare(message));
      } catch (error) {
        refused.set(message, asRefusal(error));
      }
    }
    this.recipients = [...new Set(sends.flatMap((send) => producer.plan(send.recipients).limiting))];
    return new Promise((resolve, reject) => {
      const done = (refusal?: Refusal): void =>
        refusal ? reject(new MqFault({ message: refusal.message, remedy: 'retry' })) : resolve();
      producer.submit(sends, done, () => {
        alongside();
        for (const [message, refusal] of refused) this.bury(message, refusal);
      });
    });
  }

  private prepare({ arrival, inbound }: Readable): Send {
    // With an earlier id, a foreign sender would be replaced instead of refused.
    arrival.draft.earlierId = undefined;
    const send = this.login.producer().prepare(arrival, inbound.to);
    return { ...send, label: send.label.with(inbound.label) };
  }

  private bury(message: Readable, refusal: Refusal): void {
    const { broker, peer } = this.context;
    const label = new Label({ ...labelOf(this.context, message, [broker.directory.node.text]), from: peer.address });
    const copy = { label, counter: broker.nextCounter(), to: message.inbound.to };
    broker.countRefusal('mq');
    broker.letters.bury(copy, message.arrival.draft.content, refusal.message);
  }
}

/** What lies in a subscriber's former inbox keeps its sender, and can reach nobody but that subscriber. */
export class InboxGate implements Gate {
  readonly terms: Terms;
  readonly limiting = [];
  private readonly context: Context;
  private readonly markName: string;

  constructor(context: Context) {
    this.context = context;
    this.markName = markNameOf(context.peer, 'drained');
    this.terms = { to: context.peer.address, bodyBytesMax: ANY_SIZE };
  }

  admit(messages: readonly Readable[], alongside: () => void): Promise<void> {
    const { broker, peer, queue } = this.context;
    const { routes, node } = broker.directory;
    const offered = [...(broker.store.mark<Mark>(this.markName)?.offered ?? [])];
    alongside();
    for (const message of messages) {
      const label = new Label(labelOf(this.context, message, [node.text]));
      const own = parseRecipients(message.inbound.to).find((address) =>
        routes.leadsTo(address, { kind: 'subscriber', name: queue.name }),
      );
      broker.counters.accepted++;
      broker.meters.protocols.mq.receive(message.arrival.draft.content.bytes);
      const copy = { label, counter: broker.nextCounter(), to: own?.text ?? peer.address };
      broker.router.acceptInto(queue, label, copy.counter, copy.to, message.arrival.draft.content);
      offered.push(keyOf(copy, copy.to));
    }
    broker.store.committer.mark(this.markName, { offered });
    return broker.store.committer.flushed();
  }

  async confirmed(): Promise<void> {
    const { store } = this.context.broker;
    if (!store.mark(this.markName)) return;
    store.committer.mark(this.markName, null);
    await store.committer.flushed();
  }
}

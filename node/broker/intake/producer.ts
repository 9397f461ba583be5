import { hasRight, type Rights } from '../../directory/index.ts';
import {
  ADDRESS_LENGTH_MAX,
  type Address,
  asRefusal,
  broadcastBranch,
  type Draft,
  isTemporaryAddress,
  type Label,
  parseAddress,
  Refusal,
} from '../../message/index.ts';
import { duplicateKey, keyPrefix, type Lookup } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import type { Login } from '../logins/login.ts';
import { LOCAL, LOCAL_TEST, type Outlook } from '../routing/outlook.ts';
import { barOf, type Plan } from '../routing/plan.ts';
import type { Passage } from '../routing/router.ts';
import { type Arrival, checkSize } from './assembly.ts';
import type { KeyedArrival } from './intake.ts';
import { Labels } from './labels.ts';
import { ownReplyAddress } from './reply-address.ts';
import type { SendOrder } from './send-order.ts';

const STREAMING_MIN = 64;

/** A message whose sender has been verified. */
export interface Send extends KeyedArrival {
  readonly label: Label;
  readonly recipients: string;
  /** Whether its sender can be held back by credit. */
  readonly onCredit: boolean;
  /** With the label it makes `stmq_id`. It stays 0 until the message is accepted, and for a repeat. */
  counter: number;
}

/** What one revision of the directory says about a sender. */
interface Standing {
  readonly revision: number;
  readonly rights: Rights | undefined;
  readonly outlook: Outlook;
  readonly suspended: boolean | undefined;
}

/** A subscriber as a sender: verifies its messages, labels them and has them accepted. */
export class Producer {
  /** Submissions that are not yet stored or refused. */
  pending = 0;
  private mostPending = 0;
  private readonly broker: Broker;
  private readonly address: Address;
  private readonly login: Login;
  private readonly labels: Labels;
  private readonly keyPrefix: string;
  private standing: Standing | undefined;

  constructor(broker: Broker, address: Address, login: Login) {
    this.broker = broker;
    this.address = address;
    this.login = login;
    this.keyPrefix = keyPrefix(address.key);
    this.labels = new Labels(broker, address.text);
  }

  /** Refuses recipients that are bad or forbidden, or that this node knows to be unknown or to take no message. */
  plan(recipients: string): Plan {
    const { rights, outlook, suspended } = this.currentStanding();
    const plan = this.broker.router.plan(recipients, outlook);
    if (suspended) throw new Refusal('unauthorized', `${this.address.text} is suspended`);
    if (rights?.send || plan.hasBroadcast) this.checkRights(rights, plan);
    for (const copy of plan.guarded) {
      const bar = barOf(copy, this.labels.of());
      if (bar) throw new Refusal('unauthorized', bar);
    }
    for (const { isNamed, code, reason, fault } of plan.failures) {
      if (!isNamed) continue;
      if (fault) this.broker.letters.blame(fault, this.address.key, reason);
      throw new Refusal(code, reason);
    }
    return plan;
  }

  /** How a plain message would be accepted now. */
  passage(): Passage {
    const { outlook } = this.currentStanding();
    return { label: this.labels.of().with({ test: outlook.test }), outlook };
  }

  /**
   * `target` is the address that the sender opened, if any. Past its rate a sender is slowed down, as a message that
   * follows a refused one would overtake its retry. Only one that `awaitsEach` answer has none following, and is refused.
   */
  prepare({ draft, upload }: Arrival, target: string | undefined, awaitsEach = false): Send {
    const { quota, intake } = this.login;
    checkSize(quota.sizeLimits, 0, draft.content.bytes - draft.content.bodyAt);
    if (awaitsEach) quota.spend();
    else intake.pause(quota.borrow());
    // A received message that is sent on still carries the `stmq_to` that led to this subscriber.
    const named = draft.earlierId === undefined ? (draft.recipients ?? draft.to) : (draft.to ?? draft.recipients);
    const recipients = target ?? named;
    if (recipients === undefined) {
      throw new Refusal('bad-address', 'The message has no recipient: set the property stmq_to, or its "to"');
    }
    const plan = this.plan(recipients);
    const own = this.labels.of(draft.type, this.sender(draft));
    const label = this.mayAskForReply(draft) ? own : own.variant({ replyBarred: true });
    if (draft.replyTo !== undefined) this.widenReplyTo(draft, plan);
    const { dedupId, earlierId } = draft;
    const id = dedupId !== undefined && earlierId !== undefined ? `${earlierId} ${recipients} ${dedupId}` : dedupId;
    const key = id === undefined ? undefined : duplicateKey(this.address.key, id, this.keyPrefix);
    return { draft, upload, key, label, recipients, onCredit: target !== undefined, counter: 0 };
  }

  /**
   * Accepts all of the sends or none. `alongside` runs just before they are recorded, so what it records shares
   * their commit. `done` follows that commit, or the refusal. A sender that does not await each answer has an `order`.
   */
  submit(sends: readonly Send[], done: (refusal?: Refusal) => void, alongside?: () => void, order?: SendOrder): void {
    // Only a sender that has shown that it can have far more unconfirmed is surely not waiting for these.
    const patient = this.pending > 0 && 4 * this.pending + STREAMING_MIN < this.mostPending && !alongside;
    this.mostPending = Math.max(this.mostPending, ++this.pending);
    this.login.intake.push({
      arrivals: sends,
      run: (lookup) => {
        try {
          this.login.checkPresent();
          for (const send of sends) this.check(send, lookup, order);
        } catch (error) {
          const refusal = asRefusal(error);
          order?.refused(refusal, sends[0]?.key);
          this.finish();
          done(refusal);
          return;
        }
        const { committer } = this.broker.store;
        committer.pacer.during(patient ? 'patient' : 'prompt', () => {
          alongside?.();
          for (const send of sends) this.accept(send, lookup);
          committer.afterCommit(this.finish);
          committer.afterCommit(done);
        });
      },
    });
  }

  /**
   * For a refused message whose sender cannot be told so: makes it a dead letter, in its turn, with a notice unless
   * `notify` is false. `done` follows the commit, or says that the storage is full.
   */
  abandon(arrival: Arrival, to: string, refusal: Refusal, done: (stored: boolean) => void, notify = true): void {
    const { capacity, letters, store } = this.broker;
    // A refused submission gives up its blob, while the dead letter may have to wait behind later sends.
    const releaseBlob = store.blobs.keep(arrival.draft.content.blob);
    this.login.intake.push({
      arrivals: [{ draft: arrival.draft, upload: arrival.upload }],
      cancelled: releaseBlob,
      run: () => {
        store.committer.afterCommit(releaseBlob);
        if (capacity.isExhausted) {
          done(false);
          return;
        }
        const label = this.passage().label.with({ type: arrival.draft.type });
        const copy = { label, counter: this.broker.nextCounter(), to: to.slice(0, ADDRESS_LENGTH_MAX) };
        letters[notify ? 'bury' : 'keep'](copy, arrival.draft.content, refusal.message);
        store.committer.afterCommit(() => done(true));
      },
    });
  }

  private readonly finish = (): void => {
    this.pending--;
  };

  private currentStanding(): Standing {
    const { directory, revision } = this.broker;
    if (this.standing?.revision === revision) return this.standing;
    const { test, suspended } = directory.statesOf(this.address.key);
    const outlook = test ? LOCAL_TEST : LOCAL;
    this.standing = { revision, rights: directory.rightsOf(this.address.key), outlook, suspended };
    return this.standing;
  }

  /** A reply to a temporary queue needs no right, as only its owner can have given the address away. */
  private checkRights(rights: Rights | undefined, { sections }: Plan): void {
    for (const recipient of sections[0]?.recipients ?? []) {
      const branch = broadcastBranch(recipient);
      const right = branch === undefined ? 'send' : 'broadcast';
      if (hasRight(rights, right, branch ?? recipient.text) || isTemporaryAddress(recipient.key)) continue;
      throw new Refusal('unauthorized', `${this.address.text} has no right to ${right} to ${recipient.text}`);
    }
  }

  private check(
    { key, recipients, onCredit, label, draft }: Send,
    lookup: Lookup | undefined,
    order?: SendOrder,
  ): void {
    if (key !== undefined && this.broker.store.duplicates.isRepeat(key, lookup)) return;
    this.broker.capacity.checkStorage();
    const { router, capacity } = this.broker;
    let plan = this.plan(recipients);
    if (router.interceptor) {
      const copy = { label, counter: 0, to: recipients };
      plan = router.plan(recipients, router.outlookFor(this.currentStanding().outlook, copy, draft.content));
    }
    for (const queue of plan.limiting) capacity.check(queue, onCredit);
    order?.check(plan.limiting, key);
  }

  private accept(send: Send, lookup: Lookup | undefined): void {
    const { key, draft, recipients } = send;
    const { router, counters } = this.broker;
    if (key !== undefined && !router.isFirst(key, lookup)) {
      counters.duplicates++;
      return;
    }
    const { outlook } = this.currentStanding();
    const label = outlook.test === undefined ? send.label : send.label.variant({ test: outlook.test });
    counters.accepted++;
    this.login.meter?.receive(draft.content.bytes);
    send.counter = this.broker.nextCounter();
    router.accept(label, send.counter, recipients, draft.content, { outlook, source: this.login.identity });
  }

  /** Whether it may have a web service answer there: where it may send, or where it reads. */
  private mayAskForReply({ replyTo }: Draft): boolean {
    if (replyTo === undefined) return true;
    const { rights } = this.currentStanding();
    if (!rights?.send || hasRight(rights, 'send', replyTo)) return true;
    return ownReplyAddress(this.broker.directory, this.address.text, replyTo) !== undefined;
  }

  /** A local name means nothing at another node, so a message that goes there names the queue by its address. */
  private widenReplyTo(draft: Draft, { copies }: Plan): void {
    const local = this.broker.directory.localNames.get(draft.replyTo as string);
    if (local && local.address !== local.name && copies.some(({ queue }) => queue.kind === 'link')) {
      draft.replaceReplyTo(local.address);
    }
  }

  /** A message that is sent on names its earlier sender, which is replaced. Any other foreign name is refused. */
  private sender({ from, earlierId }: Draft): string {
    if (from === undefined || from === this.address.text) return this.address.text;
    const own = { kind: 'subscriber', name: this.address.key } as const;
    if (this.broker.directory.routes.leadsTo(parseAddress(from), own)) return from;
    if (earlierId !== undefined) return this.address.text;
    throw new Refusal(
      'unauthorized',
      `${this.address.text} may not send as ${from}: stmq_from must be its own address`,
    );
  }
}

import { DEAD_LETTER_QUEUE } from '../../directory/index.ts';
import {
  addressKey,
  type Content,
  type Copy,
  composeReply,
  DEFAULT_PRIORITY,
  isTemporaryAddress,
  type NoticeKind,
  readHead,
} from '../../message/index.ts';
import type { Entry } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import { firstLabel } from '../intake/labels.ts';
import { ALERT_TYPE, type FaultKind, isAlert } from '../meters/faults.ts';
import { NOTICE } from '../routing/outlook.ts';
import type { Queue } from './queue.ts';

const REASON_LENGTH_MAX = 2000;

interface Notice {
  readonly kind: NoticeKind;
  readonly reason: string;
  readonly fullReason?: string | undefined;
  /** The original's, as it is encoded. */
  readonly messageId: Buffer | undefined;
  /** By default the original's sender. */
  readonly to?: string | undefined;
}

interface Burial {
  readonly kind?: NoticeKind;
  readonly fault?: FaultKind | undefined;
  /** As the label has it. */
  readonly fullReason?: string | undefined;
  /** The notice goes by the usual route unless this is given. */
  readonly noticeQueue?: Queue;
}

/** What becomes of messages that cannot be delivered, and the notices that tell their senders. */
export class Letters {
  private readonly broker: Broker;
  /** A message may fail for a thousand recipients, and is decoded once. */
  private readonly awaited = new WeakMap<Content, string | undefined>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  get queue(): Queue {
    return this.broker.queue('dead', DEAD_LETTER_QUEUE);
  }

  bury(
    copy: Copy | Entry,
    content: Content,
    reason: string,
    { kind = 'undeliverable', fault, fullReason, noticeQueue }: Burial = {},
  ): void {
    this.keep(copy, content, reason, { fault, fullReason });
    const notice = { kind, reason: reason.slice(0, REASON_LENGTH_MAX), fullReason, messageId: content.messageId() };
    if (!this.awaited.has(content)) this.awaited.set(content, awaitedAt(content));
    this.notify(copy, { ...notice, to: this.awaited.get(content) }, noticeQueue);
  }

  /** Makes a dead letter and tells nobody. */
  keep(
    copy: Copy | Entry,
    content: Content,
    reason: string,
    { fault = 'dead-letters', fullReason }: Burial = {},
  ): void {
    const { store, counters } = this.broker;
    const text = reason.slice(0, REASON_LENGTH_MAX);
    const lane = this.queue.stored.lane(DEFAULT_PRIORITY);
    const label = copy.label.with({
      reason: text,
      fullReason,
      queue: 'lane' in copy ? copy.lane.queue.name : undefined,
    });
    store.heads.added(store.committer.put(lane, label, copy.counter, copy.to, content, 0));
    counters.deadLettered++;
    this.queue.meter.add(content.bytes);
    const left = 'lane' in copy ? this.broker.queueOf(copy) : undefined;
    if (left) left.meter.deadLettered++;
    if (!isAlert(label)) this.blame(fault, left ? this.broker.addressOf(left) : copy.label.fields.from, text);
  }

  /** Counts a fault against the subscriber or link that an address leads to, so that invented ones take no room. */
  blame(fault: FaultKind, address: string, reason: string): void {
    const { directory, meters } = this.broker;
    const { kind, name = '' } = directory.routes.resolve({ key: addressKey(address) }) ?? {};
    const concerned =
      kind === 'subscriber' || kind === 'link' || kind === 'flow' || kind === 'service'
        ? name
        : kind === 'connector'
          ? directory.remoteKey(name)
          : directory.localNames.get(name)?.address;
    meters.faults.record(fault, addressKey(concerned ?? directory.node.key), directory.node.key, reason);
  }

  /** Sends an alert in the node's name. As a notice does, it ignores queue limits and states. */
  alert(to: string, text: string): void {
    const { router } = this.broker;
    const label = firstLabel(this.broker, { type: ALERT_TYPE });
    router.accept(label, this.broker.nextCounter(), to, composeReply(text, undefined), { outlook: NOTICE });
  }

  /** Moves held entries to the dead letters. */
  buryHeld(entries: readonly Entry[], reason: string): void {
    this.broker.withContents(entries, (entry, content) => {
      this.broker.store.committer.remove(entry, 'dead');
      this.bury(entry, content, reason);
    });
  }

  expireHeld(entries: readonly Entry[]): void {
    this.broker.withContents(entries, (entry, content) => this.expire(entry, content));
  }

  expire(entry: Entry, content: Content): void {
    const { store, counters, directory } = this.broker;
    store.committer.remove(entry, 'expired');
    counters.expired++;
    this.bury(entry, content, `it expired at ${directory.node.text} while waiting for ${entry.to}`, {
      kind: 'expired',
    });
  }

  /** Notices ignore queue limits, and never cause notices. Nor does a replay, of which the sender knows nothing. */
  notify(about: Copy, { kind: notice, reason, fullReason, messageId, to }: Notice, queue?: Queue): void {
    if (about.label.fields.notice || about.label.fields.replay || isAlert(about.label)) return;
    const { router } = this.broker;
    const ref = about.label.sentId(about.counter);
    const { mq } = about.label.fields;
    const label = firstLabel(this.broker, { notice, ref, reason, fullReason, mq });
    const content = composeReply(`Message ${ref}: ${fullReason ?? reason}`, messageId);
    const sender = to ?? about.label.fields.from;
    if (queue) router.enqueue(queue, label, this.broker.nextCounter(), sender, content);
    else router.accept(label, this.broker.nextCounter(), sender, content, { outlook: NOTICE });
  }
}

/** A requester may ask for the notice in place of the reply. Only a temporary will do, or it could mislead others. */
function awaitedAt(content: Content): string | undefined {
  if (content.pairs === 0) return undefined;
  const { properties, replyTo = '' } = readHead(content);
  return properties.get('stmq_notify') === 'reply-to' && isTemporaryAddress(replyTo) ? replyTo : undefined;
}

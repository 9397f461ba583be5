import { type Destination, isUnder } from '../../directory/index.ts';
import { addressKey, type Content, DEFAULT_PRIORITY, Label, type LabelFields } from '../../message/index.ts';
import type { Lookup } from '../../store/index.ts';
import type { Broker } from '../broker.ts';
import type { ProtocolMeter } from '../meters/meters.ts';
import type { Queue } from '../queues/queue.ts';
import { type Outlook, outlookOf } from '../routing/outlook.ts';
import { type Passage, priorityOf } from '../routing/router.ts';
import { isVouchedWithin, lentKey, nextVoucher } from '../routing/vouchers.ts';
import { readLabel } from './foreign-label.ts';

/** Of all remembered labels together, each counting with what is kept beside it. */
const LABELS_LENGTH_MAX = 2 ** 22;
const LABEL_OVERHEAD_LENGTH = 768;
const NOTICE_BYTES_MAX = 2 ** 14;

/** A neighbour's label as this node passes it on, with what the directory says about its sender. */
interface Vetted {
  readonly label: Label;
  /** For an id from outside a child's branch: the label on that child's word, unless it proves to have been lent. */
  readonly unproven: Label | undefined;
  /** In whose name the neighbour has sent it. */
  readonly sender: string;
  /** Whether the sender lives beyond the link that the message came by. */
  readonly fromThere: boolean;
  readonly outlook: Outlook;
  /** The outlook that passes states, if the label is one that a node gives its own notices. */
  readonly asNotice: Outlook | undefined;
}

/** Accepts the messages that a neighbour forwards. A child is trusted for its own branch only. */
export class Relay {
  private readonly broker: Broker;
  private readonly neighbour: Destination;
  private readonly back: Queue;
  private readonly isChild: boolean;
  private readonly keepsPath: boolean;
  private readonly meter: ProtocolMeter;
  private readonly vetted = new Map<string, Vetted>();
  private vettedUnder = 0;
  private vettedLength = 0;
  /** The one remembered label that cites a message, as a flow's output does. Such a label does not come again. */
  private citing = '';

  /** A legacy node `keepsPath` for no message, so a loop through it would never be counted to an end. */
  constructor(broker: Broker, neighbourKey: string, isChild: boolean, keepsPath = true) {
    this.broker = broker;
    this.neighbour = { kind: 'link', name: neighbourKey };
    this.back = broker.queue('link', neighbourKey);
    this.isChild = isChild;
    this.keepsPath = keepsPath;
    this.meter = broker.meters.protocols[keepsPath ? 'link' : 'mq'];
  }

  /** Throws a refusal for what no node would send. Returns what gives the keys to look up before `accept`, if any. */
  check(labelJson: string, counter: number, to: string): (() => string[]) | undefined {
    const { router } = this.broker;
    const { label, unproven, outlook } = this.vet(labelJson);
    router.plan(to, outlook);
    if (!label.fields.split) return undefined;
    return () => {
      const plan = router.plan(to, this.vet(labelJson).outlook);
      const id = label.copyId(counter);
      const keys = router.keysOf(id, plan);
      return unproven
        ? [...keys, lentKey(this.neighbour.name, id), ...router.keysOf(unproven.copyId(counter), plan)]
        : keys;
    };
  }

  accept(labelJson: string, counter: number, to: string, content: Content, lookup?: Lookup): void {
    const { router, letters, counters, moves } = this.broker;
    const vetted = this.vet(labelJson);
    const { asNotice } = vetted;
    const label = this.labelOf(vetted, counter, lookup);
    const outlook = asNotice && this.isPlainNotice(to, content, asNotice) ? asNotice : vetted.outlook;
    if (label.fields.move) {
      moves.receive(this.neighbour.name, { label, counter, to }, content);
      return;
    }
    counters.accepted++;
    this.meter.receive(content.bytes);
    this.back.meter.received++;
    const refusal = this.refusalOf(vetted, to, priorityOf(content));
    if (refusal === undefined) router.accept(label, counter, to, content, { outlook, lookup });
    else letters.bury({ label, counter, to }, content, refusal, { noticeQueue: this.back });
  }

  /** How `accept` would take a message, or why it would make a dead letter of it. */
  passage(labelJson: string, to: string): Passage & { readonly refusal: string | undefined } {
    const vetted = this.vet(labelJson);
    return { label: vetted.label, outlook: vetted.outlook, refusal: this.refusalOf(vetted, to, DEFAULT_PRIORITY) };
  }

  /** Under an id that it has only guessed, a child could use up the keys of a message that is yet to come. */
  private labelOf({ label, unproven }: Vetted, counter: number, lookup: Lookup | undefined): Label {
    if (!unproven || !label.fields.split) return unproven ?? label;
    const key = lentKey(this.neighbour.name, label.copyId(counter));
    return this.broker.store.duplicates.isRepeat(key, lookup) ? label : unproven;
  }

  /** A notice goes to one sender and holds a short text, so the mark cannot carry ordinary traffic past a state. */
  private isPlainNotice(to: string, content: Content, outlook: Outlook): boolean {
    if (content.pairs > 0 || content.bytes > NOTICE_BYTES_MAX || /[,=]/.test(to)) return false;
    const { groups, topics, hasBroadcast } = this.broker.router.plan(to, outlook);
    return groups.length + topics.length === 0 && !hasBroadcast;
  }

  private refusalOf(vetted: Vetted, to: string, priority: number): string | undefined {
    const { name } = this.neighbour;
    // A legacy node has no link that could be cut.
    if (this.isChild && !this.keepsPath && this.broker.directory.statesOf(name).suspended)
      return `${name} is suspended`;
    const stranger = this.isChild ? this.strangerIn(vetted, to, priority) : undefined;
    if (stranger === undefined) return undefined;
    const { node } = this.broker.directory;
    return `${node.text} takes no message of ${stranger} from ${this.neighbour.name}, as no route leads there`;
  }

  /** The first sender or group in whose name the child may not speak. */
  private strangerIn({ sender: last, fromThere, outlook }: Vetted, to: string, priority: number): string | undefined {
    if (fromThere && !to.includes('=')) return undefined;
    const { router, moves } = this.broker;
    const senders = router.plan(to, outlook).sections.map(({ via }) => via ?? last);
    return senders.find((sender) => !this.isBeyond(sender) && !moves.sentFrom(this.neighbour.name, sender, priority));
  }

  /** A route for the node's own name catches unknown addresses. Only a legacy twin shares the name itself. */
  private isBeyond(address: string): boolean {
    const { routes, node } = this.broker.directory;
    const key = addressKey(address);
    return (key !== node.key || !this.keepsPath) && routes.leadsTo({ key }, this.neighbour);
  }

  private vet(json: string): Vetted {
    const { revision } = this.broker;
    if (this.vettedUnder !== revision || this.vettedLength >= LABELS_LENGTH_MAX) {
      this.vetted.clear();
      this.vettedLength = 0;
      this.citing = '';
    }
    this.vettedUnder = revision;
    let vetted = this.vetted.get(json);
    if (!vetted) {
      vetted = this.examine(readLabel(json).fields);
      if (vetted.label.fields.ref === undefined) this.vettedLength += json.length + LABEL_OVERHEAD_LENGTH;
      else {
        this.vetted.delete(this.citing);
        this.citing = json;
      }
      this.vetted.set(json, vetted);
    }
    return vetted;
  }

  private examine(claimed: LabelFields): Vetted {
    const { directory } = this.broker;
    const fields = this.isChild && this.keepsPath ? ofChild(claimed, this.neighbour.name) : claimed;
    const sender = claimed.via ?? claimed.from;
    const fromThere = this.isBeyond(sender);
    const isInTest = [claimed.from, sender].some((address) => directory.statesOf(addressKey(address)).test);
    // Only a node above can say that a branch is in test.
    const stated = this.isChild && fields.test ? '' : fields.test;
    const test = stated ?? (isInTest && !fields.move ? '' : undefined);
    const label = new Label({ ...fields, path: [...fields.path, directory.node.text], test, passed: undefined });
    // The parent would refuse to take back a message whose sender is not in this branch.
    const barsReturn = !this.keepsPath || (!this.isChild && fromThere);
    const circumstances = { arrivedBy: this.neighbour.name, barsReturn, test };
    const asNotice = this.keepsPath && isOwnNotice(label) ? outlookOf({ ...circumstances, isNotice: true }) : undefined;
    const isBorrowed = this.isChild && this.keepsPath && !isVouchedWithin(fields, this.neighbour.name);
    const unproven = isBorrowed ? label.with({ voucher: nextVoucher(fields, this.neighbour.name) }) : undefined;
    return { label, unproven, sender, fromThere, outlook: outlookOf(circumstances), asNotice };
  }
}

/**
 * Makes a label say no more than its child can vouch for. `via` is not enough, as the next group replaces it. So the
 * path names the child, and a notice from outside its branch, as one that an alias there sends back, becomes its own.
 * The backlog of a subscriber that moves is handed over as it is.
 */
function ofChild(fields: LabelFields, childKey: string): LabelFields {
  const { notice, from, move } = fields;
  const path = addressKey(fields.path.at(-1) as string) === childKey ? fields.path : [...fields.path, childKey];
  const isHearsay = notice !== undefined && !move && !isUnder(from, childKey);
  return { ...fields, path, from: isHearsay ? (path.at(-1) as string) : from };
}

/** A node in test gets no exception, as its notices are about messages from others in test. */
function isOwnNotice({ fields: { notice, ref, origin, from, via, path, test, split } }: Label): boolean {
  const isOwn = from === path[0] && origin.startsWith(`${from}-`) && via === undefined;
  return notice !== undefined && ref !== undefined && isOwn && test === undefined && !split;
}

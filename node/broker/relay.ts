import type { Destination } from '../directory/index.ts';
import { addressKey, type Content, DEFAULT_PRIORITY, Label, parseAddress, Refusal } from '../message/index.ts';
import type { Lookup } from '../store/index.ts';
import type { Broker } from './broker.ts';
import type { ProtocolMeter } from './meters/meters.ts';
import type { Queue } from './queue.ts';
import { type Outlook, outlookOf, type Passage, priorityOf } from './router.ts';

const LABELS_MAX = 4096;

/** A neighbour's label as this node passes it on, with what the directory says about its sender. */
interface Vetted {
  readonly label: Label;
  /** Whether the sender lives beyond the link that the message came by. */
  readonly fromThere: boolean;
  readonly outlook: Outlook;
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
    const { label, outlook } = this.vet(labelJson);
    router.plan(to, outlook);
    if (!label.fields.split) return undefined;
    return () => router.keysOf(label.copyId(counter), router.plan(to, this.vet(labelJson).outlook));
  }

  accept(labelJson: string, counter: number, to: string, content: Content, lookup?: Lookup): void {
    const { router, letters, counters, moves } = this.broker;
    const vetted = this.vet(labelJson);
    const { label, outlook } = vetted;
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
  private strangerIn({ label, fromThere, outlook }: Vetted, to: string, priority: number): string | undefined {
    if (fromThere && !to.includes('=')) return undefined;
    const { router, moves } = this.broker;
    const { via: last, from } = label.fields;
    const senders = router.plan(to, outlook).sections.map(({ via }) => via ?? last ?? from);
    return senders.find((sender) => !this.isBeyond(sender) && !moves.sentFrom(this.neighbour.name, sender, priority));
  }

  private isBeyond(address: string): boolean {
    return this.broker.directory.routes.leadsTo({ key: addressKey(address) }, this.neighbour);
  }

  private vet(json: string): Vetted {
    const { directory, revision } = this.broker;
    if (this.vettedUnder !== revision || this.vetted.size >= LABELS_MAX) this.vetted.clear();
    this.vettedUnder = revision;
    let vetted = this.vetted.get(json);
    if (!vetted) {
      const { fields } = readLabel(json);
      const sender = fields.via ?? fields.from;
      const fromThere = this.isBeyond(sender);
      // Only a node above can say that a branch is in test.
      const stated = this.isChild && fields.test ? '' : fields.test;
      const isInTest = [fields.from, sender].some((address) => directory.statesOf(addressKey(address)).test);
      const test = stated ?? (isInTest && !fields.move ? '' : undefined);
      const label = new Label({ ...fields, path: [...fields.path, directory.node.text], test, passed: undefined });
      // The parent would refuse to take back a message whose sender is not in this branch.
      const barsReturn = !this.keepsPath || (!this.isChild && fromThere);
      const isNotice = fields.notice !== undefined;
      vetted = { label, fromThere, outlook: outlookOf({ arrivedBy: this.neighbour.name, barsReturn, test, isNotice }) };
      this.vetted.set(json, vetted);
    }
    return vetted;
  }
}

/** Throws a refusal for what no node would write. */
export function readLabel(json: string): Label {
  try {
    const label = Label.parse(json);
    const { origin, from, via, path, type, notice, ref, reason, replay, mq, test, round, move } = label.fields;
    for (const address of [from, via ?? from, test || from, ...path]) parseAddress(address);
    const texts = [
      origin,
      via,
      type,
      notice,
      ref,
      reason,
      label.fields.fullReason,
      label.fields.root,
      replay,
      mq,
      test,
      round,
      move?.id,
      move?.step,
      move?.subscriber,
    ];
    const isText = (text: unknown): boolean => text === undefined || typeof text === 'string';
    const hasPath = Array.isArray(path) && path.length > 0;
    const { flows = [], fan = 1 } = label.fields;
    const hasTrail = Array.isArray(flows) && flows.every(isText) && Number.isSafeInteger(fan);
    if (hasPath && hasTrail && /^[\w.:-]{1,300}$/.test(origin ?? '') && texts.every(isText)) return label;
  } catch {
    // Reported below.
  }
  throw new Refusal('malformed', 'A forwarded message has a label that no node would write');
}

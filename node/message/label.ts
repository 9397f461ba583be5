import { Encoder } from './encoder.ts';

const VARIANTS_MAX = 16;
const VALUE_NAMES = ['from', 'via', 'path', 'type', 'notice', 'ref', 'reason', 'replay_of'].map(
  (name) => `stmq_${name}`,
);

export type NoticeKind = 'delivered' | 'undeliverable' | 'expired';

export interface MoveTag {
  readonly id: string;
  readonly step: string;
  /** For a waiting message: the key of its subscriber, and its earlier deliveries. */
  readonly subscriber?: string;
  readonly deliveries?: number;
}

export interface LabelFields {
  /** The first node and its epoch. With a counter it makes `stmq_id`. */
  readonly origin: string;
  readonly from: string;
  readonly via?: string | undefined;
  /** The nodes passed, this one included. */
  readonly path: readonly string[];
  readonly type?: string | undefined;
  readonly notice?: NoticeKind | undefined;
  readonly ref?: string | undefined;
  readonly reason?: string | undefined;
  /** The reason in full, where that may quote the message. Only those who may read the body get it. */
  readonly fullReason?: string | undefined;
  /** On a replayed message, the `stmq_id` of the original. */
  readonly replay?: string | undefined;
  /** Set by the MQ bridge alone: vouches for the legacy bytes in the annotations, and tells where reports go. */
  readonly mq?: string | undefined;
  /** Set if the sender is in test. Unless it is empty, it is a branch that a node above has in test too. */
  readonly test?: string | undefined;
  /** Set by the first node, which alone knows the sender's rights, if those do not reach the reply-to address. */
  readonly replyBarred?: true | undefined;
  /** Set once copies have taken different ways, which groups may lead to one recipient again. */
  readonly split?: true | undefined;
  /** Set anew when an operator sends it elsewhere, as it is then no copy of what those recipients have had. */
  readonly round?: string | undefined;
  /** The node on whose word it has its id, if that is not its first. It keeps a borrowed id from another's keys. */
  readonly voucher?: string | undefined;
  /** Set on what a neighbour's archive has given back to a restored node, which may have passed it on before. */
  readonly resent?: true | undefined;
  /** On a flow's output: the keys of the flows that led to it, and of those at this node, which do not catch it. */
  readonly flows?: readonly string[] | undefined;
  readonly passed?: readonly string[] | undefined;
  /** Past the first of those flows, the id of the message that the sender sent. Before, that is `ref`. */
  readonly root?: string | undefined;
  /** How many messages those flows have made of one, if more than one. */
  readonly fan?: number | undefined;
  /** On a dead letter, the stored name of the queue that it left. */
  readonly queue?: string | undefined;
  /** Set while it belongs to the move of a subscriber between two nodes. */
  readonly move?: MoveTag | undefined;
}

export interface EncodedProperties {
  readonly bytes: Buffer;
  readonly pairs: number;
}

/** Adds a member to the JSON of an object that has others. */
export function jsonWithRef(json: string, ref: string | undefined): string {
  return `${json.slice(0, -1)},"ref":${JSON.stringify(ref)}}`;
}

/** What the nodes say about a message. A run of messages from one sender shares one label, encoded once. */
export class Label {
  readonly fields: LabelFields;
  /** The stored and forwarded form. */
  readonly json: string;
  /** The journal's to set. Each output of a flow has a label, which is too many for a weak map. */
  journalled: string | undefined;
  /** Set if this label is that one with a `ref`. It then serves one message, and is not worth remembering. */
  readonly stem: Label | undefined;
  private variants: Map<string, Label> | undefined;
  private named: Label['values'] | undefined;
  private encoded: EncodedProperties | undefined;

  constructor(fields: LabelFields, json = JSON.stringify(fields), stem?: Label) {
    this.fields = fields;
    this.json = json;
    this.stem = stem;
  }

  static parse(json: string): Label {
    return new Label(JSON.parse(json), json);
  }

  with(changes: Partial<LabelFields>): Label {
    return new Label({ ...this.fields, ...changes });
  }

  /** As `with`, for changes that each message under this label is likely to need. */
  variant(changes: Partial<LabelFields>): Label {
    const key = JSON.stringify(Object.entries(changes));
    if (!this.variants || this.variants.size >= VARIANTS_MAX) this.variants = new Map();
    const variant = this.variants.get(key) ?? this.with(changes);
    this.variants.set(key, variant);
    return variant;
  }

  /** As `with`, for a label that has no `ref`. All its forms are made from this one's, which are encoded once. */
  citing(ref: string): Label {
    return new Label({ ref, ...this.fields }, jsonWithRef(this.json, ref), this);
  }

  id(counter: number): string {
    return `${this.fields.origin}-${counter}`;
  }

  /** The id under which the sender knows the message, or the one that flows have made it of. */
  sentId(counter: number): string {
    const { root, flows, ref } = this.fields;
    return (flows && (root ?? ref)) ?? this.id(counter);
  }

  /** What the copies have in common of which a recipient is to get only one. */
  copyId(counter: number): string {
    const { round, voucher } = this.fields;
    return this.id(counter) + (round === undefined ? '' : `/${round}`) + (voucher === undefined ? '' : `@${voucher}`);
  }

  /** The `stmq_*` application properties that are the same for every message under this label. */
  get values(): readonly (readonly [name: string, value: string])[] {
    if (this.named) return this.named;
    const { from, via, path, type, notice, ref, reason, fullReason, replay } = this.fields;
    const values = [from, via, path.join(','), type, notice, ref, fullReason ?? reason, replay];
    const named: [string, string][] = [];
    for (let place = 0; place < values.length; place++) {
      const value = values[place];
      if (value !== undefined) named.push([VALUE_NAMES[place] as string, value]);
    }
    this.named = named;
    return this.named;
  }

  /** The same, encoded. */
  get properties(): EncodedProperties {
    if (this.encoded) return this.encoded;
    const shared = this.stem?.properties;
    const values = shared ? [['stmq_ref', this.fields.ref as string] as const] : this.values;
    const out = new Encoder();
    if (shared) out.raw(shared.bytes);
    for (const [name, value] of values) out.ascii(name).string(value);
    // A sender's label lives long, and a slice would keep a whole slab of the pool alive.
    const bytes = this.fields.ref === undefined ? Buffer.alloc(out.at, out.view()) : out.view();
    this.encoded = { bytes, pairs: (shared?.pairs ?? 0) + values.length };
    return this.encoded;
  }
}

import { Label, type LabelFields } from '../../message/index.ts';
import type { Broker } from '../broker.ts';

const LABELS_MAX = 256;

/** For a message that is first accepted here. Unless `fields` name another sender, it is in the node's own name. */
export function firstLabel({ origin, directory: { node } }: Broker, fields: Partial<LabelFields> = {}): Label {
  return new Label({ origin, from: node.text, path: [node.text], ...fields });
}

/** The labels of one sender. They are remembered, so that a run of like messages shares one. */
export class Labels {
  private readonly plain: Label;
  private known: Map<string, Label> | undefined;

  constructor(broker: Broker, sender: string) {
    this.plain = firstLabel(broker, { from: sender });
  }

  /** `from` is for one of the sender's sub-addresses. */
  of(type = '', from: string = this.plain.fields.from): Label {
    const isOwn = from === this.plain.fields.from;
    if (isOwn && type === '') return this.plain;
    const name = isOwn ? type : `${from} ${type}`;
    const known = this.known?.get(name);
    // A type may be spelled like the name of a sub-address's label.
    if (known?.fields.from === from) return known;
    if (!this.known || this.known.size >= LABELS_MAX) this.known = new Map();
    const label = this.plain.with({ from, type: type || undefined });
    this.known.set(name, label);
    return label;
  }
}

import type { Broker } from '../broker/index.ts';
import { addressKey, type Copy, Label, type LabelFields } from '../message/index.ts';
import { RESULTS_MAX } from './chain.ts';

/** What an output's label has that depends on the steps. */
interface Particulars extends Pick<LabelFields, 'type' | 'reason' | 'fullReason'> {
  readonly isUntouched: boolean;
  /** How many results the flow has made of the parent. */
  readonly results: number;
}

/** The latest output of the messages under a label. The next one is likely to differ only in its parent. */
const latest = new WeakMap<Label, { output: Label; results: number }>();

/** Each output has a label of its own, as that names its parent. */
export function outputLabel(broker: Broker, flow: string, parent: Copy, made: Particulars): Label {
  const { label, counter } = parent;
  const { results } = made;
  const ref = label.id(counter);
  // With these, more than the parent is particular to one message.
  if ((label.fields.flows ?? label.fields.mq ?? made.reason) !== undefined) {
    return new Label({ ref, ...fieldsOf(broker, flow, parent, made) });
  }
  const last = latest.get(label);
  const { origin, via, type, ref: lastRef } = last?.output.fields ?? {};
  const isAlike = last?.results === results && via === flow && type === made.type && origin === broker.origin;
  if (isAlike && lastRef === ref) return last.output;
  const output = (isAlike ? (last.output.stem as Label) : new Label(fieldsOf(broker, flow, parent, made))).citing(ref);
  latest.set(label, { output, results });
  return output;
}

function fieldsOf(broker: Broker, flow: string, { label, counter }: Copy, made: Particulars): LabelFields {
  const { from, replay, mq, test, replyBarred, flows = [], passed = [], fan = 1 } = label.fields;
  const { type, reason, fullReason } = made;
  const key = addressKey(flow);
  const width = fan * made.results;
  const fields: { -readonly [Name in keyof LabelFields]: LabelFields[Name] } = {
    origin: broker.origin,
    from,
    via: flow,
    path: [broker.directory.node.text],
    type,
    flows: [...flows, key],
    passed: passed.includes(key) ? passed : [...passed, key],
  };
  // The rare fields are left out, as the log and the journal go through all of them for each message.
  if (flows.length > 0) fields.root = label.sentId(counter);
  if (reason !== undefined) Object.assign(fields, { reason, fullReason });
  if ((replay ?? test ?? replyBarred) !== undefined) Object.assign(fields, { replay, test, replyBarred });
  // It vouches for the legacy bytes in the annotations, which describe the message as it was.
  if (mq !== undefined && made.isUntouched) fields.mq = mq;
  if (width > 1) fields.fan = Math.min(width, RESULTS_MAX + 1);
  return fields;
}

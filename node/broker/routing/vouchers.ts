import { hash } from 'node:crypto';
import { isUnder } from '../../directory/index.ts';
import { addressKey, type Label, type LabelFields } from '../../message/index.ts';
import { duplicateKey } from '../../store/index.ts';

/** The key of the node on whose word the message has its id: its first node, unless the label names another. */
export function voucherOf({ voucher, origin }: LabelFields): string {
  return addressKey(voucher?.split('/', 1)[0] ?? origin.slice(0, origin.lastIndexOf('-')));
}

/** Whether the id's duplicate keys are that child's to use, whatever it has been sent. */
export function isVouchedWithin(fields: LabelFields, childKey: string): boolean {
  return isUnder(voucherOf(fields), childKey);
}

/** An earlier voucher stays in it as a hash, so that the label does not grow and two histories never share a key. */
export function nextVoucher({ voucher }: LabelFields, nodeKey: string): string {
  return voucher === undefined ? nodeKey : `${nodeKey}/${hash('sha256', voucher).slice(0, 24)}`;
}

/** All copies start here, so this node can vouch for them, and its parent will need no proof of those that go up. */
export function splitAt(label: Label, nodeKey: string): Label {
  const { fields } = label;
  if (voucherOf(fields) === nodeKey) return label.variant({ split: true });
  return label.variant({ split: true, voucher: nextVoucher(fields, nodeKey) });
}

/** Proves that a child was sent a copy of this split message, and so may bring it back under the same keys. */
export function lentKey(childKey: string, copyId: string): string {
  return duplicateKey(`link ${childKey}`, copyId);
}

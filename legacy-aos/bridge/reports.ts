import { type Broker, firstLabel } from '../../node/broker/index.ts';
import { type Content, encodeMessage, type Label, readBody, readHead } from '../../node/message/index.ts';
import { mqmdSize } from '../mq/index.ts';
import type { RawMessage } from './calls.ts';

const REPORT_TYPE = 'mq-report';

/** A message whose body is an MQ message as it was: the form that `aos2 legacy inspect` reads. */
export function capture({ descriptor, data }: RawMessage): Buffer {
  return encodeMessage({}, { kind: 'bytes', bytes: Buffer.concat([descriptor, data]) });
}

export function uncapture(content: Content): RawMessage {
  const body = readBody(content, readHead(content));
  if (body.kind !== 'bytes' || !body.bytes) throw new Error('The report has lost its bytes');
  return { descriptor: body.bytes.subarray(0, mqmdSize(2)), data: body.bytes.subarray(mqmdSize(2)) };
}

/**
 * For an MQ report that the bridge owes in the place of a queue manager. It waits in the peer's queue as a capture,
 * so that it leaves once, like any message. As a notice it causes no other.
 */
export function reportLabel(broker: Broker, notice: 'delivered' | 'undeliverable'): Label {
  return firstLabel(broker, { type: REPORT_TYPE, notice });
}

/** Neither a subscriber nor a child can send under the node's own name, and whatever came from MQ has a seal. */
export function isReport({ directory }: Broker, { fields }: Label): boolean {
  const { type, from, via, path, mq } = fields;
  return type === REPORT_TYPE && from === directory.node.text && !via && path.length === 1 && mq === undefined;
}

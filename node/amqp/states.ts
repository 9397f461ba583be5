import { ACCEPTED, type Outcome, RELEASED } from '../broker/index.ts';
import { Code, type Decoder, Descriptor, type Encoder } from '../message/index.ts';
import { AmqpError, missing, writeError } from './errors.ts';

/** What a peer says about a delivery (AMQP 3.4 and 4.5.8). */
export interface DeliveryState {
  /** Absent while the delivery has not reached an end. */
  readonly outcome: Outcome | undefined;
  /** Of a rejection. */
  readonly error?: AmqpError | undefined;
  readonly transaction?: Buffer | undefined;
}

const ACCEPTED_STATE: DeliveryState = { outcome: ACCEPTED };

export function readState(field: Decoder, nested = false): DeliveryState | undefined {
  const descriptor = field.descriptor();
  if (descriptor === undefined) return undefined;
  const fields = field.list();
  switch (descriptor) {
    case Descriptor.accepted:
      return ACCEPTED_STATE;
    case Descriptor.released:
      return { outcome: RELEASED };
    case Descriptor.modified:
      return { outcome: { kind: 'returned', failed: fields.boolean() ?? false, notHere: fields.boolean() ?? false } };
    case Descriptor.rejected: {
      const error = AmqpError.read(fields);
      const reason = `the recipient rejected it${error ? `: ${error.message}` : ''}`;
      return { outcome: { kind: 'rejected', reason }, error };
    }
    case Descriptor.transactionalState:
      if (nested) break;
      return { transaction: fields.binary() ?? missing('txn-id'), outcome: readState(fields, true)?.outcome };
  }
  return { outcome: undefined };
}

/** Writes one delivery state. */
export type StateWriter = (out: Encoder) => void;

export const accepted: StateWriter = (out) => {
  out.descriptor(Descriptor.accepted).u8(Code.list0);
};

export function rejected(error: AmqpError): StateWriter {
  return (out) => {
    const fields = out.list(Descriptor.rejected);
    writeError(out, error).close(fields, 1);
  };
}

export function declared(transaction: Buffer): StateWriter {
  return (out) => {
    const fields = out.list(Descriptor.declared);
    out.binary(transaction).close(fields, 1);
  };
}

export function transactional(transaction: Buffer, outcome: StateWriter): StateWriter {
  return (out) => {
    const fields = out.list(Descriptor.transactionalState);
    outcome(out.binary(transaction));
    out.close(fields, 2);
  };
}

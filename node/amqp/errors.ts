import { type Decoder, Descriptor, type Encoder, Refusal, type RefusalCode } from '../message/index.ts';

const DESCRIPTION_BYTES_MAX = 400;

const CONDITIONS: Record<RefusalCode, string> = {
  'bad-address': 'amqp:invalid-field',
  'unknown-address': 'amqp:not-found',
  'bad-selector': 'amqp:invalid-field',
  'in-use': 'amqp:resource-locked',
  unauthorized: 'amqp:unauthorized-access',
  malformed: 'amqp:decode-error',
  'too-large': 'amqp:link:message-size-exceeded',
  'limit-exceeded': 'amqp:resource-limit-exceeded',
  'not-supported': 'amqp:not-implemented',
};

/** An error as AMQP carries it. Thrown while a frame is handled, it closes the connection. */
export class AmqpError extends Error {
  readonly condition: string;
  /** The field of the peer's frame that is at fault. */
  readonly field: string | undefined;

  constructor(condition: string, description: string, field?: string) {
    super(description);
    this.condition = condition;
    this.field = field;
  }

  /** Anything but a refusal is a fault of ours, and is thrown on. */
  static from(error: unknown): AmqpError {
    if (error instanceof AmqpError) return error;
    if (error instanceof Refusal) return new AmqpError(CONDITIONS[error.code], error.message);
    throw error;
  }

  static read(field: Decoder): AmqpError | undefined {
    if (field.descriptor() === undefined) return undefined;
    const fields = field.list();
    const condition = fields.string() ?? 'amqp:internal-error';
    return new AmqpError(condition, fields.string() ?? condition);
  }
}

/** So that the frame fits the smallest size that a peer may ask for. */
export function cutShort(description: string): string {
  return Buffer.from(description).toString('utf8', 0, DESCRIPTION_BYTES_MAX);
}

export function writeError(out: Encoder, error: AmqpError | undefined): Encoder {
  if (!error) return out.null();
  const fields = out.list(Descriptor.error);
  out.symbol(error.condition).string(cutShort(error.message));
  if (error.field === undefined) return out.close(fields, 2);
  const info = out.map();
  return out.symbol('invalid-field').symbol(error.field).close(info, 2).close(fields, 3);
}

export function illegal(description: string): AmqpError {
  return new AmqpError('amqp:illegal-state', description);
}

export function overLimit(limit: number, what: string): AmqpError {
  return new AmqpError('amqp:resource-limit-exceeded', `A connection may have ${limit} ${what}`);
}

export function missing(field: string): never {
  throw new AmqpError('amqp:invalid-field', `The mandatory field ${field} is missing`);
}

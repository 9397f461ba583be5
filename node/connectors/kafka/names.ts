export type Field = 'contentType' | 'contentEncoding' | 'messageId' | 'correlationId' | 'subject';

/** The headers that stand for a message's own fields. */
export const FIELDS: ReadonlyMap<string, Field> = new Map([
  ['content-type', 'contentType'],
  ['content-encoding', 'contentEncoding'],
  ['message-id', 'messageId'],
  ['correlation-id', 'correlationId'],
  ['stmq_type', 'subject'],
]);

/** The properties that say where a record was. No header sets them, and they become none. */
export const PLACE_NAMES: readonly string[] = ['kafka_topic', 'kafka_partition', 'kafka_offset', 'kafka_key'];

import { isUtf8 } from 'node:buffer';
import {
  Code,
  DEFAULT_PRIORITY,
  Descriptor,
  Encoder,
  type Head,
  JMS_KIND,
  JMS_KINDS,
  TIME_MAX,
  writeBody,
  writeFields,
  writeValue,
} from '../../message/index.ts';
import { FIELDS, type Field, PLACE_NAMES } from './names.ts';
import { type FetchedRecord, FIRST_HEADER, KEY, VALUE } from './records.ts';

const SLAB_BYTES = 2 ** 16;
/** What a message has beyond its record's bytes, as a rule. */
const HEAD_BYTES = 256;
/** In any case, as HTTP and MARS compare names without it. */
const OWN = /^stmq_/i;
const ASCII = /^[ -~]+$/;

export interface Origin {
  readonly topic: string;
  readonly partition: number;
  /** For records that state none. */
  readonly contentType: string | undefined;
}

/** What becomes of a header. Without `encoded`, which is its name as a property's, it is left out. */
interface Column {
  readonly name: Buffer;
  readonly field: Field | undefined;
  readonly encoded: Buffer | undefined;
}

const encodedName = (name: string): Buffer => new Encoder().string(name).view();
const [OFFSET_NAME, KEY_NAME] = [encodedName('kafka_offset'), encodedName('kafka_key')];

function columnsOf({ bytes, spans }: FetchedRecord): Column[] {
  const columns: Column[] = [];
  const later = new Set<string>();
  for (let at = spans.length - 4; at >= FIRST_HEADER; at -= 4) {
    const name = bytes.subarray(spans[at], spans[at + 1]);
    const text = name.toString();
    const isLast = later.size < later.add(text).size;
    const isProperty = isLast && !OWN.test(text) && !PLACE_NAMES.includes(text);
    columns.push({
      name,
      field: isLast ? FIELDS.get(text) : undefined,
      encoded: isProperty ? encodedName(text) : undefined,
    });
  }
  return columns.reverse();
}

function hasColumns({ bytes, spans }: FetchedRecord, columns: readonly Column[]): boolean {
  if (spans.length !== FIRST_HEADER + 4 * columns.length) return false;
  let at = FIRST_HEADER;
  for (const { name } of columns) {
    const start = spans[at] as number;
    if (spans[at + 1] !== start + name.length) return false;
    for (let index = 0; index < name.length; index++) if (bytes[start + index] !== name[index]) return false;
    at += 4;
  }
  return true;
}

function isText(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if ((bytes[at] as number) > 0x7f) return isUtf8(bytes.subarray(at, end));
  return true;
}

/** As text if it is that, and else as bytes. */
function writeSpan(out: Encoder, { bytes, spans }: FetchedRecord, at: number): void {
  const [start, end] = [spans[at] as number, spans[at + 1] as number];
  if (end < start) out.null();
  else out.sized(isText(bytes, start, end) ? Code.string8 : Code.binary8, end - start).raw(bytes, start, end);
}

/** Undefined if the field cannot hold it. */
function fieldIn({ bytes, spans }: FetchedRecord, at: number, field: Field): string | undefined {
  const [start, end] = [spans[at] as number, spans[at + 1] as number];
  if (end < start || !isText(bytes, start, end)) return undefined;
  const text = bytes.toString('utf8', start, end);
  return field.startsWith('content') && !ASCII.test(text) ? undefined : text;
}

/**
 * Makes messages of one partition's records, straight from their bytes. Records that follow each other mostly have the
 * same headers, whose names are then looked at only once.
 */
export class MessageWriter {
  private readonly contentType: string | undefined;
  private readonly place: Buffer;
  private columns: readonly Column[] = [];
  private out = new Encoder(0);

  constructor({ topic, partition, contentType }: Origin) {
    this.contentType = contentType;
    const place = new Encoder().ascii('kafka_topic').string(topic).ascii('kafka_partition');
    this.place = writeValue(place, { type: 'int', value: partition }).view();
  }

  /** The kind of a body is left unstated, so that its content type makes it text or bytes for a JMS client. */
  write(record: FetchedRecord): { bytes: Buffer; headBytes: number } {
    const { bytes, spans } = record;
    if (!hasColumns(record, this.columns)) this.columns = columnsOf(record);
    const out = this.roomFor(record);
    const [first, start, end] = [out.at, spans[VALUE] as number, spans[VALUE + 1] as number];
    const header = out.list(Descriptor.header);
    out.boolean(true).ubyte(DEFAULT_PRIORITY).close(header, 2);
    if (end < start) {
      const annotations = out.map(Descriptor.messageAnnotations);
      writeValue(out.symbol(JMS_KIND), { type: 'byte', value: JMS_KINDS.indexOf('none') }).close(annotations, 2);
    }
    this.writeHead(out, record);
    const headBytes = out.at - first;
    if (end < start) writeBody(out, { kind: 'none' });
    else
      out
        .descriptor(Descriptor.data)
        .sized(Code.binary8, end - start)
        .raw(bytes, start, end);
    return { bytes: out.bytes.subarray(first, out.at), headBytes };
  }

  /** Messages share a buffer, which is no larger than the rest of their batch needs. */
  private roomFor({ bytes, spans }: FetchedRecord): Encoder {
    const start = spans[KEY] as number;
    const needed = (spans.at(-1) as number) - start + HEAD_BYTES;
    if (this.out.at + needed > this.out.bytes.length) {
      this.out = new Encoder(needed + Math.min(bytes.length - start, SLAB_BYTES));
    }
    return this.out;
  }

  private writeHead(out: Encoder, record: FetchedRecord): void {
    const { columns } = this;
    const { spans } = record;
    const createdAt = Math.min(Math.max(record.timestamp, 0), TIME_MAX);
    const head: Partial<Head> = { contentType: this.contentType, createdAt };
    let taken: Set<Column> | undefined;
    let at = FIRST_HEADER + 2;
    for (const column of columns) {
      const text = column.field && fieldIn(record, at, column.field);
      if (text !== undefined) {
        head[column.field as Field] = text;
        taken = (taken ?? new Set()).add(column);
      }
      at += 4;
    }
    writeFields(out, head);
    const map = out.map(Descriptor.applicationProperties);
    out.raw(this.place).raw(OFFSET_NAME).u8(Code.long).i64(record.offset);
    let pairs = 3;
    if ((spans[KEY + 1] as number) >= (spans[KEY] as number)) {
      writeSpan(out.raw(KEY_NAME), record, KEY);
      pairs++;
    }
    at = FIRST_HEADER + 2;
    for (const column of columns) {
      if (column.encoded && !taken?.has(column)) {
        writeSpan(out.raw(column.encoded), record, at);
        pairs++;
      }
      at += 4;
    }
    out.close(map, 2 * pairs);
  }
}

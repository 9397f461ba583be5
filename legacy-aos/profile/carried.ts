import { type Head, type LabelFields, Refusal, type Value } from '../../node/message/index.ts';
import { MQMD_MEMBERS, type Mqmd, newMqmd } from '../mq/index.ts';

/** With the payload, all that is needed to write a legacy message again. It travels in the message annotations. */
export interface Carried {
  readonly md: Mqmd;
  /** The data before the payload. */
  readonly prefix: Buffer;
  readonly lineEnds?: Buffer | undefined;
}

/**
 * What the bridge writes into a message's label. Subscribers can write annotations but not labels, so only a message
 * with a seal is taken to have come from the legacy side. A notice inherits the seal of the message that it is about.
 */
export interface Seal {
  readonly profile: string;
  /** The descriptor, if it asks for reports that are the node's to send. */
  readonly md?: Mqmd | undefined;
  /** Whether the receipt was asked for by the descriptor alone. */
  readonly codOnly?: true | undefined;
}

const DESCRIPTOR = 'x-opt-mq-descriptor';
const PREFIX = 'x-opt-mq-prefix';
const LINE_ENDS = 'x-opt-mq-line-ends';

const MEMBERS = Object.entries(MQMD_MEMBERS).map(([name, member]) => {
  const kind = member === 'long' ? 'number' : 'string';
  return { name: name as keyof Mqmd, kind, bytes: member !== 'long' && 'bytes' in member ? member.bytes : 0 };
});

export function annotationsFor({ md, prefix, lineEnds }: Carried): Map<string, Value> {
  const annotations = new Map<string, Value>([[DESCRIPTOR, JSON.stringify(toList(md))]]).set(PREFIX, prefix);
  return lineEnds ? annotations.set(LINE_ENDS, lineEnds) : annotations;
}

export function carriedBy({ annotations }: Head): Carried | undefined {
  const [descriptor, prefix, lineEnds] = [DESCRIPTOR, PREFIX, LINE_ENDS].map((name) => annotations.get(name));
  if (typeof descriptor !== 'string' || !Buffer.isBuffer(prefix)) return undefined;
  return { md: fromList(parse(descriptor)), prefix, lineEnds: Buffer.isBuffer(lineEnds) ? lineEnds : undefined };
}

export function writeSeal({ md, ...rest }: Seal): string {
  return JSON.stringify({ ...rest, md: md && toList(md) });
}

export function sealOf({ mq }: LabelFields): Seal | undefined {
  if (mq === undefined) return undefined;
  const { md, ...rest } = Object(parse(mq));
  return { ...rest, md: md === undefined ? undefined : fromList(md) };
}

/** JSON, not an encoded MQMD, as text may fit its member in one code page only. */
function toList(md: Mqmd): (string | number)[] {
  return MEMBERS.map(({ name }) => {
    const value = md[name];
    if (!Buffer.isBuffer(value)) return value;
    return value.some(Boolean) ? value.toString('base64') : '';
  });
}

function fromList(list: unknown): Mqmd {
  const md: Record<string, unknown> = { ...newMqmd() };
  for (const [index, { name, kind, bytes }] of MEMBERS.entries()) {
    const value = Array.isArray(list) ? list[index] : undefined;
    if (typeof value !== kind || (kind === 'number' && (value | 0) !== value)) throw damaged();
    md[name] = bytes > 0 ? Buffer.concat([Buffer.from(value, 'base64')], bytes) : value;
  }
  return md as unknown as Mqmd;
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw damaged();
  }
}

function damaged(): Refusal {
  return new Refusal('malformed', 'The MQ descriptor that the message carries is not as a node writes it');
}

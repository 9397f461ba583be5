import { z } from 'zod';
import { Encoding, isBigEndian, MQMD_MEMBERS, type Mqmd, memberName, pageOf } from '../../legacy-aos/mq/index.ts';
import {
  type BodyHeader,
  type Field,
  type Place,
  PREFIX_BYTES_MAX,
  type Profile,
} from '../../legacy-aos/profile/index.ts';
import { nearest, parseWhole } from '../notation/index.ts';
import { flag, scalar, section } from '../notation/shapes.ts';

const LONG_MAX = 2 ** 31 - 1;
const DELIMITED_FIELDS_MAX = 1000;

/** The other members describe the data or the message's way, and are the node's or the queue manager's to set. */
const FREE_MEMBERS = Object.keys(MQMD_MEMBERS).filter(
  (member) => !/^(version|report|expiry|encoding|codedCharSetId|format|persistence|backoutCount)$/.test(member),
) as (keyof Mqmd)[];

const whole = (min: number, max: number): z.ZodType<number, string> => scalar((text) => parseWhole(text, min, max));
export const ccsid = scalar((text) => pageOf(parseWhole(text)).ccsid);
export const encoding = scalar((text) => {
  const value = parseWhole(text, 1, LONG_MAX);
  isBigEndian(value);
  return value;
});
const nonEmpty = z.string().min(1, 'it is empty; give it a value');

const member = scalar((text) => {
  const found = FREE_MEMBERS.find((name) => name.toLowerCase() === text.toLowerCase());
  if (found) return found;
  const names = FREE_MEMBERS.map(memberName);
  const meant = nearest(text, names);
  throw new Error(meant ? `did you mean "${meant}"?` : `write one of ${names.join(', ')}`);
});

const mask = scalar((text) => {
  const bits = /^0(x[\da-f]{1,8}|b[01]{1,32})$/i.test(text) ? Number(text) : 0;
  if (/^1+0*$/.test(bits.toString(2))) return bits;
  throw new Error('write one run of set bits, in hexadecimal or binary, such as 0x80 or 0b0110');
});

const utcOffset = scalar((text) => {
  const [, sign, hours, minutes] = /^([+-])(0\d|1[0-4]):([0-5]\d)$/.exec(text) ?? [];
  if (!sign) throw new Error('write the offset from UTC, such as "+03:00"');
  return Number(`${sign}1`) * (60 * Number(hours) + Number(minutes)) || 0;
});

const fieldKeys = section({
  mqmd: member,
  rfh2: z.string(),
  offset: whole(0, PREFIX_BYTES_MAX),
  length: whole(1, PREFIX_BYTES_MAX),
  field: whole(1, DELIMITED_FIELDS_MAX),
  as: z.enum(['text', 'digits', 'integer', 'packed', 'hex']),
  ccsid,
  mask,
  values: z.record(z.string(), z.string()),
  constant: z.string(),
  default: z.string(),
  separator: nonEmpty,
  pattern: z.string(),
  utcOffset,
}).partial();

type FieldKeys = z.output<typeof fieldKeys>;

const field = fieldKeys.transform((keys, context): Field => {
  const { mqmd: _mqmd, rfh2: _rfh2, offset: _offset, length: _length, field: _field, ...rest } = keys;
  const [place, ...others] = placesIn(keys);
  if (!place || others.length > 0 || (keys.offset === undefined) !== (keys.length === undefined)) {
    context.addIssue('give one place: "mqmd", "rfh2", "offset" with "length", or "field"');
    return z.NEVER;
  }
  const as = keys.as ?? usualKind(place, keys);
  const values = keys.values && mapValues(keys.values, (text) => asRead(text, as, place));
  return { ...rest, place, as, values };
});

function placesIn({ mqmd, rfh2, offset, length = 0, field }: FieldKeys): Place[] {
  const places: Place[] = [];
  if (mqmd !== undefined) places.push({ in: 'mqmd', member: mqmd });
  if (rfh2 !== undefined) places.push({ in: 'rfh2', path: rfh2.split('.') });
  if (offset !== undefined) places.push({ in: 'fixed', offset, length });
  if (field !== undefined) places.push({ in: 'delimited', index: field - 1 });
  return places;
}

function usualKind(place: Place, { mask }: FieldKeys): Field['as'] {
  const type = place.in === 'mqmd' ? MQMD_MEMBERS[place.member] : undefined;
  if (type === 'long' || mask !== undefined) return 'integer';
  return type && 'bytes' in type ? 'hex' : 'text';
}

/** A legacy value as a field gives it back, so that `007`, `0x07` and `7` are one number. */
function asRead(text: string, as: Field['as'], place: Place): string {
  if (as === 'hex') return text.toUpperCase();
  if (as !== 'text') return /^(\d+|0x[\da-f]+)$/i.test(text) ? String(BigInt(text)) : text;
  return place.in === 'fixed' || place.in === 'mqmd' ? text.trimEnd() : text;
}

function mapValues<From, To>(
  record: Record<string, From>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

const header = section({
  length: whole(0, PREFIX_BYTES_MAX),
  fields: whole(1, DELIMITED_FIELDS_MAX),
  delimiter: nonEmpty,
  end: nonEmpty,
})
  .partial()
  .transform(({ length = 0, fields: count, delimiter, end }, context): BodyHeader => {
    if (/\\[nrt]/.test(`${delimiter} ${end}`))
      context.addIssue('a backslash escapes only in double quotes; write "\\n"');
    if (count && delimiter) return { length, delimited: { count, delimiter, end: end ?? delimiter } };
    if (count || delimiter || end)
      context.addIssue('a delimited header needs both "fields" (their number) and "delimiter"');
    return { length, delimited: undefined };
  });

const notice = section({
  when: z
    .record(z.string(), nonEmpty)
    .refine((marks) => Object.keys(marks).length > 0, 'give at least one field and its value'),
  text: z.string().default('{reason}'),
}).optional();

const notices = section({
  sender: z.string().regex(/^[A-Za-z\d]+$/, 'write one name of Latin letters and digits'),
  delivered: notice,
  undeliverable: notice,
  expired: notice,
}).transform(({ sender, ...kinds }) => ({
  sender,
  kinds: Object.fromEntries(Object.entries(kinds).filter(([, layout]) => layout)),
}));

const mqmd = section({
  MsgType: whole(1, LONG_MAX),
  Persistence: whole(0, 1),
  ReplyToQ: z.string(),
  ReplyToQMgr: z.string(),
  UserIdentifier: z.string(),
  ApplIdentityData: z.string(),
  PutApplType: whole(0, LONG_MAX),
  PutApplName: z.string(),
  ApplOriginData: z.string(),
})
  .partial()
  .transform((given) => {
    const pairs = Object.keys(MQMD_MEMBERS).map((name) => [name, given[memberName(name) as keyof typeof given]]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  });

const profileKeys = section({
  name: z.string().regex(/^[\p{L}\w.-]{1,64}$/u, 'use up to 64 letters, digits, ".", "_" and "-"'),
  ccsid,
  encoding: encoding.default(Encoding.x86),
  format: z
    .string()
    .regex(/^(MQSTR|(?!MQ)[A-Za-z\d]{1,8})$/, 'write MQSTR, none, or a name of up to 8 Latin letters and digits')
    .optional(),
  payload: z.enum(['auto', 'text', 'bytes']).default('auto'),
  lineEnd: z.enum(['lf', 'nl']).default('lf'),
  otherProperties: z.enum(['usr', 'omit']).default('omit'),
  subSubscribers: z.enum(['cut', 'keep']).default('cut'),
  askForReports: flag.default(true),
  mqmd: mqmd.prefault({}),
  header: header.prefault({}),
  fields: z.record(z.string(), field).default({}),
  notices: notices.optional(),
});

export const profileSchema = profileKeys.transform(({ format, fields, notices, ...rest }): Profile => {
  const ours = (text: string, field: Field | undefined): string =>
    field && !field.values ? asRead(text, field.as, field.place) : text;
  const completed = mapValues(fields, (field, name) => ({
    ...field,
    values: field.values ?? (name === 'receipt' ? { delivered: '1', none: '0' } : undefined),
    constant: field.constant && ours(field.constant, field),
    default: field.default && ours(field.default, field),
  }));
  const kinds = mapValues(notices?.kinds ?? {}, (layout) => ({
    ...layout,
    when: mapValues(layout?.when ?? {}, (text, name) =>
      ours(text, Object.hasOwn(fields, name) ? fields[name] : undefined),
    ),
  }));
  return {
    ...rest,
    format: format === 'none' ? '' : format,
    fields: completed,
    notices: notices && { ...notices, kinds },
  };
});

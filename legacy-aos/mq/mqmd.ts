import { Refusal } from '../../node/message/index.ts';
import { CCSID_UTF8, Encoding, EXPIRY_UNLIMITED, Format, ID_BYTES, MsgType, Persistence } from './constants.ts';
import { type Form, isBigEndian, type Members, readLong, Struct } from './struct.ts';

/** What a descriptor or a header says about the data that follows it. */
export interface Follows extends Form {
  readonly format: string;
}

/** The fields that version 2 adds, which travel in an MQMDE where only version 1 fits. */
export interface Grouping {
  readonly groupId: Buffer;
  readonly msgSeqNumber: number;
  readonly offset: number;
  readonly msgFlags: number;
  readonly originalLength: number;
}

/** The message descriptor. Texts have no trailing blanks, and byte arrays have their full length. */
export interface Mqmd extends Follows, Grouping {
  readonly version: number;
  readonly report: number;
  readonly msgType: number;
  /** Tenths of a second, or `EXPIRY_UNLIMITED`. */
  readonly expiry: number;
  readonly feedback: number;
  readonly priority: number;
  readonly persistence: number;
  readonly msgId: Buffer;
  readonly correlId: Buffer;
  readonly backoutCount: number;
  readonly replyToQ: string;
  readonly replyToQMgr: string;
  readonly userIdentifier: string;
  readonly accountingToken: Buffer;
  readonly applIdentityData: string;
  readonly putApplType: number;
  readonly putApplName: string;
  readonly putDate: string;
  readonly putTime: string;
  readonly applOriginData: string;
}

/** A message as MQGET returns it and MQPUT takes it, unconverted. */
export interface MqMessage {
  readonly md: Mqmd;
  readonly data: Buffer;
}

export const FOLLOWS_MEMBERS: Members<Follows> = { encoding: 'long', codedCharSetId: 'long', format: { chars: 8 } };

export const GROUPING_MEMBERS: Members<Grouping> = {
  groupId: { bytes: ID_BYTES },
  msgSeqNumber: 'long',
  offset: 'long',
  msgFlags: 'long',
  originalLength: 'long',
};

const VERSION_1_MEMBERS: Members<Omit<Mqmd, keyof Grouping>> = {
  version: 'long',
  report: 'long',
  msgType: 'long',
  expiry: 'long',
  feedback: 'long',
  ...FOLLOWS_MEMBERS,
  priority: 'long',
  persistence: 'long',
  msgId: { bytes: ID_BYTES },
  correlId: { bytes: ID_BYTES },
  backoutCount: 'long',
  replyToQ: { chars: 48 },
  replyToQMgr: { chars: 48 },
  userIdentifier: { chars: 12 },
  accountingToken: { bytes: 32 },
  applIdentityData: { chars: 32 },
  putApplType: 'long',
  putApplName: { chars: 28 },
  putDate: { chars: 8 },
  putTime: { chars: 8 },
  applOriginData: { chars: 4 },
};

/** The members of version 2, in their order. */
export const MQMD_MEMBERS: Members<Mqmd> = { ...VERSION_1_MEMBERS, ...GROUPING_MEMBERS };

const VERSION_AT = 4;
const VERSION_1 = new Struct('MQMD', 'MD  ', VERSION_1_MEMBERS);
const VERSION_2 = new Struct('MQMD', 'MD  ', MQMD_MEMBERS);

export const NO_ID: Buffer = Buffer.alloc(ID_BYTES);

export const UNGROUPED: Grouping = { groupId: NO_ID, msgSeqNumber: 1, offset: 0, msgFlags: 0, originalLength: -1 };

const DEFAULTS: Mqmd = {
  version: 2,
  report: 0,
  msgType: MsgType.datagram,
  expiry: EXPIRY_UNLIMITED,
  feedback: 0,
  encoding: Encoding.x86,
  codedCharSetId: CCSID_UTF8,
  format: Format.none,
  priority: 0,
  persistence: Persistence.persistent,
  msgId: NO_ID,
  correlId: NO_ID,
  backoutCount: 0,
  replyToQ: '',
  replyToQMgr: '',
  userIdentifier: '',
  accountingToken: Buffer.alloc(32),
  applIdentityData: '',
  putApplType: 0,
  putApplName: '',
  putDate: '',
  putTime: '',
  applOriginData: '',
  ...UNGROUPED,
};

/** By default a persistent datagram of version 2 that leaves nothing to a queue's definition. */
export function newMqmd(fields: Partial<Mqmd> = {}): Mqmd {
  return { ...DEFAULTS, ...fields };
}

/** As cmqc.h spells it. */
export function memberName(member: string): string {
  return member.charAt(0).toUpperCase() + member.slice(1);
}

export function mqmdSize(version: number): number {
  return structOf(version).size;
}

/** `form` is that of the descriptor itself, which its own Encoding and CodedCharSetId do not tell. */
export function readMqmd(bytes: Buffer, form: Form): Mqmd {
  const isWhole = bytes.length >= VERSION_2.size && readLong(bytes, VERSION_AT, isBigEndian(form.encoding)) === 2;
  if (isWhole) return VERSION_2.read(bytes, form);
  const first = VERSION_1.read(bytes, form);
  return structOf(first.version) === VERSION_1 ? { ...first, ...UNGROUPED } : VERSION_2.read(bytes, form);
}

export function writeMqmd(md: Mqmd, form: Form): Buffer {
  return structOf(md.version).write(md, form);
}

function structOf(version: number): typeof VERSION_1 | typeof VERSION_2 {
  if (version === 1 || version === 2) return version === 1 ? VERSION_1 : VERSION_2;
  throw new Refusal('malformed', `The MQMD has version ${version}, not 1 or 2; is its byte order the stated one?`);
}

/** PutDate and PutTime, which are in UTC and count hundredths of a second. */
export function putStamp(time: number): Pick<Mqmd, 'putDate' | 'putTime'> {
  const digits = new Date(time).toISOString().replace(/\D/g, '');
  return { putDate: digits.slice(0, 8), putTime: digits.slice(8, 16) };
}

/** Milliseconds since 1970, or 0 if the message has no such context. */
export function putAt({ putDate, putTime }: Mqmd): number {
  const parts = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/.exec(putDate + putTime);
  if (!parts) return 0;
  return Date.parse(`${parts.slice(1, 4).join('-')}T${parts.slice(4, 7).join(':')}.${parts[7]}0Z`) || 0;
}

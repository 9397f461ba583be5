import { ADDRESS_LENGTH_MAX, Label, type LabelFields, parseAddress, Refusal } from '../../message/index.ts';

/** Each field is bounded alone: a bound on the whole would be passed as the path grows, and stop an honest link. */
const TEXT_LENGTH_MAX = 4096;
const NAMES_MAX = 128;
/** Fields of a later release pass through this one, up to this length together. */
const UNKNOWN_LENGTH_MAX = 1024;

/** These may come from a message or a flow. They are cut, as a refusal would stop the link at that message for good. */
const FREE_TEXTS = ['type', 'reason', 'fullReason'] as const;

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === 'string' && value.length <= TEXT_LENGTH_MAX;
const isName: Check = (value) => typeof value === 'string' && value.length <= ADDRESS_LENGTH_MAX;
const isNames: Check = (value) => Array.isArray(value) && value.length <= NAMES_MAX && value.every(isName);

const CHECKS: Readonly<Record<keyof LabelFields, Check>> = {
  origin: (value) => typeof value === 'string' && /^[\w.:-]{1,300}$/.test(value),
  from: isText,
  via: isText,
  path: isNames,
  type: isText,
  notice: isText,
  ref: isText,
  reason: isText,
  fullReason: isText,
  replay: isText,
  mq: isText,
  test: isText,
  replyBarred: (value) => value === true,
  split: (value) => value === true,
  round: isText,
  voucher: isText,
  resent: (value) => value === true,
  flows: isNames,
  passed: isNames,
  root: isText,
  fan: Number.isSafeInteger,
  queue: isText,
  move: (value) => {
    const { id, step, subscriber = '', deliveries = 0, ...unknown } = value as Record<string, unknown>;
    return [id, step, subscriber].every(isText) && Number.isSafeInteger(deliveries) && isShort(unknown);
  },
};

/** Throws a refusal for what no node would write. */
export function readLabel(json: string): Label {
  try {
    let label = Label.parse(json);
    for (const name of FREE_TEXTS) {
      const text = label.fields[name];
      if (typeof text === 'string' && !isText(text)) label = label.with({ [name]: text.slice(0, TEXT_LENGTH_MAX) });
    }
    if (isSound(label.fields)) return label;
  } catch {
    // Reported below.
  }
  throw new Refusal('malformed', 'A forwarded message has a label that no node would write');
}

function isSound(fields: LabelFields): boolean {
  const unknown: [string, unknown][] = [];
  for (const [name, value] of Object.entries(fields)) {
    if (!Object.hasOwn(CHECKS, name)) unknown.push([name, value]);
    else if (!CHECKS[name as keyof LabelFields](value)) return false;
  }
  const { origin, from, via, test, path } = fields;
  for (const address of [from, via ?? from, test || from, ...path]) parseAddress(address);
  return origin !== undefined && path.length > 0 && isShort(unknown);
}

function isShort(unknown: object): boolean {
  return JSON.stringify(unknown).length <= UNKNOWN_LENGTH_MAX;
}

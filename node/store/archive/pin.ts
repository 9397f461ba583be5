import { addressKey, Code, type Content, Descriptor, type Label } from '../../message/index.ts';

/** All whom a message was addressed to, or reached at this node. A run of messages shares one. */
export class Recipients {
  readonly list: readonly string[];
  readonly json: string;
  private known: readonly string[] | undefined;

  constructor(list: readonly string[], json: string = JSON.stringify(list)) {
    this.list = list;
    this.json = json;
  }

  static parse(json: string): Recipients {
    return new Recipients(JSON.parse(json), json);
  }

  /** Each address once, in its first spelling. */
  static of(addresses: Iterable<string>): Recipients {
    const spellings = new Map<string, string>();
    for (const address of addresses)
      if (!spellings.has(addressKey(address))) spellings.set(addressKey(address), address);
    return new Recipients([...spellings.values()]);
  }

  get keys(): readonly string[] {
    this.known ??= this.list.map(addressKey);
    return this.known;
  }
}

/** A message's place in the order of the archive. */
export interface Mark {
  readonly at: number;
  /** Orders those of one millisecond. */
  readonly number: number;
}

export function compareMarks(left: Mark, right: Mark): number {
  return left.at - right.at || left.number - right.number;
}

/** What the archive knows of a message without reading its content. */
export class Pin implements Mark {
  label: Label;
  readonly counter: number;
  recipients: Recipients;
  /** Counted from `at`. */
  keepMs: number;
  /** Whether the archive may have the message already. */
  mayRepeat = false;
  at = 0;
  number = 0;
  /** Where the stored content lies: in a segment of the log, or among its run's contents on a shelf. */
  segment = 0;
  offset = 0;
  size = 0;
  blob = 0;
  /** The part of `size` that is not the body. Known only until it is in a run. */
  headBytes = 0;
  /** Of the sender's message-id and correlation-id, or 0. */
  messageHash = 0;
  correlationHash = 0;

  constructor(label: Label, counter: number, recipients: Recipients, keepMs: number) {
    this.label = label;
    this.counter = counter;
    this.recipients = recipients;
    this.keepMs = keepMs;
  }

  get origin(): string {
    return this.label.fields.origin;
  }

  get id(): string {
    return this.label.id(this.counter);
  }

  /** Whether it came from a file. */
  get isRestored(): boolean {
    return 'restored' in this.label.fields;
  }

  describe(content: Content): void {
    this.blob = content.blob;
    if (content.propertiesAt === 0) return;
    const fields = content.section(Descriptor.properties).list();
    const hashNext = (): number => {
      const code = fields.peek();
      const start = fields.at + (code >= Code.binary32 ? 5 : code >= Code.binary8 ? 2 : 1);
      fields.skip();
      return code === Code.null ? 0 : hashId(fields.bytes, start, fields.at);
    };
    this.messageHash = hashNext();
    fields.skip(4);
    this.correlationHash = hashNext();
  }
}

/** Never 0. Leading zero bytes do not count, so a number has one hash in all its widths. */
export function hashId(bytes: Buffer, start: number = 0, end: number = bytes.length): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    hash = Math.imul(hash ^ (bytes[at] as number), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 0 || 1;
}

import {
  type Body,
  type Content,
  Draft,
  encodeHead,
  type Head,
  isTyped,
  JMS_KIND,
  JMS_KINDS,
  type Label,
  plainText,
  readBody,
  readHead,
  TYPE_LENGTH_MAX,
  type Value,
  writeBody,
} from '../message/index.ts';

/** A parsed form of a body, such as an XML document. */
export interface Form<Parsed> {
  read(message: Message): Parsed;
  /** Needed by `withForm`. */
  write?(parsed: Parsed): Body;
  /** Called once the run that made it is over. */
  release?(parsed: Parsed): void;
}

export interface Envelope {
  readonly label: Label;
  readonly counter: number;
  /** The address that the sender named. */
  readonly to: string;
}

export type HeadChanges = Partial<Omit<Head, 'properties' | 'annotations'>>;

/** Shared by all messages that have the same body. */
interface Payload {
  /** Unless the body is the content's own. */
  readonly make?: () => Body;
  body?: Body;
  forms?: Map<unknown, unknown>;
}

const NO_VARIABLES: Readonly<Record<string, string | undefined>> = {};
const NODE_PROPERTY = /^stmq_(?!type$|receipt$)/;
const LABEL_PROPERTY = /^stmq_(id|to|from|via|path|type|ref)$/;

let releases: (() => void)[] = [];

/** Frees the forms that this thread has parsed. No message that has one may be read afterwards. */
export function releaseForms(): void {
  for (const release of releases) release();
  releases = [];
}

/** A guess that spares a buffer its growing. The original's size would not do, as a split has many small parts. */
function sizeOf(body: Body): number {
  return ('bytes' in body ? body.bytes?.length : undefined) ?? (body.kind === 'text' ? (body.text?.length ?? 0) : 0);
}

/** A message as a step sees it. It never changes; nothing is decoded until it is read, or encoded until it leaves. */
export class Message {
  readonly envelope: Envelope;
  /** What steps tell later ones. It does not leave the flow. */
  variables: Readonly<Record<string, string | undefined>>;
  private readonly base: Content;
  private payload: Payload = {};
  private decoded: Head | undefined;
  private encoded: Content | undefined;

  constructor(envelope: Envelope, content: Content, variables = NO_VARIABLES) {
    this.envelope = envelope;
    this.base = content;
    this.encoded = content;
    this.variables = variables;
  }

  get from(): string {
    return this.envelope.label.fields.from;
  }

  /** As the message came in. */
  get headBytes(): number {
    return this.base.bodyAt;
  }

  /** Its properties include the node's `stmq_*`. */
  get head(): Readonly<Head> {
    this.decoded ??= readHead(this.base, this.envelope);
    return this.decoded;
  }

  get body(): Body {
    const { payload, base } = this;
    if (!payload.make && base.blob !== 0) throw new Error('A step on the main thread cannot read a body over 1 MiB');
    payload.body ??= payload.make?.() ?? readBody(base, this.encoded === base ? this.head : readHead(base));
    return payload.body;
  }

  /** Data as it was sent, and a string in UTF-8. */
  bytes(): Buffer {
    const { body } = this;
    return ('bytes' in body && body.bytes) || Buffer.from(this.text());
  }

  text(): string {
    return plainText(this.body, this.head.contentType, 'This step reads text');
  }

  /** Parses the body once for all the steps that follow each other. They must not change what they are given. */
  form<Parsed>(form: Form<Parsed>): Parsed {
    const { forms } = this.payload;
    return forms?.has(form) ? (forms.get(form) as Parsed) : this.keep(form, form.read(this));
  }

  withBody(body: Body, contentType: string | undefined): Message {
    return this.withPayload({ make: () => body }, contentType);
  }

  /** The body is written only if a step reads it in another form, or when the message leaves. */
  withForm<Parsed>(form: Form<Parsed> & { write(parsed: Parsed): Body }, parsed: Parsed, contentType: string): Message {
    const message = this.withPayload({ make: () => form.write(parsed) }, contentType);
    message.keep(form, parsed);
    return message;
  }

  withHead(changes: HeadChanges): Message {
    return this.changed({ ...this.head, ...changes });
  }

  /** Undefined removes a property. Of the node's own, only `stmq_type` and `stmq_receipt` can be changed. */
  withProperties(changes: Iterable<readonly [string, Value | undefined]>): Message {
    const properties = new Map(this.head.properties);
    for (const [name, value] of changes) {
      if (NODE_PROPERTY.test(name)) throw new Error(`A flow cannot set ${name}; choose a name without stmq_`);
      if (value === undefined) properties.delete(name);
      else properties.set(name, value);
    }
    const type = properties.get('stmq_type')?.toString();
    if (type && type.length > TYPE_LENGTH_MAX) throw new Error(`stmq_type may have ${TYPE_LENGTH_MAX} characters`);
    const { label } = this.envelope;
    const envelope = type === label.fields.type ? this.envelope : { ...this.envelope, label: label.variant({ type }) };
    return this.changed({ ...this.head, properties }, envelope);
  }

  withVariables(changes: Readonly<Record<string, string | undefined>>): Message {
    // With spreads, V8 would give each message's variables a shape of their own.
    const message = new Message(this.envelope, this.base, Object.assign({}, this.variables, changes));
    return Object.assign(message, { payload: this.payload, decoded: this.decoded, encoded: this.encoded });
  }

  /** The very content that came in, unless a step has changed the message. Throws if it is no longer valid. */
  get content(): Content {
    this.encoded ??= this.encode();
    return this.encoded;
  }

  private encode(): Content {
    const { base, head, payload } = this;
    const body = payload.make && this.body;
    const stated = head.annotations.get(JMS_KIND);
    const kind = body?.kind ?? (isTyped(stated) ? JMS_KINDS[Number(stated.value)] : undefined);
    // The draft would cut these out, and copy the body for it.
    const properties = new Map<string, Value>();
    for (const [name, value] of head.properties) if (!LABEL_PROPERTY.test(name)) properties.set(name, value);
    const out = encodeHead({ ...head, properties }, kind, body ? sizeOf(body) : base.sections.length);
    const bodyAt = out.at;
    if (body) writeBody(out, body);
    else out.raw(base.sections, base.bodyAt);
    const { content } = new Draft(out.view(), 0, bodyAt, out.at);
    content.hasTtl = head.expiresAt > 0 && (base.hasTtl || head.expiresAt !== base.expiresAt);
    return body ? content : Object.assign(content, { split: base.split, blob: base.blob, blobBytes: base.blobBytes });
  }

  private keep<Parsed>(form: Form<Parsed>, parsed: Parsed): Parsed {
    this.payload.forms ??= new Map();
    this.payload.forms.set(form, parsed);
    if (form.release) releases.push(() => form.release?.(parsed));
    return parsed;
  }

  private withPayload(payload: Payload, contentType: string | undefined): Message {
    return Object.assign(this.withHead({ contentType, contentEncoding: undefined }), { payload });
  }

  private changed(decoded: Head, envelope = this.envelope): Message {
    const message = new Message(envelope, this.base, this.variables);
    return Object.assign(message, { payload: this.payload, decoded, encoded: undefined });
  }
}

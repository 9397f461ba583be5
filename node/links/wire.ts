import { AmqpError } from '../amqp/index.ts';
import { type Entry, EPOCHS_KEPT, type Epoch } from '../broker/index.ts';
import { Code, type Content, Decoder, Descriptor, Encoder, PRIORITIES, Refusal } from '../message/index.ts';
import type { Finding, SenderState } from './history.ts';

/** The versions of the link protocol that this release speaks. */
export const VERSIONS = [1];

const VERSIONS_MAX = 64;
const KEY = 'x-aos2';

/** In the properties of the sender's attach. */
export interface Hello extends SenderState {
  readonly versions: readonly number[];
  /** Whom the sender takes the other end to be. */
  readonly receiver: string;
  /** Whether it takes a second link, for requests and replies. */
  readonly calls?: boolean;
  /** Whether a restored receiver may ask it for what it has lost. */
  readonly resends?: boolean;
}

/** In the properties of the receiver's attach. */
export interface Welcome {
  readonly version: number;
  readonly findings: readonly Finding[];
}

/** In each message's delivery annotations. A text that is absent is the same as in the message before. */
export interface Hop {
  readonly seq: number;
  readonly counter: number;
  readonly expiresAt: number;
  readonly label: string | undefined;
  readonly to: string | undefined;
}

export function encodeGreeting(greeting: Hello | Welcome): Buffer {
  const out = new Encoder();
  const map = out.map();
  return out.symbol(KEY).string(JSON.stringify(greeting)).close(map, 2).view();
}

export function decodeHello(properties: Buffer | undefined): Hello {
  const hello = decodeGreeting<Hello>(properties);
  if (!isListOf(hello.versions, VERSIONS_MAX, Number.isSafeInteger)) throw notANode();
  if (!hello.versions.some((version) => VERSIONS.includes(version))) {
    throw new Refusal(
      'not-supported',
      `The nodes share no link protocol version: ${hello.versions} against ${VERSIONS}`,
    );
  }
  const isEpoch = (epoch: Epoch): boolean =>
    typeof epoch?.id === 'string' && Number.isSafeInteger(epoch.firstSeq) && epoch.firstSeq > 0;
  const sound =
    isListOf(hello.epochs, EPOCHS_KEPT, isEpoch) &&
    isListOf(hello.confirmed, PRIORITIES, Number.isSafeInteger) &&
    typeof hello.receiver === 'string';
  if (!sound) throw notANode();
  return hello;
}

export function decodeWelcome(properties: Buffer | undefined): Welcome {
  const welcome = decodeGreeting<Welcome>(properties);
  const isFinding = (finding: Finding): boolean =>
    typeof finding?.kind === 'string' && typeof finding.text === 'string';
  if (!VERSIONS.includes(welcome.version) || !isListOf(welcome.findings, 2, isFinding)) throw notANode();
  return welcome;
}

/** `previous` is the entry sent before on this link. */
export function writeHop(out: Encoder, entry: Entry, content: Content, previous: Entry | undefined): void {
  const map = out.map(Descriptor.deliveryAnnotations);
  const fields = out.symbol(KEY).list();
  out.ulong(entry.seq).ulong(entry.counter).ulong(content.expiresAt);
  out.string(entry.label.json === previous?.label.json ? undefined : entry.label.json);
  out.string(entry.to === previous?.to ? undefined : entry.to);
  out.close(fields, 5).close(map, 2);
}

export function readHop(annotations: Decoder | undefined): Hop {
  const fields = annotations?.skip().list();
  if (!fields || fields.peek() === Code.null) throw notANode();
  const number = (): number => {
    const value = fields.integer() ?? -1;
    if (value < 0 || !Number.isSafeInteger(value)) throw notANode();
    return value;
  };
  return { seq: number(), counter: number(), expiresAt: number(), label: fields.string(), to: fields.string() };
}

export function notANode(): AmqpError {
  return new AmqpError(
    'amqp:not-allowed',
    "The peer does not speak the link protocol; a node's login is for that node only",
  );
}

function decodeGreeting<Greeting>(properties: Buffer | undefined): Greeting {
  const map = properties && new Decoder(properties).map();
  try {
    return { ...JSON.parse((map?.find(KEY) && map.string()) || '') };
  } catch {
    throw notANode();
  }
}

function isListOf<Item>(list: readonly Item[], lengthMax: number, isItem: (item: Item) => boolean): boolean {
  return Array.isArray(list) && list.length <= lengthMax && list.every(isItem);
}

import { ByteWriter, Content, Label } from '../message/index.ts';
import { Message } from './message.ts';
import type { Outcome } from './step.ts';

/** The label's place in `labels`, the counter, the recipient, the variables, and where the content lies in `bytes`. */
type PackedMessage = [number, number, string, Message['variables'], start: number, end: number];

/** Few objects and one buffer, which is what crosses to another thread fastest. */
export interface Packed {
  readonly bytes: Uint8Array;
  readonly json: string;
}

/** A guess at what a stored content has beyond its sections, which spares a buffer its growing. */
const FIELDS_BYTES = 32;

class Packer {
  private readonly out: ByteWriter;
  private readonly labels = new Map<Label, number>();

  /** For the contents of these messages. */
  constructor(carried: readonly Message[]) {
    this.out = new ByteWriter(carried.reduce((sum, { content }) => sum + content.sections.length + FIELDS_BYTES, 0));
  }

  /** A content that `input` has too is left out. */
  add({ envelope: { label, counter, to }, variables, content }: Message, input?: Message): PackedMessage {
    const { out, labels } = this;
    const start = out.at;
    if (content !== input?.content) content.store(out);
    if (!labels.has(label)) labels.set(label, labels.size);
    return [labels.get(label) as number, counter, to, variables, start, out.at];
  }

  finish(items: unknown): Packed {
    return { bytes: this.out.view(), json: JSON.stringify([[...this.labels.keys()].map(({ json }) => json), items]) };
  }
}

function open<Item>(packed: Packed): [Item[], (message: PackedMessage, input?: Message) => Message] {
  const bytes = Buffer.from(packed.bytes.buffer, packed.bytes.byteOffset, packed.bytes.length);
  const [texts, items] = JSON.parse(packed.json) as [string[], Item[]];
  const labels: Label[] = [];
  const read = ([index, counter, to, variables, start, end]: PackedMessage, input?: Message): Message => {
    const known = input?.envelope.label;
    labels[index] ??= known && known.json === texts[index] ? known : Label.parse(texts[index] as string);
    const content = input && start === end ? input.content : Content.restore(bytes, start, end);
    return new Message({ label: labels[index], counter, to }, content, variables);
  };
  return [items, read];
}

export function packMessages(messages: readonly Message[]): Packed {
  const packer = new Packer(messages);
  return packer.finish(messages.map((message) => packer.add(message)));
}

export function unpackMessages(packed: Packed): Message[] {
  const [items, read] = open<PackedMessage>(packed);
  return items.map((item) => read(item));
}

/** `inputs` are the messages whose outcomes these are. One that no step has changed does not travel back. */
export function packOutcomes(outcomes: readonly Outcome[], inputs: readonly Message[]): Packed {
  const changed: Message[] = [];
  for (const [index, outcome] of outcomes.entries()) {
    for (const result of outcome) {
      if ('message' in result && result.message.content !== inputs[index]?.content) changed.push(result.message);
    }
  }
  const packer = new Packer(changed);
  return packer.finish(
    outcomes.map((outcome, index) =>
      outcome.map((result) =>
        'message' in result ? { ...result, message: packer.add(result.message, inputs[index]) } : result,
      ),
    ),
  );
}

export function unpackOutcomes(packed: Packed, inputs: readonly Message[]): Outcome[] {
  const [outcomes, read] = open<{ message?: PackedMessage | Message }[]>(packed);
  for (const [index, outcome] of outcomes.entries()) {
    for (const result of outcome) {
      if (result.message) result.message = read(result.message as PackedMessage, inputs[index]);
    }
  }
  return outcomes as unknown as Outcome[];
}

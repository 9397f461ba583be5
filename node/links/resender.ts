import { type Broker, type Queue, voucherOf } from '../broker/index.ts';
import { addressKey, type Content, Encoder, namesIn, writeHeader, writeOwnSections } from '../message/index.ts';
import { encodeFrame, type Gap } from './resend-wire.ts';

/** These bound the memory of one reply. */
const STAYS_PER_REPLY = 20_000;
const STAYS_PER_LOOKUP = 2048;
const BYTES_PER_READ = 2 ** 22;

type Reader = Awaited<ReturnType<Broker['store']['archiveReader']>>;
type Stay = Awaited<ReturnType<Broker['store']['journal']['forwarded']>>['stays'][number];
type Archived = Parameters<Reader['blobPart']>[0];

/**
 * Gives a restored neighbour the messages that its link once forwarded. The journal knows each one's number and
 * recipients, and the archive may have its content. Nothing is stored here: the neighbour's positions say how far it is.
 */
export async function* resend({ store }: Broker, queue: Queue, gap: Gap): AsyncGenerator<Buffer> {
  await store.guard(store.committer.flushed());
  await store.archived();
  const { stays, reached } = await store.journal.forwarded({
    ...gap,
    queue: queue.stored.name,
    limit: STAYS_PER_REPLY,
  });
  const reader = await store.archiveReader();
  try {
    for (let start = 0; start < stays.length; start += STAYS_PER_LOOKUP) {
      yield* framesOf(reader, stays.slice(start, start + STAYS_PER_LOOKUP));
    }
  } finally {
    reader.close();
  }
  yield encodeFrame({ kind: 'end', reached });
}

async function* framesOf(reader: Reader, stays: Stay[]): AsyncGenerator<Buffer> {
  const held = await reader.find(stays.map(({ label, counter }) => ({ origin: label.origin, counter })));
  const pins = new Map(
    stays.filter((stay) => isCopyOf(stay, held.get(stay.id))).map((stay) => [stay, held.get(stay.id)]),
  );
  const pinOf = (stay: Stay): Archived | undefined => pins.get(stay);
  while (stays.length > 0) {
    let count = 0;
    for (let bytes = 0; count < stays.length && bytes < BYTES_PER_READ; count++) {
      bytes += pinOf(stays[count] as Stay)?.size ?? 0;
    }
    const some = stays.splice(0, count);
    const contents = (await reader.contents(some.flatMap((stay) => pinOf(stay) ?? []))).values();
    for (const stay of some) {
      const pin = pinOf(stay);
      if (pin) yield* messageOf(reader, stay, pin, contents.next().value as Content);
      else yield encodeFrame({ kind: 'lost', id: stay.id });
    }
  }
}

/**
 * An id proves nothing, as a neighbour can send itself a message under another's. The steps of a move cannot be taken
 * twice, and nobody vouches for what came from a file.
 */
function isCopyOf({ label, to }: Stay, pin: Archived | undefined): boolean {
  if (!pin || pin.isRestored || label.move || pin.label.fields.from !== label.from) return false;
  const { fields } = pin.label;
  const hasPassedVoucher = label.path.some((node) => addressKey(node) === voucherOf(fields));
  if (fields.voucher !== undefined && fields.voucher !== label.voucher && !hasPassedVoucher) return false;
  const reached = new Set(pin.recipients.keys);
  return namesIn(to).every((name) => reached.has(addressKey(name)));
}

async function* messageOf(reader: Reader, stay: Stay, pin: Archived, content: Content): AsyncGenerator<Buffer> {
  const out = new Encoder();
  writeHeader(out, content, 0);
  writeOwnSections(out, content);
  out.raw(content.sections, content.bodyAt);
  const { seq, counter, to } = stay;
  // The journal leaves out a legacy message's seal.
  const label = JSON.stringify({ ...stay.label, mq: pin.label.fields.mq, resent: true });
  const { expiresAt, blobBytes } = content;
  const header = encodeFrame({ kind: 'message', seq, counter, expiresAt, label, to, bytes: out.at + blobBytes });
  yield Buffer.concat([header, out.view()]);
  for (let part = 0, left = blobBytes; left > 0; part++) {
    const bytes = await reader.blobPart(pin, part);
    left -= bytes.length;
    yield bytes;
  }
}

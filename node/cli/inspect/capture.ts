import { readFileSync } from 'node:fs';
import { CCSID_UTF8, Encoding, type MqMessage, mqmdSize, pageOf, readMqmd } from '../../../legacy-aos/mq/index.ts';
import { Refusal } from '../../message/index.ts';
import { causeOf, Failure } from '../../notation/index.ts';
import { AMQSBCG_MARK, readAmqsbcg } from './amqsbcg.ts';
import { readDmpmqmsg } from './dmpmqmsg.ts';

const INTERNATIONAL_EBCDIC = 500;

/** The messages of a file, read as they are asked for. `ccsid` is that of the texts in their descriptors. */
export function* readCapture(file: string, ccsid: number | undefined): Iterable<MqMessage> {
  try {
    yield* messagesIn(readFileSync(file), ccsid);
  } catch (error) {
    if (error instanceof Refusal) throw new Failure('badInput', `${file}: ${error.message}`);
    throw (error as NodeJS.ErrnoException).code
      ? new Failure('badInput', `Cannot read ${file} (${causeOf(error)})`)
      : error;
  }
}

function messagesIn(bytes: Buffer, ccsid: number | undefined): Iterable<MqMessage> {
  const own = [CCSID_UTF8, INTERNATIONAL_EBCDIC].find((page) =>
    bytes.subarray(0, 4).equals(pageOf(page).encode('MD  ')),
  );
  if (own) return [readBinary(bytes, ccsid ?? own)];
  // Each byte stays one character: the tools write the descriptor's texts as they are.
  const text = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  const lines = text.split(/\r\n?|\n/);
  const page = pageOf(ccsid ?? CCSID_UTF8);
  if (text.includes(AMQSBCG_MARK)) return readAmqsbcg(lines, page);
  if (/^(A [A-Z]{3}\b|N$)/m.test(text)) return readDmpmqmsg(lines, page);
  if (/^(\xff\xfe|\xfe\xff)/.test(text)) throw new Refusal('malformed', 'the file is in UTF-16; save it as UTF-8');
  throw new Refusal(
    'malformed',
    'no MQ message is in it. Give the output of dmpmqmsg or amqsbcg, or a binary MQMD followed by the data',
  );
}

/** The version, 1 or 2, shows the byte order. */
function readBinary(bytes: Buffer, codedCharSetId: number): MqMessage {
  const md = readMqmd(bytes, { encoding: bytes[4] === 0 ? Encoding.bigEndian : Encoding.x86, codedCharSetId });
  return { md, data: bytes.subarray(mqmdSize(md.version)) };
}

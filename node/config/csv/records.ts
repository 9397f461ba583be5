import { finished } from 'node:stream/promises';
import { type CsvError, parse } from 'csv-parse';
import { Refusal } from '../../message/index.ts';
import { inSlices } from './slices.ts';

export const HEADER_ROW_MAX = 50;
const DELIMITERS = [',', ';', '\t'];
const ROW_BYTES_MAX = 2 ** 20;
const CELLS_MAX = 20_000;
const CHUNK_BYTES = 2 ** 14;

export interface Header {
  /** The whole file in UTF-8, without any `sep=` line. */
  readonly content: Buffer;
  readonly delimiter: string;
  readonly row: number;
  readonly cells: readonly string[];
}

/** The first of the rows that rank highest, under any delimiter. A rank of 0 is no header. Refuses what is no text. */
export async function findHeader(
  bytes: Uint8Array,
  encoding: string,
  rankOf: (cells: readonly string[]) => number,
): Promise<Header | undefined> {
  const text = decode(bytes, encoding);
  const [sepLine = '', named] = /^"?sep=(.)"?[,;\t]*(?:\r\n|\n|\r)/i.exec(text) ?? [];
  const content = Buffer.from(text.slice(sepLine.length));
  let best: Header | undefined;
  let bestRank = 0;
  for (const delimiter of named ? [named] : DELIMITERS) {
    await eachRecord({ content, delimiter }, (cells, row) => {
      const rank = rankOf(cells);
      if (rank > bestRank) [best, bestRank] = [{ content, delimiter, row, cells }, rank];
      return row < HEADER_ROW_MAX;
    });
  }
  return best;
}

/** Goes on while `visit` returns true. Gives the fault that ended the reading, in words that quote no cell. */
export async function eachRecord(
  { content, delimiter }: Pick<Header, 'content' | 'delimiter'>,
  visit: (cells: string[], row: number) => boolean,
): Promise<{ readonly row: number; readonly text: string } | undefined> {
  let row = 0;
  let isWanted = true;
  const parser = parse({
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    trim: true,
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: ROW_BYTES_MAX,
    ignore_last_delimiters: CELLS_MAX,
    on_record: (cells: string[]) => {
      isWanted &&= visit(cells, ++row);
      return null;
    },
  });
  const outcome = finished(parser.resume()).catch((error: CsvError) => error);
  function* chunks(): Iterable<Buffer> {
    for (let at = 0; at < content.length && isWanted && !parser.errored; at += CHUNK_BYTES) {
      yield content.subarray(at, at + CHUNK_BYTES);
    }
  }
  await inSlices(chunks(), (chunk) => parser.write(chunk));
  parser.end();
  const error = await outcome;
  if (!error || !isWanted) return undefined;
  const isLong = error.code === 'CSV_MAX_RECORD_SIZE';
  const fault = isLong
    ? 'the row is over 1 MiB long, or a quote is not closed'
    : 'a quote is not closed, or text follows a closing one';
  return { row: row + 1, text: `${fault}; put the whole cell in quotes, and double each quote inside it` };
}

function decode(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    const fault = error instanceof RangeError ? `${encoding} is no known encoding` : `The file is not ${encoding} text`;
    const remedy =
      'save it as "CSV UTF-8", or give --encoding (in the API, ?encoding=), such as windows-1251 or utf-16le';
    throw new Refusal('malformed', `${fault}; ${remedy}`);
  }
}

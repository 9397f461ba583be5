import pg from 'pg';
import { ByteReader } from '../../message/index.ts';

const COPY_HEADER_BYTES = 19;

/**
 * Runs a query that gives one bytea column, by binary COPY, which spares both sides the hex encoding. Each value lies in
 * the driver's own buffer, and is valid only during the call of `take`.
 */
export function eachBytes(
  client: pg.Client,
  query: string,
  take: (bytes: Buffer, start: number, end: number) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const text = `COPY (${query}) TO STDOUT (FORMAT binary)`;
    let start = COPY_HEADER_BYTES;
    let fault: unknown;
    // The protocol gives each row a message of its own. The first one also has the header, and the last is the trailer.
    const handleCopyData = ({ chunk }: { readonly chunk: Buffer }): void => {
      const input = new ByteReader(chunk, start);
      start = 0;
      try {
        if (chunk.readInt16BE(input.advance(2)) > 0) take(chunk, input.advance(input.u32()), input.at);
      } catch (error) {
        fault ??= error;
      }
    };
    const copy = new pg.Query({ text }, (error) => ((error ?? fault) ? reject(error ?? fault) : resolve()));
    client.query(Object.assign(copy, { handleCopyData }));
  });
}

/** The values of such a query. */
export async function selectBytes(client: pg.Client, query: string): Promise<Buffer[]> {
  const values: Buffer[] = [];
  await eachBytes(client, query, (bytes, start, end) => values.push(Buffer.from(bytes.subarray(start, end))));
  return values;
}

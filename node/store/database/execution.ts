import pg from 'pg';
import { ByteWriter } from '../../message/index.ts';

/** A value shorter than this is cheaper to copy than to write by itself. */
const COPIED_BYTES_MAX = 2 ** 12;
/** The end of Bind, with no result formats; Execute, of the unnamed portal; and Sync. */
const TAIL = new ByteWriter().u16(0).latin1('E').u32(9).u8(0).u32(0).latin1('S').u32(4).view();

/**
 * Runs a prepared statement that takes an integer and byte strings and returns no rows. The driver's own Bind would
 * copy the bytes into a new buffer, and collecting those takes more time than PostgreSQL needs to store them.
 */
export function execute(client: pg.Client, statement: string, first: number, rest: readonly Buffer[]): Promise<void> {
  return new Promise((resolve, reject) => {
    const query = new pg.Query({ text: '' }, (error) => (error ? reject(error) : resolve()));
    query.submit = ({ stream }) => {
      stream.cork();
      for (const piece of encode(statement, first, rest)) stream.write(piece);
      stream.uncork();
    };
    client.query(query);
  });
}

function encode(statement: string, first: number, rest: readonly Buffer[]): Buffer[] {
  const valueBytes = rest.reduce((sum, value) => sum + 4 + value.length, 8);
  const pieces: Buffer[] = [];
  let out = new ByteWriter(Math.min(valueBytes + 64, COPIED_BYTES_MAX - 1));
  out.latin1('B').u32(14 + statement.length + valueBytes);
  // The unnamed portal, the statement, and one format for all values: binary.
  out.u8(0).latin1(statement).u8(0).u16(1).u16(1);
  out
    .u16(1 + rest.length)
    .u32(4)
    .u32(first);
  for (const value of rest) {
    out.u32(value.length);
    if (value.length <= COPIED_BYTES_MAX) out.raw(value);
    else {
      pieces.push(out.view(), value);
      out = new ByteWriter(32);
    }
  }
  return [...pieces, out.raw(TAIL).view()];
}

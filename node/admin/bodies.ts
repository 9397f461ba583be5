import { ApiError } from './errors.ts';

export function tooLarge(bytesMax: number): ApiError {
  return new ApiError(413, `The body may take ${bytesMax} bytes`);
}

export async function readBody(chunks: AsyncIterable<Buffer>, bytesMax: number): Promise<Buffer> {
  const taken: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > bytesMax) throw tooLarge(bytesMax);
    taken.push(chunk);
  }
  return Buffer.concat(taken);
}

/** The parser's own message is left out, as it quotes the text, which may hold a password. */
export function jsonOf(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? undefined : JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw new ApiError(400, 'The body is not JSON in UTF-8');
  }
}

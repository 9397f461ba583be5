import { ApiError } from './errors.ts';

/** What JSON costs to read and check goes by its values, of which two bytes can make one. */
const BYTES_PER_VALUE = 16;
const ANSWER_BYTES_MAX = 2 ** 24;
const [COMMA, BRACKET, BRACE] = Buffer.from(',[{');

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

export function unreadable(node: string): ApiError {
  return new ApiError(502, `The answer from ${node} cannot be read`);
}

/** The JSON that a neighbour has sent. Its faults are not the caller's. */
export async function readAnswer(chunks: AsyncIterable<Buffer>, node: string): Promise<unknown> {
  try {
    const bytes = await readBody(chunks, ANSWER_BYTES_MAX);
    checkBulk(bytes, ANSWER_BYTES_MAX);
    return jsonOf(bytes);
  } catch (error) {
    throw error instanceof ApiError ? unreadable(node) : error;
  }
}

/** Counts the marks inside texts too, which is quick, and errs only for a text that is mostly such marks. */
export function checkBulk(bytes: Buffer, bytesMax: number): void {
  const valuesMax = bytesMax / BYTES_PER_VALUE;
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if ((byte === COMMA || byte === BRACKET || byte === BRACE) && ++values > valuesMax) {
      throw new ApiError(413, `The body may hold ${valuesMax} values`);
    }
  }
}

/** The parser's own message is left out, as it quotes the text, which may hold a password. */
export function jsonOf(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? undefined : JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw new ApiError(400, 'The body is not JSON in UTF-8');
  }
}

import type { ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { ACCEPTED, type Outcome } from '../../broker/index.ts';
import {
  type Exchange,
  HttpError,
  INERT,
  type Presenter,
  type Representation,
  STALLED_MS_MAX,
  transmit,
} from '../../rest/index.ts';
import { giveHeaders, headerOf, type Passed, textOf } from './headers.ts';
import type { Reply } from './replies.ts';
import {
  contentTypeOf,
  ENVELOPE_BYTES_MAX,
  faultEnvelope,
  inspect,
  type SoapVersion,
  statusOfFault,
  wrapped,
} from './soap.ts';

const CALLER_GONE: Outcome = { kind: 'rejected', reason: 'the web request ended before it had the whole reply' };
const WITHOUT_BODY = [204, 205, 304];

export interface Manner {
  readonly presenter: Presenter;
  readonly soap: SoapVersion | undefined;
  /** The headers that the reply may set. */
  readonly headers: readonly Passed[];
}

interface Answer extends Representation {
  readonly status: number;
}

/** Writes the reply into the response. One that does not reach the caller becomes a dead letter. */
export async function respond({ response }: Exchange, reply: Reply, manner: Manner): Promise<void> {
  const { delivery, head } = reply;
  let outcome = CALLER_GONE;
  try {
    const status = statusOf(textOf(head.properties, 'http_status'));
    const headers = giveHeaders(head.properties, manner.headers);
    await manner.presenter.present(reply, async (shown) => {
      const answer = manner.soap ? await asSoap(shown, status, manner.soap) : { status: status ?? 200, ...shown };
      if (await write(response, answer, headers)) outcome = ACCEPTED;
    });
  } catch (error) {
    const cause = error instanceof HttpError ? error.message : 'its body cannot be read';
    outcome = { kind: 'rejected', reason: `it is no valid reply to a web request. ${cause}` };
    throw error instanceof HttpError ? new HttpError(502, `The reply is not valid. ${cause}`) : error;
  } finally {
    delivery.consumer.settle(delivery, outcome);
  }
}

export async function envelopeBytes({ body }: Representation): Promise<Buffer> {
  if ((body.length ?? Number.POSITIVE_INFINITY) > ENVELOPE_BYTES_MAX) {
    throw new HttpError(413, `A SOAP message may take ${ENVELOPE_BYTES_MAX} bytes`);
  }
  return Buffer.isBuffer(body) ? body : buffer(body.chunks());
}

function statusOf(text: string | undefined): number | undefined {
  if (text === undefined || /^[2-5]\d\d$/.test(text)) return text === undefined ? undefined : Number(text);
  throw new HttpError(502, 'http_status must be from 200 to 599');
}

/** A reply is an envelope, or what goes into one, or else the text of a fault. */
async function asSoap(shown: Representation, status: number | undefined, asked: SoapVersion): Promise<Answer> {
  const bytes = await envelopeBytes(shown);
  const isFailure = status !== undefined && status >= 400;
  if (bytes.length === 0 && !isFailure) return { status: 202, headers: ['Content-Length', '0'], body: bytes };
  const xml = await inspect(bytes, headerOf(shown.headers, 'content-type')).catch((error) => {
    if (isFailure) return undefined;
    throw error;
  });
  if (isFailure && xml?.fault === undefined) {
    const code = status < 500 ? 'Sender' : 'Receiver';
    return soapAnswer(asked, faultEnvelope(asked, code, xml?.text ?? bytes.toString()), code);
  }
  const { text, version, fault } = xml as NonNullable<typeof xml>;
  return soapAnswer(version ?? asked, version ? text : wrapped(asked, text), fault);
}

function soapAnswer(version: SoapVersion, envelope: string, fault: string | undefined): Answer {
  const body = Buffer.from(envelope);
  const headers = ['Content-Type', contentTypeOf(version), 'Content-Length', String(body.length)];
  return { status: fault === undefined ? 200 : statusOfFault(version, fault), headers, body };
}

/** Resolves with whether all of it has left. */
async function write(response: ServerResponse, answer: Answer, own: readonly string[]): Promise<boolean> {
  if (response.headersSent || response.destroyed) return false;
  const { status, headers } = answer;
  const hasBody = !WITHOUT_BODY.includes(status);
  const body = hasBody ? answer.body : undefined;
  const shown = hasBody ? headers : headers.filter((_, index) => headers[index & ~1] !== 'Content-Length');
  response.setTimeout(STALLED_MS_MAX).writeHead(status, [...own, ...INERT, ...shown]);
  const closed = new Promise<boolean>((resolve) => response.once('close', () => resolve(response.writableFinished)));
  if (body === undefined || Buffer.isBuffer(body)) response.end(body);
  else await transmit(answer, response).catch(() => {});
  return closed;
}

import type { Arrival, Broker } from '../../broker/index.ts';
import { addressKey } from '../../message/index.ts';
import {
  badRequest,
  type Exchange,
  HttpError,
  httpErrorOf,
  type Mount,
  type Posted,
  postedArrival,
  REQUEST_BYTES,
  readPostedHeaders,
  type Subscriber,
  submit,
  wholeArrival,
} from '../../rest/index.ts';
import { CALLED, LOOP_STATUS } from './header-rules.ts';
import { takeHeaders, textOf } from './headers.ts';
import { Replies, type Reply } from './replies.ts';
import { respond } from './respond.ts';
import { type InboundService, isResponder } from './responders.ts';
import * as soap from './soap.ts';
import { termsOf } from './terms.ts';

/** The node alone says these, so an application can trust them. */
const OWN_PROPERTY = /^(http_(method|path|query|status)|soap_(version|action))$/;
const PREFIX = /^\/services\/[^/?]*/;

class SoapFault extends HttpError {
  readonly code: soap.FaultCode;

  constructor(code: soap.FaultCode, message: string) {
    super(400, message);
    this.code = code;
  }
}

interface Call {
  readonly exchange: Exchange;
  readonly subscriber: Subscriber;
  readonly service: InboundService;
  readonly version: soap.SoapVersion | undefined;
}

/** Serves `/services`: a request becomes a message of whoever is logged in, and the reply its response. */
export class Entrances implements Mount {
  private readonly broker: Broker;
  private readonly replies = new WeakMap<Subscriber, Replies>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  async serve(exchange: Exchange, subscriber: Subscriber): Promise<void> {
    const { request, destination } = exchange;
    const entry = this.broker.directory.entries.services.get(addressKey(destination.name));
    const service = entry?.to === undefined ? undefined : (entry as InboundService);
    const version = soap.versionOfRequest(request.headers, service?.wsdl !== undefined);
    try {
      if (!service) throw new HttpError(404, `The node has no service ${JSON.stringify(destination.name)}`);
      subscriber.login.producer().plan(service.to);
      if (request.method === 'GET' && /^wsdl=?$/i.test(exchange.query)) return await describe(exchange, service);
      const reply = await this.ask({ exchange, subscriber, service, version });
      const headers = termsOf(service).responseHeaders;
      await respond(exchange, reply, { presenter: subscriber.presenter, soap: version, headers });
    } catch (cause) {
      const error = httpErrorOf(cause);
      if (!version || !error || exchange.response.headersSent) throw cause;
      const code = error instanceof SoapFault ? error.code : error.status < 500 ? 'Sender' : 'Receiver';
      const envelope = soap.faultEnvelope(version, code, error.message);
      exchange.reply(soap.statusOfFault(version, code), error.headers, envelope, soap.mediaTypeOf(version));
    }
  }

  /** The wait begins before the send, as a reply may be delivered before the send is confirmed. */
  private ask(call: Call): Promise<Reply> {
    const { exchange, subscriber, service } = call;
    const replies = this.replies.get(subscriber) ?? new Replies(subscriber);
    this.replies.set(subscriber, replies);
    const posted = requestOf(call, replies.address);
    const id = posted.head.messageId as string;
    const waitMs = Math.max((posted.head.expiresAt as number) - Date.now(), 0);
    return new Promise((resolve, reject) => {
      let isWaiting = true;
      let hint = '';
      replies.expect(id, {
        admits: (from) => {
          const isAdmitted = isResponder(this.broker, service, from);
          if (!isAdmitted) hint = `. One from ${from} was refused, as it is not among the service's "responders"`;
          return isAdmitted;
        },
        end: (result) => {
          isWaiting = false;
          clearTimeout(timer);
          if (result instanceof Error) reject(result);
          else resolve(result);
        },
      });
      const fail = (error: HttpError): void => replies.end(id, error);
      const timer = setTimeout(
        () => fail(new HttpError(504, `${service.to} gave no reply in ${waitMs} ms${hint}`)),
        waitMs,
      );
      exchange.response.once('close', () => isWaiting && fail(badRequest('The caller has gone')));
      this.send(call, posted, () => isWaiting).catch((error) => {
        this.broker.countRefusal('rest');
        fail(error);
      });
    });
  }

  private send(call: Call, posted: Posted, isWanted: () => boolean): Promise<void> {
    const { exchange, subscriber, service, version } = call;
    const { broker } = this;
    return subscriber.sending(exchange, async (hold) => {
      const bytesMax = Math.min(termsOf(service).bodyBytesMax, subscriber.login.quota.sizeLimits.bodyBytesMax);
      const arrival = version
        ? await this.readEnvelope(call, posted, Math.min(bytesMax, soap.ENVELOPE_BYTES_MAX), hold)
        : await postedArrival(exchange, posted, broker, hold, bytesMax);
      if (!isWanted()) arrival.upload?.release();
      else if ((await submit(subscriber, arrival, service.to)) === undefined) {
        throw new HttpError(409, 'A request with this stmq_dedup_id has been sent before; it is not sent again');
      }
    });
  }

  private async readEnvelope(
    { exchange, service, version }: Call,
    { head }: Posted,
    bytesMax: number,
    hold: (bytes: number) => void,
  ): Promise<Arrival> {
    const { headers } = exchange.request;
    const bytes = await exchange.readWhole(bytesMax, (total) => hold(REQUEST_BYTES + total));
    const xml = await soap.inspect(bytes, head.contentType, service.unwrap);
    if (xml.version !== version) {
      throw new SoapFault('VersionMismatch', `The content type is that of SOAP ${version}, and the XML is not`);
    }
    if (xml.mandatory) throw new SoapFault('MustUnderstand', `The service does not read the header ${xml.mandatory}`);
    const action = soap.actionOfRequest(headers);
    head.properties.set('soap_version', version as string);
    if (action !== undefined) head.properties.set('soap_action', action);
    const changed = xml.payload ?? xml.cleaned;
    if (changed === undefined) return wholeArrival({ head, kind: undefined }, this.broker, bytes);
    const contentType = service.unwrap ? soap.XML_TYPE : soap.contentTypeOf(version as soap.SoapVersion);
    return wholeArrival({ head: { ...head, contentType }, kind: 'text' }, this.broker, Buffer.from(changed));
  }
}

/** Its id is random and also its correlation id, so a responder may answer by either of the usual conventions. */
function requestOf({ exchange: { request, query }, service }: Call, replyTo: string): Posted {
  const posted = readPostedHeaders(request, service.to);
  const { head } = posted;
  const { properties } = head;
  for (const name of ['id', 'correlation-id', 'reply-to', 'delivery-time']) {
    if (request.headers[`message.${name}`] !== undefined) throw badRequest(`A service takes no message.${name}`);
  }
  for (const name of properties.keys()) if (OWN_PROPERTY.test(name)) throw badRequest(`Only the node sets ${name}`);
  if (textOf(properties, CALLED)?.split(',').includes(addressKey(service.to))) {
    throw new HttpError(LOOP_STATUS, `The request comes of a call by ${service.to}, and would lead to another`);
  }
  const path = (request.url as string).replace(PREFIX, '').split('?')[0];
  properties.set('http_method', request.method as string).set('stmq_notify', 'reply-to');
  if (path) properties.set('http_path', path);
  if (query) properties.set('http_query', query);
  takeHeaders(request.headers, termsOf(service).requestHeaders, properties);
  head.correlationId = head.messageId as string;
  head.replyTo = replyTo;
  head.expiresAt = Math.min(Date.now() + termsOf(service).timeoutMs, head.expiresAt || Number.POSITIVE_INFINITY);
  return posted;
}

async function describe(exchange: Exchange, { name, wsdl }: InboundService): Promise<void> {
  if (wsdl === undefined) throw new HttpError(404, `The service ${name} has no WSDL`);
  const text = await soap.located(wsdl, `${exchange.origin}/services/${name}`).catch(({ message }) => {
    throw new HttpError(500, `The service's "wsdl" must be the document itself. ${message}`);
  });
  exchange.reply(200, [], text, 'text/xml');
}

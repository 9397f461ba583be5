import { type Arrival, type Broker, firstLabel, LOCAL, LOCAL_TEST } from '../../broker/index.ts';
import { isAmongSenders, isUnder, type ServiceDefinition } from '../../directory/index.ts';
import { addressKey, type Copy, type Head, isAddress, type Label, type Value } from '../../message/index.ts';
import { asSymbol, wholeArrival } from '../../rest/index.ts';
import type { Call } from './calls.ts';
import { CALLED } from './header-rules.ts';
import { takeHeaders } from './headers.ts';
import type { Answer } from './line.ts';
import { XML_TYPE, type Xml } from './soap.ts';
import { termsOf } from './terms.ts';

/** Turns the answers to one service's calls into messages from its address. */
export class Answers {
  private readonly broker: Broker;
  private readonly service: ServiceDefinition;
  private readonly key: string;
  private readonly label: Label;

  constructor(broker: Broker, service: ServiceDefinition) {
    const from = service.address as string;
    this.broker = broker;
    this.service = service;
    this.key = addressKey(from);
    this.label = firstLabel(broker, { from });
  }

  arrivalOf({ label, counter }: Copy, asked: Head, call: Call, answer: Answer, xml: Xml | undefined): Promise<Arrival> {
    const { status, headers, body } = answer;
    const properties = new Map<string, Value>().set('http_status', { type: 'int', value: status });
    takeHeaders(headers, termsOf(this.service).responseHeaders, properties.set(CALLED, call.called));
    if (xml?.fault !== undefined) properties.set('soap_fault', xml.fault);
    const payload = xml?.payload;
    const head = {
      correlationId: asked.correlationId ?? asked.messageId ?? label.sentId(counter),
      priority: asked.priority,
      createdAt: Date.now(),
      contentType: payload === undefined ? symbolOf(headers['content-type']) : XML_TYPE,
      contentEncoding: symbolOf(headers['content-encoding']),
      annotations: new Map(),
      properties,
    };
    return wholeArrival({ head, kind: undefined }, this.broker, payload === undefined ? body : Buffer.from(payload));
  }

  /** It passes the limits of queues, as a requester that does not read must not hold up the others. */
  send(request: Copy, { replyTo }: Head, { draft: { content } }: Arrival): void {
    const { broker } = this;
    const { test } = broker.directory.statesOf(this.key);
    const label = test ? this.label.variant({ test: '' }) : this.label;
    const to = replyTo !== undefined && this.mayAnswer(request.label, replyTo) ? replyTo : request.label.fields.from;
    broker.counters.accepted++;
    broker.router.accept(label, broker.nextCounter(), to, content, { outlook: test ? LOCAL_TEST : LOCAL });
  }

  /** A sender must not have the service write where it may not. */
  private mayAnswer({ fields: { from, path, replyBarred } }: Label, replyTo: string): boolean {
    const { directory, router } = this.broker;
    if (replyBarred) return false;
    if (directory.isLocalName(replyTo) && !(isAddress(replyTo) && isUnder(replyTo, directory.node.key))) {
      // A flow starts the path anew, so the route tells too whether the sender is at another node.
      if (path.length > 1 || directory.routes.resolve({ key: addressKey(from) })?.kind === 'link') return false;
    } else if (!isAddress(replyTo)) return false;
    return router.survey(replyTo).copies.every(({ senders }) => isAmongSenders(senders, { from }));
  }
}

/** A server may repeat a header that is meant to stand once. */
function symbolOf(header: string | string[] | undefined): string | undefined {
  return asSymbol(header?.toString());
}

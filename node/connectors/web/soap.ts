import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import type { XmlAttribute, XmlElement } from 'libxml2-wasm';
import { textDecoderFor } from '../../message/index.ts';
import { badRequest, escaped, readXml } from '../../rest/index.ts';

/** An envelope is parsed on the main thread, which holds up the whole node. */
export const ENVELOPE_BYTES_MAX = 2 ** 22;

export type SoapVersion = '1.1' | '1.2';

const VERSIONS = {
  '1.1': { namespace: 'http://schemas.xmlsoap.org/soap/envelope/', type: 'text/xml' },
  '1.2': { namespace: 'http://www.w3.org/2003/05/soap-envelope', type: 'application/soap+xml' },
} as const;
const SECURITY = 'http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd';
const WSDL_SOAP = { one: 'http://schemas.xmlsoap.org/wsdl/soap/', two: 'http://schemas.xmlsoap.org/wsdl/soap12/' };
const DECLARATION = /^\ufeff?(<\?xml\s[^>]*\?>)?/;
const DECLARED_ENCODING = /^<\?xml\s[^>]*encoding\s*=\s*["']([\w.-]+)/;
const DECLARATION_BYTES_MAX = 200;
const INHERITED_PREFIXES_MAX = 256;
const NOT_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
const AS_IT_IS = { format: false };

export const XML_TYPE = 'application/xml; charset=utf-8';

/** As SOAP 1.2 names them. */
export type FaultCode = 'Sender' | 'Receiver' | 'MustUnderstand' | 'VersionMismatch';

export interface Xml {
  /** The document without its declaration. */
  readonly text: string;
  /** Undefined if it is not an envelope. */
  readonly version: SoapVersion | undefined;
  /** The code of its fault, without a prefix or subcodes. */
  readonly fault: string | undefined;
  /** These two only if it was to be unwrapped: what the body holds, and a header that may not be ignored. */
  readonly payload?: string;
  readonly mandatory?: string | undefined;
  /** The envelope without its WS-Security passwords, if it had any. */
  readonly cleaned?: string | undefined;
}

/** SOAP 1.1 requires `SOAPAction`, which tells it from other XML. A service with a WSDL forgives its absence. */
export function versionOfRequest(headers: IncomingHttpHeaders, expectsSoap: boolean): SoapVersion | undefined {
  const type = headers['content-type']?.split(';')[0]?.trim().toLowerCase();
  if (type === VERSIONS['1.2'].type) return '1.2';
  return type === VERSIONS['1.1'].type && (expectsSoap || headers.soapaction !== undefined) ? '1.1' : undefined;
}

export function actionOfRequest({ soapaction, 'content-type': type = '' }: IncomingHttpHeaders): string | undefined {
  const quoted = /;\s*action=("[^"]*"|[^\s;]*)/i.exec(type)?.[1] ?? (soapaction as string | undefined);
  return quoted?.replace(/^"(.*)"$/, '$1') || undefined;
}

export function mediaTypeOf(version: SoapVersion): string {
  return VERSIONS[version].type;
}

export function contentTypeOf(version: SoapVersion): string {
  return `${mediaTypeOf(version)}; charset=utf-8`;
}

/** The action must hold no quote or control character. */
export function callHeaders(version: SoapVersion, action: string): string[] {
  const type = contentTypeOf(version);
  if (version === '1.1') return ['content-type', type, 'soapaction', `"${action}"`];
  return ['content-type', action ? `${type}; action="${action}"` : type];
}

export function wrapped(version: SoapVersion, payload: string): string {
  const start = `<soap:Envelope xmlns:soap="${VERSIONS[version].namespace}">`;
  return `${start}<soap:Body>${payload}</soap:Body></soap:Envelope>`;
}

export function faultEnvelope(version: SoapVersion, code: FaultCode, reason: string): string {
  const text = escaped(reason.replace(NOT_XML, '\ufffd'));
  const older = code === 'Sender' ? 'Client' : code === 'Receiver' ? 'Server' : code;
  const parts =
    version === '1.1'
      ? `<faultcode>soap:${older}</faultcode><faultstring>${text}</faultstring>`
      : `<soap:Code><soap:Value>soap:${code}</soap:Value></soap:Code>` +
        `<soap:Reason><soap:Text xml:lang="en">${text}</soap:Text></soap:Reason>`;
  return wrapped(version, `<soap:Fault>${parts}</soap:Fault>`);
}

/** SOAP 1.1, 6.2; SOAP 1.2 part 2, 7.5.2.2. */
export function statusOfFault(version: SoapVersion, code: string): number {
  return version === '1.2' && code === 'Sender' ? 400 : 500;
}

/** Throws an `HttpError` for what is not XML, or has a DOCTYPE. */
export async function inspect(bytes: Buffer, contentType: string | undefined, unwraps = false): Promise<Xml> {
  const text = decoded(bytes, contentType).replace(DECLARATION, '');
  return readXml(Buffer.from(text), (root): Xml => {
    const version = (['1.1', '1.2'] as const).find((each) => VERSIONS[each].namespace === root.namespaceUri);
    if (!version) return { text, version, fault: undefined };
    const names = { s: root.namespaceUri, w: SECURITY };
    if (root.name === 'Fault') return { text, version: undefined, fault: codeOf(root) };
    const body = root.name === 'Envelope' ? (root.get('s:Body', names) as XmlElement | null) : null;
    if (!body) throw badRequest('The XML is not a SOAP Envelope with a Body');
    const faultElement = body.get('s:Fault', names) as XmlElement | null;
    const fault = faultElement ? codeOf(faultElement) : undefined;
    if (unwraps) {
      const mandatory = "s:Header/*[not(self::w:Security)][@s:mustUnderstand = '1' or @s:mustUnderstand = 'true']";
      const payload = contentOf(root, body);
      return { text, version, fault, payload, mandatory: (root.get(mandatory, names) as XmlElement | null)?.name };
    }
    const tokens = text.includes('UsernameToken') ? root.find('s:Header/w:Security/w:UsernameToken', names) : [];
    for (const token of tokens) token.remove();
    return { text, version, fault, cleaned: tokens.length > 0 ? root.toString(AS_IT_IS) : undefined };
  });
}

/** The text of a WSDL, or of its file. Throws if it is not XML. */
export async function checkedWsdl(wsdl: string | Buffer): Promise<string> {
  // An editor may save a file in UTF-8 and leave its declaration as it was.
  const text = typeof wsdl === 'string' || isUtf8(wsdl) ? String(wsdl) : decoded(wsdl);
  await located(text, '').catch(({ message }) => {
    throw new Error(`its WSDL cannot be read. ${message}`);
  });
  return text;
}

/** A WSDL whose SOAP ports all lie at this URL. */
export function located(wsdl: string, url: string): Promise<string> {
  return readXml(Buffer.from(wsdl.replace(DECLARATION, '')), (root) => {
    for (const location of root.find('(//one:address | //two:address)/@location', WSDL_SOAP)) {
      (location as XmlAttribute).value = url;
    }
    return root.toString(AS_IT_IS);
  });
}

/** The parser knows few charsets, so it is always given UTF-8. That of the content type comes first (RFC 7303). */
function decoded(bytes: Buffer, contentType = ''): string {
  const declared = DECLARED_ENCODING.exec(bytes.toString('latin1', 0, DECLARATION_BYTES_MAX))?.[1];
  try {
    return textDecoderFor(declared ? `${contentType}; charset=${declared}` : contentType).decode(bytes);
  } catch {
    throw badRequest('The XML is not valid in its charset, or that charset is unknown');
  }
}

function codeOf(fault: XmlElement): string {
  const code = fault.get('faultcode | s:Code/s:Value', { s: fault.namespaceUri })?.content ?? '';
  return /^\s*(?:[^:]*:)?([\w-]{1,64})/.exec(code)?.[1] ?? 'Receiver';
}

/**
 * Every prefix in scope goes along with each element, as values such as those of `xsi:type` may use any. Unbounded,
 * that would make gigabytes of a small envelope.
 */
function contentOf(envelope: XmlElement, body: XmlElement): string {
  const inherited = Object.entries({ ...envelope.nsDeclarations, ...body.nsDeclarations });
  const elements = body.find('*') as XmlElement[];
  const addedLength = elements.length * inherited.reduce((sum, [prefix, uri]) => sum + prefix.length + uri.length, 0);
  if (inherited.length > INHERITED_PREFIXES_MAX || addedLength > ENVELOPE_BYTES_MAX) {
    throw badRequest(
      'The Envelope declares too many namespaces to repeat on each element of its Body; move them inside',
    );
  }
  const standalone = (element: XmlElement): string => {
    const own = element.nsDeclarations;
    for (const [prefix, uri] of inherited) {
      if (!Object.hasOwn(own, prefix)) element.addNsDeclaration(uri, prefix || undefined);
    }
    return element.toString(AS_IT_IS);
  };
  return elements.map(standalone).join('');
}

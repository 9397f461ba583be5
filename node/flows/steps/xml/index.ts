import { isUtf8 } from 'node:buffer';
import type { Form, Message } from '../../message.ts';
import { type Context, type Expression, type ExpressionConfig, next, type Step } from '../../step.ts';
import { type Charset, charset, UTF8 } from '../charsets.ts';
import { writeExact } from '../json/exact.ts';
import { type FromXmlOptions, xmlToJson } from '../json/from-xml.ts';
import { partsOf } from '../parts.ts';
import { charsetOf, dataOf, JSON_TYPE, textOf, withData, withText, XML } from '../text.ts';
import { freeDocument, parseMessage, rootOf } from './document.ts';
import type { Pointer } from './library.ts';
import { dtdValidator, xsdValidator } from './schemas.ts';
import { type Element, readElement } from './tree.ts';
import { XPath } from './xpath.ts';
import { Stylesheet } from './xslt.ts';

/** libxml2 is given only UTF-8, so that all steps read the same text of a body. */
const xmlForm: Form<Pointer> = {
  read(message) {
    const data = dataOf(message);
    const isReady = data && charsetOf(message, data) === UTF8 && isUtf8(data);
    return parseMessage(isReady ? data : Buffer.from(textOf(message)));
  },
  release: freeDocument,
};

export function rootElementOf(message: Message): Element {
  return readElement(rootOf(message.form(xmlForm)));
}

export function xpathExpression(source: string, { namespaces }: Context): Expression {
  const xpath = new XPath(source, namespaces);
  return {
    test: (message) => xpath.test(message.form(xmlForm)),
    value: (message) => xpath.value(message.form(xmlForm)),
  };
}

export function splitXml(source: string, { namespaces }: Context): Step {
  const xpath = new XPath(source, namespaces);
  return (message) => partsOf(message, xpath.elements(message.form(xmlForm)), XML);
}

export function validateXml(language: 'xsd' | 'dtd', file: string, { files }: Context): Step {
  const validate = (language === 'xsd' ? xsdValidator : dtdValidator)(files, file);
  return (message) => {
    validate(message.form(xmlForm));
    return next(message);
  };
}

export function toJson(options: FromXmlOptions): Step {
  return (message) => {
    const value = xmlToJson(rootElementOf(message), options);
    return next(withText(message, writeExact(value), JSON_TYPE));
  };
}

const MARKUP = /<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|(<(?:[^>"]|"[^"]*")*>)/gs;

/** libxml2 writes a reference for a character that the charset lacks even in names, comments and CDATA. */
function refuseStrayReferences(bytes: Buffer, written: Charset): void {
  for (const [markup, tag] of written.decode(bytes).matchAll(MARKUP)) {
    for (const [, code] of (tag?.replace(/"[^"]*"/g, '') ?? markup).matchAll(/&#(\d{3,6});/g)) {
      written.encode(String.fromCodePoint(Number(code)));
    }
  }
}

/** A parameter whose expression finds nothing keeps the stylesheet's default. */
export async function transformXml(
  file: string,
  parameters: Readonly<Record<string, string | ExpressionConfig>>,
  context: Context,
): Promise<Step> {
  const stylesheet = new Stylesheet(context.files, file);
  const written = charset(stylesheet.charset);
  const sources: [string, string | Expression][] = [];
  for (const [name, source] of Object.entries(parameters)) {
    sources.push([name, typeof source === 'string' ? source : await context.expression(source)]);
  }
  return async (message) => {
    const values: [string, string][] = [];
    for (const [name, source] of sources) {
      const value = typeof source === 'string' ? source : await source.value(message);
      if (value?.match(/[^\t\n\r -\ufffd]/)) throw new Error(`the parameter ${name} has a character that XML forbids`);
      if (value !== undefined) values.push([name, value]);
    }
    const { content, mediaType } = stylesheet.transform(message.form(xmlForm), values);
    if (typeof content !== 'string' && written !== UTF8) refuseStrayReferences(content, written);
    return next(withData(message, typeof content === 'string' ? written.encode(content) : content, mediaType, written));
  };
}

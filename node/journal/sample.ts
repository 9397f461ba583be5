import { type Content, Draft, encodeContent, encodeMessage } from '../message/index.ts';

const BYTES_MAX = 2 ** 19;

export function textSample(text: string): Content {
  return Draft.parse(encodeMessage({}, { kind: 'text', text })).content;
}

/** A probe's message as it crosses a link. One that a flow has made too large stays behind. */
export function packed(content: Content): string | undefined {
  return content.bytes > BYTES_MAX ? undefined : encodeContent(content).toString('base64');
}

/** Throws a refusal if it is no message. */
export function unpacked(sample: string): Content {
  return Draft.parse(Buffer.from(sample, 'base64')).content;
}

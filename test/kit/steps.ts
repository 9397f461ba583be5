import { onTestFinished } from 'vitest';
import { STEP_KINDS } from '../../node/flows/kinds.ts';
import { Message } from '../../node/flows/message.ts';
import { openSession } from '../../node/flows/sandbox/index.ts';
import { Draft, encodeHead, Label, writeBody } from '../../node/message/index.ts';

const LABEL = new Label({ origin: 'RZD:1', from: 'RZD.SENDER', path: ['RZD'] });

/** A string, or data with no JMS kind. */
export function message(body: string | Buffer, contentType?: string, properties = {}): Message {
  const out = encodeHead({ contentType, properties: new Map(Object.entries(properties)) as never }, undefined);
  const bodyAt = out.at;
  writeBody(out, typeof body === 'string' ? { kind: 'text', text: body } : { kind: 'bytes', bytes: body });
  return new Message({ label: LABEL, counter: 1, to: 'RZD.FLOW' }, new Draft(out.view(), 0, bodyAt, out.at).content);
}

interface Settings {
  files?: Record<string, string | Buffer>;
  namespaces?: Record<string, string>;
  timeMs?: number;
  memoryMib?: number;
}

/** Steps, written as in the config, in a real sandbox for the length of a test. */
export async function sandbox(written: object[], settings: Settings = {}) {
  const { files = {}, namespaces = {}, timeMs = 5000, memoryMib = 128 } = settings;
  const steps = written.map((step, index) => {
    const [[kind, config]] = Object.entries(step);
    const { schema } = STEP_KINDS.find(({ name }) => name === kind);
    return { kind, config: schema.parse(config), title: `${index + 1} (${kind})`, place: 'sandbox' as const };
  });
  const session = await openSession({
    flow: 'RZD.FLOW',
    steps,
    files: new Map(Object.entries(files).map(([name, content]) => [name, Buffer.from(content)])),
    namespaces,
    limits: { timeMs, memoryBytes: memoryMib * 2 ** 20 },
  });
  onTestFinished(() => session.close());
  const batch = (inputs: (string | Message)[]) =>
    session.run(
      0,
      steps.length,
      inputs.map((input) => (typeof input === 'string' ? message(input) : input)),
    );
  /** Rejects with the cause of a fault. */
  const results = async (input: string | Message) => {
    const [outcome] = await batch([input]);
    if (outcome[0].kind === 'fault') throw new Error(outcome[0].cause);
    return outcome as { kind: string; message: Message; to?: string }[];
  };
  const one = async (input: string | Message) => (await results(input))[0].message;
  return { batch, results, one, text: async (input: string | Message) => (await one(input)).text() };
}

export function stylesheet(content: string): string {
  const exslt = ['common', 'strings'].map((name) => `xmlns:${name}="http://exslt.org/${name}"`).join(' ');
  return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" ${exslt}
    extension-element-prefixes="common strings">${content}</xsl:stylesheet>`;
}

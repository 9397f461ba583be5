import { unlessRefused } from '../../message/index.ts';
import type { Message } from '../message.ts';
import type { Context } from '../step.ts';

const BODY_LENGTH_MAX = 4096;

/** The journal has every hop anyway, so the log gets only those whose body a table asks for. */
export function logBody(context: Context, message: Message, fields: Record<string, string>, text: string): void {
  const { envelope, content } = message;
  const body = content.blob === 0 ? unlessRefused(() => message.text()) : undefined;
  const isCut = body === undefined || body.length > BODY_LENGTH_MAX || undefined;
  context.log(
    { ...fields, id: envelope.label.id(envelope.counter), body: body?.slice(0, BODY_LENGTH_MAX), isCut },
    text,
  );
}

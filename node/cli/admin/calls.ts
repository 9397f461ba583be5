import type { Command } from 'commander';
import type { Problem } from '../../notation/index.ts';
import { Failure } from '../../notation/index.ts';
import type { Session } from './session.ts';

export interface Call {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>> | undefined;
  /** A buffer goes as it is, and all else as JSON. */
  readonly body?: unknown;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly silenceMsMax?: number | undefined;
}

export interface ErrorAnswer {
  readonly error: string;
  readonly problems?: readonly Problem[] | undefined;
}

/** The node has answered with an error. */
export class ApiFailure extends Failure {
  readonly status: number;
  readonly answer: ErrorAnswer;

  constructor(status: number, answer: ErrorAnswer, message: string = answer.error) {
    super(kindOf(status), message);
    this.status = status;
    this.answer = answer;
  }
}

function kindOf(status: number): Failure['kind'] {
  if (status === 400 || status === 413) return 'badInput';
  return status === 504 ? 'timedOut' : status < 500 ? 'refused' : 'failed';
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiFailure {
  return error instanceof ApiFailure && statuses.includes(error.status);
}

/** Encodes each value, so that a name stays one part of the path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  if (values.includes('')) throw new Failure('badInput', 'A name is empty');
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A command's action, which gets a session with the node, then the command's arguments and options. */
export function online<Given extends unknown[]>(
  act: (session: Session, ...given: Given) => Promise<void>,
): (this: Command, ...given: Given) => Promise<void> {
  return async function (...given) {
    const { Session } = await import('./session.ts');
    await act(await Session.open(this), ...given);
  };
}

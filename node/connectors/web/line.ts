import type { IncomingHttpHeaders } from 'node:http';
import { Client, type Dispatcher, Pool } from 'undici';
import type { ServiceDefinition } from '../../directory/index.ts';
import { HttpError } from '../../rest/index.ts';
import { socketCause } from '../../socket/index.ts';
import { tlsOptionsOf } from '../dialling.ts';
import type { Call } from './calls.ts';
import { Doubtful } from './suspects.ts';
import { termsOf } from './terms.ts';

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

/** The connections to one origin. No call can name another, and no redirect is followed. */
export class Line {
  readonly origin: string;
  private readonly dispatcher: Dispatcher;
  private readonly timeoutMs: number;
  private readonly bytesMax: number;

  constructor(service: ServiceDefinition, origin: string, bytesMax: number) {
    const { concurrency: connections = 1 } = service;
    const { timeoutMs } = termsOf(service);
    const options = { headersTimeout: 0, bodyTimeout: 0, connect: { ...tlsOptionsOf(service), timeout: timeoutMs } };
    this.origin = origin;
    this.dispatcher = connections === 1 ? new Client(origin, options) : new Pool(origin, { ...options, connections });
    this.timeoutMs = timeoutMs;
    this.bytesMax = bytesMax;
  }

  /**
   * Rejects with an `HttpError` for an answer that is too large. After an error that is not `Doubtful` either, the
   * line is to be closed. The time is for the whole call, so a trickle cannot stretch it.
   */
  ask({ method, path, headers, body }: Call): Promise<Answer> {
    const { origin, timeoutMs, bytesMax } = this;
    return new Promise((resolve, reject) => {
      let started: Dispatcher.DispatchController | undefined;
      const timer = setTimeout(() => {
        const cause = `${origin} gave no answer in ${timeoutMs} ms`;
        reject(started ? new Doubtful(cause) : new Error(cause));
        started?.abort(new Error(cause));
      }, timeoutMs);
      const chunks: Buffer[] = [];
      let bytes = 0;
      let start: Omit<Answer, 'body'>;
      this.dispatcher.dispatch(
        { method, path, headers, body: body ?? null },
        {
          onRequestStart: (controller) => {
            started = controller;
          },
          onResponseStart: (_, status, answered) => {
            start = { status, headers: answered };
          },
          onResponseData: (controller, chunk) => {
            bytes += chunk.length;
            if (bytes <= bytesMax) chunks.push(chunk);
            else controller.abort(new HttpError(413, `its answer, a ${start.status}, is over ${bytesMax} bytes`));
          },
          onResponseEnd: () => {
            clearTimeout(timer);
            resolve({ status: start.status, headers: start.headers, body: Buffer.concat(chunks) });
          },
          onResponseError: (_, error) => {
            clearTimeout(timer);
            reject(error instanceof HttpError ? error : new Error(`${origin}: ${socketCause(error)}`));
          },
        },
      );
    });
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}

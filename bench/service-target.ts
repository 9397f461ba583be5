// The web server that outbound calls go to, in a thread of its own.
import { createServer, type ServerResponse } from 'node:http';
import { parentPort, workerData } from 'node:worker_threads';
import { LOOPBACK } from './processes.ts';

export interface TargetTerms {
  readonly port: number;
  readonly answerBytes: number;
}

/** Is answered when that many calls have been. Until an order comes, calls wait, so that a backlog can be built. */
export type Order = number;

const { port, answerBytes } = workerData as TargetTerms;
const body = Buffer.alloc(answerBytes, 'a');
const held: ServerResponse[] = [];
let left = 0;

function answer(response: ServerResponse): void {
  if (left === 0) held.push(response);
  else {
    response.writeHead(200, ['Content-Type', 'application/octet-stream', 'Content-Length', body.length]).end(body);
    if (--left === 0) parentPort?.postMessage('done');
  }
}

parentPort?.on('message', (order: Order) => {
  left = order;
  for (const response of held.splice(0)) answer(response);
});
createServer({ keepAliveTimeout: 60_000 }, (request, response) =>
  request.on('end', () => answer(response)).resume(),
).listen(port, LOOPBACK, () => parentPort?.postMessage('ready'));

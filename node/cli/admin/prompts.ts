import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { Failure, oneLine } from '../../notation/index.ts';

export function canAsk(): boolean {
  return !!process.stdin.isTTY && !!process.stderr.isTTY;
}

export function ask(question: string): Promise<string> {
  return answerTo(oneLine(question), process.stderr);
}

/** What is typed is not shown. */
export async function askSecret(question: string): Promise<string> {
  const answer = answerTo('', new Writable({ write: (_chunk, _encoding, done) => done() }));
  process.stderr.write(oneLine(question));
  return answer.finally(() => process.stderr.write('\n'));
}

async function answerTo(question: string, output: NodeJS.WritableStream): Promise<string> {
  const lines = createInterface({ input: process.stdin, output, terminal: true });
  const ended = new Promise<undefined>((resolve) => lines.once('close', () => resolve(undefined)));
  const answer = await Promise.race([lines.question(question).catch(() => undefined), ended]);
  lines.close();
  if (answer === undefined) throw new Failure('failed', 'Cancelled; nothing was changed');
  return answer;
}

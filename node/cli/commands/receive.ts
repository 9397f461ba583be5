import type { Client, Received } from '../../../clients/typescript/index.ts';
import { causeOf, Failure, oneLine } from '../../notation/index.ts';
import { type AccessOptions, resolveAccess } from '../client/access.ts';
import { bodyToStdout, fileName, jsonToStdout, type Output, toFolder } from '../client/outputs.ts';
import { withClient } from '../client/session.ts';
import { stopSignal } from '../signals.ts';
import { plural, remark } from '../terminal.ts';

export interface ReceiveOptions extends AccessOptions {
  readonly from?: string;
  readonly dir?: string;
  readonly json?: boolean;
  readonly count?: number;
  readonly timeout?: number;
}

export async function receive(options: ReceiveOptions): Promise<void> {
  const access = await resolveAccess(options);
  const write = options.dir !== undefined ? toFolder(options.dir) : options.json ? jsonToStdout : bodyToStdout;
  await withClient(access, (client) =>
    takeMessages(client, write, { ...options, from: options.from ?? access.address }),
  );
}

async function takeMessages(client: Client, write: Output, options: ReceiveOptions): Promise<void> {
  const { from, dir, count, timeout: timeoutMs } = options;
  const signal = stopSignal();
  let taken = 0;
  for await (const message of client.messages({ from, timeoutMs, signal })) {
    try {
      await write(message.amqp);
    } catch (error) {
      // Released, so that a fault of this machine does not use up the message's attempts.
      message.release();
      await client.close();
      throw new Error(`Cannot write a message, which stays in its queue: ${causeOf(error)}`);
    }
    message.acknowledge();
    if (!options.json) remark(describe(message, dir !== undefined));
    if (++taken === count) break;
  }
  await client.close();
  if (count !== undefined && taken < count) {
    throw new Failure(signal.aborted ? 'failed' : 'timedOut', `Received ${taken} of ${plural(count, 'message')}`);
  }
}

function describe({ amqp, id, from, path, notice, reason, redelivered }: Received, asFile: boolean): string {
  const parts = [
    `Received ${asFile ? fileName(amqp) : id} from ${from} through ${path.join(',')}`,
    notice && `notice: ${notice.ref} is ${notice.kind}`,
    reason && `reason: ${reason}`,
    redelivered && 'redelivered',
  ];
  return oneLine(parts.filter(Boolean).join('; '));
}

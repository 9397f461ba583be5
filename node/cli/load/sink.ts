import { once } from 'node:events';
import rhea from 'rhea';
import type { ClientOptions } from '../../../clients/typescript/index.ts';
import { Connection, readOptions } from '../../../clients/typescript/links/index.ts';
import { type Ledger, LOAD_PROPERTY } from './ledger.ts';

const CREDIT = 200;

export interface Sink {
  readonly address: string;
  close(): Promise<unknown>;
}

/** Takes a run's messages from a queue, or with none from a new temporary one. The selector spares all others. */
export async function openSink(
  access: ClientOptions,
  queue: string | undefined,
  ledger: Ledger,
  onFailure: (error: Error) => void,
): Promise<Sink> {
  const settings = readOptions(access);
  const connection = await Connection.open(settings.endpoints[0] as (typeof settings.endpoints)[number], settings);
  const filter = rhea.filter.selector(`${LOAD_PROPERTY} = '${ledger.run}'`);
  let isClosed = false;
  const fail = (error: Error): void => void (isClosed || onFailure(error));
  const receiver = connection.openReceiver(
    queue === undefined ? { dynamic: true } : { address: queue, filter },
    (delivery) => {
      ledger.receive(delivery);
      delivery.acknowledge();
    },
    fail,
  );
  void connection.ended.then(fail);
  receiver.set_credit_window(CREDIT);
  await connection.answer(once(receiver, 'receiver_open'), settings.timeoutMs, 'the request for messages');
  // A refusal comes as an attach with no source, and the cause follows it.
  if (!receiver.source?.address) await connection.answer(once(receiver, 'receiver_close'), settings.timeoutMs, 'it');
  return {
    address: queue ?? receiver.source?.address,
    close: () => {
      isClosed = true;
      return connection.close(settings.timeoutMs);
    },
  };
}

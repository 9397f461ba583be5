import type { Broker } from '../broker/index.ts';
import type { Refusal } from '../message/index.ts';
import { Connection } from './connection.ts';
import { AmqpError } from './errors.ts';
import type { Transport } from './transport.ts';

/** Tells a peer that has proved itself why it cannot stay. Clients show the cause in a close, but not that of SASL. */
export class Dismissal extends Connection {
  private readonly error: AmqpError;

  constructor(transport: Transport, broker: Broker, refusal: Refusal, onEnded: (cause: string) => void) {
    const attach = (): never => {
      throw refusal;
    };
    const service = { container: broker.directory.node.text, capabilities: [], idleTimeoutMs: 60_000 };
    super(transport, { ...service, attach, settled: async () => {} }, false, onEnded);
    this.error = AmqpError.from(refusal);
  }

  /** The first is the peer's open. */
  override frame(): void {
    this.close(this.error);
  }
}

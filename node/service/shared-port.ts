import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import { type Certificates, Listener, LOGIN_TIMEOUT_MS } from '../socket/index.ts';

export interface ProtocolServer {
  readonly connections: number;
  accept(socket: Socket): void;
  /** Reads nothing more, so that what has been read can still be confirmed. */
  quiesce(): void;
  close(cause: string): void;
}

/** AMQP and Artemis Core on one port, told apart by a connection's first two bytes. */
export class SharedPort {
  readonly listener: Listener;
  private readonly amqp: ProtocolServer;
  private readonly core: ProtocolServer;
  private readonly silent = new Set<Socket>();

  constructor(log: Logger, amqp: ProtocolServer, core: ProtocolServer, certificates?: Certificates) {
    this.listener = new Listener(log, (socket) => this.accept(socket), certificates);
    this.amqp = amqp;
    this.core = core;
  }

  get connections(): number {
    return this.silent.size + this.amqp.connections + this.core.connections;
  }

  quiesce(): void {
    this.stopListening();
    this.amqp.quiesce();
    this.core.quiesce();
  }

  close(cause: string): void {
    this.stopListening();
    this.amqp.close(cause);
    this.core.close(cause);
  }

  private stopListening(): void {
    this.listener.close();
    for (const socket of this.silent) socket.destroy();
  }

  private accept(socket: Socket): void {
    const drop = (): void => void socket.destroy();
    const deadline = setTimeout(drop, LOGIN_TIMEOUT_MS);
    let first = Buffer.alloc(0);
    const forget = (): void => {
      clearTimeout(deadline);
      this.silent.delete(socket);
    };
    const read = (chunk: Buffer): void => {
      first = Buffer.concat([first, chunk]);
      if (first.length < 2) return;
      forget();
      socket.off('data', read).off('close', forget).pause().unshift(first);
      // A Core packet without the prefix starts with its length, as OpenWire does.
      const isCore = first[0] === 0 || first.toString('latin1', 0, 2) === 'AR';
      (isCore ? this.core : this.amqp).accept(socket);
      socket.off('error', drop);
    };
    this.silent.add(socket.on('data', read).on('error', drop).on('close', forget));
  }
}

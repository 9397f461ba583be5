import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import type { Broker, Login } from '../broker/index.ts';
import { Refusal } from '../message/index.ts';
import { LOGIN_TIMEOUT_MS } from '../socket/index.ts';
import { Connection, type Service } from './connection.ts';
import { Dismissal } from './dismissal.ts';
import { AmqpError } from './errors.ts';
import { SaslServer } from './sasl.ts';
import { SubscriberService } from './subscriber.ts';
import { Transport } from './transport.ts';

export interface ServerOptions {
  readonly broker: Broker;
  readonly log: Logger;
  readonly idleTimeoutMs: number;
  /** The service for a child node that has logged in. */
  readonly serveChild: (login: Login, peer: string) => Service;
}

/** Serves AMQP connections. Subscribers and child nodes are told apart by their logins. */
export class AmqpServer {
  private readonly options: ServerOptions;
  private readonly peers = new Map<Transport, Connection | undefined>();

  constructor(options: ServerOptions) {
    this.options = options;
  }

  get connections(): number {
    return this.peers.size;
  }

  quiesce(): void {
    for (const transport of this.peers.keys()) transport.holdUntil(new Promise(() => {}));
  }

  close(cause: string): void {
    for (const [transport, connection] of this.peers) {
      connection?.close(new AmqpError('amqp:connection:forced', cause));
      transport.end(cause);
    }
  }

  accept(socket: Socket): void {
    const { broker, log } = this.options;
    const transport = new Transport(socket);
    transport.onFault = (err) => log.error({ peer: transport.peer, err }, 'an AMQP connection failed');
    const deadline = setTimeout(() => transport.end(`no login within ${LOGIN_TIMEOUT_MS} ms`), LOGIN_TIMEOUT_MS);
    this.peers.set(transport, undefined);
    const failed = (cause: string, isLogged: boolean): void => {
      clearTimeout(deadline);
      this.peers.delete(transport);
      log[socket.bytesRead > 0 && !isLogged ? 'warn' : 'debug']({ peer: transport.peer, cause }, 'login failed');
    };
    const admitted = (proved: Login | Refusal): void => {
      const login = proved instanceof Refusal ? proved : (broker.admission.seat(proved, socket) ?? proved);
      if (login instanceof Refusal) new Dismissal(transport, broker, login, (cause) => failed(cause, false));
      else {
        clearTimeout(deadline);
        this.serve(transport, login);
      }
    };
    new SaslServer(transport, socket, broker.admission, { admitted, failed });
  }

  private serve(transport: Transport, login: Login): void {
    const { broker, log, idleTimeoutMs, serveChild } = this.options;
    const isChild = login.account.principal.kind === 'child';
    const service = isChild ? serveChild(login, transport.peer) : new SubscriberService(broker, login, idleTimeoutMs);
    const connection = new Connection(transport, service, false, (cause) => {
      this.peers.delete(transport);
      login.close();
      log.debug({ peer: transport.peer, login: login.name, cause }, 'connection ended');
    });
    this.peers.set(transport, connection);
    login.open(
      (cause) => connection.close(new AmqpError('amqp:unauthorized-access', cause)),
      isChild ? 'link' : 'amqp',
      transport.peer,
    );
  }
}

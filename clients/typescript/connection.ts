import type { Socket } from 'node:net';
import rhea, { type AmqpError, type EventContext, type Receiver, type Sender, type Source } from 'rhea';
import { ClientError, refusal } from './errors.ts';
import type { Settings } from './options.ts';
import { Delivery } from './received.ts';
import { type Outcome, Settlements } from './settlements.ts';
import { openSocket, socketCause } from './tls.ts';
import { type AmqpEndpoint, formatEndpoint } from './url/index.ts';

/** rhea offers its ring's free slots as the window, in frames: this many cover any prefetch that fits into memory. */
const INCOMING_RING_SIZE = 2 ** 16;

/** One logged-in connection. It never comes back once it has ended. */
export class Connection {
  readonly peer: string;
  /** Resolves with the cause. */
  readonly ended: Promise<ClientError>;
  private readonly socket: Socket;
  private readonly amqp: rhea.Connection;
  private readonly settlements = new Settlements();
  private reportEnd: (cause: ClientError) => void = () => {};
  private cause: ClientError | undefined;
  private closing = false;

  static async open(endpoint: AmqpEndpoint, settings: Settings): Promise<Connection> {
    const connection = new Connection(endpoint, settings);
    const opened = new Promise((resolve) => connection.amqp.once('connection_open', resolve));
    await connection.answer(opened, settings.idleTimeoutMs, 'the login');
    if (connection.cause) throw connection.cause;
    return connection;
  }

  private constructor(endpoint: AmqpEndpoint, settings: Settings) {
    const { user, password, idleTimeoutMs } = settings;
    const { socket, ready } = openSocket(endpoint, settings.tls);
    this.peer = formatEndpoint(endpoint);
    this.ended = new Promise((resolve) => {
      this.reportEnd = resolve;
    });
    this.socket = socket;
    // rhea's own PLAIN counts characters for bytes, and so garbles a Cyrillic password.
    const mechanism = {
      start: (reply: (error: undefined, response: Buffer) => void): void =>
        reply(undefined, Buffer.from(password ? `\0${user}\0${password}` : '')),
    };
    const options = {
      host: endpoint.host,
      port: endpoint.port,
      connect: (_port: number, _host: string, _options: unknown, connected: () => void): Socket =>
        socket.once(ready, connected),
      reconnect: false,
      // AMQP 2.4.5: the advertised timeout is half of the real one.
      idle_time_out: Math.ceil(idleTimeoutMs / 2),
      sasl_mechanisms: { [password ? 'PLAIN' : 'EXTERNAL']: mechanism },
    };
    this.amqp = rhea.create_container().connect(options);
    this.watch(settings, endpoint);
  }

  /** An anonymous link. `onClosed` is called if the node refuses or ends it. */
  openSender(onClosed: (refusal: ClientError) => void): Sender {
    const sender = this.openSession().open_sender({ target: {} } as object);
    this.watchLink(sender, 'sender_close', onClosed);
    return sender;
  }

  /** Gives no credit. */
  openReceiver(
    source: Partial<Source>,
    onDelivery: (delivery: Delivery) => void,
    onClosed: (refusal: ClientError) => void,
  ): Receiver {
    const options = { source: source as Source, credit_window: 0, autoaccept: false };
    const receiver = this.openSession(INCOMING_RING_SIZE).open_receiver(options);
    this.watchLink(receiver, 'receiver_close', onClosed);
    receiver.on('message', ({ message, delivery }: Required<EventContext>) => {
      // rhea's ring is freed from its head only, so one message that the application holds would stall the rest.
      // This frees the slot and tells the node nothing.
      Object.assign(delivery, { settled: true });
      const settle = (outcome: Outcome): boolean => {
        if (this.cause || this.closing || !receiver.is_open()) return false;
        this.gatherWrites();
        this.settlements.add(delivery, outcome);
        return true;
      };
      onDelivery(new Delivery(message, settle));
    });
    return receiver;
  }

  /** rhea writes each frame by itself. This makes one system call of all that a turn of the event loop brings. */
  gatherWrites(): void {
    if (this.socket.writableCorked) return;
    this.socket.cork();
    setImmediate(() => this.socket.uncork());
  }

  /** Waits for `awaited` or for the end of the connection, which it brings about after `timeoutMs`. */
  async answer(awaited: Promise<unknown>, timeoutMs: number, what: string): Promise<void> {
    const timer = setTimeout(() => this.lose(`it did not answer ${what} within ${timeoutMs} ms`), timeoutMs);
    await Promise.race([awaited, this.ended]);
    clearTimeout(timer);
  }

  /** Resolves with the cause of the end: `closed` if the node has answered, and so stored the acknowledgements. */
  async close(timeoutMs: number): Promise<ClientError> {
    this.closing = true;
    await this.settlements.written();
    if (!this.cause) this.amqp.close();
    await this.answer(this.ended, timeoutMs, 'the close');
    return this.ended;
  }

  /** Each link has a session of its own, as rhea lets one link without credit stall a whole session. */
  private openSession(ringSize?: number): rhea.Session {
    const session = (this.amqp.create_session as (ringSize?: number) => rhea.Session)(ringSize);
    session.begin();
    return session;
  }

  private watchLink(link: Sender | Receiver, event: string, onClosed: (refusal: ClientError) => void): void {
    link.once(event, () => {
      // By itself rhea would answer the detach only after the session's end.
      link.close();
      link.session.on('session_close', () => {}).close();
      onClosed(refusal(link.error as AmqpError | undefined));
    });
  }

  private watch({ user, password }: Settings, { secure }: AmqpEndpoint): void {
    this.amqp.on('connection_close', ({ error }: EventContext) => {
      const { condition } = (error ?? {}) as AmqpError;
      if (condition === 'amqp:unauthorized-access' && !this.amqp.container_id) {
        const message = `${this.peer} refused the login of ${user}; check the name and the ${password ? 'password' : 'certificate'}`;
        this.end(new ClientError('refused', message, { condition }));
      } else if (this.closing && !error) this.end(new ClientError('closed', 'The client is closed'));
      else this.lose(`it closed the connection${error ? `: ${error.message}` : ''}`);
    });
    this.amqp.on('session_close', () => this.lose('it ended a session'));
    this.amqp.on('disconnected', ({ error }: EventContext) => {
      const cause = error
        ? socketCause(error as Error)
        : this.socket.readableEnded
          ? 'it hung up'
          : 'it has fallen silent';
      const mayWantTls = !secure && this.socket.bytesWritten > 0 && this.socket.bytesRead === 0;
      this.lose(mayWantTls ? `${cause}; if it speaks TLS, use amqps://` : cause);
    });
    for (const event of ['protocol_error', 'error']) {
      this.amqp.on(event, (error: Error) => this.lose(`it does not speak AMQP 1.0 as expected: ${error.message}`));
    }
  }

  private lose(cause: string): void {
    this.end(new ClientError('disconnected', `No connection to ${this.peer}: ${cause}`));
  }

  private end(cause: ClientError): void {
    if (this.cause) return;
    this.cause = cause;
    // The error makes rhea clear its timers.
    this.socket.destroy(cause);
    this.reportEnd(cause);
  }
}

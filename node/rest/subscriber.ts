import type { Broker, Login } from '../broker/index.ts';
import { HttpError, unavailable } from './errors.ts';
import type { Exchange } from './exchange.ts';
import { Presenter } from './mapping/representation.ts';
import type { PullConsumer } from './pull/consumer.ts';
import type { Reader } from './pull/reader.ts';
import { Receipts } from './pull/receipts.ts';
import { SendLine } from './send-line.ts';

const READERS_MAX = 1000;
const BUFFERED_BYTES_MAX = 2 ** 28;
const KEPT_BYTES_MAX = 2 ** 27;

type Buffering = (hold: (bytes: number) => void) => Promise<void>;

/** What all the requests of one subscriber share, as the links of one AMQP connection would. */
export class Subscriber {
  readonly broker: Broker;
  readonly login: Login;
  readonly readers = new Set<Reader>();
  /** By their URLs. Being kept here, they are out of any other subscriber's reach. */
  readonly consumers = new Map<string, PullConsumer>();
  readonly receipts = new Receipts();
  readonly presenter: Presenter;
  /** Called when the login ends. */
  readonly closers = new Set<() => void>();
  private readonly line: SendLine;
  private closed = false;
  private bufferedBytes = 0;
  /** Of the messages that its readers are showing, or keep to show again. */
  private keptBytes = 0;

  constructor(broker: Broker, login: Login) {
    this.broker = broker;
    this.login = login;
    this.presenter = new Presenter(broker);
    this.line = new SendLine(login.intake);
  }

  /** For a request that has waited, and is about to act. */
  checkOpen(): void {
    if (this.closed) throw unavailable('The login or the node has changed meanwhile; try again');
  }

  /** To be called before anything is made for a new reader. */
  admitReader(): void {
    this.checkOpen();
    if (this.readers.size < READERS_MAX) return;
    const remedy = 'delete the consumers and acknowledge the messages that it has finished with';
    throw new HttpError(429, `${this.login.name} may have ${READERS_MAX} consumers and held messages; ${remedy}`);
  }

  get mayKeepMore(): boolean {
    return this.keptBytes < KEPT_BYTES_MAX;
  }

  /** To be called before a reader asks for a message. */
  admitPull(): void {
    if (this.mayKeepMore) return;
    const remedy = 'acknowledge their messages, follow their next links or delete them';
    throw unavailable(`The consumers of ${this.login.name} may keep ${KEPT_BYTES_MAX} bytes at once; ${remedy}`);
  }

  countKept(changeBytes: number): void {
    const wasFull = !this.mayKeepMore;
    this.keptBytes += changeBytes;
    if (wasFull && this.mayKeepMore) for (const reader of this.readers) reader.pump();
  }

  /** As `buffering`, once the store has room for the request's body. */
  sending({ statedBytes }: Exchange, work: Buffering): Promise<void> {
    return this.line.turn(statedBytes)?.then(() => this.buffering(work)) ?? this.buffering(work);
  }

  /** Runs `work`, which tells `hold` whenever the bytes that it keeps in memory have grown to a new total. */
  async buffering(work: Buffering): Promise<void> {
    let held = 0;
    try {
      await work((bytes) => {
        if (bytes <= held) return;
        if (this.bufferedBytes + bytes - held > BUFFERED_BYTES_MAX) {
          throw unavailable(`The sends of ${this.login.name} may hold ${BUFFERED_BYTES_MAX} bytes at once`);
        }
        this.bufferedBytes += bytes - held;
        held = bytes;
      });
    } finally {
      this.bufferedBytes -= held;
    }
  }

  close(): void {
    this.closed = true;
    for (const reader of this.readers) reader.close(false);
    for (const close of this.closers) close();
    this.login.close();
  }
}

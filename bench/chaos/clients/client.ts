import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../processes.ts';
import { type Assignment, Inbox, Outbox } from './records.ts';

const RECONNECT_MS = 100;

/** A client gives a connection up after this long without a byte from the node. */
export const SILENCE_MS = 4000;
/** How often a sender looks for messages that are due. */
export const TICK_MS = 40;

export interface Progress {
  readonly confirmations: number;
  readonly deliveries: number;
  /** Whether it has stopped composing, and has nothing unconfirmed. */
  readonly finished: boolean;
}

/** One or more subscribers that send and receive, through every fault, until they are closed. */
export interface Party {
  readonly progress: Progress;
  stopComposing(): void;
  /** Completes the histories. */
  close(): Promise<void>;
}

export abstract class Client implements Party {
  protected readonly assignment: Assignment;
  protected readonly outbox: Outbox;
  protected readonly inbox: Inbox;
  protected readonly closing = new AbortController();
  private readonly loops: Promise<void>[] = [];

  constructor(assignment: Assignment) {
    this.assignment = assignment;
    this.outbox = new Outbox(assignment);
    this.inbox = new Inbox(assignment);
  }

  get progress(): Progress {
    const { confirmations, composing, unconfirmed } = this.outbox;
    return { confirmations, deliveries: this.inbox.deliveries, finished: !composing && unconfirmed.size === 0 };
  }

  abstract start(): void;

  stopComposing(): void {
    this.outbox.composing = false;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.loops);
    this.outbox.flush();
    this.inbox.flush();
  }

  /** Whenever `work` ends, it is begun again with the next port. */
  protected keepTrying(ports: readonly number[], work: (port: number) => Promise<void>): void {
    const loop = async (): Promise<void> => {
      for (let turn = 0; !this.closing.signal.aborted; turn++) {
        await work(ports[turn % ports.length] as number);
        await sleep(RECONNECT_MS);
      }
    };
    this.loops.push(loop());
  }

  /** `speak` takes each new socket, and may return what is to be done at every tick while that lasts. */
  protected keepConnected(ports: readonly number[], speak: (socket: Socket) => (() => void) | undefined): void {
    this.keepTrying(ports, async (port) => {
      const socket = connect({ port, host: LOOPBACK, noDelay: true }).on('error', () => {});
      const tick = speak(socket);
      for (let heard = 0, heardAt = Date.now(); !socket.destroyed; await sleep(TICK_MS)) {
        if (socket.bytesRead > heard) [heard, heardAt] = [socket.bytesRead, Date.now()];
        if (this.closing.signal.aborted || Date.now() - heardAt > SILENCE_MS) socket.destroy();
        else tick?.();
      }
    });
  }
}

import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../processes.ts';
import { type Assignment, Inbox, Outbox } from './records.ts';

const RECONNECT_MS = 100;

/** A client gives a connection up after this long without a byte from the node. */
export const SILENCE_MS = 4000;
/** How often a sender looks for messages that are due. */
export const TICK_MS = 40;

/** A subscriber that sends and receives, through every fault, for as long as its process lives. */
export abstract class Client {
  readonly assignment: Assignment;
  readonly outbox: Outbox;
  readonly inbox: Inbox;

  constructor(assignment: Assignment) {
    this.assignment = assignment;
    this.outbox = new Outbox(assignment);
    this.inbox = new Inbox(assignment);
  }

  abstract start(): void;

  /** Whenever `work` ends, it is begun again with the next port. */
  protected async keepTrying(ports: readonly number[], work: (port: number) => Promise<void>): Promise<never> {
    for (let turn = 0; ; turn++) {
      await work(ports[turn % ports.length] as number);
      await sleep(RECONNECT_MS);
    }
  }

  /** `speak` takes each new socket, and returns what is to be done at every tick while that lasts. */
  protected keepConnected(ports: readonly number[], speak: (socket: Socket) => () => void): void {
    void this.keepTrying(ports, async (port) => {
      const socket = connect({ port, host: LOOPBACK, noDelay: true }).on('error', () => {});
      const tick = speak(socket);
      for (let heard = 0, heardAt = Date.now(); !socket.destroyed; await sleep(TICK_MS)) {
        if (socket.bytesRead > heard) [heard, heardAt] = [socket.bytesRead, Date.now()];
        if (Date.now() - heardAt > SILENCE_MS) socket.destroy();
        else tick();
      }
    });
  }
}

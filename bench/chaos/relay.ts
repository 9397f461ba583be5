import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

const LOOPBACK = '127.0.0.1';
const ALL = Number.POSITIVE_INFINITY;

/** Bytes in each direction: `up` from the dialling end. */
interface Allowance {
  up: number;
  down: number;
}

interface Pair extends Allowance {
  readonly near: Socket;
  readonly far: Socket;
  silenced: boolean;
  answered: boolean;
}

/** A TCP relay to a loopback port, whose connections can be cut, stalled or silenced. */
export class Relay {
  port = 0;
  /** While false, new connections are closed at once. */
  open = true;
  /** A connection waits until the server has ended the one before, so a client never competes with its own remains. */
  exclusive = false;
  private readonly target: number;
  private readonly server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => this.admit(near));
  private readonly pairs = new Set<Pair>();
  private readonly waiting: Socket[] = [];
  /** What is to happen when the stall ends. */
  private held: (() => void)[] | undefined;

  constructor(target: number) {
    this.target = target;
  }

  /** Whether a connection is open that the server has spoken on, and that has not been silenced. */
  get carries(): boolean {
    return [...this.pairs].some(({ near, far, silenced, answered }) => {
      return answered && !silenced && near.readable && far.readable;
    });
  }

  async listen(): Promise<this> {
    await once(this.server.listen(0, LOOPBACK), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    return this;
  }

  close(): void {
    this.server.close();
    this.cut();
  }

  cut(): void {
    for (const socket of [...this.waiting.splice(0), ...[...this.pairs].flatMap(({ near, far }) => [near, far])]) {
      socket.destroy();
    }
  }

  /** The present connections pass only this many more bytes, and neither end learns that the other has closed. */
  silence({ up = ALL, down = ALL }: Partial<Allowance>): void {
    for (const pair of this.pairs) {
      Object.assign(pair, { up: Math.min(up, pair.up), down: Math.min(down, pair.down), silenced: true });
    }
  }

  /** Nothing passes until `resume`, and then everything does, as when TCP outlasts a partition. */
  stall(): void {
    this.held ??= [];
  }

  resume(): void {
    const held = this.held ?? [];
    this.held = undefined;
    for (const step of held) step();
  }

  private pass(step: () => void): void {
    if (this.held) this.held.push(step);
    else step();
  }

  private admit(near: Socket): void {
    near.on('error', () => {});
    if (!this.open) near.destroy();
    else this.waiting.push(near);
    this.pass(() => this.joinWaiting());
  }

  private joinWaiting(): void {
    while (this.waiting.length > 0 && !(this.exclusive && [...this.pairs].some(({ far }) => !far.closed))) {
      const near = this.waiting.shift() as Socket;
      if (near.destroyed) continue;
      const far = connect({ port: this.target, host: LOOPBACK, allowHalfOpen: true, noDelay: true });
      const pair = { near, far, up: ALL, down: ALL, silenced: false, answered: false };
      this.pairs.add(pair);
      far.on('error', () => {}).once('data', () => (pair.answered = true));
      this.forward(pair, near, far, 'up');
      this.forward(pair, far, near, 'down');
    }
  }

  private forward(pair: Pair, from: Socket, to: Socket, way: keyof Allowance): void {
    from.on('data', (chunk: Buffer) => {
      const passed = chunk.subarray(0, pair[way]);
      pair[way] -= passed.length;
      if (passed.length > 0) this.pass(() => to.writable && to.write(passed));
    });
    from.on('end', () => from.destroy());
    from.on('close', () => {
      if (to.closed) this.pairs.delete(pair);
      this.pass(() => {
        if (!pair.silenced) to.end();
        this.joinWaiting();
      });
    });
  }
}

import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Socket } from 'node:net';

/** A relay on loopback that can go silent as a broken network does: nothing passes, and nothing is closed. */
export class Tap {
  port = 0;
  /** How many more bytes pass each way, over all connections. `up` is from the dialling end. */
  left = { up: Number.POSITIVE_INFINITY, down: Number.POSITIVE_INFINITY };
  /** May shorten what goes up. */
  filter = (chunk: Buffer): Buffer => chunk;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer();

  static async to(target: NetConnectOpts): Promise<Tap> {
    const tap = new Tap();
    tap.server.on('connection', (near) => tap.join(near, connect(target)));
    await once(tap.server.listen(0, '127.0.0.1'), 'listening');
    tap.port = (tap.server.address() as AddressInfo).port;
    return tap;
  }

  silence(): void {
    this.left = { up: 0, down: 0 };
  }

  /** Ends the connections so far, which have lost bytes, and lets this many come down the next ones. */
  mend(down = Number.POSITIVE_INFINITY): void {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
    this.left = { up: Number.POSITIVE_INFINITY, down };
  }

  close(): void {
    this.server.close();
    this.mend();
  }

  private join(near: Socket, far: Socket): void {
    for (const [from, to, way] of [
      [near, far, 'up'],
      [far, near, 'down'],
    ] as const) {
      this.sockets.add(from);
      from.setNoDelay(true).on('error', () => {});
      from.on('close', () => this.left[way] > 0 && to.end());
      from.on('data', (chunk: Buffer) => {
        const allowed = chunk.subarray(0, this.left[way]);
        const passed = way === 'up' ? this.filter(allowed) : allowed;
        this.left[way] = Math.max(this.left[way] - passed.length, 0);
        to.write(passed);
      });
    }
  }
}

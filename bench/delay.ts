import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { LOOPBACK } from './processes.ts';

export const ROUND_TRIP_MS = 50;

/** A relay on loopback that holds every byte for half of a round trip in each direction. It limits no bandwidth. */
export class Delay {
  private readonly server = createServer({ noDelay: true });
  private readonly sockets = new Set<Socket>();

  /** Takes and gives `host:port`. */
  async listen(target: string): Promise<string> {
    const port = Number(target.split(':')[1]);
    this.server.on('connection', (near) => {
      const far = connect({ host: LOOPBACK, port, noDelay: true });
      this.forward(near, far);
      this.forward(far, near);
    });
    await once(this.server.listen(0, LOOPBACK), 'listening');
    return `${LOOPBACK}:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  /** Timers of one length fire in the order in which they were set. */
  private forward(from: Socket, to: Socket): void {
    this.sockets.add(from);
    from.on('error', () => {});
    from.on('data', (chunk) => setTimeout(() => to.write(chunk), ROUND_TRIP_MS / 2));
    from.on('close', () => setTimeout(() => to.end(), ROUND_TRIP_MS / 2));
  }
}

import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { LOOPBACK } from '../../notation/index.ts';

/** A relay between a child and its parent, so that their link can fail as a real one does: with both nodes running. */
export class Cable {
  isCut = false;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true });

  /** Gives the port to dial instead of the parent's. */
  async lay(parentPort: number): Promise<number> {
    this.server.on('connection', (near) => {
      if (this.isCut) return void near.destroy();
      const far = connect({ port: parentPort, host: LOOPBACK, noDelay: true });
      this.carry(near, far);
      this.carry(far, near);
    });
    await once(this.server.listen(0, LOOPBACK), 'listening');
    return (this.server.address() as AddressInfo).port;
  }

  /** Cuts it, or restores it. */
  toggle(): void {
    this.isCut = !this.isCut;
    for (const socket of this.sockets) socket.destroy();
  }

  remove(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private carry(from: Socket, to: Socket): void {
    this.sockets.add(from);
    from.on('error', () => to.destroy()).on('close', () => this.sockets.delete(from));
    from.pipe(to);
  }
}

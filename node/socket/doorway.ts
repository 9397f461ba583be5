import { readFileSync } from 'node:fs';
import type { Server, Socket } from 'node:net';
import { Refusal } from '../message/index.ts';

export interface DoorwayLimits {
  /** Those that have logged in, over all listeners. */
  readonly connectionsMax?: number | undefined;
  readonly pendingLoginsMax?: number | undefined;
}

const DEFAULT_LIMITS = { connectionsMax: 65_536, pendingLoginsMax: 16_384 };

/** Descriptors that no listener may take: for the database, child processes, files and connections that we dial. */
const OWN_DESCRIPTORS = 512;
/** Sockets that stay free for logins on a full node, which admits admins and children and tells the rest why not. */
const LOBBY_SOCKETS = 256;

/** Bounds the sockets of all listeners together. There is one for the process, as there is one table of descriptors. */
class Doorway {
  private readonly socketsMax: number;
  private limits = DEFAULT_LIMITS;
  /** By their ends, which a TLS socket shares with the one below it. The oldest comes first. */
  private readonly pending = new Map<string, Socket>();
  private readonly admitted = new Map<string, Socket>();

  constructor(descriptorsMax: number) {
    this.socketsMax = descriptorsMax - Math.min(OWN_DESCRIPTORS, descriptorsMax >> 1);
  }

  /** The configured limit, or what the descriptors allow. */
  get connectionsMax(): number {
    return Math.min(this.limits.connectionsMax, this.socketsMax - Math.min(LOBBY_SOCKETS, this.socketsMax >> 2));
  }

  configure({ connectionsMax, pendingLoginsMax }: DoorwayLimits): void {
    this.limits = {
      connectionsMax: connectionsMax ?? DEFAULT_LIMITS.connectionsMax,
      pendingLoginsMax: pendingLoginsMax ?? DEFAULT_LIMITS.pendingLoginsMax,
    };
  }

  watch(server: Server): void {
    server.on('connection', (socket: Socket) => this.enter(socket));
  }

  /** For a peer that has proved itself. One that `isExempt` must get in to mend or relieve a full node. */
  admit(socket: Socket, isExempt = false): Refusal | undefined {
    const ends = endsOf(socket);
    const entered = this.pending.get(ends);
    if (!entered) return undefined;
    const { connectionsMax } = this;
    if (this.admitted.size >= connectionsMax && !isExempt) {
      const cause = connectionsMax < this.limits.connectionsMax ? 'its limit of open files' : 'limits.connections';
      return new Refusal('limit-exceeded', `The node has the ${connectionsMax} connections that ${cause} allows`);
    }
    this.pending.delete(ends);
    this.admitted.set(ends, entered);
    return undefined;
  }

  /** The longest wait gives way, or silent sockets could keep everyone else out. */
  private enter(socket: Socket): void {
    const { pending, admitted } = this;
    const ends = endsOf(socket);
    if (socket.remotePort === undefined) {
      socket.destroy();
      return;
    }
    pending.set(ends, socket);
    socket.on('close', () => {
      for (const sockets of [pending, admitted]) if (sockets.get(ends) === socket) sockets.delete(ends);
    });
    if (pending.size <= this.limits.pendingLoginsMax && pending.size + admitted.size <= this.socketsMax) return;
    const [oldestEnds, oldest] = pending.entries().next().value as [string, Socket];
    pending.delete(oldestEnds);
    oldest.destroy();
  }
}

function endsOf({ remoteAddress, remotePort, localAddress, localPort }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress} ${localPort}`;
}

/** Node.js raises its own limit to the hard one as it starts. Only Linux tells what that is. */
function descriptorsMax(): number {
  const limits = process.platform === 'linux' ? readFileSync('/proc/self/limits', 'utf8') : '';
  return Math.min(Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Number.POSITIVE_INFINITY), 2 ** 30);
}

export const doorway = new Doorway(descriptorsMax());

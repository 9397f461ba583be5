import type { Socket } from 'node:net';
import { backOffMs } from '../node/broker/index.ts';
import { Refusal } from '../node/message/index.ts';
import { type Certificates, dialSocket, socketCause } from '../node/socket/index.ts';
import { describeResult, type Frame, Result } from './frames.ts';
import type { Terminal } from './terminal.ts';
import { HUNG_UP, type Party, Wire } from './wire.ts';

const RETRY_MS_MIN = 100;
const RETRY_MS_MAX = 10_000;

/** The values of the one client that is known to exchange data. */
const REQUEST = { maxMessage: '001', ctrl: '80' };

/** The client's side of the handshake. It keeps the node connected to a terminal that is a server. */
export class Dialer {
  private readonly terminal: Terminal;
  private readonly server: { readonly host: string; readonly port: number };
  private readonly certificates: Certificates | undefined;
  private readonly opened: (socket: Socket, wire: Wire) => void;
  /** Set from the start of an attempt until the server has answered. */
  private socket: Socket | undefined;
  /** The deadline of an attempt, or the wait before the next. */
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;

  /** With `certificates`, it speaks TLS. */
  constructor(
    terminal: Terminal,
    server: Dialer['server'],
    certificates: Certificates | undefined,
    opened: Dialer['opened'],
  ) {
    this.terminal = terminal;
    this.server = server;
    this.certificates = certificates;
    this.opened = opened;
    this.dial();
  }

  /** Leaves a session alone. */
  stop(): void {
    this.terminal.onDown = undefined;
    this.endAttempt()?.destroy();
  }

  private dial(): void {
    const { answerTimeoutMs, nodeId: from, id: to } = this.terminal.channel;
    const { socket, ready } = dialSocket(this.server, this.certificates);
    const fail = (cause: string): void => this.failed(socket, cause);
    this.socket = socket;
    this.timer = setTimeout(fail, answerTimeoutMs, `no answer within ${answerTimeoutMs} ms`);
    socket.on('error', (error) => fail(socketCause(error)));
    socket.on(ready, () => {
      const party: Party = {
        frame: (frame) => this.answered(wire, frame),
        fault: fail,
        ended: fail,
        hungUp: () => fail(HUNG_UP),
      };
      const wire = new Wire(socket, party, this.terminal.log);
      // The list of ids that may follow the reply could be its body.
      wire.bodyBytesMax = this.terminal.channel.messageBytesMax;
      this.opened(socket, wire);
      wire.send('connect', { from, to, ...REQUEST });
    });
  }

  private answered(wire: Wire, frame: Frame): void {
    if (frame.kind === 'disconnect' || frame.kind === 'data') {
      throw new Refusal('malformed', `a ${frame.kind} frame came before the reply to the connect request`);
    }
    if (frame.kind !== 'connectReply') return;
    if (frame.result !== Result.connected && frame.result !== Result.alreadyConnected) {
      throw new Refusal('unauthorized', `the server answered ${describeResult(frame.result)}`);
    }
    this.endAttempt();
    const upAt = performance.now();
    this.terminal.up(wire).confirmed = frame.result === Result.connected;
    this.terminal.onDown = () => {
      // A server that accepts and hangs up at once is dialled no more eagerly than one that refuses.
      if (performance.now() - upAt >= Math.min(RETRY_MS_MIN * 2 ** this.failures, RETRY_MS_MAX)) this.failures = 0;
      this.retry();
    };
  }

  private failed(socket: Socket, cause: string): void {
    if (socket !== this.socket) return;
    this.endAttempt()?.destroy();
    this.terminal.down(`${this.server.host}:${this.server.port}: ${cause}`);
    this.retry();
  }

  private endAttempt(): Socket | undefined {
    const { socket } = this;
    this.socket = undefined;
    clearTimeout(this.timer);
    return socket;
  }

  private retry(): void {
    this.timer = setTimeout(() => this.dial(), backOffMs(this.failures++, RETRY_MS_MIN, RETRY_MS_MAX));
  }
}

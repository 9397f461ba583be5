import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import { Refusal } from '../node/message/index.ts';
import { doorway, LOGIN_TIMEOUT_MS } from '../node/socket/index.ts';
import { describeResult, type Fields, type Frame, ID_LENGTH, Result } from './frames.ts';
import type { Terminal } from './terminal.ts';
import { HUNG_UP, type Party, Wire } from './wire.ts';

const NOBODY = ' '.repeat(ID_LENGTH);

export interface Roster {
  /** The node's own id, if it has one. */
  readonly nodeId: string | undefined;
  terminal(id: string): Terminal | undefined;
}

/** The server's side of the handshake. */
export class Admission implements Party {
  readonly wire: Wire;
  private readonly socket: Socket;
  private readonly roster: Roster;
  private readonly log: Logger;
  private readonly deadline: NodeJS.Timeout;

  constructor(socket: Socket, roster: Roster, log: Logger) {
    this.wire = new Wire(socket, this, log);
    this.socket = socket;
    this.roster = roster;
    this.log = log;
    this.deadline = setTimeout(
      () => this.wire.end(`no connect request within ${LOGIN_TIMEOUT_MS} ms`),
      LOGIN_TIMEOUT_MS,
    );
  }

  frame(frame: Frame): void {
    if (frame.kind !== 'connect') throw new Refusal('malformed', 'the first frame must be a connect request, type 03');
    const terminal = this.roster.terminal(frame.from);
    const [result, cause] = this.judge(frame, terminal);
    this.answer(frame, result);
    if (terminal && result === Result.connected) {
      clearTimeout(this.deadline);
      terminal.up(this.wire);
      return;
    }
    // The earlier connection may be all that is left of a peer that has restarted.
    if (result === Result.alreadyConnected) terminal?.session?.test();
    const refusal = `${describeResult(result)}: ${cause}`;
    terminal?.down(`it was refused with ${refusal}`);
    this.wire.end(refusal);
  }

  fault(cause: string): void {
    this.answer({ from: NOBODY, to: this.roster.nodeId ?? NOBODY, maxMessage: '000', ctrl: '00' }, Result.badHeader);
    this.wire.end(`${describeResult(Result.badHeader)}: ${cause}`);
  }

  hungUp(): void {
    this.wire.end(HUNG_UP);
  }

  ended(cause: string): void {
    clearTimeout(this.deadline);
    this.log[this.socket.bytesRead > 0 ? 'warn' : 'debug']({ peer: this.wire.peer, cause }, 'STDP connect failed');
  }

  private judge({ from, to }: Fields<'connect'>, terminal: Terminal | undefined): [result: string, cause?: string] {
    if (!terminal) return [Result.unknownClient, `no subscriber has the STDP id ${JSON.stringify(from)}`];
    const { channel, sources, session } = terminal;
    const { source } = this.wire;
    if (!sources.has(source)) return [Result.unauthorised, `${source} is not in stdp.from of ${channel.address}`];
    if (to !== channel.nodeId) {
      return [
        Result.unknownServer,
        `${channel.address} asks for ${JSON.stringify(to)}, and not for "${channel.nodeId}"`,
      ];
    }
    if (channel.closed) return [Result.channelClosed, `stdp.closed is set for ${channel.address}`];
    if (session) return [Result.alreadyConnected, `${channel.address} is connected from ${session.wire.peer}`];
    const refusal = doorway.admit(this.socket);
    return refusal ? [Result.channelClosed, refusal.message] : [Result.connected];
  }

  private answer({ from, to, maxMessage, ctrl }: Fields<'connect'>, result: string): void {
    this.wire.send('connectReply', { from: to, to: from, maxMessage, ctrl, result });
  }
}

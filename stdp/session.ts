import type { Login } from '../node/broker/index.ts';
import { Refusal } from '../node/message/index.ts';
import { type Frame, OK, Result } from './frames.ts';
import { Inbound } from './inbound.ts';
import { Outbound } from './outbound.ts';
import type { Terminal } from './terminal.ts';
import { Watchdog, type Watched } from './watchdog.ts';
import { HUNG_UP, type Party, type Wire } from './wire.ts';

/** A connection after its handshake. It is the same whichever side dialled. */
export class Session implements Party, Watched {
  readonly wire: Wire;
  readonly inbound: Inbound;
  readonly outbound: Outbound;
  /** False while a server that answered "already connected" has not shown that it carries on. */
  confirmed = true;
  private readonly terminal: Terminal;
  private readonly login: Login;
  private readonly watchdog: Watchdog;
  /** Kinds of stray frame that have been logged. */
  private readonly reported = new Set<string>();
  private over = false;

  constructor(terminal: Terminal, wire: Wire) {
    const { broker, channel } = terminal;
    this.terminal = terminal;
    this.wire = wire;
    this.login = broker.loginAs(channel.address) as Login;
    this.login.open((cause) => this.close(cause), 'stdp', wire.peer);
    this.inbound = new Inbound(terminal, this.login, wire);
    this.outbound = new Outbound(terminal, wire);
    this.watchdog = new Watchdog(this, channel);
    wire.party = this;
    wire.bodyBytesMax = Math.min(channel.messageBytesMax, broker.sizeLimits.bodyBytesMax);
  }

  frame(frame: Frame): void {
    if (this.over) return;
    const { nodeId: from, id: to } = this.terminal.channel;
    if (frame.kind === 'disconnect') {
      this.close('the peer has disconnected');
      return;
    }
    this.confirmed = true;
    switch (frame.kind) {
      case 'data':
        this.inbound.take(frame);
        break;
      case 'ack':
        if (!this.outbound.acknowledged(frame)) this.skip('an acknowledgement that no message awaits');
        break;
      case 'test':
        this.wire.send('testReply', { from, to, ctrl: '00', result: OK });
        break;
      case 'connect':
        if (frame.from !== to) throw new Refusal('unauthorized', `it asks to connect again, as ${frame.from}`);
        this.wire.send('connectReply', { ...frame, from, to, result: Result.alreadyConnected });
        break;
      case 'other':
        this.skip(`a frame of the unknown type ${frame.type}`);
        break;
    }
  }

  fault(cause: string): void {
    this.close(cause);
  }

  hungUp(): void {
    this.close(HUNG_UP, true);
  }

  ended(cause: string): void {
    this.close(cause, true);
  }

  heard(): boolean {
    const { active } = this.wire;
    this.wire.active = false;
    return active;
  }

  isExcused(): boolean {
    return this.wire.holds > 0 || this.inbound.heldBack;
  }

  oldestUnanswered(): string | undefined {
    return this.outbound.unanswered.keys().next().value;
  }

  test(): void {
    const { nodeId: from, id: to } = this.terminal.channel;
    this.wire.send('test', { from, to, ctrl: '00' });
  }

  timedOut(cause: string): void {
    this.close(cause, true);
  }

  /** Takes and sends no new message. Resolves when the peer has answered for those that it has. */
  quiesce(): Promise<void> {
    this.inbound.stop();
    return this.outbound.stop();
  }

  /**
   * The terminal is free at once, while the socket stays until what has been read from it is acknowledged. A peer
   * that is to `blame` costs its oldest unacknowledged message an attempt.
   */
  close(cause: string, blame = false): void {
    if (this.over) return;
    this.over = true;
    this.watchdog.stop();
    this.outbound.close(blame && this.confirmed && !this.inbound.heldBack);
    this.inbound.stop();
    this.terminal.down(cause, this);
    void this.login.settled().then(() => {
      this.login.close();
      this.wire.leave(cause);
    });
  }

  private skip(what: string): void {
    if (this.reported.has(what)) return;
    this.reported.add(what);
    this.terminal.log.warn({ peer: this.wire.peer }, `skipped ${what}`);
  }
}

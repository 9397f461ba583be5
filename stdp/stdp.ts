import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Broker } from '../node/broker/index.ts';
import { type Certificates, Listener } from '../node/socket/index.ts';
import { AddressBook } from './address-book.ts';
import { Admission, type Roster } from './admission.ts';
import { Dialer } from './dialer.ts';
import { type Channel, channelsOf, type StdpSettings } from './settings/index.ts';
import { Terminal, type TerminalStatus } from './terminal.ts';
import type { Wire } from './wire.ts';

/** How long a stopping node waits for acknowledgements, which spare it sending those messages again. */
const LAST_ANSWERS_MS = 1000;

/** A node's STDP: the listener, and the terminals that dial it or that it dials. */
export class Stdp implements Roster {
  readonly listener: Listener;
  nodeId: string | undefined;
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly certificates: Certificates;
  private readonly book: AddressBook;
  /** By id. */
  private terminals = new Map<string, Terminal>();
  private readonly dialers = new Map<Terminal, Dialer>();
  private readonly wires = new Set<Wire>();
  private stopping = false;

  constructor(broker: Broker, log: Logger, certificates: Certificates, listensWithTls: boolean) {
    this.broker = broker;
    this.log = log;
    this.certificates = certificates;
    this.book = new AddressBook(broker);
    const accept = (socket: Socket): void => this.track(socket, new Admission(socket, this, log).wire);
    this.listener = new Listener(log, accept, listensWithTls ? certificates : undefined);
  }

  /** Only the terminals whose own settings have changed lose their connections. */
  configure(settings: StdpSettings): void {
    if (this.stopping) return;
    const before = this.terminals;
    this.nodeId = settings.stdp?.id;
    this.book.configure(settings);
    this.terminals = new Map(
      channelsOf(settings).map((channel) => [channel.id, this.adopt(channel, before.get(channel.id))]),
    );
    for (const [id, terminal] of before) {
      if (this.terminals.get(id) === terminal) continue;
      this.stopDialing(terminal);
      terminal.session?.close('its settings have changed');
    }
  }

  terminal(id: string): Terminal | undefined {
    return this.terminals.get(id);
  }

  status(): TerminalStatus[] {
    return [...this.terminals.values()].map((terminal) => terminal.status());
  }

  /** Takes no new connection or message, so that what has been read can still be acknowledged. */
  async quiesce(): Promise<void> {
    this.shutDoors();
    const answered = Promise.all([...this.terminals.values()].map(({ session }) => session?.quiesce()));
    await Promise.race([answered, sleep(LAST_ANSWERS_MS, undefined, { ref: false })]);
  }

  close(cause: string): void {
    this.shutDoors();
    for (const { session } of this.terminals.values()) session?.close(cause);
    for (const wire of this.wires) wire.leave(cause);
  }

  private adopt(channel: Channel, earlier: Terminal | undefined): Terminal {
    if (earlier && isDeepStrictEqual(earlier.channel, channel)) return earlier;
    const terminal = new Terminal(this.broker, this.book, channel, this.log, earlier);
    if (channel.connect && !channel.closed) {
      const certificates = channel.tls ? this.certificates : undefined;
      this.dialers.set(terminal, new Dialer(terminal, channel.connect, certificates, this.track.bind(this)));
    }
    return terminal;
  }

  private track(socket: Socket, wire: Wire): void {
    this.wires.add(wire);
    socket.once('close', () => this.wires.delete(wire));
  }

  private shutDoors(): void {
    this.stopping = true;
    this.listener.close();
    for (const terminal of this.dialers.keys()) this.stopDialing(terminal);
    for (const { party } of this.wires) if (party instanceof Admission) party.wire.end('the node is stopping');
  }

  private stopDialing(terminal: Terminal): void {
    this.dialers.get(terminal)?.stop();
    this.dialers.delete(terminal);
  }
}

import { createRequire } from 'node:module';
import { connect, type Socket } from 'node:net';
import type { Message } from 'rhea';
import { LOOPBACK } from '../processes.ts';

// rhea's codec without its engine, whose 42,000 connections would take more memory and time than the nodes do.
const require = createRequire(import.meta.url);
const frames = require('rhea/lib/frames.js');
const messages = require('rhea/lib/message.js');
const terminus = require('rhea/lib/terminus.js');

const [SENDER, RECEIVER] = [0, 1];
const WINDOW = 2 ** 30;
const SASL_HEADER = Buffer.from('AMQP\x03\x01\0\0', 'latin1');
const AMQP_HEADER = Buffer.from('AMQP\0\x01\0\0', 'latin1');
const EMPTY_FRAME = Buffer.from([0, 0, 0, 8, 2, 0, 0, 0]);
/** Every connection reads into this, and so allocates nothing for a read. */
const INPUT = Buffer.alloc(2 ** 16);
const ACCEPTED = messages.accepted().described();

export interface Observer {
  received(address: string, message: Message): void;
  confirmed(count: number): void;
  failed(cause: string): void;
}

function frame(name: string, fields: object, payload?: Buffer): Buffer {
  return frames.write_frame(frames.amqp_frame(0, frames[name](fields), payload));
}

/** A subscriber on an AMQP connection of its own, for messages that fit one frame. */
export class Subscriber {
  /** Resolves when it may send. */
  readonly ready: Promise<void>;
  private readonly address: string;
  private readonly observer: Observer;
  private readonly socket: Socket;
  private onCredit = (): void => {};
  private unread: Buffer = Buffer.alloc(0);
  private sent = 0;

  constructor(port: number, address: string, password: string, observer: Observer) {
    this.address = address;
    this.observer = observer;
    this.ready = new Promise((resolve) => (this.onCredit = resolve));
    const onread = { buffer: INPUT, callback: (bytes: number): true => this.read(INPUT.subarray(0, bytes)) };
    this.socket = connect({ port, host: LOOPBACK, noDelay: true, onread })
      .on('error', (error) => observer.failed(`${address}: ${error.message}`))
      .on('close', () => observer.failed(`${address} has lost its connection`));
    const login = frames.sasl_init({ mechanism: 'PLAIN', initial_response: Buffer.from(`\0${address}\0${password}`) });
    this.socket.write(Buffer.concat([SASL_HEADER, frames.write_frame(frames.sasl_frame(login))]));
  }

  send(to: string, body: Buffer): void {
    const payload = messages.encode({ to, durable: true, body: messages.data_section(body) });
    const delivery = { handle: SENDER, delivery_id: this.sent, delivery_tag: Buffer.from(String(this.sent++)) };
    this.socket.write(frame('transfer', { ...delivery, message_format: 0 }, payload));
  }

  heartbeat(): void {
    this.socket.write(EMPTY_FRAME);
  }

  private attach(): void {
    const windows = { next_outgoing_id: 0, incoming_window: WINDOW, outgoing_window: WINDOW };
    const [source, target] = [terminus.source({ address: this.address }).described(), terminus.target({}).described()];
    this.socket.write(
      Buffer.concat([
        AMQP_HEADER,
        frame('open', { container_id: this.address }),
        frame('begin', windows),
        frame('attach', { name: 'in', handle: RECEIVER, role: true, source }),
        frame('flow', { ...windows, handle: RECEIVER, delivery_count: 0, link_credit: WINDOW }),
        frame('attach', { name: 'out', handle: SENDER, role: false, target, initial_delivery_count: 0 }),
      ]),
    );
  }

  private read(chunk: Buffer): true {
    let unread = this.unread.length > 0 ? Buffer.concat([this.unread, chunk]) : chunk;
    while (unread.length >= AMQP_HEADER.length) {
      const isHeader = unread[0] === AMQP_HEADER[0];
      const size = isHeader ? AMQP_HEADER.length : unread.readUInt32BE();
      if (unread.length < size) break;
      if (!isHeader) this.take(unread.subarray(0, size));
      unread = unread.subarray(size);
    }
    this.unread = Buffer.from(unread);
    return true;
  }

  private take(bytes: Buffer): void {
    const { performative, payload } = frames.read_frame(bytes);
    const fail = (): void =>
      this.observer.failed(`${this.address} got ${performative.constructor} ${performative.value}`);
    const handlers: Record<string, () => void> = {
      sasl_outcome: () => (performative.code === 0 ? this.attach() : fail()),
      flow: () => performative.link_credit > 0 && this.onCredit(),
      transfer: () => {
        this.observer.received(this.address, messages.decode(payload));
        const outcome = { role: true, first: performative.delivery_id, settled: true, state: ACCEPTED };
        this.socket.write(frame('disposition', outcome));
      },
      disposition: () => {
        const { first, last = first, state } = performative;
        if (messages.is_accepted(state)) this.observer.confirmed(last - first + 1);
        else fail();
      },
      detach: fail,
      close: fail,
    };
    handlers[String(performative?.constructor).split('#')[0] as string]?.();
  }
}

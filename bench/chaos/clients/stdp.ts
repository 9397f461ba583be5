import type { Socket } from 'node:net';
import { pino } from 'pino';
import { DKOI, digits, type Frame, OK, Wire } from '../../../stdp/index.ts';
import { NODE_STDP_ID, STDP_IDS } from '../layout.ts';
import { Client } from './client.ts';
import type { Outgoing } from './records.ts';

const WINDOW = 64;
const QUIET = pino({ enabled: false });
const ADDRESSES = new Map([...STDP_IDS].map(([address, id]) => [id, address]));

/** A terminal, which sends and receives on one connection. It uses the node's codec for frames. */
export class StdpClient extends Client {
  private readonly id = STDP_IDS.get(this.assignment.address) as string;

  start(): void {
    this.keepConnected(this.assignment.sendPorts, (socket) => this.speak(socket));
  }

  private speak(socket: Socket): () => void {
    const again = [...this.outbox.unconfirmed];
    const underWay = new Map<string, Outgoing>();
    let [connected, frames] = [false, 0];
    const end = (): void => void socket.destroy();
    const frame = (frame: Frame): void => {
      if (frame.kind === 'connectReply' && frame.result === OK) {
        connected = true;
        this.inbox.connected();
      } else if (frame.kind === 'ack') {
        const message = underWay.get(frame.id) as Outgoing;
        underWay.delete(frame.id);
        if (frame.result === OK) this.outbox.confirmed(message);
        else this.outbox.refused(message, frame.result);
      } else this.answer(wire, frame, end);
    };
    const wire = new Wire(socket, { frame, fault: end, hungUp: end, ended: end }, QUIET);
    wire.bodyBytesMax = 2 ** 22;
    wire.send('connect', { from: this.id, to: NODE_STDP_ID, maxMessage: '001', ctrl: '80' });
    return () => {
      while (connected) {
        const message = again.shift() ?? this.outbox.compose(WINDOW);
        if (!message) return;
        const [id, to] = [digits(frames++, 12), STDP_IDS.get(message.lane.to) as string];
        const fields = { ctrl: '80', attr: '00', from: this.id, to, length: digits(message.body.length, 8), id };
        underWay.set(id, message);
        this.outbox.sending(message);
        wire.send('data', fields, DKOI.encode(message.body));
      }
    };
  }

  private answer(wire: Wire, frame: Frame, end: () => void): void {
    if (frame.kind === 'data') {
      const { ctrl, attr, from, to, length, id, body } = frame;
      this.inbox.got(body, ADDRESSES.get(from) ?? '?');
      this.inbox.acknowledging();
      wire.send('ack', { ctrl, attr, from: to, to: from, length, id, result: OK, ownId: id });
    } else if (frame.kind === 'test')
      wire.send('testReply', { from: frame.to, to: frame.from, ctrl: frame.ctrl, result: OK });
    else end();
  }
}

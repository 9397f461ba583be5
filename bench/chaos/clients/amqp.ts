import type { Socket } from 'node:net';
import type { Connection, Delivery, EventContext, Message } from 'rhea';
import { Client, SILENCE_MS } from './client.ts';
import type { Outgoing } from './records.ts';
import { logIn } from './rhea-connection.ts';

const WINDOW = 500;
/** Acknowledgements are held back this long, so that a fault finds deliveries that the node must bring again. */
const HOLD_MS = 1000;
/** The node settles a delivery only when the acknowledgement is stored. */
const SETTLE_SECOND = 1;

/** Speaks through rhea, which shares no code with the node. */
export class AmqpClient extends Client {
  start(): void {
    if (this.assignment.rate > 0) this.keepConnected(this.assignment.sendPorts, (socket) => this.send(socket));
    this.keepConnected(this.assignment.receivePorts, (socket) => this.receive(socket));
  }

  private logIn(socket: Socket): Connection {
    return logIn(socket, this.assignment.address, this.assignment.password, SILENCE_MS / 2);
  }

  private send(socket: Socket): () => void {
    const link = this.logIn(socket).open_sender({ target: {} as { address: string } });
    const again = [...this.outbox.unconfirmed];
    const underWay = new WeakMap<Delivery, Outgoing>();
    const messageOf = ({ delivery }: EventContext): Outgoing => underWay.get(delivery as Delivery) as Outgoing;
    link.on('accepted', (context) => this.outbox.confirmed(messageOf(context)));
    for (const outcome of ['rejected', 'released']) {
      link.on(outcome, (context: EventContext) => {
        this.outbox.refused(messageOf(context), `${outcome} ${context.delivery?.remote_state?.error?.description}`);
        socket.destroy();
      });
    }
    return () => {
      while (link.sendable()) {
        const message = again.shift() ?? this.outbox.compose(WINDOW);
        if (!message) return;
        const { lane, key, body } = message;
        this.outbox.sending(message);
        const head = { to: lane.to, priority: lane.priority, durable: true };
        underWay.set(link.send({ ...head, application_properties: { stmq_dedup_id: key }, body }), message);
      }
    };
  }

  private receive(socket: Socket): () => void {
    const options = { source: this.assignment.address, rcv_settle_mode: SETTLE_SECOND, credit_window: WINDOW } as const;
    const link = this.logIn(socket).open_receiver({ ...options, autoaccept: false });
    const held: Delivery[] = [];
    let dueAt = 0;
    const places = new WeakMap<Delivery, number>();
    link.on('receiver_open', () => this.inbox.connected());
    link.on('message', ({ message, delivery }: EventContext) => {
      const { body, application_properties: properties = {}, delivery_count: count = 0 } = message as Message;
      const marks = { id: properties.stmq_id, again: count > 0 };
      places.set(delivery as Delivery, this.inbox.got(String(body?.content ?? body), properties.stmq_from, marks));
      if (held.push(delivery as Delivery) === 1) dueAt = Date.now() + HOLD_MS;
    });
    link.on('settled', ({ delivery }: EventContext) => {
      this.inbox.acknowledged(places.get(delivery as Delivery) as number);
    });
    return () => {
      if (held.length === 0 || (held.length < WINDOW && Date.now() < dueAt)) return;
      this.inbox.acknowledging();
      for (const delivery of held.splice(0)) delivery.accept();
    };
  }
}

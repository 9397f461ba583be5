import { once } from 'node:events';
import rhea from 'rhea';
import { expect, onTestFinished } from 'vitest';

export const PASSWORD = 'secret';

const failure = (error) => Object.assign(new Error(error?.description ?? 'closed'), { condition: error?.condition });

/** rhea behind promises. */
export class Client {
  connection;
  /** Resolves with the error of the node's close, if it sent one. */
  ended;
  private readonly senders = new Map();

  static async connect(port, username, options = {}) {
    const client = new Client();
    const connection = rhea
      .create_container()
      .on('error', () => {})
      .connect({
        host: '127.0.0.1',
        port,
        username,
        password: PASSWORD,
        reconnect: false,
        tcp_no_delay: true,
        ...options,
      });
    client.connection = connection;
    client.ended = new Promise((resolve) => {
      for (const event of ['connection_error', 'connection_close', 'disconnected']) {
        connection.on(event, (context) => resolve(connection.error ?? context.error));
      }
    });
    onTestFinished(() => client.drop());
    const isRefused = () => connection.properties?.['amqp:connection-establishment-failed'];
    const opened = new Promise((resolve) => connection.once('connection_open', () => isRefused() || resolve()));
    await Promise.race([opened, client.ended.then((error) => Promise.reject(error ?? failure(error)))]);
    return client;
  }

  /** Each link has a session of its own, as one unsettled delivery can stall a session of rhea's. */
  async link(role, options) {
    const session = this.connection.create_session();
    session.begin();
    const link = session[`open_${role}`](options);
    const closed = new Promise((resolve) => link.once(`${role}_close`, () => resolve(failure(link.error))));
    link.closed = Promise.race([closed, this.ended.then(failure)]);
    await Promise.race([once(link, `${role}_open`), link.closed]);
    const terminus = link.remote.attach?.[role === 'sender' ? 'target' : 'source'];
    if (!terminus || terminus.value === null) throw await link.closed;
    return link;
  }

  /** With no address, an anonymous link. `post` resolves when the node accepts, and rejects with its error. */
  async sender(address, options = {}) {
    const link = await this.link('sender', { target: address === undefined ? {} : address, ...options });
    const waiting = [];
    const unsettled = new Map();
    let closed = null;
    const pump = () => {
      while (waiting.length > 0 && link.sendable()) {
        const send = waiting.shift();
        unsettled.set(
          Buffer.isBuffer(send.message) ? link.send(send.message, undefined, 0) : link.send(send.message),
          send,
        );
      }
    };
    const finish = (delivery) => {
      const send = unsettled.get(delivery);
      unsettled.delete(delivery);
      return send;
    };
    link.on('sendable', pump);
    link.on('accepted', ({ delivery }) => finish(delivery).resolve());
    link.on('rejected', ({ delivery }) => finish(delivery).reject(failure(delivery.remote_state.error)));
    link.on('settled', () => setImmediate(pump));
    void link.closed.then((error) => {
      closed = error;
      for (const send of [...unsettled.values(), ...waiting]) send.reject(error);
    });
    link.post = (message) =>
      new Promise((resolve, reject) => {
        if (closed) return reject(closed);
        waiting.push({ message: typeof message === 'object' ? message : { body: message }, resolve, reject });
        pump();
      });
    return link;
  }

  /** A message is rhea's object, encoded bytes, or just a body. */
  async send(address, ...messages) {
    if (!this.senders.has(address)) this.senders.set(address, this.sender(address));
    const link = await this.senders.get(address);
    await Promise.all(messages.map(link.post));
  }

  /** `arrived` gathers `{ message, delivery }`; nothing is acknowledged unless the options say so. */
  async receiver(source, options = {}) {
    const link = await this.link('receiver', { source, autoaccept: false, credit_window: 0, ...options });
    let wake = () => {};
    link.arrived = [];
    link.on('message', ({ message, delivery }) => {
      link.arrived.push({ message, delivery, body: message.body, properties: message.application_properties });
      wake();
    });
    /** Asks for and waits for this many more. */
    link.take = async (count = 1) => {
      const lacking = count - link.arrived.length - link.credit;
      if (lacking > 0) link.add_credit(lacking);
      while (link.arrived.length < count) {
        const closed = await Promise.race([new Promise((resolve) => (wake = resolve)), link.closed]);
        if (closed) throw closed;
      }
      return link.arrived.splice(0, count);
    };
    link.next = async () => (await link.take())[0];
    /** Whatever is available now. */
    link.drainAll = async () => {
      link.drain = true;
      link.add_credit(1000);
      await expect.poll(() => link.credit).toBe(0);
      link.drain = false;
      return link.arrived.splice(0);
    };
    return link;
  }

  /** Receives and acknowledges exactly this many, and waits until the node has stored that. */
  async receive(source, count = 1) {
    const link = await this.receiver(source);
    const received = [];
    while (received.length < count) {
      for (const each of await link.take(Math.min(count - received.length, 500))) {
        each.delivery.accept();
        received.push(each);
      }
    }
    await close(link);
    return received;
  }

  close() {
    this.connection.close();
    return this.ended;
  }

  /** As when the client's process dies. */
  drop() {
    this.connection.socket?.destroy(new Error('dropped'));
  }
}

export async function close(link) {
  // rhea would otherwise write the detach ahead of the dispositions.
  await new Promise(setImmediate);
  link.close();
  await link.closed;
}

export const bodies = (received) => received.map((each) => each.body);
export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);

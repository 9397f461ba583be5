import { once } from 'node:events';
import rhea, { type EventContext } from 'rhea';
import type { Broker } from '../brokers/broker.ts';
import { Clients } from '../selector.ts';
import { sum } from '../statistics.ts';
import { A, CLIENT, type Lane, LOOP, stamped, type Work } from './works.ts';

/**
 * Issues all requests at one moment to a flow that leads to a service, which answers each with its own body. Gives the
 * mean time from that moment to a reply.
 */
export async function meanResponseMs(node: Broker, { address, lanes }: Work, requests: number): Promise<number> {
  const clients = new Clients();
  const bodies = Array.from({ length: requests }, (_, at) => Buffer.from(stamped((lanes[0] as Lane).input, at)));
  const asking = clients.sender(node.route(address));
  const answering = clients.sender({ ...node.route(A), sender: node.route(A).receiver.replace(/[^/]*$/, CLIENT) });
  const service = clients.receiver(node.route(A));
  const replies = clients.receiver(node.route(CLIENT));
  try {
    await Promise.all([asking, answering].map((sender) => once(sender, 'sendable', { signal: clients.signal })));
    const startedMs = performance.now();
    const owed: rhea.Message[] = [];
    const answer = (): void => {
      while (owed.length > 0 && answering.sendable()) answering.send(owed.shift() as rhea.Message);
    };
    answering.on('sendable', answer);
    service.on('message', ({ message }: EventContext) => {
      owed.push({ durable: true, correlation_id: message?.message_id, body: message?.body });
      answer();
    });
    const times: number[] = [];
    replies.on('message', ({ message }: EventContext) => {
      const isDue = message?.correlation_id === times.length && bodies[times.length]?.equals(message.body.content);
      if (!isDue) replies.emit('error', new Error(`The reply to request ${times.length} is not the one that was due.`));
      if (times.push(performance.now() - startedMs) === requests) replies.emit('answered');
    });
    const answered = once(replies, 'answered', { signal: clients.signal });
    let sent = 0;
    const ask = (): void => {
      for (; sent < requests && asking.sendable(); sent++) {
        asking.send({
          durable: true,
          message_id: sent,
          reply_to: CLIENT,
          body: rhea.message.data_section(bodies[sent]),
        });
      }
    };
    asking.on('sendable', ask);
    ask();
    await answered;
    return sum(times) / requests;
  } finally {
    clients.close();
  }
}

/** Each of the messages keeps the looping flow busy until its time limit. */
export async function startLooping(node: Broker, messages: number): Promise<void> {
  const clients = new Clients();
  const sender = clients.sender(node.route(LOOP.address));
  try {
    await once(sender, 'sendable', { signal: clients.signal });
    for (let count = 0; count < messages; count++) {
      sender.send({ durable: true, body: '{}' });
      await once(sender, 'accepted', { signal: clients.signal });
    }
  } finally {
    clients.close();
  }
}

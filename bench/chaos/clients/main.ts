import { createInterface } from 'node:readline';
import { sum } from '../../statistics.ts';
import { AmqpClient } from './amqp.ts';
import type { Assignment, Progress } from './records.ts';
import { RestClient } from './rest.ts';
import { StdpClient } from './stdp.ts';

const CLIENTS = { amqp: AmqpClient, rest: RestClient, stdp: StdpClient };
const PROGRESS_MS = 100;

const lines = createInterface(process.stdin)[Symbol.asyncIterator]();
const assignments: Assignment[] = JSON.parse((await lines.next()).value);
const clients = assignments.map((assignment) => new CLIENTS[assignment.protocol as keyof typeof CLIENTS](assignment));

setInterval(() => {
  const progress: Progress = {
    confirmations: Object.fromEntries(
      clients.map(({ assignment, outbox }) => [assignment.address, outbox.confirmations]),
    ),
    deliveries: sum(clients.map(({ inbox }) => inbox.deliveries)),
    finished: clients.every(({ outbox }) => !outbox.composing && outbox.unconfirmed.size === 0),
  };
  console.log(JSON.stringify(progress));
}, PROGRESS_MS);

for (const client of clients) if (!client.assignment.sleeps) client.start();
while (!(await lines.next()).done) {
  for (const client of clients) {
    client.outbox.composing = false;
    if (client.assignment.sleeps) client.start();
  }
}
for (const { outbox, inbox } of clients) {
  outbox.flush();
  inbox.flush();
}
process.exit();

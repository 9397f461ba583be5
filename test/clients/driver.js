// The TypeScript client behind the lines that drivers.ts describes.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Client } from 'aos2/client';

const TYPED = { text: 'вагон', flag: true, int: 57, long: 2 ** 40, double: 0.5, 'not-a.name': -1 };

let client;
const held = [];
const changes = [];

const number = (text) => (text === undefined ? undefined : Number(text));
const body = ({ text, hex }) => text ?? Buffer.from(hex, 'hex');
const options = ({ type, priority, ttlMs, receipt, dedupId, typed }) => ({
  type,
  priority: number(priority),
  ttlMs: number(ttlMs),
  receipt: Boolean(receipt),
  dedupId,
  properties: typed && TYPED,
});

const CALLS = {
  async connect({ urls, user, password, timeoutMs, idleTimeoutMs, prefetch, ca, cert, key }) {
    const tls = (ca || cert) && {
      ca: ca && readFileSync(ca),
      cert: cert && readFileSync(cert),
      key: key && readFileSync(key),
    };
    const limits = { timeoutMs: number(timeoutMs), idleTimeoutMs: number(idleTimeoutMs), prefetch: number(prefetch) };
    const onConnectionChange = (loss) => changes.push(loss?.code ?? 'back');
    client = await Client.connect({ urls: urls.split(','), user, password, tls, onConnectionChange, ...limits });
  },
  changes: () => ({ changes }),
  send: async (given) => ({ messageId: await client.send(given.to, body(given), options(given)) }),
  async burst({ to, count, size, oddOne, oddTo = to, oddSize = size }) {
    const failures = [];
    const sends = [];
    for (let index = 0; index < Number(count); index++) {
      const [recipient, length] = index === Number(oddOne) ? [oddTo, oddSize] : [to, size];
      await sends[index - 2048];
      const sent = client.send(recipient, String(index).padEnd(Number(length)));
      sends.push(sent.catch(({ code }) => failures.push(`${index}:${code}`)));
    }
    await Promise.all(sends);
    return { failures };
  },
  async receive({ from, timeoutMs }) {
    const message = await client.receive({ from, timeoutMs: Number(timeoutMs) });
    if (!message) return {};
    const { id, from: sender, to, path, type, priority, redelivered, notice, reason, correlationId } = message;
    const fields = { id, from: sender, to, path, type, priority, redelivered, reason, correlationId };
    const properties = Object.entries(message.properties).map(([name, value]) => `${name}:${value}`);
    const content = { hex: message.bytes.toString('hex'), properties: properties.sort() };
    return { ...fields, ...content, handle: held.push(message) - 1, notice: notice?.kind, ref: notice?.ref };
  },
  settle: ({ handles, outcomes, reason }) => ({
    settled: handles.split(',').map((handle, index) => held[handle][outcomes.split(',')[index]](reason)),
  }),
  async consume({ count }) {
    const seen = [];
    for await (const message of client.messages({ timeoutMs: 30_000 })) {
      message.acknowledge();
      if (seen.push(message.text.trim() + (message.redelivered ? '*' : '')) === Number(count)) break;
    }
    return { seen };
  },
  async request(given) {
    const reply = await client.request(given.to, body(given), {
      ...options(given),
      timeoutMs: Number(given.timeoutMs),
    });
    return { text: reply.text };
  },
  reply: async (given) => void (await client.reply(held[given.handle], body(given))),
  close: () => client.close(),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { call, ...given } = Object.fromEntries(line.split('\t').map((word) => word.split(/=(.*)/s)));
  let answer;
  try {
    answer = await CALLS[call](given);
  } catch ({ code = 'invalid', message, condition, dedupId }) {
    answer = { code, message, condition, dedupId };
  }
  const words = Object.entries(answer ?? {}).map(([name, value]) => `${name}=${value ?? ''}`);
  console.log(words.join('\t'));
}

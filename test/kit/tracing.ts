import { expect } from 'vitest';
import { PASSWORD } from './client.ts';

/** The status and the JSON of a GET, as one object. */
export async function get(node, path, user = 'admin') {
  const headers = { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}` };
  const response = await fetch(`${await node.http()}/api/${path}`, { headers });
  return { status: response.status, ...(await response.json()) };
}

export const trace = (node, id, user = undefined) => get(node, `messages/${id}`, user);

/** Sends one message as the subscriber, which then finds its id as any sender would. */
export async function post(node, sender, to, message = 'x') {
  const client = await node.login(sender);
  await client.send(to, message);
  await client.close();
  const from = sender.length === 1 ? `${node.name}.${sender}` : sender;
  return (await get(node, `messages?from=${from}&limit=1`, from)).items[0].id;
}

/** Waits until the trace matches, and gives it. */
export async function traced(node, id, expected, user = undefined) {
  await expect.poll(() => trace(node, id, user)).toMatchObject(expected);
  return trace(node, id, user);
}

/** A line for each hop, with the outcomes of its copies. */
export const story = ({ hops }) =>
  hops.map(({ node, copies }) => `${node}: ${copies.map(({ outcome }) => outcome).join(', ')}`);

import rhea from 'rhea';
import { expect } from 'vitest';
import { putting } from '../../node/directory/index.ts';
import { PASSWORD } from './client.ts';

export const subscriber = (address, keys = {}) => putting('subscribers', { address, password: PASSWORD, ...keys });
export const group = (address, ...members) => putting('groups', { address, members });
export const alias = (address, to) => putting('aliases', { address, to });
export const state = (address, state) => putting('states', { address, state });

/** Resolves when no link has anything waiting, at one moment. */
export function quiet(...nodes) {
  return expect
    .poll(() => nodes.flatMap((node) => node.status().links).filter(({ waiting }) => waiting > 0))
    .toEqual([]);
}

/** The depths of all queues that hold something, by name. */
export function depths(...nodes) {
  const queues = nodes.flatMap((node) => node.status().queues).filter(({ messages }) => messages > 0);
  return Object.fromEntries(queues.map(({ name, messages }) => [name, messages]));
}

export const force = (node, ...changes) => node.broker.registry.change(changes, { actor: 'a test', force: true });

export const pause = (node, kind, name, paused = true) =>
  node.broker.operations.control(node.broker.queue(kind, name), { paused }, 'a test');

/** Sends numbers so that every commit brings this many more. Returns what stops that, and gives their count. */
export function sendWithoutGap(node, to, perCommit = 1) {
  const { broker } = node;
  const producer = broker.loginAs(`${node.name}.A`).producer();
  let [sent, stopped] = [0, false];
  const next = () => {
    if (!stopped)
      producer.submit([producer.prepare(broker.arriveWhole(rhea.message.encode({ body: sent++ })), to)], next);
  };
  for (let count = 0; count < perCommit; count++) next();
  return () => {
    stopped = true;
    return sent;
  };
}

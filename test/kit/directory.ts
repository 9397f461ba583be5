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

import { entrySchemas } from '../node/config/index.ts';
import { putting } from '../node/directory/index.ts';
import { TestNode } from './kit/tree.ts';

export const flow = (address, steps, keys = {}) =>
  putting('flows', entrySchemas.flows.parse({ address, steps, ...keys }));
export const table = (name, key, rows) => putting('tables', { name, key, rows });
export const where = (selector) => ({ selector });
export const having = (body, application_properties, more = {}) => ({ body, application_properties, ...more });

/** A node `N` with these entries, and the logins of `N.A`, `N.B` and `N.C`. */
export async function startWith(...changes) {
  const node = await TestNode.start('N');
  await node.change(...changes);
  const [a, b, c] = await Promise.all(['A', 'B', 'C'].map((name) => node.login(name)));
  return { node, a, b, c };
}

export const tallyOf = (node, key) => node.service.active.flows.tallies.get(key);

import { expect } from 'vitest';
import { putting, ROLES } from '../../node/directory/index.ts';
import { PASSWORD } from '../kit/client.ts';
import { startTree } from '../kit/tree.ts';

/** Rows act on the branch `OWN` of the node `R.N`. `SUBSCRIBER` is stored, and `SENDER` and `TARGET` are the config's. */
export const OWN = 'R.N.OWN';
export const OTHER = 'R.N.OTHER';
export const [SUBSCRIBER, SENDER, TARGET] = ['S', 'SENDER', 'TARGET'].map((name) => `${OWN}.${name}`);
export const TOPIC = `${OWN}.NEWS`;

const BRANCHES = { all: undefined, own: OWN, other: OTHER };

const admins = ROLES.flatMap((role) =>
  Object.keys(BRANCHES).flatMap((scope) =>
    [false, true].map((bodies) => ({ name: `${role}-${scope}${bodies ? '-bodies' : ''}`, role, scope, bodies })),
  ),
);

/** `role`, `scope` and `bodies` are what each should have at `R.N`. Those `above` ask through the parent. */
export const CALLERS = [
  { name: 'anonymous' },
  { name: 'subscriber', user: SUBSCRIBER },
  { name: 'subscriber-other', user: `${OTHER}.S` },
  { name: 'subscriber-entitled', user: `${OTHER}.ENTITLED` },
  { name: 'child', user: 'R.N.K' },
  ...admins.map((admin) => ({ ...admin, user: admin.name })),
  { name: 'parent-administrator', user: 'boss', above: true, role: 'administrator', scope: 'own' },
  { name: 'parent-auditor', user: 'watcher', above: true, role: 'auditor', scope: 'own' },
];

const entry = (rest) => ({ password: PASSWORD, ...rest });

export async function startStage() {
  const [parent, node] = await startTree(['R', 'R.N'], (name) =>
    name === 'R'
      ? {
          admins: [entry({ name: 'boss' }), entry({ name: 'watcher', roles: [{ role: 'auditor', readBodies: true }] })],
        }
      : {
          subscribers: [SENDER, TARGET].map((address) => entry({ address })),
          topics: [{ name: TOPIC, readers: [] }],
        },
  );
  node.reload({
    parent: { ...node.settings.parent, roles: [{ role: 'administrator', branch: OWN }] },
    children: [entry({ node: 'R.N.K' })],
  });
  await node.change(
    putting('subscribers', entry({ address: SUBSCRIBER })),
    putting('subscribers', entry({ address: `${OTHER}.S`, rights: { send: [OTHER] } })),
    putting(
      'subscribers',
      entry({ address: `${OTHER}.ENTITLED`, rights: { receive: [OWN], subscribe: [OWN], broadcast: [OWN] } }),
    ),
    ...admins.map(({ name, role, scope, bodies }) =>
      putting('admins', entry({ name, roles: [{ role, branch: BRANCHES[scope], readBodies: bodies }] })),
    ),
  );
  await expect.poll(() => node.status().links[0].state).toBe('up');
  await parent.linked();
  return { parent, node };
}

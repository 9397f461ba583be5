import { BRIDGES_MAX, type Peer, peersOf } from '../../legacy-aos/bridge/settings.ts';
import { hasPlaceFor } from '../../legacy-aos/profile/index.ts';
import { canLogIn } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { formatPath, isLoopback, type KeyPath, type Problem } from '../notation/index.ts';
import type { Config } from './config.ts';
import { type BridgeFile, KEY_REPOSITORY_BYTES_MAX } from './mq-schema.ts';
import type { ConfigFile } from './schema.ts';

interface Entry extends BridgeFile {
  readonly path: KeyPath;
}

/** The faults that lie between the MQ keys. */
export function* checkMq(file: ConfigFile, config: Config): Iterable<Problem> {
  const at = (path: KeyPath, mq: BridgeFile | undefined): Entry[] => (mq ? [{ ...mq, path }] : []);
  const bridges = [
    ...at(['parent', 'mq'], file.parent?.mq),
    ...at(['legacy', 'twin'], file.legacy?.twin),
    ...file.children.flatMap(({ mq }, index) => at(['children', index, 'mq'], mq)),
    ...file.subscribers.flatMap(({ mq }, index) => at(['subscribers', index, 'mq'], mq)),
  ];
  yield* checkManagers(file, config);
  yield* checkWaysIn(file);
  for (const bridge of bridges) yield* checkBridge(bridge, file);
  // The peers are in the same order.
  for (const [place, peer] of peersOf(config.settings).entries()) yield* checkProfile(peer, bridges[place] as Entry);
  yield* checkQueues(bridges, config);
  const surplus = bridges[BRIDGES_MAX];
  if (surplus) yield { path: surplus.path, text: `a node takes at most ${BRIDGES_MAX} bridges; move some to a child` };
}

function* checkManagers({ legacy }: ConfigFile, { settings }: Config): Iterable<Problem> {
  const managers = legacy?.managers ?? [];
  for (const [index, { name, connection, user, password, tls, allowPlaintext }] of managers.entries()) {
    const path = ['legacy', 'managers', index];
    if (managers.findIndex((other) => other.name === name) < index) {
      yield { path: [...path, 'name'], text: `${name} stands twice; remove one` };
    }
    if (password !== undefined && user === undefined) {
      yield { path: [...path, 'user'], text: 'it is missing; a password needs a user' };
    }
    const isLocal = connection.split(',').every((part) => isLoopback({ host: part.replace(/\(.*/, ''), port: 0 }));
    if (password !== undefined && !tls && !isLocal && !allowPlaintext) {
      const text = 'without TLS it would cross the network unprotected; add "tls", or "allowPlaintext: true" beside it';
      yield { path: [...path, 'password'], text };
    }
    if (Buffer.byteLength(settings.legacy?.managers[index]?.tls?.keyRepository ?? '') > KEY_REPOSITORY_BYTES_MAX) {
      yield {
        path: [...path, 'tls', 'keyRepository'],
        text: `MQ takes a full path of ${KEY_REPOSITORY_BYTES_MAX} bytes at most`,
      };
    }
  }
}

/** Two readers of one queue would share its messages between them. */
function* checkWaysIn({ node, legacy, parent, children, subscribers, routes }: ConfigFile): Iterable<Problem> {
  for (const key of ['urls', 'password'] as const) {
    if (key === 'password' && !parent?.mq) continue;
    if (!parent || Boolean(parent.mq) === (parent[key] === undefined)) continue;
    const text = parent.mq ? 'keep either "mq", or "urls" and "password"' : 'it is missing; give it a value';
    yield { path: ['parent', key], text };
  }
  for (const [index, child] of children.entries()) {
    if (child.mq && canLogIn(child)) yield { path: ['children', index, 'mq'], text: 'keep either "mq" or a password' };
  }
  for (const [index, subscriber] of subscribers.entries()) {
    const { mq, stdp } = subscriber;
    if (!mq?.put || !(canLogIn(subscriber) || stdp)) continue;
    const remedy = `remove its ${stdp ? '"stdp"' : 'password'}, or write "drain" for "put" to move it off MQ`;
    yield { path: ['subscribers', index, 'mq', 'put'], text: `a subscriber receives in one way only; ${remedy}` };
  }
  if (legacy?.twin && !routes.some(({ via }) => addressKey(via) === addressKey(node))) {
    const text = `no route leads to it; add { prefix: ${node}, via: ${node} } to "routes"`;
    yield { path: ['legacy', 'twin'], text };
  }
}

function* checkBridge({ path, manager, put, get, drain, remote }: Entry, { legacy }: ConfigFile): Iterable<Problem> {
  const names = legacy?.managers.map(({ name }) => name) ?? [];
  if (names.length === 0) yield { path, text: 'no queue manager is known; add one to legacy.managers' };
  else if (manager === undefined ? names.length > 1 : !names.includes(manager)) {
    yield { path: [...path, 'manager'], text: `name one of legacy.managers: ${names.join(', ')}` };
  }
  if (!(put ?? get ?? drain)) yield { path, text: 'it names no queue; give "put", "get" or both' };
  if (remote && !put) {
    yield { path: [...path, 'put'], text: 'it is missing; name the transmission queue that leads to "remote"' };
  }
  if (drain && path[0] !== 'subscribers') yield { path: [...path, 'drain'], text: 'only a subscriber has an inbox' };
  else if (drain && put) yield { path: [...path, 'drain'], text: 'keep either "put", to stay on MQ, or "drain"' };
}

/** A subscriber's own queues imply its own address, and nothing else. */
function* checkProfile({ role, profile, get, drain }: Peer, { path }: Entry): Iterable<Problem> {
  const needs = { to: role !== 'subscriber' || get, from: role !== 'subscriber' || drain };
  for (const field of ['to', 'from'] as const) {
    if (!needs[field] || hasPlaceFor(profile, field)) continue;
    yield {
      path: [...path, 'profile'],
      text: `its messages cannot be routed without a field "${field}"; add one to the profile`,
    };
  }
}

/** A queue that the node reads has no other use. Several bridges may put to one. */
function* checkQueues(bridges: readonly Entry[], { settings }: Config): Iterable<Problem> {
  const managers = settings.legacy?.managers ?? [];
  const holders = new Map(managers.map(({ name, stateQueue }) => [`${name} ${stateQueue}`, 'the state queue']));
  for (const key of ['get', 'drain', 'put'] as const) {
    for (const bridge of bridges.filter((each) => each[key])) {
      const [name, path] = [`${bridge.manager ?? managers[0]?.name} ${bridge[key]}`, [...bridge.path, key]];
      const holder = holders.get(name);
      if (holder) yield { path, text: `${bridge[key]} is taken by ${holder}; give each its own queue` };
      else if (key !== 'put') holders.set(name, formatPath(path));
    }
  }
}

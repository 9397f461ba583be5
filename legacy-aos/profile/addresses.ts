import { addressKey, isTemporaryAddress, parseAddress, Refusal } from '../../node/message/index.ts';
import type { Profile } from './profile.ts';
import type { Naming } from './types.ts';

const keysByList = new WeakMap<readonly string[], Set<string>>();

/**
 * The address as `node:subscriber`. The node is the longest of `nodes` that starts it, or what its author put before a
 * colon, if that is longer. `newerNodes` are nodes that the legacy side may not know, and so are no subscribers.
 * Nothing is guessed: taking an unlisted node for a subscriber would send the message to another party.
 */
export function legacyAddress(
  address: string,
  { nodes, isSubscriber }: Naming,
  subSubscribers: Profile['subSubscribers'] = 'cut',
  newerNodes: readonly string[] = [],
): string {
  const { key } = parseAddress(address);
  const known = keysOf(nodes);
  const colonAt = address.indexOf(':');
  let nodeEnd = key.lastIndexOf('.');
  while (nodeEnd > 0 && nodeEnd !== colonAt && !known.has(key.slice(0, nodeEnd))) {
    nodeEnd = key.lastIndexOf('.', nodeEnd - 1);
  }
  if (colonAt < 0 && known.has(key)) throw noForm(address, 'it names a node, not a subscriber');
  if (nodeEnd < 0) throw noForm(address, 'none of the legacy node names starts it');
  const nameEnd = key.indexOf('.', nodeEnd + 1);
  const dotted = address.replace(':', '.');
  const first = dotted.slice(0, nameEnd);
  if (nameEnd > 0 && keysOf(newerNodes).has(key.slice(0, nameEnd))) {
    throw noForm(address, `its node ${first} is not among the legacy node names`);
  }
  // Anyone may send to such an address, so it must not fall to the subscriber above it.
  if (nameEnd > 0 && isTemporaryAddress(key))
    throw noForm(address, `it names a temporary queue, and ${first} has none`);
  if (nameEnd > 0 && nodeEnd !== colonAt && !isSubscriber?.(first)) {
    const remedy = 'write the colon yourself, or list every legacy node in legacy.nodes and set legacy.nodesComplete';
    throw noForm(address, `${first} may be a node or a subscriber; ${remedy}`);
  }
  const kept = dotted.slice(0, nameEnd > 0 && subSubscribers === 'cut' ? nameEnd : undefined);
  const stray = /[_-]/.exec(kept);
  if (stray) throw noForm(address, `legacy names take Latin letters and digits, not "${stray[0]}"`);
  return `${kept.slice(0, nodeEnd)}:${kept.slice(nodeEnd + 1)}`;
}

function keysOf(nodes: readonly string[]): Set<string> {
  const keys = keysByList.get(nodes) ?? new Set(nodes.map(addressKey));
  keysByList.set(nodes, keys);
  return keys;
}

function noForm(address: string, cause: string): Refusal {
  return new Refusal('bad-address', `${address} has no legacy form: ${cause}`);
}

import { connectorOf, type Destination, isUnder, REMOTES_MAX, type States } from '../../directory/index.ts';
import { type Address, addressKey, isTemporaryAddress } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Circumstances } from './outlook.ts';
import type { Failure } from './plan.ts';

type DeadEnd = Pick<Failure, 'code' | 'reason'>;

/** Where one address or local name leads at this node. */
export function destinationOf(broker: Broker, address: Address): Destination | DeadEnd {
  const { directory } = broker;
  const { key, text } = address;
  const destination: Destination | undefined = key
    ? directory.routes.resolve(address)
    : (directory.localNames.get(text) ?? (directory.remote(text) && { kind: 'connector', name: text }));
  if (!destination || isLostTemporary(address, destination)) {
    return unknown(`${directory.node.text} knows no address ${text}`);
  }
  return (destination.kind === 'connector' && remoteFault(broker, destination.name)) || destination;
}

export function statesAt(broker: Broker, address: Address, destination: Destination): States {
  const { directory } = broker;
  if (destination.kind === 'connector') return directory.remoteStates(destination.name);
  return directory.statesOf(stateKeyOf(broker, address, destination));
}

/** A temporary queue or topic is in the state of its owner. */
export function stateKeyOf({ temporaries, directory }: Broker, { key }: Address, { kind, name }: Destination): string {
  if (kind === 'connector') return directory.remoteKey(name);
  return temporaries.at(name)?.owner ?? (key || addressKey(directory.localNames.get(name)?.address ?? ''));
}

/** Why the message may not go there. Only the last node knows that a recipient is not in test. */
export function obstacleOf(
  { directory }: Broker,
  { test, isNotice }: Circumstances,
  { text, key }: Address,
  states: States,
  isLast: boolean,
): string | undefined {
  if (isNotice) return undefined;
  if (states.suspended) return `${text} is suspended`;
  const inTest = states.test || (!!test && isUnder(key || directory.node.key, test));
  if (inTest && test === undefined) return `${text} is in test, and takes messages only from others in test`;
  return !inTest && test !== undefined && isLast ? `The sender is in test, and ${text} is not` : undefined;
}

/** Anyone may reply to a temporary queue, so such an address must not fall to a subscriber above it. */
function isLostTemporary({ key }: Address, { kind, name }: Destination): boolean {
  return kind !== 'link' && name !== key && isTemporaryAddress(key);
}

function remoteFault({ directory, remotes }: Broker, localName: string): DeadEnd | undefined {
  const connector = connectorOf(localName);
  const { name, target } = directory.remote(localName) ?? {};
  if (!name) return unknown(`The connector ${connector} takes messages only for its targets`);
  if (!target) return unknown(`The connector ${connector} has no target ${name}; list it in "targets"`);
  const known = remotes.get(connector);
  if (target.name === name || !known || known.has(localName) || known.size < REMOTES_MAX) return undefined;
  return { code: 'limit-exceeded', reason: `The connector ${connector} may have ${REMOTES_MAX} targets in use` };
}

function unknown(reason: string): DeadEnd {
  return { code: 'unknown-address', reason };
}

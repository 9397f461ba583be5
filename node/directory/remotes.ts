import { type Address, addressKey, type LabelFields } from '../message/index.ts';
import type { ConnectorDefinition, TargetDefinition } from './definition.ts';
import { isUnder } from './rights.ts';

/** The signs that part a list of recipients are left out, so that a list is never taken for one name. */
export const REMOTE_NAME = /^[^\s,;=*\p{C}]{1,190}$/u;

/** A pattern lets senders choose the names, and each takes a queue and a connection. */
export const REMOTES_MAX = 1000;

/** A queue or topic of another broker, under its local name `CONNECTOR:name`. */
export interface Remote {
  readonly connector: ConnectorDefinition;
  /** As the other broker knows it. */
  readonly name: string;
  /** The target that names it, or else the longest pattern that covers it. Without one, nothing may go there. */
  readonly target: TargetDefinition | undefined;
}

export function findRemote(
  connectors: ReadonlyMap<string, ConnectorDefinition>,
  localName: string,
): Remote | undefined {
  const colon = connectors.size > 0 ? localName.indexOf(':') : -1;
  const connector = colon > 0 ? connectors.get(localName.slice(0, colon)) : undefined;
  const name = localName.slice(colon + 1);
  if (!connector || !REMOTE_NAME.test(name)) return undefined;
  let target: TargetDefinition | undefined;
  for (const each of connector.targets ?? []) {
    if (each.name === name) return { connector, name, target: each };
    const covers = isPattern(each) && name.startsWith(each.name.slice(0, -1));
    if (covers && each.name.length > (target?.name.length ?? 0)) target = each;
  }
  return { connector, name, target };
}

export function isPattern({ name }: Pick<TargetDefinition, 'name'>): boolean {
  return name.endsWith('*');
}

/** Where its sources' messages are from, and whose state it has. */
export function connectorAddress({ name, address }: ConnectorDefinition, node: Address): string {
  return address ?? `${node.text}.${name}`;
}

/** Each address that a connector takes: its key, the local name that it leads to, and the field that gives it. */
export function* connectorAddresses(
  connector: ConnectorDefinition,
  node: Address,
): Iterable<{ readonly key: string; readonly localName: string; readonly path: (string | number)[] }> {
  const own = addressKey(connectorAddress(connector, node));
  yield { key: own, localName: `${connector.name}:`, path: [connector.address ? 'address' : 'name'] };
  for (const [place, { name, address }] of (connector.targets ?? []).entries()) {
    if (address === undefined) continue;
    yield { key: addressKey(address), localName: `${connector.name}:${name}`, path: ['targets', place, 'address'] };
  }
}

/** The name of the connector that a local name starts with. */
export function connectorOf(localName: string): string {
  return localName.slice(0, localName.indexOf(':'));
}

/** A sender counts, and so does the group, alias or flow that has passed the message on. */
export function isAmongSenders(
  senders: readonly string[] | undefined,
  { from, via }: Pick<LabelFields, 'from' | 'via'>,
): boolean {
  return senders?.some((prefix) => isUnder(from, prefix) || (via !== undefined && isUnder(via, prefix))) ?? true;
}

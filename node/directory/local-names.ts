import { hash } from 'node:crypto';
import { type Address, addressKey, isAddress, isWithin, parseAddress } from '../message/index.ts';
import type { LocalDefinition, QueuePolicy } from './definition.ts';
import { EVERYTHING } from './rights.ts';

/** An entry of `queues` or `topics`. */
export class LocalName {
  readonly kind: 'queue' | 'topic';
  readonly name: string;
  readonly address: string;
  readonly policy: QueuePolicy;
  private readonly readers: ReadonlySet<string>;

  constructor(kind: LocalName['kind'], entry: LocalDefinition, node: Address, defaults: QueuePolicy) {
    this.kind = kind;
    this.name = entry.name;
    this.address = localAddress(entry.name, node);
    this.policy = { ...defaults, ...entry.queue };
    this.readers = new Set(entry.readers.map(addressKey));
  }

  lists(subscriberKey: string): boolean {
    return this.readers.has(EVERYTHING) || this.readers.has(subscriberKey);
  }
}

export function isInBranch(name: string, node: Address): boolean {
  return isAddress(name) && isWithin(parseAddress(name), node);
}

/** Where other nodes reach a local name: at itself if that lies in the node's branch, else at one made from it. */
export function localAddress(name: string, node: Address): string {
  return isInBranch(name, node) ? name : `${node.key}.Q${hash('sha256', name).slice(0, 20).toUpperCase()}`;
}

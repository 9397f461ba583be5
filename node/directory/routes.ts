import { type Address, branchesOf } from '../message/index.ts';

export interface Destination {
  readonly kind:
    | 'subscriber'
    | 'temporary'
    | 'link'
    | 'queue'
    | 'topic'
    | 'group'
    | 'alias'
    | 'flow'
    | 'connector'
    | 'service';
  /** A local name, or the key of the address of what it leads to. */
  readonly name: string;
}

/** Finds where an address goes: the longest run of whole names that starts it wins. */
export class Routes {
  readonly parent: Destination | undefined;
  private readonly nodeKey: string;
  private readonly prefixes = new Map<string, Destination>();
  /** For each branch, the keys one name longer that are prefixes or have some below them. */
  private readonly twigs = new Map<string, Set<string>>();

  constructor(nodeKey: string, parentKey: string | undefined) {
    this.nodeKey = nodeKey;
    this.parent = parentKey === undefined ? undefined : { kind: 'link', name: parentKey };
  }

  add(destination: Destination, key = destination.name): void {
    this.prefixes.set(key, destination);
    for (let twig = key; twig.includes('.'); twig = branchOf(twig)) {
      const twigs = this.twigs.get(branchOf(twig));
      if (twigs?.add(twig)) return;
      this.twigs.set(branchOf(twig), new Set([twig]));
    }
  }

  remove(key: string): void {
    this.prefixes.delete(key);
    for (let twig = key; twig && !this.prefixes.has(twig) && !this.twigs.has(twig); twig = branchOf(twig)) {
      const twigs = this.twigs.get(branchOf(twig));
      if (twigs?.delete(twig) && twigs.size === 0) this.twigs.delete(branchOf(twig));
    }
  }

  /** `undefined` means that the address is unknown. One in the node's own branch never leaves for want of a match. */
  resolve({ key }: Pick<Address, 'key'>): Destination | undefined {
    for (const prefix of branchesOf(key)) {
      const destination = this.prefixes.get(prefix);
      if (destination || prefix === this.nodeKey) return destination;
    }
    return this.parent;
  }

  /** The prefixes that lie strictly below a branch, with their destinations. */
  *below(branchKey: string): Iterable<readonly [key: string, destination: Destination]> {
    for (const key of this.twigs.get(branchKey) ?? []) {
      const destination = this.prefixes.get(key);
      if (destination) yield [key, destination];
      if (this.twigs.has(key)) yield* this.below(key);
    }
  }

  /** What has exactly this prefix. */
  at(key: string): Destination | undefined {
    return this.prefixes.get(key);
  }

  hasBelow(branchKey: string): boolean {
    return this.twigs.has(branchKey);
  }

  /** Whether the subscriber, temporary queue or neighbour is in the directory. */
  has({ kind, name }: Destination): boolean {
    return (kind === 'link' && this.parent?.name === name) || this.prefixes.get(name)?.kind === kind;
  }

  leadsTo(address: Pick<Address, 'key'>, destination: Destination): boolean {
    const found = this.resolve(address);
    return found?.kind === destination.kind && found.name === destination.name;
  }
}

/** The key without its last name. */
export function branchOf(key: string): string {
  return key.slice(0, Math.max(key.lastIndexOf('.'), 0));
}

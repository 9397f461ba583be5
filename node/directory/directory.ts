import { type Address, addressKey, branchesOf, isAddress, parseAddress } from '../message/index.ts';
import { Buckets } from './buckets.ts';
import { type Change, COLLECTION_NAMES, putting } from './collections.ts';
import type { Collection, DirectoryDefinition, Entries, QueuePolicy, StateDefinition } from './definition.ts';
import { LocalName } from './local-names.ts';
import { connectorAddress, connectorAddresses, connectorOf, findRemote, type Remote } from './remotes.ts';
import { ALL_ROLES, commonRights, type Grant, hasRight, type Rights } from './rights.ts';
import { Routes } from './routes.ts';
import type { Secret } from './secret.ts';

export type Principal =
  | { readonly kind: 'subscriber' | 'child'; readonly address: Address }
  | { readonly kind: 'admin'; readonly name: string; readonly roles: readonly Grant[] };

export interface Account {
  readonly principal: Principal;
  /** The name under which the directory finds it. */
  readonly key: string;
  /** The entry itself, which is replaced and never changed. */
  readonly secret: Secret;
}

/** The states of an address and of all the branches above it, together. */
export type States = Readonly<Partial<Record<StateDefinition['state'], true>>>;

type EntryMaps = { readonly [Name in Collection]: Map<string, Entries[Name]> };

const ACTIVE: States = {};

/** What a node knows about its subscribers and neighbours. A change costs no more than its own entry. */
export class Directory {
  readonly definition: DirectoryDefinition;
  readonly node: Address;
  readonly routes: Routes;
  readonly queueDefaults: QueuePolicy;
  /** The keys of `legacy.nodes`. */
  readonly legacyNodes: ReadonlySet<string>;
  /** By their keys. Only `set` changes them. */
  readonly entries = Object.fromEntries(COLLECTION_NAMES.map((name) => [name, new Map()])) as EntryMaps;
  /** By their exact names, and by the keys that those would have as addresses. */
  readonly localNames = new Map<string, LocalName>();
  readonly localSpellings = new Buckets<LocalName>();
  /** By the keys of their subjects. */
  readonly tokens = new Buckets<Entries['tokens']>();
  /** The keys of sub-subscribers, by those of their makers. */
  readonly made = new Buckets<string>();
  private readonly accounts = new Map<string, Account>();

  constructor(definition: DirectoryDefinition) {
    this.definition = definition;
    this.node = parseAddress(definition.node);
    this.routes = new Routes(this.node.key, definition.parent && addressKey(definition.parent.node));
    this.queueDefaults = definition.queueDefaults;
    this.legacyNodes = new Set(definition.legacy?.nodes?.map(addressKey));
    for (const collection of COLLECTION_NAMES) {
      for (const entry of definition[collection] ?? []) this.set(putting(collection, entry));
    }
  }

  /** An entry must have no `nameProblems`. Returns the change that undoes this one. */
  set(change: Change): Change {
    const { collection, key, entry } = change;
    const entries: Map<string, unknown> = this.entries[collection];
    const undo = { collection, key, entry: entries.get(key) } as Change;
    if (undo.entry) this.unindex(undo);
    if (entry) {
      entries.set(key, entry);
      this.index(change);
    } else entries.delete(key);
    return undo;
  }

  policyOf(subscriberKey: string): QueuePolicy {
    const { queue, createdBy } = this.entries.subscribers.get(subscriberKey) ?? {};
    const own = queue ?? this.entries.subscribers.get(createdBy ?? '')?.queue;
    return own ? { ...this.queueDefaults, ...own } : this.queueDefaults;
  }

  rightsOf(subscriberKey: string): Rights | undefined {
    const { rights, createdBy } = this.entries.subscribers.get(subscriberKey) ?? {};
    return createdBy === undefined ? rights : commonRights(rights, this.entries.subscribers.get(createdBy)?.rights);
  }

  /** Whether a subscriber may receive from a local queue, or subscribe to a topic. */
  mayRead(subscriberKey: string, localName: string): boolean {
    const local = this.localNames.get(localName);
    if (!local || !this.entries.subscribers.has(subscriberKey)) return false;
    if (this.areApart(subscriberKey, local.address)) return false;
    const right = local.kind === 'queue' ? 'receive' : 'subscribe';
    return local.lists(subscriberKey) || hasRight(this.rightsOf(subscriberKey), right, localName);
  }

  /** Whether one of the two is in test, and the other is not. */
  areApart(key: string, address: string): boolean {
    return this.entries.states.size > 0 && this.statesOf(key).test !== this.statesOf(addressKey(address)).test;
  }

  statesOf(key: string): States {
    const { states } = this.entries;
    let found = ACTIVE;
    if (states.size === 0) return found;
    for (const branch of branchesOf(key)) {
      const state = states.get(branch)?.state;
      if (state) found = { ...found, [state]: true };
    }
    return found;
  }

  /** By its exact name, or by any spelling of a name that is an address in the node's branch. */
  localName(name: string): LocalName | undefined {
    const exact = this.localNames.get(name);
    if (exact || !isAddress(name)) return exact;
    const key = addressKey(name);
    const routed = this.localNames.get(this.routes.resolve({ key })?.name ?? '');
    return routed && addressKey(routed.address) === key ? routed : undefined;
  }

  remote(localName: string): Remote | undefined {
    return findRemote(this.entries.connectors, localName);
  }

  /** Whether it names a queue, a topic or a connector's target exactly. */
  isLocalName(name: string): boolean {
    return this.localNames.has(name) || this.remote(name) !== undefined;
  }

  /** The key of the address of a connector's target, or else of the connector. One that has gone is the node's. */
  remoteKey(localName: string): string {
    const connector = this.entries.connectors.get(connectorOf(localName));
    if (!connector) return this.node.key;
    return addressKey(this.remote(localName)?.target?.address ?? connectorAddress(connector, this.node));
  }

  /** A target has the states of its connector besides its own. */
  remoteStates(localName: string): States {
    const shared = this.statesOf(this.remoteKey(`${connectorOf(localName)}:`));
    return { ...shared, ...this.statesOf(this.remoteKey(localName)) };
  }

  account(name: string): Account | undefined {
    return this.accounts.get(addressKey(name));
  }

  private index({ collection, key, entry }: Change): void {
    if (!entry) return;
    if (collection === 'routes') this.routes.add({ kind: 'link', name: addressKey(entry.via) }, key);
    else if (collection === 'groups') this.routes.add({ kind: 'group', name: key });
    else if (collection === 'flows') this.routes.add({ kind: 'flow', name: key });
    else if (collection === 'aliases') this.routes.add({ kind: 'alias', name: key });
    else if (collection === 'tokens') this.tokens.add(addressKey(entry.subject), entry);
    else if (collection === 'services') {
      if (entry.address !== undefined) this.routes.add({ kind: 'service', name: key });
    } else if (collection === 'connectors') {
      for (const each of connectorAddresses(entry, this.node)) {
        this.routes.add({ kind: 'connector', name: each.localName }, each.key);
      }
    } else if (collection === 'admins') {
      this.addAccount(key, { kind: 'admin', name: entry.name, roles: entry.roles ?? ALL_ROLES }, entry);
    } else if (collection === 'children') {
      this.routes.add({ kind: 'link', name: key });
      this.addAccount(key, { kind: 'child', address: { text: entry.node, key } }, entry);
    } else if (collection === 'subscribers') {
      const principal = { kind: 'subscriber', address: { text: entry.address, key } } as const;
      this.routes.add({ kind: 'subscriber', name: key });
      this.addAccount(key, principal, entry);
      if (entry.login !== undefined) this.addAccount(addressKey(entry.login), principal, entry);
      if (entry.createdBy !== undefined) this.made.add(entry.createdBy, key);
    } else if (collection === 'queues' || collection === 'topics') {
      const local = new LocalName(collection === 'queues' ? 'queue' : 'topic', entry, this.node, this.queueDefaults);
      this.localNames.set(key, local);
      this.localSpellings.add(addressKey(key), local);
      this.routes.add(local, addressKey(local.address));
    }
  }

  private unindex({ collection, key, entry }: Change): void {
    if (collection === 'tokens' && entry) this.tokens.delete(addressKey(entry.subject), entry);
    if (collection === 'subscribers' && entry?.createdBy !== undefined) this.made.delete(entry.createdBy, key);
    if (collection === 'states' || collection === 'tokens' || collection === 'archive' || collection === 'tables')
      return;
    if (collection === 'services' && entry?.address === undefined) return;
    if (collection === 'connectors' && entry) {
      for (const each of connectorAddresses(entry, this.node)) this.routes.remove(each.key);
      return;
    }
    if (collection === 'queues' || collection === 'topics') {
      const local = this.localNames.get(key) as LocalName;
      this.localNames.delete(key);
      this.localSpellings.delete(addressKey(key), local);
      this.routes.remove(addressKey(local.address));
      return;
    }
    if (collection !== 'admins') this.routes.remove(key);
    if (collection === 'admins' || collection === 'children' || collection === 'subscribers') this.accounts.delete(key);
    if (collection === 'subscribers' && entry?.login !== undefined) this.accounts.delete(addressKey(entry.login));
  }

  private addAccount(key: string, principal: Principal, secret: Secret): void {
    this.accounts.set(key, { principal, key, secret });
  }
}

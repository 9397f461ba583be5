import { isDeepStrictEqual } from 'node:util';
import {
  ALL_ROLES,
  type Change,
  COLLECTIONS,
  connectorAddress,
  type Directory,
  dials,
  type Entries,
  type EntryProblem,
  EVERYTHING,
  isUnder,
  localAddress,
  permits,
  prefixesOf,
  type Role,
} from '../directory/index.ts';
import { kindsOf } from '../flows/index.ts';
import { addressKey, broadcastBranch, isAddress, parseRecipient } from '../message/index.ts';
import { ApiError } from './errors.ts';
import type { Actor, ApiRequest } from './route.ts';
import type { AdministeredNode } from './server.ts';
import { ownsSubscriber, subSubscriberProblems } from './sub-subscribers.ts';

type Need = Role | 'readBodies';
/** Something that a change gives away or takes over, and the field that says so. */
type Claim = readonly [path: EntryProblem['path'], need: Need, address: string];

/** Whoever changes any other key of a subscriber may be able to log in as it afterwards. */
const HARMLESS_KEYS = { owner: 0, contacts: 0, queue: 0, rights: 0 };

/** What one actor may see and change. Nobody can grant more than they have. */
export class Authority {
  private readonly actor: Actor;
  private readonly directory: Directory;
  private readable: Map<string, string[]> | undefined;

  constructor(actor: Actor, directory: Directory) {
    this.actor = actor;
    this.directory = directory;
  }

  static of({ actor, node }: ApiRequest): Authority {
    return new Authority(actor, node.directory);
  }

  over(need: Need, address: string): boolean {
    return permits(this.actor.roles, need, address);
  }

  overNode(need: Need): boolean {
    return this.over(need, this.directory.node.key);
  }

  /** Throws a 403 unless it has the role, or may read bodies, there. */
  require(need: Need, address: string): void {
    if (!this.over(need, address)) throw new ApiError(403, this.lack(need, address));
  }

  /** The keys of the branches over which it has that, or undefined for every address. */
  branches(need: Need): string[] | undefined {
    if (this.over(need, EVERYTHING)) return undefined;
    const keys = this.actor.roles.flatMap(({ branch }) =>
      branch && this.over(need, branch) ? addressKey(branch) : [],
    );
    return [...new Set(keys)];
  }

  /** As `branches`, for what is the node's own, such as dead letters: whoever has the whole node has them all. */
  scope(need: Need): string[] | undefined {
    return this.overNode(need) ? undefined : this.branches(need);
  }

  /** Whether it may read the entry, or learn that there is none under the key. */
  sees(change: Change): boolean {
    if (this.actor.kind !== 'admin') return ownsSubscriber(this.actor, change);
    if (change.collection === 'archive' && !change.entry) return true;
    if (change.collection === 'admins' && (!change.entry || this.overNode('auditor'))) return true;
    return this.addressesOf(change).every((address) => this.over('auditor', address));
  }

  /** Whether it sees the subscriber or admin that a token with this subject would stand for. */
  seesSubject(subject: string): boolean {
    return this.sees(this.subjectOf({ subject }));
  }

  /** The addresses whose admins look after an entry. */
  addressesOf({ collection, key, entry }: Change): string[] {
    const { node, entries } = this.directory;
    if (collection === 'queues' || collection === 'topics' || collection === 'tables') return [localAddress(key, node)];
    if (collection === 'tokens') return entry ? this.addressesOf(this.subjectOf(entry)) : [node.key];
    if (collection === 'archive') return [entry?.from ?? entry?.to ?? node.key];
    if (collection === 'connectors') return [entry ? connectorAddress(entry, node) : node.key];
    if (collection === 'services') return [entry?.address ?? (isUnder(key, node.key) ? key : node.key)];
    if (collection !== 'admins') return [key];
    const { roles = ALL_ROLES } = entry ?? entries.admins.get(key) ?? { roles: [] };
    return roles.length > 0 ? roles.map(({ branch = EVERYTHING }) => branch) : [node.key];
  }

  /** Why it may not make the change. */
  problems(change: Change): EntryProblem[] {
    const { actor, directory } = this;
    if (actor.kind !== 'admin') return subSubscriberProblems(actor, directory, change);
    if (this.over('administrator', EVERYTHING) && this.over('readBodies', EVERYTHING)) return [];
    for (const [path, need, address] of this.claims(change)) {
      if (!this.over(need, address)) return [{ path, text: this.lack(need, address) }];
    }
    return [];
  }

  private *claims(change: Change): Iterable<Claim> {
    const { collection, key, entry } = change;
    const { entries } = this.directory;
    const before = { collection, key, entry: entries[collection].get(key) } as Change;
    const name = [COLLECTIONS[collection].field];
    const role = collection === 'states' ? 'operator' : 'administrator';
    const sides = entry && !before.entry ? [change] : entry ? [before, change] : [before];
    for (const side of sides) for (const address of this.addressesOf(side)) yield [name, role, address];
    // The node dials from inside its network, and what a source brings may go to anyone.
    if (dials(collection)) yield [name, role, this.directory.node.key];
    else if (collection === 'admins') {
      for (const side of sides) yield* this.powersOf(side);
      // In the audit, `name@node` is an admin of that node.
      if (entry && !before.entry) {
        yield* this.nameClaims(name, key.slice(key.lastIndexOf('@') + 1));
        yield* this.loginClaims(name, key);
      }
    } else if (collection === 'children') yield* this.powersOf(change);
    else if (collection === 'flows') {
      for (const side of sides) if (side.entry) yield* this.flowClaims(side.entry as Entries['flows']);
    } else if (!entry) return;
    else if (collection === 'archive') {
      // What a selector picks tells what the properties hold.
      if (entry.selector) yield [['selector'], 'readBodies', this.addressesOf(change)[0] as string];
    } else if (collection === 'tokens') yield* this.powersOf(this.subjectOf(entry));
    else if (collection === 'subscribers') yield* this.subscriberClaims(key, entry, entries.subscribers.get(key));
    else if (collection === 'groups') {
      for (const [place, member] of added(entry.members, entries.groups.get(key)?.members)) {
        const branch = broadcastBranch(parseRecipient(member));
        if (branch !== undefined) yield [['members', place], role, branch];
      }
    } else if (collection === 'queues' || collection === 'topics') {
      yield* this.nameClaims(name, key);
      for (const [place, reader] of added(entry.readers, entries[collection].get(key)?.readers)) {
        yield [['readers', place], role, reader === EVERYTHING ? this.directory.node.key : reader];
      }
    }
  }

  /** Whoever catches messages can read them, so a rule takes both rights over its senders, or else its recipients. */
  private *flowClaims({ intercept = [], steps }: Entries['flows']): Iterable<Claim> {
    const { node } = this.directory;
    for (const [place, { from, to }] of intercept.entries()) {
      const named = [from, to].map((name) => (name && isAddress(name) && this.isInTree(name) ? name : node.key));
      const held = named.find((name) => this.over('administrator', name) && this.over('readBodies', name));
      const address = held ?? (this.overNode('administrator') ? node.key : (named[from ? 0 : 1] as string));
      for (const need of ['administrator', 'readBodies'] as const) yield [['intercept', place], need, address];
    }
    for (const [place, { kind, config }] of kindsOf(steps).entries()) {
      if (kind.isPrivileged) yield [['steps', place], 'administrator', node.key];
      for (const table of kind.tables?.(config) ?? []) {
        yield [['steps', place], 'auditor', localAddress(table, node) === table ? table : node.key];
      }
    }
  }

  private *subscriberClaims(
    key: string,
    entry: Entries['subscribers'],
    before?: Entries['subscribers'],
  ): Iterable<Claim> {
    if (entry.login !== undefined && entry.login !== before?.login) yield* this.loginClaims(['login'], entry.login);
    // As with a connector, the node would dial from inside its network.
    if (dialledBy(entry) && !isDeepStrictEqual(dialledBy(entry), dialledBy(before))) {
      yield [['stdp', 'connect'], 'administrator', this.directory.node.key];
    }
    if (entry.createdBy !== undefined && !before) yield [['createdBy'], 'administrator', entry.createdBy];
    // A password that is given counts as new, or the answer would tell whether it is the config's.
    const isHarmless =
      entry.password === undefined &&
      isDeepStrictEqual({ ...entry, ...HARMLESS_KEYS }, { ...before, ...HARMLESS_KEYS });
    if (isHarmless) yield* this.rightsClaims(entry, before);
    else yield* this.powersOf({ collection: 'subscribers', key, entry });
  }

  /** All that whoever logs in as this entry can do beyond its own address. */
  private *powersOf({ collection, key, entry }: Change): Iterable<Claim> {
    const { entries } = this.directory;
    if (collection === 'children') {
      for (const [prefix, { via }] of entries.routes) if (addressKey(via) === key) yield [[], 'administrator', prefix];
    } else if (collection === 'admins' && entry) {
      for (const [place, { branch = EVERYTHING, readBodies }] of (entry.roles ?? ALL_ROLES).entries()) {
        if (readBodies) yield [entry.roles ? ['roles', place, 'readBodies'] : ['roles'], 'readBodies', branch];
      }
    } else if (collection === 'subscribers' && entry) {
      yield* this.rightsClaims(entry);
      this.readable ??= readableBy(this.directory);
      for (const address of this.readable.get(key) ?? []) yield [[], 'administrator', address];
    }
  }

  /** Anyone may send anywhere by default, so that right grants nothing. */
  private *rightsClaims({ rights }: Entries['subscribers'], before?: Entries['subscribers']): Iterable<Claim> {
    for (const right of ['receive', 'subscribe', 'broadcast'] as const) {
      for (const [place, prefix] of added(prefixesOf(rights, right), before?.rights?.[right])) {
        const isLocal = right !== 'broadcast' && prefix !== EVERYTHING && !this.isInTree(prefix);
        yield [['rights', right, place], 'administrator', isLocal ? this.directory.node.key : prefix];
      }
    }
  }

  /** A login or a local name that is spelled as an address of the tree would hide that address. */
  private *nameClaims(path: Claim[0], name: string): Iterable<Claim> {
    if (isAddress(name) && this.isInTree(name)) yield [path, 'administrator', name];
  }

  /** An entry's name hides the same name in LDAP, where it may be that of any admin. */
  private *loginClaims(path: Claim[0], name: string): Iterable<Claim> {
    const { node, definition } = this.directory;
    if (isAddress(name) && this.isInTree(name)) yield [path, 'administrator', name];
    else if (definition.logins?.ldap?.groups.length) yield [path, 'administrator', node.key];
  }

  private isInTree(name: string): boolean {
    return isUnder(name, this.directory.node.key.split('.', 1)[0] as string);
  }

  private subjectOf({ subject }: Pick<Entries['tokens'], 'subject'>): Change {
    const { admins, subscribers } = this.directory.entries;
    const key = addressKey(subject);
    return admins.has(key)
      ? { collection: 'admins', key, entry: admins.get(key) }
      : { collection: 'subscribers', key, entry: subscribers.get(key) };
  }

  private lack(need: Need, address: string): string {
    const what = need === 'readBodies' ? 'the right to read bodies' : `the role ${need}`;
    return `This takes ${what} over ${address === EVERYTHING ? 'every branch' : address}, which ${this.actor.name} lacks`;
  }
}

/** A body may take long to come, or a job to run, and its sender be revoked meanwhile. */
export function checkStillHolds({ authenticator, active }: AdministeredNode, { account }: Actor): void {
  if (!account) return;
  const hindrance = active?.broker.hindrance(account.principal);
  if (hindrance || !authenticator.honours(account))
    throw new ApiError(403, hindrance ?? 'The login has been changed or removed');
}

/** The queues and topics that name each subscriber as a reader, or one that it has made and so can log in as. */
function readableBy({ entries, node }: Directory): Map<string, string[]> {
  const readable = new Map<string, string[]>();
  for (const { name, readers } of [...entries.queues.values(), ...entries.topics.values()]) {
    if (readers.includes(EVERYTHING)) continue;
    const address = localAddress(name, node);
    for (const reader of readers.map(addressKey)) {
      for (const key of [reader, entries.subscribers.get(reader)?.createdBy]) {
        if (key !== undefined && !readable.get(key)?.push(address)) readable.set(key, [address]);
      }
    }
  }
  return readable;
}

function dialledBy(subscriber: Entries['subscribers'] | undefined): unknown {
  return subscriber?.stdp && Reflect.get(subscriber.stdp, 'connect');
}

/** The items that are new, with their places. */
function added(items: readonly string[], before: readonly string[] = []): [number, string][] {
  const known = new Set(before);
  return [...items.entries()].filter(([, item]) => !known.has(item));
}

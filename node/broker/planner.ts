import { connectorOf, type Destination, isUnder, REMOTES_MAX, type States } from '../directory/index.ts';
import {
  ADDRESS_LENGTH_MAX,
  type Address,
  addressKey,
  broadcastBranch,
  isTemporaryAddress,
  parseRecipient,
  type RefusalCode,
  unlessRefused,
} from '../message/index.ts';
import type { Broker } from './broker.ts';
import type { FaultKind } from './meters/faults.ts';
import type { Queue } from './queue.ts';
import { type Section, writeSections } from './sections.ts';

/** A message that has crossed this many links, or been re-addressed this often at one node, is in a loop. */
export const HOPS_MAX = 32;

/** What a plan depends on besides its recipients. */
export interface Circumstances {
  /** The neighbour that forwarded the message. */
  readonly arrivedBy?: string | undefined;
  /** Whether that neighbour would not take it back. */
  readonly barsReturn?: boolean | undefined;
  /** As in a label. */
  readonly test?: string | undefined;
  /** A notice reaches its recipient in any state. */
  readonly isNotice?: boolean | undefined;
  /** The flows whose rules the message meets, in their order. */
  readonly catchers?: readonly Catcher[] | undefined;
}

/** A flow that takes the copies for an address, branch or local name, or without one for all recipients. */
export interface Catcher {
  readonly flow: string;
  readonly to: string | undefined;
}

interface Addressed {
  readonly to: string;
  /** What re-addressed it last, if that is not what the label says. */
  readonly via: string | undefined;
}

export interface PlannedCopy extends Addressed {
  readonly queue: Queue;
  /** The label's `test` from here on. */
  readonly test?: string | undefined;
  /** Whether it is only a subscriber's share of a broadcast that a neighbour forwarded. */
  readonly isFlooded?: boolean;
  /** Whether it would go back to a neighbour that does not take it. */
  readonly isBarred?: boolean;
  /** Who may send there, if not all. */
  readonly senders?: readonly string[] | undefined;
  /** Set if a flow has caught it. Its duplicate key stays that of its recipient, and one behind a link has none. */
  readonly caught?: { readonly keyOwner: string | undefined };
}

export interface Failure extends Addressed {
  readonly code: RefusalCode;
  readonly reason: string;
  /** The alert that it raises even if its sender is refused. */
  readonly fault: FaultKind | undefined;
  /** Whether the sender named it, and so can be refused on the spot. */
  readonly isNamed: boolean;
}

/** Where the recipients of a message are. */
export interface Plan {
  readonly sections: readonly Section[];
  /** A local recipient has a copy of its own; all recipients behind one link share one. */
  readonly copies: readonly PlannedCopy[];
  readonly topics: readonly (Addressed & { readonly topic: string })[];
  readonly failures: readonly Failure[];
  /** The queues whose limits hold the sender back. One full member must not stop a group or a broadcast. */
  readonly limiting: readonly Queue[];
  /** The keys of the groups whose members it covers. */
  readonly groups: readonly string[];
  readonly hasBroadcast: boolean;
  /** The named copies whose recipients take messages from some `senders` only. */
  readonly guarded: readonly PlannedCopy[];
  /** Whether another node may lead a copy to a recipient that a second copy reaches too. */
  readonly splits: boolean;
}

/** A rule that the planner has applied to an address, for a probe to report. */
export interface PlanStep {
  readonly address: string;
  readonly rule: 'link' | 'queue' | 'topic' | 'alias' | 'redirect' | 'group' | 'broadcast' | 'state' | 'flow';
  /** What it leads to, or the states. */
  readonly target: string;
}

interface Recipient {
  readonly address: Address;
  readonly via: string | undefined;
  /** How it came into the plan: named in the message, through aliases alone, or as one of many. */
  readonly by: 'name' | 'alias' | 'group' | 'broadcast';
  readonly hops: number;
}

interface LinkShare {
  readonly queue: Queue;
  readonly test: string | undefined;
  readonly isBarred: boolean;
  readonly byVia: Map<string | undefined, Address[]>;
}

/** Makes one plan: follows aliases, opens groups and broadcasts, and gives each recipient one copy. */
export class Planner {
  watch: ((step: PlanStep) => void) | undefined;
  private readonly broker: Broker;
  private readonly given: Circumstances;
  private readonly served: ReadonlySet<string>;
  private readonly pending: Recipient[] = [];
  private readonly seen = new Set<string>();
  private readonly copies: PlannedCopy[] = [];
  private readonly guarded: PlannedCopy[] = [];
  private readonly topics: Plan['topics'][number][] = [];
  private readonly failures: Failure[] = [];
  private readonly limiting = new Set<Queue>();
  private readonly groups = new Set<string>();
  private readonly links = new Map<string, LinkShare>();
  private hasBroadcast = false;
  private mayMeetGroup = false;

  /** `served` are the keys of groups that have had this message already. */
  constructor(broker: Broker, given: Circumstances, served: ReadonlySet<string> = new Set()) {
    this.broker = broker;
    this.given = given;
    this.served = served;
  }

  plan(sections: readonly Section[]): Plan {
    const { pending, copies, topics, failures } = this;
    for (const { via, recipients } of sections) {
      for (const address of recipients) pending.push({ address, via, by: 'name', hops: 0 });
    }
    // Breadth first, so whoever is named and also a member gets the message as named.
    for (const recipient of pending) this.place(recipient);
    for (const share of this.links.values()) this.closeShare(share);
    const { hasBroadcast } = this;
    const reached = copies.length + topics.length;
    if (reached + failures.length + this.served.size === 0 && !(hasBroadcast && this.given.arrivedBy)) {
      const first = pending[0] as Recipient;
      this.fail(first, 'unknown-address', `${first.address.text} leads to no recipient`);
    }
    const splits = this.mayMeetGroup && reached + failures.length > 1;
    return {
      sections,
      copies,
      topics,
      failures,
      limiting: [...this.limiting],
      groups: [...this.groups],
      hasBroadcast,
      guarded: this.guarded,
      splits,
    };
  }

  private place(recipient: Recipient): void {
    const { directory } = this.broker;
    const { address } = recipient;
    const branch = broadcastBranch(address);
    if (branch !== undefined) {
      if (this.isNew(address)) this.broadcast(recipient, branch);
      return;
    }
    const destination = address.key ? directory.routes.resolve(address) : this.localDestination(address.text);
    const fault = destination?.kind === 'connector' && this.remoteFault(destination.name);
    if (!destination || this.isLostTemporary(address, destination)) {
      if (this.isNew(address)) this.fail(recipient, 'unknown-address', this.unknown(address));
    } else if (!fault) this.reach(recipient, destination);
    else if (this.isNew(address)) this.fail(recipient, ...fault);
  }

  private localDestination(name: string): Destination | undefined {
    const { directory } = this.broker;
    return directory.localNames.get(name) ?? (directory.remote(name) && { kind: 'connector', name });
  }

  private remoteFault(localName: string): [RefusalCode, string] | undefined {
    const { directory, remotes } = this.broker;
    const connector = connectorOf(localName);
    const { name, target } = directory.remote(localName) ?? {};
    if (!name) return ['unknown-address', `The connector ${connector} takes messages only for its targets`];
    if (!target) return ['unknown-address', `The connector ${connector} has no target ${name}; list it in "targets"`];
    const known = remotes.get(connector);
    if (target.name === name || !known || known.has(localName) || known.size < REMOTES_MAX) return undefined;
    return ['limit-exceeded', `The connector ${connector} may have ${REMOTES_MAX} targets in use`];
  }

  private reach(recipient: Recipient, { kind, name }: Destination): void {
    const { broker } = this;
    const { address, via, by } = recipient;
    const queue = kind === 'group' || kind === 'alias' || kind === 'topic' ? undefined : broker.queue(kind, name);
    const states =
      kind === 'connector'
        ? broker.directory.remoteStates(name)
        : broker.directory.statesOf(this.stateKey(address, { kind, name }));
    const isLast = queue ? queue.isLastHop && kind !== 'flow' : kind === 'topic';
    const obstacle = this.obstacle(address, states, isLast);
    if (this.watch) this.report(address.text, { kind, name }, states, queue);
    if (obstacle) {
      if (by !== 'broadcast' && this.isNew(address)) this.fail(recipient, 'unauthorized', obstacle);
    } else if (kind === 'group') this.open(name);
    else if (kind === 'alias') {
      const alias = broker.directory.entries.aliases.get(name) as { address: string; to: string };
      const tail = address.text.slice(name.length);
      this.readdress(recipient, tail ? `${alias.to}${tail}`.replaceAll(':', '.') : alias.to, alias.address);
    } else if (queue?.redirect !== undefined) this.readdress(recipient, queue.redirect, broker.directory.node.text);
    else if (!this.isNew(address)) return;
    else if (this.given.catchers && this.isCaught(recipient, { kind, name }, queue)) return;
    else if (!queue) this.topics.push({ topic: name, to: address.text, via });
    else {
      if (by === 'name' || by === 'alias') this.limiting.add(queue);
      if (kind === 'link') this.share(queue, recipient);
      else if (queue.leadsOut) this.handOut(queue, recipient);
      else this.copies.push({ queue, to: address.text, via, isFlooded: by === 'broadcast' && recipient.hops === 0 });
    }
  }

  private handOut(queue: Queue, { address, via, by }: Recipient): void {
    const { directory } = this.broker;
    const entry =
      queue.kind === 'service' ? directory.entries.services.get(queue.name) : directory.remote(queue.name)?.target;
    const copy = { queue, to: address.text, via, senders: entry?.senders };
    this.copies.push(copy);
    if (copy.senders && (by === 'name' || by === 'alias')) this.guarded.push(copy);
  }

  /** A reply to a temporary queue is never caught. */
  private isCaught({ address, via, by, hops }: Recipient, destination: Destination, own: Queue | undefined): boolean {
    const { kind, name } = destination;
    const key = this.stateKey(address, destination);
    const isLocal = kind === 'queue' || kind === 'topic' || kind === 'connector';
    const catcher = this.given.catchers?.find(
      ({ flow, to }) =>
        (kind !== 'flow' || name !== flow) && (to === undefined || (isLocal && to === name) || isUnder(key, to)),
    );
    if (!catcher || isTemporaryAddress(address.key)) return false;
    const queue = this.broker.queue('flow', catcher.flow);
    this.watch?.({ address: address.text, rule: 'flow', target: catcher.flow });
    if (by === 'name' || by === 'alias') this.limiting.add(queue);
    const caught = { keyOwner: own && !own.isLastHop ? undefined : name };
    this.copies.push({ queue, to: address.text, via, isFlooded: by === 'broadcast' && hops === 0, caught });
    return true;
  }

  private report(address: string, { kind, name }: Destination, states: States, queue: Queue | undefined): void {
    const set = (['held', 'suspended', 'test'] as const).filter((state) => states[state]);
    if (set.length > 0) this.watch?.({ address, rule: 'state', target: set.join(', ') });
    const rule =
      kind === 'subscriber' || kind === 'temporary' || kind === 'connector' || kind === 'service' ? 'queue' : kind;
    const target = kind === 'alias' ? this.broker.directory.entries.aliases.get(name)?.to : queue?.redirect;
    this.watch?.({ address, rule: queue?.redirect === undefined ? rule : 'redirect', target: target ?? name });
  }

  private open(key: string): void {
    const group = this.broker.directory.entries.groups.get(key);
    if (!group || this.groups.has(key) || this.served.has(key)) return;
    this.groups.add(key);
    for (const member of group.members) {
      this.pending.push({ address: this.addressOf(member), via: group.address, by: 'group', hops: 1 });
    }
  }

  private readdress(recipient: Recipient, to: string, via: string): void {
    const { address, by, hops } = recipient;
    // The local name that a queue is redirected to may have gone, and need not be an address.
    const target = unlessRefused(() => this.addressOf(to));
    if (target && hops < HOPS_MAX) {
      this.pending.push({ address: target, via, by: by === 'name' ? 'alias' : by, hops: hops + 1 });
      return;
    }
    const isLong = to.length > ADDRESS_LENGTH_MAX;
    const flaw = isLong ? `makes it longer than ${ADDRESS_LENGTH_MAX} characters` : `leads to ${to}, which has gone`;
    const fault = target ? 'leads round in a loop' : flaw;
    this.fail(recipient, 'bad-address', `The re-addressing of ${address.text} by ${via} ${fault}`, !!target);
  }

  /** It goes to every subscriber here, and over every link that leads into the branch but the one that it came by. */
  private broadcast(recipient: Recipient, branch: string): void {
    const { broker, given } = this;
    const { routes, entries, node } = broker.directory;
    const above = routes.resolve({ key: branch });
    const links = new Set(above?.kind === 'link' ? [above.name] : []);
    const isKnown = links.size > 0 || routes.hasBelow(branch) || isUnder(node.key, branch);
    this.hasBroadcast ||= recipient.by === 'name';
    this.watch?.({ address: recipient.address.text, rule: 'broadcast', target: branch });
    for (const [key, destination] of routes.below(branch)) {
      if (destination.kind === 'link') links.add(destination.name);
      if (destination.kind !== 'subscriber') continue;
      const address = { text: entries.subscribers.get(key)?.address as string, key };
      this.pending.push({ ...recipient, address, by: 'broadcast' });
    }
    if (!isKnown) this.fail(recipient, 'unknown-address', `${node.text} knows no branch ${branch}`);
    if (recipient.by === 'name') links.delete(given.arrivedBy ?? '');
    for (const name of links) {
      const queue = broker.queue('link', name);
      if (this.obstacle({ text: name, key: name }, broker.directory.statesOf(name), queue.isLastHop)) continue;
      if (!queue.isLastHop) this.share(queue, recipient);
      else this.fail({ ...recipient, by: 'broadcast' }, 'not-supported', `The legacy node ${name} takes no broadcast`);
    }
  }

  /** Why the message may not go there. Only the last node knows that a recipient is not in test. */
  private obstacle({ text, key }: Address, states: States, isLast: boolean): string | undefined {
    const { test, isNotice } = this.given;
    if (isNotice) return undefined;
    if (states.suspended) return `${text} is suspended`;
    const inTest = states.test || (!!test && isUnder(key || this.broker.directory.node.key, test));
    if (inTest && test === undefined) return `${text} is in test, and takes messages only from others in test`;
    return !inTest && test !== undefined && isLast ? `The sender is in test, and ${text} is not` : undefined;
  }

  private share(queue: Queue, { address, via, by }: Recipient): void {
    const { given, broker } = this;
    const isBarred = by === 'name' && given.barsReturn === true && queue.name === given.arrivedBy;
    const test = given.test === '' && broker.directory.statesOf(queue.name).test ? queue.name : given.test;
    // A legacy node reads no sections.
    const name = `${queue.name} ${isBarred} ${queue.isLastHop ? via : ''}`;
    const share = this.links.get(name) ?? { queue, test, isBarred, byVia: new Map() };
    this.links.set(name, share);
    if (!share.byVia.get(via)?.push(address)) share.byVia.set(via, [address]);
    this.mayMeetGroup ||= broadcastBranch(address) === undefined;
  }

  private closeShare({ byVia, ...share }: LinkShare): void {
    const [via] = share.queue.isLastHop ? byVia.keys() : [];
    const sections = [...byVia].map(([own, recipients]) => ({ via: own === via ? undefined : own, recipients }));
    for (const to of writeSections(sections)) this.copies.push({ ...share, to, via });
  }

  /** Anyone may reply to a temporary queue, so such an address must not fall to a subscriber above it. */
  private isLostTemporary({ key }: Address, { kind, name }: Destination): boolean {
    return kind !== 'link' && name !== key && isTemporaryAddress(key);
  }

  /** A temporary queue or topic is in the state of its owner. */
  private stateKey({ key }: Address, { kind, name }: Destination): string {
    const { temporaries, directory } = this.broker;
    if (kind === 'connector') return directory.remoteKey(name);
    return temporaries.at(name)?.owner ?? (key || addressKey(directory.localNames.get(name)?.address ?? ''));
  }

  private addressOf(text: string): Address {
    return this.broker.directory.isLocalName(text) ? { text, key: '' } : parseRecipient(text);
  }

  /** A local name has no key. */
  private isNew({ key, text }: Address): boolean {
    return this.seen.size < this.seen.add(key || ` ${text}`).size;
  }

  private unknown({ text }: Address): string {
    return `${this.broker.directory.node.text} knows no address ${text}`;
  }

  private fail({ address, via, by }: Recipient, code: RefusalCode, reason: string, isLoop = false): void {
    const fault = isLoop ? 'loop' : code === 'unknown-address' ? code : undefined;
    this.failures.push({ to: address.text, via, code, reason, fault, isNamed: by === 'name' || by === 'alias' });
  }
}

import { type Destination, isUnder, type States } from '../../directory/index.ts';
import {
  ADDRESS_LENGTH_MAX,
  type Address,
  broadcastBranch,
  isTemporaryAddress,
  parseRecipient,
  type RefusalCode,
  unlessRefused,
} from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Queue } from '../queues/queue.ts';
import { destinationOf, obstacleOf, stateKeyOf, statesAt } from './destinations.ts';
import { LinkShares } from './link-shares.ts';
import type { Circumstances } from './outlook.ts';
import { type Failure, HOPS_MAX, type Plan, type PlannedCopy, type PlanStep, type Recipient } from './plan.ts';
import type { Section } from './sections.ts';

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
  private readonly links: LinkShares;
  private hasBroadcast = false;

  /** `served` are the keys of groups that have had this message already. */
  constructor(broker: Broker, given: Circumstances, served: ReadonlySet<string> = new Set()) {
    this.broker = broker;
    this.given = given;
    this.served = served;
    this.links = new LinkShares(broker.directory, given);
  }

  plan(sections: readonly Section[]): Plan {
    const { pending, copies, topics, failures } = this;
    for (const { via, recipients } of sections) {
      for (const address of recipients) pending.push({ address, via, by: 'name', hops: 0 });
    }
    // Breadth first, so whoever is named and also a member gets the message as named.
    for (const recipient of pending) this.place(recipient);
    for (const copy of this.links.copies()) copies.push(copy);
    const { hasBroadcast } = this;
    const reached = copies.length + topics.length;
    if (reached + failures.length + this.served.size === 0 && !(hasBroadcast && this.given.arrivedBy)) {
      const first = pending[0] as Recipient;
      this.fail(first, 'unknown-address', `${first.address.text} leads to no recipient`);
    }
    const splits = this.links.mayMeetGroup && reached + failures.length > 1;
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
    const { address } = recipient;
    const branch = broadcastBranch(address);
    if (branch !== undefined) {
      if (this.isNew(address)) this.broadcast(recipient, branch);
      return;
    }
    const destination = destinationOf(this.broker, address);
    if ('kind' in destination) this.reach(recipient, destination);
    else if (this.isNew(address)) this.fail(recipient, destination.code, destination.reason);
  }

  private reach(recipient: Recipient, { kind, name }: Destination): void {
    const { broker } = this;
    const { address, via, by } = recipient;
    const queue = kind === 'group' || kind === 'alias' || kind === 'topic' ? undefined : broker.queue(kind, name);
    const states = statesAt(broker, address, { kind, name });
    const isLast = queue ? queue.isLastHop && kind !== 'flow' : kind === 'topic';
    const obstacle = obstacleOf(broker, this.given, address, states, isLast);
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
      if (kind === 'link') this.links.add(queue, recipient);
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
    const key = stateKeyOf(this.broker, address, destination);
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
      if (obstacleOf(broker, given, { text: name, key: name }, broker.directory.statesOf(name), queue.isLastHop))
        continue;
      if (!queue.isLastHop) this.links.add(queue, recipient);
      else this.fail({ ...recipient, by: 'broadcast' }, 'not-supported', `The legacy node ${name} takes no broadcast`);
    }
  }

  private addressOf(text: string): Address {
    return this.broker.directory.isLocalName(text) ? { text, key: '' } : parseRecipient(text);
  }

  /** A local name has no key. */
  private isNew({ key, text }: Address): boolean {
    return this.seen.size < this.seen.add(key || ` ${text}`).size;
  }

  private fail({ address, via, by }: Recipient, code: RefusalCode, reason: string, isLoop = false): void {
    const fault = isLoop ? 'loop' : code === 'unknown-address' ? code : undefined;
    this.failures.push({ to: address.text, via, code, reason, fault, isNamed: by === 'name' || by === 'alias' });
  }
}

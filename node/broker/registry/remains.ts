import type { Change } from '../../directory/index.ts';
import type { Broker } from '../broker.ts';
import type { Queue } from '../queues/queue.ts';
import type { Subscription } from '../routing/topics.ts';

const MARK = 'deleted ';
const OWN_QUEUES: Partial<Record<Change['collection'], Queue['kind']>> = {
  subscribers: 'subscriber',
  queues: 'queue',
  children: 'link',
  flows: 'flow',
  services: 'service',
};

type Named = Pick<Change, 'collection' | 'key'>;
type Deletion = Named & { readonly actor: string };

/**
 * Clears what deleted entries have held. A deletion is stored until that is done, and keeps its name taken, so that no
 * later holder inherits messages, subscriptions or a redirection.
 */
export class Remains {
  /** The message store, which keeps messages outside the queues. */
  shelf: { holds(ownerKey: string): boolean; makeDue(ownerKey: string): Promise<boolean> } | undefined;
  private readonly broker: Broker;
  private readonly pending = new Map<string, Deletion>();
  private clearing: Promise<void> = Promise.resolve();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  restore(): void {
    for (const [name, deletion] of this.broker.store.marksUnder<Deletion>(MARK)) this.pending.set(name, deletion);
    void this.clear();
  }

  has(entry: Named): boolean {
    return this.pending.size > 0 && this.pending.has(markOf(entry));
  }

  messagesOf(entry: Named): number {
    return this.queuesOf(entry).reduce((sum, { stored }) => sum + stored.messages, 0);
  }

  hasShelved({ collection, key }: Named): boolean {
    return collection === 'subscribers' && this.shelf?.holds(key) === true;
  }

  /** Records those of the changes that delete an entry with something to clear. */
  note(changes: readonly Change[], actor: string): void {
    const needsClearing = ({ kind, stored, paused, redirect }: Queue): boolean =>
      kind === 'subscription' || stored.messages > 0 || paused || redirect !== undefined;
    for (const { collection, key, entry } of changes) {
      const deletion = { collection, key, actor };
      if (entry || this.has(deletion)) continue;
      if (!this.queuesOf(deletion).some(needsClearing) && !this.hasShelved(deletion)) continue;
      this.pending.set(markOf(deletion), deletion);
      this.broker.store.committer.mark(markOf(deletion), deletion);
    }
  }

  /** For when the noted deletions are in effect. If the store fails, the next activation goes on with them. */
  clear(): Promise<void> {
    const due = [...this.pending];
    this.clearing = this.clearing
      .then(async () => {
        for (const [name, deletion] of due) if (this.pending.get(name) === deletion) await this.finish(deletion);
      })
      .catch((error: Error) => this.broker.store.fail(error));
    return this.clearing;
  }

  /** A config that lists the name takes it with what is left. */
  private async finish(deletion: Deletion): Promise<void> {
    const { broker } = this;
    const isGone = (): boolean => !broker.directory.entries[deletion.collection].has(deletion.key);
    for (const queue of this.queuesOf(deletion)) {
      while (isGone()) {
        const count = await broker.operations.abandon(queue, `${deletion.actor} has deleted ${queue.name}`);
        if (queue.stored.messages === 0) break;
        if (count === 0) await broker.timers.pause();
      }
    }
    const shelf = deletion.collection === 'subscribers' ? this.shelf : undefined;
    while (isGone() && (await shelf?.makeDue(deletion.key))) await broker.timers.pause();
    if (isGone()) for (const subscription of this.subscriptionsOf(deletion)) broker.topics.end(subscription);
    this.pending.delete(markOf(deletion));
    broker.store.committer.mark(markOf(deletion), null);
  }

  private queuesOf(entry: Named): Queue[] {
    if (entry.collection === 'connectors') {
      return [...(this.broker.remotes.get(entry.key) ?? [])].map((name) => this.broker.queue('connector', name));
    }
    const own = this.broker.queues.get(`${OWN_QUEUES[entry.collection]} ${entry.key}`);
    return [...(own ? [own] : []), ...this.subscriptionsOf(entry).map(({ queue }) => queue)];
  }

  private subscriptionsOf({ collection, key }: Named): Subscription[] {
    const { topics } = this.broker;
    return collection === 'topics' ? topics.of(key) : collection === 'subscribers' ? topics.ownedBy(key) : [];
  }
}

function markOf({ collection, key }: Named): string {
  return `${MARK}${collection} ${key}`;
}

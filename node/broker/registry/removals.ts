import { addressHolder, type Change, COLLECTIONS, type Collection, EVERYTHING } from '../../directory/index.ts';
import { addressKey } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { ChangeProblem } from './problems.ts';

/** Those whose entries take the state of their address with them. */
const STATEFUL: readonly Collection[] = ['subscribers', 'children', 'flows', 'connectors', 'services'];

/** What hangs on the entries that some changes remove. */
export class Removals {
  /** Further changes, so that nothing is left for a later holder of the same name to inherit. */
  readonly entailed: Change[] = [];
  readonly problems: ChangeProblem[] = [];
  private readonly broker: Broker;
  private readonly force: boolean;
  private readonly changed: ReadonlySet<string>;
  /** The place of the change that removes each entry, by collection and key. */
  private readonly removed = new Map<string, number>();
  /** The keys of the subscribers and admins among them. */
  private readonly logins = new Set<string>();

  constructor(broker: Broker, changes: readonly Change[], force: boolean) {
    this.broker = broker;
    this.force = force;
    const removes = changes.some(({ entry }) => !entry);
    this.changed = new Set(removes ? changes.map(({ collection, key }) => `${collection} ${key}`) : []);
    if (!removes) return;
    for (const [index, { collection, key, entry }] of changes.entries()) {
      if (!entry && broker.directory.entries[collection].has(key)) this.remove(index, collection, key);
    }
    this.findDependents();
    this.findReferences();
  }

  private remove(index: number, collection: Collection, key: string): void {
    this.removed.set(`${collection} ${key}`, index);
    if (collection === 'subscribers' || collection === 'admins') this.logins.add(key);
    if (collection === 'children' && this.broker.moves.crosses(key)) {
      this.problems.push({ index, kind: 'conflict', path: [], text: `A subscriber is being moved to or from ${key}` });
    }
    const { remains } = this.broker.operations;
    if (remains.hasShelved({ collection, key }))
      this.object(
        index,
        `${key} has messages in the message store`,
        'make dead letters of those with a queue, and delete the others',
      );
    const messages = remains.messagesOf({ collection, key });
    if (messages === 1) this.object(index, `${key} holds 1 message`, 'make a dead letter of it');
    else if (messages > 1) this.object(index, `${key} holds ${messages} messages`, 'make dead letters of them');
  }

  private findDependents(): void {
    const { entries, made } = this.broker.directory;
    for (const maker of this.logins)
      for (const key of made.get(maker)) this.follow('subscribers', key, 'subscribers', maker);
    for (const [key, { via }] of entries.routes) this.follow('routes', key, 'children', addressKey(via));
  }

  private follow(collection: Collection, key: string, above: Collection, aboveKey: string): void {
    const index = this.removed.get(`${above} ${aboveKey}`);
    if (index === undefined || this.changed.has(`${collection} ${key}`)) return;
    const { registry, moves } = this.broker;
    const fault = `The ${COLLECTIONS[collection].noun} ${key} depends on ${aboveKey}`;
    if (registry.isFromConfig(collection, key) || moves.locks(key)) {
      this.problems.push({ index, kind: 'conflict', path: [], text: `${fault}, and cannot be removed with it` });
      return;
    }
    this.object(index, fault, 'remove that too');
    this.entailed.push({ collection, key });
    this.remove(index, collection, key);
  }

  private findReferences(): void {
    const { entries, routes, tokens } = this.broker.directory;
    const isGone = (collection: Collection, name: string): boolean =>
      this.removed.has(`${collection} ${addressKey(name)}`);
    for (const subject of this.logins)
      for (const { id } of tokens.get(subject)) this.entail({ collection: 'tokens', key: id });
    for (const key of entries.states.keys()) {
      const holder = addressHolder(this.broker.directory, key);
      const isOwn =
        holder && STATEFUL.includes(holder.collection) && this.removed.has(`${holder.collection} ${holder.key}`);
      const isShared = (): boolean =>
        [...routes.below(key)].some(([other, { kind }]) => kind === 'subscriber' && !isGone('subscribers', other));
      if (isOwn && !isShared()) this.entail({ collection: 'states', key });
    }
    for (const collection of ['queues', 'topics'] as const) {
      for (const [key, entry] of entries[collection]) {
        if (!entry.readers.some((reader) => isGone('subscribers', reader))) continue;
        // One that has moved away or left the config would make the entry invalid.
        const readers = entry.readers.filter(
          (reader) =>
            reader === EVERYTHING || (entries.subscribers.has(addressKey(reader)) && !isGone('subscribers', reader)),
        );
        this.entail({ collection, key, entry: { ...entry, readers } });
      }
    }
  }

  private entail(change: Change): void {
    const { collection, key } = change;
    if (!this.changed.has(`${collection} ${key}`) && !this.broker.registry.isFromConfig(collection, key))
      this.entailed.push(change);
  }

  private object(index: number, fault: string, effect: string): void {
    if (!this.force)
      this.problems.push({ index, kind: 'conflict', path: [], text: `${fault}; force the deletion to ${effect}` });
  }
}

import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import {
  type Change,
  COLLECTIONS,
  type Collection,
  type Directory,
  type DirectoryDefinition,
  dials,
} from '../../directory/index.ts';
import { Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Queue } from '../queues/queue.ts';
import { auditRecordOf, subjectOf } from './audit.ts';
import { compose } from './composition.ts';
import { type ChangeProblem, ChangeRefusal, PROBLEMS_NAMED_MAX, tryOut } from './problems.ts';
import { Removals } from './removals.ts';
import { hasPassword, readStored, type Stored, seal, writeStored } from './stored-entries.ts';

const MARK = 'entry ';
/** With more, messages get a turn between the check and the recording. */
const CHANGES_IN_ONE_TURN_MAX = 1000;
/** How long the answer to a deletion waits for its name to be free again. */
const CLEARING_WAIT_MS = 2000;

export interface ChangeOptions {
  readonly actor: string;
  /** Removes what hangs on an entry too, and makes dead letters of its messages. */
  readonly force?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
  /** Told how many passwords are hashed, which is what takes the time. */
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
  /** Runs before each check of the changes, the last of which is just before they are stored. What it throws refuses them. */
  readonly precondition?: (() => void) | undefined;
}

export type Objections = (directory: Directory) => readonly string[];

/** The part of the directory that lives in the database. Entries of the config lie over it, and are read-only here. */
export class Registry {
  /** Called when changes have taken effect, with the entries that they replaced. */
  onChange: ((changes: readonly Change[], replaced: readonly Change[]) => void) | undefined;
  private readonly broker: Broker;
  private readonly objections: Objections;
  private readonly stored = new Map<string, Stored>();
  /** Changes that are recorded, and not yet in effect. */
  private committing: readonly Change[] = [];
  private turn: Promise<unknown> = Promise.resolve();

  /** `objections` gives the conflicts in a composed directory that only a protocol can see. */
  constructor(broker: Broker, objections: Objections) {
    this.objections = objections;
    this.broker = broker;
    for (const [name, json] of broker.store.state.marks) {
      if (name.startsWith(MARK)) this.stored.set(name, readStored(broker, name, json));
    }
  }

  /** The config's entries with the stored ones. Throws a refusal, and changes nothing, if two claim one name. */
  compose(definition: DirectoryDefinition): Directory {
    const { directory, conflicts, takenOver, entailed, movedAway } = compose(definition, [...this.stored.values()]);
    conflicts.push(...this.objections(directory).slice(0, PROBLEMS_NAMED_MAX));
    if (conflicts.length > 0) {
      throw new Refusal(
        'in-use',
        `The config conflicts with ${conflicts.slice(0, PROBLEMS_NAMED_MAX).join('\nand with ')}`,
      );
    }
    for (const { change, before } of entailed) this.record(change, before, 'the config');
    for (const change of takenOver) this.record({ ...change, entry: undefined }, change, 'the config', 'take-over');
    if (movedAway.length > 0) {
      const names = `${movedAway.slice(0, PROBLEMS_NAMED_MAX).join(', ')}${movedAway.length > PROBLEMS_NAMED_MAX ? ' and more' : ''}`;
      this.broker.store.committer.note(
        'moved-away',
        `The config still lists subscribers that have moved away: ${names}`,
      );
    }
    return directory;
  }

  /** Whether an entry that the directory has is the config's, and so cannot be changed here. */
  isFromConfig(collection: Collection, key: string): boolean {
    return this.broker.directory.entries[collection].has(key) && !this.stored.has(markOf({ collection, key }));
  }

  /** Whether a move has put the entry here, so that no file written before knows of it. */
  isPlaced(collection: Collection, key: string): boolean {
    return this.stored.get(markOf({ collection, key }))?.placed === true;
  }

  /**
   * Makes all of the changes or none, and resolves with those made, including what they entail, once they are stored
   * and in effect. An entry that is put replaces the one under its key. Throws a `ChangeRefusal`.
   */
  async change(changes: readonly Change[], options: ChangeOptions): Promise<Change[]> {
    const { store, operations } = this.broker;
    if (options.dryRun) return this.check(changes, options);
    // Hashing takes long, so a refusal comes before it.
    if (changes.some(hasPassword)) this.check(changes, options);
    const sealed = await seal(changes, options.onProgress);
    let clearing: Promise<void> | undefined;
    const made = await this.inTurn(async () => {
      const { revision } = this.broker;
      let all = this.check(sealed, options);
      if (all.length > CHANGES_IN_ONE_TURN_MAX) await setImmediate();
      if (this.broker.revision !== revision) all = this.check(sealed, options);
      for (const change of all) this.record(change, this.current(change), options.actor);
      operations.remains.note(all, options.actor);
      this.committing = all;
      await store.guard(
        new Promise<void>((resolve) => store.committer.afterCommit(() => resolve(this.takeEffect(all)))),
      );
      this.committing = [];
      if (all.every(({ entry }) => entry)) return all;
      // Messages may have come during the commit.
      operations.remains.note(all, options.actor);
      clearing = operations.remains.clear();
      return all;
    });
    if (clearing) await Promise.race([clearing, sleep(CLEARING_WAIT_MS, undefined, { ref: false })]);
    return made;
  }

  /** Throws a `ChangeRefusal` if `place` must not be called with these. */
  checkPlacing(changes: readonly Change[]): void {
    const problems = [...this.uncleared(changes), ...tryOut(this.broker.directory, [...this.committing, ...changes])];
    if (problems.length > 0) throw new ChangeRefusal(problems);
  }

  /** For a move, whose changes share the commit of the messages that are routed by them, and so act at once. */
  place(changes: readonly Change[], actor: string): void {
    for (const change of changes) this.record({ ...change, placed: true }, this.current(change), actor);
    this.takeEffect(changes);
  }

  /** Runs `work` while no change is between its check and its effect. */
  inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  private check(changes: readonly Change[], options: ChangeOptions): Change[] {
    options.precondition?.();
    const removals = new Removals(this.broker, changes, options.force ?? false);
    const all = [...changes, ...removals.entailed];
    const problems = [...this.barred(changes), ...this.uncleared(changes), ...removals.problems];
    if (problems.length === 0) for (const problem of tryOut(this.broker.directory, all)) problems.push(problem);
    if (problems.length > 0) throw new ChangeRefusal(problems.sort((left, right) => left.index - right.index));
    return all.filter((change) => !isDeepStrictEqual(change.entry, this.current(change).entry));
  }

  private *barred(changes: readonly Change[]): Iterable<ChangeProblem> {
    const seen = new Set<string>();
    for (const [index, change] of changes.entries()) {
      const { collection, key } = change;
      const { noun, field } = COLLECTIONS[collection];
      const subject =
        collection === 'tokens'
          ? (subjectOf(this.broker.directory, change.entry ? change : this.current(change)) ?? key)
          : key;
      const problem = (text: string, kind: ChangeProblem['kind'] = 'conflict'): ChangeProblem => ({
        index,
        kind,
        path: [field],
        text,
      });
      if (seen.size === seen.add(markOf(change)).size) yield problem(`${key} stands twice; remove one`, 'invalid');
      else if (this.isFromConfig(collection, key))
        yield problem(`The ${noun} ${key} comes from the config file; change it there`);
      else if (this.broker.moves.locks(subject)) yield problem(`${subject} is being moved; wait until it has arrived`);
    }
  }

  private *uncleared(changes: readonly Change[]): Iterable<ChangeProblem> {
    for (const [index, change] of changes.entries()) {
      if (!change.entry || !this.broker.operations.remains.has(change)) continue;
      const text = `${change.key} is still being deleted; try again when its messages have become dead letters`;
      yield { index, kind: 'conflict', path: [COLLECTIONS[change.collection].field], text };
    }
  }

  private current({ collection, key }: Change): Change {
    return { collection, key, entry: this.broker.directory.entries[collection].get(key) } as Change;
  }

  private record(change: Stored, before: Change, actor: string, verb?: string): void {
    const { committer } = this.broker.store;
    const name = markOf(change);
    const stored = change.entry && { ...change, placed: change.placed ?? this.stored.get(name)?.placed };
    if (stored) this.stored.set(name, stored);
    else this.stored.delete(name);
    writeStored(this.broker, name, stored);
    const record = auditRecordOf(this.broker.directory, change, before, verb);
    if (record) committer.audit({ actor, ...record });
  }

  private takeEffect(changes: readonly Change[]): void {
    const { directory } = this.broker;
    const replaced = changes.map(({ collection, key }) => directory.set({ collection, key }));
    for (const change of changes) directory.set(change);
    this.broker.refresh([...changes, ...replaced].some(governsOthers) ? undefined : this.ownQueues(changes));
    this.onChange?.(changes, replaced);
  }

  private ownQueues(changes: readonly Change[]): Queue[] {
    return changes.flatMap(({ key }) => this.broker.queues.get(`subscriber ${key}`) ?? []);
  }
}

/** Whether the entry may set the policy or the state of any queue but a subscriber's own. */
function governsOthers({ collection, entry }: Change): boolean {
  if (collection === 'subscribers') return entry?.queue !== undefined;
  return dials(collection) || ['states', 'queues', 'topics', 'flows'].includes(collection);
}

function markOf({ collection, key }: Pick<Change, 'collection' | 'key'>): string {
  return `${MARK}${collection} ${key}`;
}

import { isDeepStrictEqual } from 'node:util';
import {
  addressHolder,
  type Change,
  COLLECTIONS,
  type Collection,
  Directory,
  type DirectoryDefinition,
  type EntryProblem,
  hashPassword,
  keyOf,
  localAddress,
  nameOf,
  nameProblems,
  referenceProblems,
  SECRET_KEYS,
  withoutSecrets,
} from '../directory/index.ts';
import { addressKey, Refusal } from '../message/index.ts';
import type { Broker } from './broker.ts';
import { Removals } from './removals.ts';

const MARK = 'entry ';
const PROBLEMS_NAMED_MAX = 5;
const HASHES_AT_ONCE = 2;

/** A fault in one of several changes. */
export interface ChangeProblem extends EntryProblem {
  /** The change's place in the list. */
  readonly index: number;
  /** A `conflict` is with what exists, and may pass; an `invalid` entry is wrong as it is. */
  readonly kind: 'invalid' | 'conflict';
}

export class ChangeRefusal extends Refusal {
  readonly problems: readonly ChangeProblem[];

  constructor(problems: readonly ChangeProblem[]) {
    const texts = problems.slice(0, PROBLEMS_NAMED_MAX).map(({ text }) => text);
    super(problems.some(({ kind }) => kind === 'invalid') ? 'malformed' : 'in-use', texts.join('\n'));
    this.problems = problems;
  }
}

export interface ChangeOptions {
  readonly actor: string;
  /** Removes what hangs on an entry too, and makes dead letters of its messages. */
  readonly force?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
  /** Told how many passwords are hashed, which is what takes the time. */
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
  /** Runs before the changes are checked, and again just before they are stored. What it throws refuses them. */
  readonly precondition?: (() => void) | undefined;
}

export type Objections = (directory: Directory) => readonly string[];

/** One that a move has `placed` stands even against the config, which may not have been edited yet. */
type Stored = Change & { readonly placed?: boolean | undefined };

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
      if (name.startsWith(MARK)) this.stored.set(name, revived(JSON.parse(json)));
    }
  }

  /** The config's entries with the stored ones. Throws a refusal, and changes nothing, if two claim one name. */
  compose(definition: DirectoryDefinition): Directory {
    const directory = new Directory(definition);
    const takenOver: Stored[] = [];
    const conflicts: string[] = [];
    const gone: string[] = [];
    for (const change of this.stored.values()) {
      const { collection, key, placed } = change;
      const rival =
        placed && (collection === 'subscribers' || collection === 'routes') ? addressHolder(directory, key) : undefined;
      if (rival && rival.collection !== collection) directory.set({ collection: rival.collection, key: rival.key });
      if (rival?.collection === 'subscribers' && collection === 'routes') gone.push(key);
      const isListed = directory.entries[collection].has(key);
      if (isListed && !(placed && collection === 'routes')) takenOver.push(change);
      else {
        directory.set({ collection, key });
        const [problem] = nameProblems(directory, change);
        if (problem) conflicts.push(`the stored ${COLLECTIONS[collection].noun} ${key}: ${problem.text}`);
        else directory.set(change);
      }
    }
    conflicts.push(...this.objections(directory).slice(0, PROBLEMS_NAMED_MAX));
    if (conflicts.length > 0) {
      throw new Refusal(
        'in-use',
        `The config conflicts with ${conflicts.slice(0, PROBLEMS_NAMED_MAX).join('\nand with ')}`,
      );
    }
    // A token must not pass to whoever gets the name of a subject that has left the config.
    const orphans = [...this.stored.values()].filter(
      (change) => change.collection === 'tokens' && Array.from(referenceProblems(directory, change)).length > 0,
    );
    for (const { collection, key } of orphans) directory.set({ collection, key });
    for (const change of orphans) this.record({ ...change, entry: undefined }, change, 'the config');
    for (const change of takenOver) this.record({ ...change, entry: undefined }, change, 'the config', 'take-over');
    if (gone.length > 0) {
      const names = `${gone.slice(0, PROBLEMS_NAMED_MAX).join(', ')}${gone.length > PROBLEMS_NAMED_MAX ? ' and more' : ''}`;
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
    const { store } = this.broker;
    const checked = this.check(changes, options);
    if (options.dryRun) return checked.changes;
    const sealed = await seal(changes, options.onProgress);
    return this.inTurn(async () => {
      const { changes: all, removals } = this.check(sealed, options);
      for (const change of all) this.record(change, this.current(change), options.actor);
      this.committing = all;
      await store.guard(
        new Promise<void>((resolve) => store.committer.afterCommit(() => resolve(this.takeEffect(all)))),
      );
      this.committing = [];
      void removals.clear(options.actor);
      return all;
    });
  }

  /** Throws a `ChangeRefusal` if `place` must not be called with these. */
  checkPlacing(changes: readonly Change[]): void {
    const problems = tryOut(this.broker.directory, [...this.committing, ...changes]);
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

  private check(changes: readonly Change[], options: ChangeOptions): { changes: Change[]; removals: Removals } {
    options.precondition?.();
    const removals = new Removals(this.broker, changes, options.force ?? false);
    const all = [...changes, ...removals.entailed];
    const problems = [...this.barred(changes), ...removals.problems];
    if (problems.length === 0) for (const problem of tryOut(this.broker.directory, all)) problems.push(problem);
    if (problems.length > 0) throw new ChangeRefusal(problems.sort((left, right) => left.index - right.index));
    return { changes: all.filter((change) => !isDeepStrictEqual(change.entry, this.current(change).entry)), removals };
  }

  private *barred(changes: readonly Change[]): Iterable<ChangeProblem> {
    const seen = new Set<string>();
    for (const [index, change] of changes.entries()) {
      const { collection, key } = change;
      const { noun, field } = COLLECTIONS[collection];
      const problem = (text: string, kind: ChangeProblem['kind'] = 'conflict'): ChangeProblem => ({
        index,
        kind,
        path: [field],
        text,
      });
      if (seen.size === seen.add(markOf(change)).size) yield problem(`${key} stands twice; remove one`, 'invalid');
      else if (this.isFromConfig(collection, key))
        yield problem(`The ${noun} ${key} comes from the config file; change it there`);
      else if (this.broker.moves.locks(key)) yield problem(`${key} is being moved; wait until it has arrived`);
    }
  }

  private current({ collection, key }: Change): Change {
    return { collection, key, entry: this.broker.directory.entries[collection].get(key) } as Change;
  }

  private record(change: Stored, before: Change, actor: string, verb?: string): void {
    const { committer } = this.broker.store;
    const { collection, key, entry } = change;
    const name = markOf(change);
    const stored = entry && { ...change, placed: change.placed ?? this.stored.get(name)?.placed };
    if (stored) this.stored.set(name, stored);
    else this.stored.delete(name);
    committer.mark(name, stored ?? null);
    const either = entry ?? before.entry;
    if (!either) return;
    const [was, is] = [before.entry, entry].map((each) => (each ?? {}) as Record<string, unknown>);
    committer.audit({
      actor,
      action: `${collection}.${verb ?? (!entry ? 'delete' : before.entry ? 'update' : 'create')}`,
      target: nameOf(collection, either),
      address: subjectOf(this.broker.directory, entry ? change : before) ?? key,
      details: {
        before: before.entry && withoutSecrets(before.entry),
        after: entry && withoutSecrets(entry),
        secretChanged: (entry && SECRET_KEYS.some((secret) => was?.[secret] !== is?.[secret])) || undefined,
      },
    });
  }

  private takeEffect(changes: readonly Change[]): void {
    const { directory } = this.broker;
    const replaced = changes.map(({ collection, key }) => directory.set({ collection, key }));
    for (const change of changes) directory.set(change);
    this.broker.refresh();
    this.onChange?.(changes, replaced);
  }
}

function markOf({ collection, key }: Pick<Change, 'collection' | 'key'>): string {
  return `${MARK}${collection} ${key}`;
}

/** The key of the address that an entry is about, if that is not its own key. */
function subjectOf({ node, entries }: Directory, { collection, key, entry }: Change): string | undefined {
  if (collection === 'queues' || collection === 'topics') return addressKey(localAddress(key, node));
  if (collection === 'archive') return addressKey(entry?.from ?? entry?.to ?? node.key);
  const subject = collection === 'tokens' && entry && keyOf('subscribers', entry.subject);
  if (subject && entries.subscribers.has(subject)) return subject;
  return collection === 'admins' || collection === 'tokens' ? node.key : undefined;
}

/** Makes the changes, notes their faults, and takes them back. Nothing else runs meanwhile. */
function tryOut(directory: Directory, changes: readonly Change[]): ChangeProblem[] {
  const problems: ChangeProblem[] = [];
  const undos = changes.map(({ collection, key }) => directory.set({ collection, key }));
  try {
    for (const [index, change] of changes.entries()) {
      const found = nameProblems(directory, change);
      for (const problem of found) problems.push({ ...problem, index, kind: 'conflict' });
      if (found.length === 0) undos.push(directory.set(change));
    }
    for (const [index, change] of changes.entries()) {
      for (const problem of referenceProblems(directory, change)) problems.push({ ...problem, index, kind: 'invalid' });
    }
  } finally {
    for (const undo of undos.reverse()) directory.set(undo);
  }
  return problems;
}

/** Replaces each password with its verifier. */
export async function seal(changes: readonly Change[], onProgress?: ChangeOptions['onProgress']): Promise<Change[]> {
  const sealed = [...changes];
  const pending = [...changes.entries()].filter(([, { entry }]) => entry && 'password' in entry && entry.password);
  const queue = pending.values();
  let done = 0;
  const work = async (): Promise<void> => {
    for (const [index, change] of queue) {
      const { password, ...rest } = change.entry as { password: string };
      sealed[index] = { ...change, entry: { ...rest, passwordHash: await hashPassword(password) } } as Change;
      onProgress?.(++done, pending.length);
    }
  };
  await Promise.all(Array.from({ length: HASHES_AT_ONCE }, work));
  return sealed;
}

/** JSON has no infinity, so an unlimited setting is stored as null. */
export function revived<Item extends Change>(change: Item): Item {
  const { entry } = change;
  if (!entry || !('queue' in entry) || !entry.queue) return change;
  const pairs = Object.entries(entry.queue).map(([name, value]) => [name, value ?? Number.POSITIVE_INFINITY]);
  return { ...change, entry: { ...entry, queue: Object.fromEntries(pairs) } };
}

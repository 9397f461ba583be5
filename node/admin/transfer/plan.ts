import { isDeepStrictEqual } from 'node:util';
import { type Broker, hasPassword, Removals } from '../../broker/index.ts';
import { inSlices } from '../../config/csv/index.ts';
import {
  type Change,
  COLLECTION_NAMES,
  COLLECTIONS,
  deriveVerifier,
  type Entries,
  keyOf,
  nameOf,
  parseVerifier,
  SECRET_KEYS,
  type Secret,
} from '../../directory/index.ts';
import type { KeyPath } from '../../notation/index.ts';
import { Authority } from '../authority.ts';
import { applyChanges } from '../changes.ts';
import { type Document, type Documented, isObject, readDocument, toDocument } from '../documents.ts';
import { ApiError, apiErrorOf } from '../errors.ts';
import { openCredentials } from '../open-credentials.ts';
import type { ApiRequest } from '../route.ts';
import { actionOf, changedFields, differenceOf } from './differences.ts';
import type { Outcome, Progress } from './jobs.ts';

const CHANGES_SHOWN_MAX = 1000;
const FAULTS_KEPT_MAX = 200_000;
const COMPARISONS_AT_ONCE = 2;

type Entry = Entries[Documented];

/** `Place` says where in the file an entry stands. An entry that is pruned has none. */
export interface Fault<Place> {
  readonly place: Place | undefined;
  readonly status: number;
  /** Inside the entry. */
  readonly path: KeyPath;
  readonly text: string;
}

interface Step<Place> {
  readonly place: Place | undefined;
  readonly before: Entry | undefined;
  change: Change;
}

/** The changes that bring the directory to what a file says. An entry that is as the file has it is left alone. */
export class Plan<Place> {
  readonly faults: Fault<Place>[] = [];
  private readonly request: ApiRequest;
  private readonly broker: Broker;
  private readonly authority: Authority;
  private readonly describe: (place: Place) => string;
  private readonly named = new Map<string, Place>();
  private steps: Step<Place>[] = [];

  constructor(request: ApiRequest, describe: (place: Place) => string) {
    this.request = request;
    this.broker = request.broker;
    this.authority = Authority.of(request);
    this.describe = describe;
  }

  /** That of the gravest fault. */
  get status(): number {
    return [403, 400].find((status) => this.faults.some((fault) => fault.status === status)) ?? 409;
  }

  /** The entry of that name, if the actor may see it. */
  existing(collection: Documented, name: unknown): Entry | undefined {
    const key = typeof name === 'string' ? keyOf(collection, name) : '';
    const entry = this.broker.directory.entries[collection].get(key);
    return entry && this.authority.sees({ collection, key, entry } as Change) ? entry : undefined;
  }

  put(place: Place, collection: Documented, document: unknown): void {
    const name = nameIn(collection, document);
    const before = this.existing(collection, name);
    if (name !== undefined && this.isRepeat(place, collection, name)) return;
    if (before && changedFields(toDocument(collection, before), document as Document).length === 0) return;
    const read = readDocument(collection, document, before);
    if ('problems' in read) {
      for (const problem of read.problems) this.fault({ ...problem, place, status: 400 });
      return;
    }
    const change = { collection, key: keyOf(collection, nameOf(collection, read.value)), entry: read.value } as Change;
    const isUnchanged = before && isSame(change, before);
    if (isUnchanged && !SECRET_KEYS.some((key) => key in (document as Document))) return;
    // Also for a secret that is the same, so that nobody can test one that they could not set.
    const problems = this.authority.problems(change);
    for (const problem of problems) this.fault({ ...problem, place, status: 403 });
    if (problems.length === 0 && !isUnchanged) this.steps.push({ place, before, change });
  }

  /** Removes what the file lacks, but for what is not a file's to give: the config's, a move's or a subscriber's. */
  prune(collection: Documented): Promise<void> {
    const { directory, registry } = this.broker;
    return inSlices([...directory.entries[collection]], ([key, before]) => {
      const change = { collection, key };
      const isOthers = registry.isFromConfig(collection, key) || registry.isPlaced(collection, key);
      // It may keep a former maker's subscriber out.
      const isLockOut =
        'state' in before && before.state === 'suspended' && directory.entries.subscribers.get(key)?.createdBy;
      if (
        isOthers ||
        isLockOut ||
        this.named.has(`${collection} ${key}`) ||
        ('createdBy' in before && before.createdBy)
      )
        return;
      if (this.authority.problems(change).length === 0) this.steps.push({ place: undefined, before, change });
    });
  }

  fault(fault: Fault<Place>): void {
    if (this.faults.length < FAULTS_KEPT_MAX) this.faults.push(fault);
  }

  /** A verifier has a random salt, so only the password itself can show that it is the same. */
  async keepUnchangedPasswords(progress: Progress): Promise<void> {
    const pending = this.steps.filter(({ change, before }) => before && hasPassword(change));
    const same = new Set<Step<Place>>();
    const queue = pending.values();
    let done = 0;
    const work = async (): Promise<void> => {
      for (const step of queue) {
        const { password = '', ...rest } = step.change.entry as Secret;
        const kept = await secretIfSame(step.before as Secret, password);
        if (kept) step.change = { ...step.change, entry: { ...rest, ...kept } } as Change;
        if (kept && isSame(step.change, step.before as Entry)) same.add(step);
        progress('comparing', ++done, pending.length);
      }
    };
    await Promise.all(Array.from({ length: COMPARISONS_AT_ONCE }, work));
    this.steps = this.steps.filter((step) => !same.has(step));
  }

  /** Makes all of the changes, or notes the faults and gives nothing. */
  async carryOut(options: { dryRun: boolean; force?: boolean }, progress: Progress): Promise<Outcome | undefined> {
    const onProgress = (done: number, total: number): void =>
      progress(done < total ? 'hashing' : 'storing', done, total);
    let previous: Record<string, Map<string, Change['entry']>> = {};
    const precondition = (): void => {
      this.refuseIfOvertaken();
      const { entries } = this.broker.directory;
      previous = Object.fromEntries(
        COLLECTION_NAMES.map((name) => [name, new Map<string, Change['entry']>(entries[name])]),
      );
    };
    const changes = this.steps.map(({ change }) => change);
    if (this.removesNamed(changes)) return undefined;
    try {
      const made =
        changes.length === 0 ? [] : await applyChanges(this.request, changes, { ...options, onProgress, precondition });
      return this.outcomeOf(made, ({ collection, key }) => previous[collection]?.get(key));
    } catch (cause) {
      const { status = 0, problems } = apiErrorOf(cause) ?? {};
      if (!problems) throw cause;
      // A refusal has them all, and its answer only the first.
      for (const { index, path, text } of (cause as { problems: (Fault<Place> & { index: number })[] }).problems) {
        this.fault({ place: this.steps[index]?.place, status, path, text });
      }
      return undefined;
    }
  }

  /** Notes a fault for each entry that the file lists, and that would go with one that it lacks. */
  private removesNamed(changes: readonly Change[]): boolean {
    const { entailed } = new Removals(this.broker, changes, true);
    const lost = entailed.filter(
      ({ collection, key, entry }) => !entry && collection !== 'states' && this.named.has(`${collection} ${key}`),
    );
    for (const { collection, key } of lost) {
      const text = `${key} depends on an entry that the file lacks; add that one, or remove this one too`;
      this.fault({ place: this.named.get(`${collection} ${key}`), status: 409, path: [], text });
    }
    return lost.length > 0;
  }

  private isRepeat(place: Place, collection: Documented, name: string): boolean {
    const key = `${collection} ${keyOf(collection, name)}`;
    const first = this.named.get(key);
    if (first === undefined) this.named.set(key, place);
    else {
      const text = `it stands in ${this.describe(first)} too, in this or another spelling; remove one`;
      this.fault({ place, status: 400, path: [COLLECTIONS[collection].field], text });
    }
    return first !== undefined;
  }

  /** Hashing takes a while, and what another admin has done meanwhile must not be overwritten unseen. */
  private refuseIfOvertaken(): void {
    const { entries } = this.broker.directory;
    for (const { change, before } of this.steps) {
      const now = entries[change.collection].get(change.key);
      if (now === before || isDeepStrictEqual(now, before)) continue;
      throw new ApiError(409, `${change.key} was changed meanwhile, so nothing was done; look at it, and repeat this`);
    }
  }

  private outcomeOf(made: readonly Change[], before: (change: Change) => Change['entry']): Outcome {
    const having = (action: string): Change[] => made.filter((each) => actionOf(before(each), each.entry) === action);
    const [deleted, updated, created] = [having('delete'), having('update'), having('create')];
    const changes = [...deleted, ...updated, ...created]
      .slice(0, CHANGES_SHOWN_MAX)
      .filter((change) => this.authority.sees({ ...change, entry: change.entry ?? before(change) } as Change))
      .map((change) => differenceOf(change, before(change)));
    const unchanged = this.named.size - this.steps.filter(({ change }) => change.entry).length;
    return { created: created.length, updated: updated.length, deleted: deleted.length, unchanged, changes };
  }
}

/** A rule of the archive may have no name, and then gets one from what it says. */
function nameIn(collection: Documented, document: unknown): string | undefined {
  const name = isObject(document) ? document[COLLECTIONS[collection].field] : undefined;
  if (typeof name === 'string' || typeof name === 'number') return String(name);
  const read = readDocument(collection, document);
  return 'value' in read ? nameOf(collection, read.value) : undefined;
}

/** A credential that a difference would mask counts as new, so that it is refused and not passed over. */
function isSame(change: Change, before: Entry): boolean {
  const service = change.collection === 'services' && change.entry;
  if (service && Object.values(openCredentials(service)).flat().length > 0) return false;
  return differenceOf(change, before).fields.length === 0;
}

async function secretIfSame({ password, passwordHash }: Secret, offered: string): Promise<Secret | undefined> {
  const verifier = parseVerifier(passwordHash);
  if (!verifier) return password === offered ? { password } : undefined;
  return (await deriveVerifier(offered, verifier)).storedKey.equals(verifier.storedKey) ? { passwordHash } : undefined;
}

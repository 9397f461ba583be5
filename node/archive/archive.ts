import type { Broker } from '../broker/index.ts';
import { Refusal } from '../message/index.ts';
import type { Mark } from '../store/index.ts';
import { Intake } from './intake.ts';
import { Pace } from './pace.ts';
import { type Course, type Criteria, type Found, Reading } from './reading.ts';
import { Replays } from './replays.ts';

/** How many of each may be under way. Each holds a connection to the database. */
const READINGS_MAX = { search: 16, download: 4, 'body search': 2, export: 2, replay: 4 } as const;
/** A search answers after about this long with what it has, and where to go on. */
const PAGE_MS = 1000;
/** Whoever takes nothing of a stream for this long gives up its place. */
const STALL_MS = 120_000;

export type Purpose = keyof typeof READINGS_MAX;

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly next: Mark | undefined;
  readonly examined: number;
  readonly remaining: number;
}

/** The archive of one activation: fills it by the rules, and lets a bounded number of readers at it. */
export class Archive {
  readonly broker: Broker;
  readonly replays: Replays;
  private readonly pace: Pace;
  private readonly readings = new Map<AbortController, Purpose>();

  constructor(broker: Broker) {
    this.broker = broker;
    this.pace = new Pace(broker.store);
    broker.router.acceptance = new Intake(broker);
    this.replays = new Replays(this);
    void broker.store.failed.then((error) => {
      for (const reading of this.readings.keys()) reading.abort(error);
    });
  }

  checkRoom(purpose: Purpose): void {
    const max = READINGS_MAX[purpose];
    if ([...this.readings.values()].filter((each) => each === purpose).length < max) return;
    throw new Refusal(
      'limit-exceeded',
      `The archive serves ${max} at a time of the kind "${purpose}"; try again later`,
    );
  }

  /** Gives what `use` yields. The reading ends with it, or when the signal aborts. */
  async *stream<Item>(
    purpose: Purpose,
    signal: AbortSignal,
    use: (reading: Reading) => AsyncIterable<Item>,
  ): AsyncGenerator<Item> {
    const [reading, close] = await this.open(purpose, signal);
    try {
      for await (const item of use(reading)) {
        const stall = setTimeout(close, STALL_MS).unref();
        try {
          yield item;
        } finally {
          clearTimeout(stall);
        }
      }
    } finally {
      close();
    }
  }

  async read<Result>(
    purpose: Purpose,
    signal: AbortSignal,
    use: (reading: Reading) => Promise<Result>,
  ): Promise<Result> {
    const [reading, close] = await this.open(purpose, signal);
    return use(reading).finally(close);
  }

  /** A page may be short, or empty, and still have a next. `keep` says what is to stay in memory of each message. */
  async search<Item>(
    criteria: Criteria,
    course: Course & { readonly limit: number; readonly signal: AbortSignal },
    keep: (found: Found) => Item,
  ): Promise<Page<Item>> {
    const { limit, signal } = course;
    const isBodySearch = criteria.text !== undefined;
    if (!course.after) await this.broker.store.archived();
    return this.read(isBodySearch ? 'body search' : 'search', signal, async (reading) => {
      const endsAt = performance.now() + PAGE_MS;
      const page = { items: [] as Item[], next: course.after, examined: 0, remaining: 0 };
      const batchMessages = isBodySearch ? undefined : limit;
      for await (const { found, reached, examined, remaining } of reading.batches(criteria, {
        ...course,
        batchMessages,
      })) {
        const taken = found.slice(0, limit - page.items.length);
        page.items.push(...taken.map(keep));
        page.next = taken.length < found.length ? taken.at(-1)?.pin : reached;
        page.examined += examined;
        page.remaining = remaining + found.length - taken.length;
        if (page.items.length === limit || performance.now() > endsAt) break;
      }
      return page;
    });
  }

  private async open(purpose: Purpose, signal: AbortSignal): Promise<[Reading, () => void]> {
    this.checkRoom(purpose);
    const ended = new AbortController();
    this.readings.set(ended, purpose);
    const reader = await this.broker.store.archiveReader().catch((error: unknown) => {
      this.readings.delete(ended);
      throw error;
    });
    const close = (): void => ended.abort(signal.reason);
    ended.signal.addEventListener('abort', () => reader.close());
    signal.addEventListener('abort', close);
    if (signal.aborted) close();
    const isPaced = purpose !== 'search' && purpose !== 'download';
    return [
      new Reading(reader, ended.signal, isPaced ? this.pace : undefined),
      () => {
        signal.removeEventListener('abort', close);
        this.readings.delete(ended);
        reader.close();
      },
    ];
  }
}

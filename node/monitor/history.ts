import type { Logger } from 'pino';
import { type Broker, OTHER_BRANCHES, type Queue } from '../broker/index.ts';
import { type Store, storable } from '../store/index.ts';
import type { Ages } from './ages.ts';
import type { Watched } from './readings.ts';
import { Records, within } from './records.ts';
import { activityOf, chooseQueues, ofPair, type Sample, Sampler, type SeriesKind, sample } from './sampler.ts';
import { choose, top } from './top.ts';

const DAY_MS = 86_400_000;
/** What one step stores, beside the node and its protocols. */
const LINKS_MAX = 100;
const QUEUES_MAX = 30;
const PAIRS_MAX = 100;
const PAIRS_KEPT_WHEN_FULL = 1000;
const REPORTED_PAIRS_MAX = 5000;
/** A write takes a new connection, which would be most of what an idle node's monitor costs. */
const IDLE_STEPS_PER_WRITE = 15;

export interface Range {
  readonly since: Date;
  readonly until: Date;
  /** Only what concerns these branches, by their keys. */
  readonly branches?: readonly string[] | undefined;
}

export interface SeriesQuery extends Range {
  readonly kind: SeriesKind;
  /** In any case of the Latin letters. */
  readonly name?: string | undefined;
  readonly stepMs: number;
  /** The busiest this many. */
  readonly limit: number;
}

/** The sums of one step, and its greatest backlog. */
export type Point = Omit<Sample, 'kind' | 'address'> & { readonly at: Date };

export interface Flow {
  readonly from: string;
  readonly to: string;
  readonly messages: number;
  readonly bytes: number;
}

/** The node's own record of its rates and backlogs. */
export class History {
  readonly records: Records<Sample & { readonly at: Date }>;
  private readonly sampler = new Sampler();
  private latest = new WeakMap<object, number>();
  private idleSteps = 0;

  constructor(keepMs: () => number, log: Logger) {
    this.records = new Records({ prefix: 'history', periodMs: DAY_MS, keepMs, log });
  }

  /** Steps follow the clock, so that those of all nodes agree. */
  isDue(now: number, stepMs: number): boolean {
    return Math.floor(now / stepMs) !== Math.floor(this.sampler.since / stepMs);
  }

  /** The time for which the node was not active has no rows. */
  resume(): void {
    this.sampler.since = Date.now();
  }

  /** How many messages it had in the last step. */
  recentActivity(subject: Queue | Flow): number {
    return this.latest.get(subject) ?? 0;
  }

  endStep(watched: Watched, ages: Ages): void {
    const taken = this.sampler.take(watched, ages);
    const { since, node, protocols, links, queues, traffic } = taken;
    const rankings = [activityOf, ({ waiting }: Sample) => waiting, ({ oldestMs }: Sample) => oldestMs];
    const isInUse = (each: Sample): boolean => activityOf(each) + each.waiting > 0;
    const samples = [
      node,
      ...protocols.filter(isInUse),
      ...choose([...links.values()].filter(isInUse), LINKS_MAX, rankings),
      ...chooseQueues(taken, QUEUES_MAX, ({ kind }) => kind !== 'temporary'),
      ...folded([...traffic.values()]),
    ];
    this.idleSteps = samples.some((each) => activityOf(each) > 0) ? 0 : (this.idleSteps + 1) % IDLE_STEPS_PER_WRITE;
    const rows = samples.map((each) => ({ ...each, at: new Date(since) }));
    this.records.add(rows, this.idleSteps === 0);
    this.latest = new WeakMap();
    for (const [subject, each] of [...queues, ...traffic])
      if (activityOf(each) > 0) this.latest.set(subject, activityOf(each));
    const counted = watched.broker.meters.traffic;
    if (counted.isFull) {
      counted.keepOnly(new Set(top(traffic.keys(), PAIRS_KEPT_WHEN_FULL, (pair) => this.recentActivity(pair))));
    }
  }

  /** In the order of their series, the busiest first, and then of time. */
  points(store: Store, { kind, name, since, until, stepMs, limit, branches }: SeriesQuery): Promise<Point[]> {
    return this.records.read<Point>(
      store,
      since.getTime(),
      (rows) =>
        `WITH found AS NOT MATERIALIZED (
           SELECT * FROM (${rows}) kept
           WHERE kind = $1 AND at >= $2 AND at < $3
             AND ($4::text IS NULL OR upper(name) = upper($4)) AND ($5::text IS NULL OR address ~ $5)
         ), busiest AS (
           SELECT name, qualifier, sum(received + sent + failed) AS activity FROM found
           GROUP BY name, qualifier ORDER BY activity DESC, max(waiting) DESC, name LIMIT $6
         )
         SELECT name, qualifier, date_bin($7 * interval '1 ms', at, 'epoch') AS at,
                sum(received)::bigint AS received, sum(sent)::bigint AS sent, sum(failed)::bigint AS failed,
                sum(bytes)::bigint AS bytes, sum(waits)::bigint AS waits, sum(waited_ms) AS "waitedMs",
                sum(commits)::bigint AS commits, sum(commit_ms) AS "commitMs",
                max(waiting) AS waiting, max(oldest_ms) AS "oldestMs"
         FROM found JOIN busiest USING (name, qualifier)
         GROUP BY activity, name, qualifier, 3 ORDER BY activity DESC, name, qualifier, 3`,
      [kind, this.kept(since), until, name && storable(name), branches && within(branches), limit, stepMs],
    );
  }

  /** The greatest first. It includes the step that is under way. */
  traffic(broker: Broker, { since, until, branches }: Range): Promise<Flow[]> {
    const stepStart = new Date(this.sampler.since);
    const underWay = stepStart >= since && stepStart < until ? [...this.sampler.peekTraffic(broker).values()] : [];
    return this.records.read<Flow>(
      broker.store,
      since.getTime(),
      (rows) =>
        `SELECT name AS "from", qualifier AS "to", sum(sent)::bigint AS messages, sum(bytes)::bigint AS bytes
         FROM (
           SELECT name, qualifier, sent, bytes FROM (${rows}) kept
           WHERE kind = 'traffic' AND at >= $1 AND at < $2 AND at <> $3
           UNION ALL
           SELECT * FROM json_to_recordset($4) AS under_way (name text, qualifier text, sent bigint, bytes bigint)
         ) flow
         WHERE $5::text IS NULL OR name ~ $5 OR qualifier ~ $5
         GROUP BY name, qualifier ORDER BY messages DESC, name, qualifier LIMIT $6`,
      [this.kept(since), until, stepStart, JSON.stringify(underWay), branches && within(branches), REPORTED_PAIRS_MAX],
    );
  }

  private kept(since: Date): Date {
    return new Date(Math.max(since.getTime(), this.records.keptSince));
  }
}

/** The busiest pairs, and one for all the rest, so that the total stays right. */
function folded(pairs: readonly Sample[]): Sample[] {
  const named = new Set(top(pairs, PAIRS_MAX, ({ name, sent }) => (name === OTHER_BRANCHES ? 0 : sent)));
  const rest = { messages: 0, bytes: 0 };
  for (const { sent, bytes } of pairs.filter((pair) => !named.has(pair))) {
    rest.messages += sent;
    rest.bytes += bytes;
  }
  return [
    ...named,
    ...(rest.messages > 0 ? [sample('traffic', OTHER_BRANCHES, OTHER_BRANCHES, '', ofPair(rest))] : []),
  ];
}

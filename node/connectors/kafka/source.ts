import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import type { SourceDefinition } from '../../directory/index.ts';
import type { Attempt, Brought, Incoming, Source } from '../kind.ts';
import { type Cluster, REFRESH_MS, type Topic } from './cluster.ts';
import { FETCH_BYTES, Fetcher, type Run } from './fetcher.ts';
import { edgeOf, Group, NONE } from './offsets.ts';
import type { SourceKeys } from './schema.ts';
import { gapReport, type Place } from './steps.ts';

/** How long a broker may hold a fetch that it has nothing for. */
export const WAIT_MS = 500;
const TICK_MS = 500;
/** Leaders move in ordinary operation, so a partition must be unreadable for this long before that is shown. */
const PATIENCE_MS = 3000;
const AHEAD_BYTES = FETCH_BYTES;
const BROUGHT_BYTES = 2 ** 20;
const FORMER_TOPICS_MAX = 4;

type Settings = SourceDefinition & SourceKeys & { readonly group: string };

interface TopicPosition {
  readonly topicId: string;
  readonly places: readonly Place[];
}

/** It is stored in the commit of the messages that it covers. */
interface Position extends TopicPosition {
  /** Other topics that have had the name, so that going back to a cluster brings nothing in twice. */
  readonly former?: readonly TopicPosition[];
}

async function firstPlaces(cluster: Cluster, topic: Topic, { start = 'earliest', group }: Settings): Promise<Place[]> {
  const kept = start === 'group' ? await new Group(cluster, group).offsets(topic) : undefined;
  const places: Place[] = [];
  for (const partition of topic.leaders.keys()) {
    const edge = start === 'latest' ? start : 'earliest';
    places.push([kept?.get(partition) ?? (await edgeOf(cluster, topic, partition, edge)), NONE]);
  }
  return places;
}

/** Reads the committed records of all of a topic's partitions, with one fetch under way at each leader. */
export class KafkaSource implements Source {
  private readonly cluster: Cluster;
  private readonly group: Group;
  private readonly attempt: Attempt;
  private readonly fetcher: Fetcher;
  /** Behind what `next` has given. */
  private readonly places: Place[];
  private readonly runs: Run[] = [];
  private aheadBytes = 0;
  /** Partitions that are being fetched, and those that wait for the next look at the topic. */
  private readonly busy = new Set<number>();
  private readonly resting = new Set<number>();
  private readonly failingSince = new Map<number, number>();
  private former: readonly TopicPosition[] = [];
  private stored: readonly Place[] | undefined;
  private wake = (): void => {};

  static async open(cluster: Cluster, settings: Settings, attempt: Attempt, position: unknown): Promise<Source> {
    const earlier = position as Position | undefined;
    const topic = await cluster.topic(settings.name);
    const isNew = earlier !== undefined && earlier.topicId !== topic.id;
    const known = earlier ? [{ topicId: earlier.topicId, places: earlier.places }, ...(earlier.former ?? [])] : [];
    const kept = known.find(({ topicId }) => topicId === topic.id);
    const places = kept?.places ?? (isNew ? [] : await firstPlaces(cluster, topic, settings));
    const source = new KafkaSource(cluster, topic, places, settings, attempt);
    source.former = known.filter((each) => each !== kept).slice(0, FORMER_TOPICS_MAX);
    const offsets = earlier?.places.map(([offset]) => offset).join(', ');
    const from = kept ? 'where it was left' : 'its start';
    const text = `${topic.name} is now another topic, which is read from ${from}; what the old one had from the offsets ${offsets} on was not read`;
    // A first step has the starting places stored, though no record may come for long.
    const step = { partition: 0, place: places[0] ?? [0, NONE], ...(isNew && { incoming: gapReport(text) }) } as const;
    source.runs.push({ steps: [step].values(), bytes: 0 });
    const faults = (await Promise.all(source.due().map((each) => source.fetcher.fetch(each, 0)))).flatMap((each) => [
      ...each.values(),
    ]);
    if (faults.length === topic.leaders.length) throw faults[0];
    source.watch().catch(attempt.fail);
    void source.showLag();
    return source;
  }

  private constructor(cluster: Cluster, topic: Topic, places: readonly Place[], settings: Settings, attempt: Attempt) {
    this.cluster = cluster;
    this.group = new Group(cluster, settings.group);
    this.attempt = attempt;
    this.places = [...places];
    this.fetcher = new Fetcher(cluster, topic, places, settings.contentType, (run) => {
      this.runs.push(run);
      this.aheadBytes += run.bytes;
      this.wake();
    });
  }

  async next(countMax: number): Promise<Brought> {
    const { runs, places } = this;
    this.pump();
    while (runs.length === 0) await new Promise<void>((wake) => Object.assign(this, { wake }));
    const messages: Incoming[] = [];
    for (let bytes = 0; runs[0] && messages.length < countMax && bytes < BROUGHT_BYTES; ) {
      const { done, value: step } = runs[0].steps.next();
      if (done) {
        this.aheadBytes -= runs.shift()?.bytes ?? 0;
        continue;
      }
      places[step.partition] = step.place;
      if (step.incoming) messages.push(step.incoming);
      bytes += step.incoming?.bytes.length ?? 0;
      // A small batch may have taken long to refuse, and a fetch holds hundreds.
      if (step.incoming?.fault) await breathe(undefined, { signal: this.attempt.signal });
    }
    this.pump();
    const position: Position = {
      topicId: this.fetcher.topic.id,
      places: Array.from(places, (place) => place ?? [0, NONE]),
      former: this.former,
    };
    return { messages, position, acknowledge: () => Object.assign(this, { stored: position.places }) };
  }

  /** The connections end with the attempt. */
  close(): void {}

  /** The partitions that may be fetched now, leader by leader. */
  private due(): number[][] {
    const byLeader = new Map<string | undefined, number[]>();
    for (const [partition, leader] of this.fetcher.topic.leaders.entries()) {
      if (this.resting.has(partition)) continue;
      byLeader.set(leader, [...(byLeader.get(leader) ?? []), partition]);
    }
    return [...byLeader.values()].filter((partitions) => !partitions.some((partition) => this.busy.has(partition)));
  }

  private pump(): void {
    if (this.aheadBytes > AHEAD_BYTES || this.attempt.signal.aborted) return;
    for (const partitions of this.due()) this.fetch(partitions).catch(this.attempt.fail);
  }

  private async fetch(partitions: readonly number[]): Promise<void> {
    const { busy, failingSince } = this;
    for (const partition of partitions) busy.add(partition);
    const faults = await this.fetcher.fetch(partitions, WAIT_MS);
    for (const partition of partitions) {
      busy.delete(partition);
      const fault = faults.get(partition);
      if (fault) this.rest(partition, fault);
      else if (failingSince.delete(partition) && failingSince.size === 0) this.attempt.report(undefined);
    }
    this.pump();
  }

  private rest(partition: number, { message }: Error): void {
    const since = this.failingSince.get(partition) ?? Date.now();
    if (Date.now() > since + PATIENCE_MS) this.attempt.report(message);
    this.failingSince.set(partition, since);
    this.resting.add(partition);
  }

  private get lag(): number {
    const behind = [...this.fetcher.ends].map(([partition, end]) => end - (this.places[partition]?.[0] ?? 0));
    return behind.reduce((sum, offsets) => sum + Math.max(offsets, 0), 0);
  }

  /** Finds new partitions and leaders. */
  private async watch(): Promise<void> {
    const { fetcher, resting } = this;
    for (let refreshAt = Date.now() + REFRESH_MS; ; ) {
      await sleep(TICK_MS, 0, { signal: this.attempt.signal });
      this.attempt.reportWaiting(this.lag);
      if (resting.size === 0 && Date.now() < refreshAt) continue;
      const topic = await this.cluster.topic(fetcher.topic.name);
      if (topic.id !== fetcher.topic.id) throw new Error(`the topic ${topic.name} was deleted and made again`);
      fetcher.topic = topic;
      refreshAt = Date.now() + REFRESH_MS;
      resting.clear();
      this.pump();
    }
  }

  /** The group's offsets are only for Kafka's tools, so a failure stops nothing. */
  private async showLag(): Promise<void> {
    const { signal, log } = this.attempt;
    let shown: { places?: readonly Place[]; cause?: string } = {};
    while (await sleep(2 * TICK_MS, true, { signal }).catch(() => false)) {
      const places = this.stored;
      if (!places || places === shown.places) continue;
      try {
        await this.group.commit(
          this.fetcher.topic.name,
          places.map(([offset]) => offset),
        );
        shown = { places };
      } catch (error) {
        const cause = this.attempt.safe((error as Error).message);
        if (cause !== shown.cause && !signal.aborted) log.warn({ cause }, 'the consumer group cannot show the lag');
        shown = { cause };
      }
    }
  }
}

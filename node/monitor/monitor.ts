import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Meters } from '../broker/index.ts';
import { addressKey } from '../message/index.ts';
import type { Certificates } from '../socket/index.ts';
import type { Store } from '../store/index.ts';
import { Ages } from './ages.ts';
import { type Alert, Alerts, type Verdict } from './alerts.ts';
import { Announcer } from './announcer.ts';
import * as checks from './checks.ts';
import { type Disk, guardDisk, readDisk } from './disk-guard.ts';
import { EventLog } from './event-log.ts';
import { Happenings } from './happenings.ts';
import { History } from './history.ts';
import { isInUse, type Readings, read, readQueues, type Watched } from './readings.ts';
import { RecentFaults } from './recent-faults.ts';
import { Sampler, type Samples } from './sampler.ts';
import { DEFAULT_MONITOR_SETTINGS, type MonitorSettings } from './settings.ts';

const ALERTS_MARK = 'alerts';
/** A stop waits no longer than this for the last rows and posts. */
const FAREWELL_MS = 1000;
/** An idle store commits a heartbeat far more often. */
const SILENCE_MS_MIN = 10_000;
/** With more queues that hold or pass messages, a survey of them is followed by a rest of so many times its length, and scrapes reuse it. */
const MANY_QUEUES = 2000;
const REST_FACTOR = 100;
const REST_MS_MAX = 30_000;

export interface MonitoredSettings {
  readonly node: string;
  readonly limits: { readonly storageBytesMax: number; readonly diskReserveBytes?: number | undefined };
  readonly monitoring?: Partial<MonitorSettings> | undefined;
}

interface Active {
  readonly watched: Watched;
  readonly ages: Ages;
  /** Counted in checks, so that a pause of the process itself is not blamed on the database. */
  silentMs: number;
  restsUntil: number;
}

/** Watches a node for as long as its process runs. Nothing in it is awaited by messaging, or throws into it. */
export class Monitor {
  readonly meters = new Meters();
  readonly events: EventLog;
  readonly history: History;
  readonly alerts: Alerts;
  readonly announcer: Announcer;
  readonly storageBytesMax: number;
  settings = DEFAULT_MONITOR_SETTINGS;
  /** That of a private cluster, and the state of its disk. */
  dataFolder: string | undefined;
  disk: Disk | undefined;
  private readonly diskReserveBytes: number | undefined;
  private failures = 0;
  private readonly node: string;
  private readonly certificates: Certificates;
  private readonly log: Logger;
  private readonly happenings: Happenings;
  private readonly faults: RecentFaults;
  private readonly sampler = new Sampler();
  private latest: Samples | undefined;
  private active: Active | undefined;
  private isStandby = false;
  /** Whether the stored alerts are this process's own. */
  private ownsAlerts = false;
  private loss: { readonly since: number; readonly cause: string } | undefined;
  private isReadingDisk = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(settings: MonitoredSettings, certificates: Certificates, log: Logger) {
    this.node = addressKey(settings.node);
    this.storageBytesMax = settings.limits.storageBytesMax;
    this.diskReserveBytes = settings.limits.diskReserveBytes;
    this.certificates = certificates;
    this.log = log;
    this.events = new EventLog(this.node, () => this.settings.eventsKeepMs, log);
    this.history = new History(() => this.settings.historyKeepMs, log);
    this.alerts = new Alerts(this.node);
    this.announcer = new Announcer(settings.node, this.events, log);
    this.happenings = new Happenings(this.events);
    this.faults = new RecentFaults(this.node);
    this.configure(settings);
  }

  /** Of its own checks and writes. */
  get failureCount(): number {
    return this.failures + this.events.records.failures + this.history.records.failures;
  }

  /** Events and rows of history that were never written. */
  get droppedCount(): number {
    return this.events.records.dropped + this.history.records.dropped;
  }

  configure({ monitoring }: MonitoredSettings): void {
    this.settings = { ...DEFAULT_MONITOR_SETTINGS, ...monitoring };
    this.announcer.configure(this.settings);
    if (this.timer) this.start();
  }

  start(): void {
    clearInterval(this.timer);
    this.timer = setInterval(() => this.safely(() => this.check()), this.settings.checkEveryMs).unref();
  }

  /** Undefined unless the node is active. */
  read(): Readings | undefined {
    if (!this.active) return undefined;
    const { watched, ages } = this.active;
    const { queues = [] } = this.latest?.readings ?? {};
    return read(watched, queues.length > MANY_QUEUES ? queues : readQueues(watched.broker, ages, isInUse));
  }

  /** The counts between the last two checks. */
  current(): Samples | undefined {
    if (this.active) this.latest ??= this.sampler.take(this.active.watched, this.active.ages);
    return this.latest;
  }

  activated(watched: Watched): void {
    if (this.dataFolder) void guardDisk(watched.broker, this.dataFolder, this.diskReserveBytes, this.log);
    this.safely(() => {
      const { store } = watched.broker;
      const active = { watched, ages: new Ages(), silentMs: 0, restsUntil: 0 };
      store.committer.onCommit = (durationMs, isHeartbeat) => {
        active.silentMs = 0;
        if (!isHeartbeat) this.meters.commits.observe(durationMs);
      };
      this.active = active;
      this.isStandby = false;
      this.regainDatabase();
      this.events.record('activated', `Process ${process.pid} is active, in the epoch ${store.epoch}`);
      this.happenings.forgetLinks();
      this.history.resume();
      this.sampler.since = Date.now();
      const stored = store.mark<Alert[]>(ALERTS_MARK) ?? [];
      if (!this.ownsAlerts) this.alerts.adopt(stored);
      this.ownsAlerts = true;
      if (stored.length + this.alerts.list().length > 0) store.committer.mark(ALERTS_MARK, this.alerts.list());
      void this.flush(store);
    });
  }

  /** The counts of the step that was under way wait in memory for the next activation. */
  deactivated(): void {
    this.safely(() => {
      const { active } = this;
      this.latest = undefined;
      this.active = undefined;
      if (active) this.history.endStep(active.watched, active.ages);
    });
  }

  became(state: 'standby' | 'no-database', cause: string): void {
    if (state === 'no-database') {
      if (!this.loss) this.events.record('database-lost', `The node has no database: ${cause}`);
      this.loss = { since: this.loss?.since ?? Date.now(), cause };
      return;
    }
    this.regainDatabase();
    if (!this.isStandby) this.events.record('standby', `Process ${process.pid} is the standby: ${cause}`);
    this.isStandby = true;
    this.ownsAlerts = false;
    this.alerts.keepOnly('database');
  }

  /** For a clean stop, while the store is still open. */
  async finish(store: Store): Promise<void> {
    this.deactivated();
    this.events.record('stopped', `Process ${process.pid} has stopped`);
    const done = Promise.all([this.flush(store), this.announcer.webhook.drained()]);
    await Promise.race([done, sleep(FAREWELL_MS, undefined, { ref: false })]);
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.announcer.webhook.configure(undefined);
  }

  private check(): void {
    const { node, settings, active } = this;
    const now = Date.now();
    // Spans go by a clock that is never set, or setting the other back would hold alerts and surveys for as long.
    const steady = performance.now();
    const verdicts = [checks.checkDatabase(node, this.loss ?? this.silence(now), now, settings)];
    if (!this.isStandby) {
      const tls = this.certificates.status();
      this.happenings.seeCertificates(tls);
      verdicts.push(checks.checkCertificates(node, tls, now, settings), checks.checkDisk(node, this.disk, settings));
    }
    const surveys = active !== undefined && steady >= active.restsUntil;
    if (surveys) this.safely(() => verdicts.push(...this.checkActive(active)));
    const changes = verdicts.flatMap((verdict) => this.alerts.judge(verdict, steady, settings.clearAfterMs));
    for (const alert of changes) this.announcer.announce(alert);
    this.readDisk();
    if (!active) return;
    const { broker } = active.watched;
    if (changes.length > 0) broker.store.committer.mark(ALERTS_MARK, this.alerts.list());
    this.announcer.sendMessages(broker);
    for (const { records } of [this.events, this.history]) records.flushIfDue(broker.store);
    active.ages.refresh(broker.store).catch((error: unknown) => this.fail(error));
    if (!surveys || (this.latest?.readings.queues.length ?? 0) <= MANY_QUEUES) return;
    active.restsUntil = steady + Math.min(REST_FACTOR * (performance.now() - steady), REST_MS_MAX);
  }

  private checkActive({ watched, ages }: Active): Verdict[] {
    const { settings } = this;
    this.latest = this.sampler.take(watched, ages);
    const { readings } = this.latest;
    if (this.history.isDue(readings.at, settings.historyStepMs)) this.history.endStep(watched, ages);
    this.happenings.seeLinks(readings.links);
    this.faults.advance(this.meters.faults.take(), performance.now(), settings.faultWindowMs);
    return [
      ...checks.checkFaults(watched.broker, this.faults, settings),
      checks.checkLinks(readings, settings, (time) => this.announcer.sentSince(time)),
      checks.checkConnectors(readings, watched.connectors.status(), settings),
      checks.checkQueues(readings, settings),
      checks.checkStorage(watched.broker, this.storageBytesMax, settings),
    ];
  }

  /** A database that hangs is as lost as one that has gone, long before the store gives up on it. */
  private silence(now: number): Monitor['loss'] {
    const { active } = this;
    if (!active) return undefined;
    const { silentMs } = active;
    active.silentMs += this.settings.checkEveryMs;
    return silentMs < SILENCE_MS_MIN ? undefined : { since: now - silentMs, cause: 'it does not answer' };
  }

  private regainDatabase(): void {
    const { loss } = this;
    this.loss = undefined;
    if (loss) this.events.record('database-back', `The database is back after ${Date.now() - loss.since} ms`);
  }

  private readDisk(): void {
    if (this.dataFolder === undefined || this.isReadingDisk) return;
    this.isReadingDisk = true;
    readDisk(this.dataFolder)
      .then((disk) => {
        this.disk = disk;
      })
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        this.isReadingDisk = false;
      });
  }

  private flush(store: Store): Promise<unknown> {
    return Promise.all([this.events.records.flush(store), this.history.records.flush(store)]);
  }

  private safely(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error);
    }
  }

  private fail(error: unknown): void {
    this.failures++;
    this.log.warn({ err: error }, 'a check of the monitor failed');
  }
}

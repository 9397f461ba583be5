import { hash } from 'node:crypto';
import type { Logger } from 'pino';
import type { Broker } from '../../broker/index.ts';
import type { FlowDefinition, TriggerDefinition } from '../../directory/index.ts';
import { addressKey, attempt, Refusal } from '../../message/index.ts';
import { type Impulse, startFlow } from './impulse.ts';
import { Schedule } from './schedule.ts';

const MARK = 'flow-schedule ';
/** The clock is read this often, so that a correction of it and room in a queue are noticed. */
const SLEEP_MAX_MS = 1000;
/** With `missed: skip`, a time that is older than this is left out. */
const LATE_MS_MAX = 60_000;
const STOP_WAIT_MS = 5000;

interface Timetable {
  readonly flow: FlowDefinition;
  readonly trigger: TriggerDefinition;
  readonly schedule: Schedule;
  dueMs: number;
}

/** Starts flows by the clock and with the node. A start and the time that it serves are recorded in one commit. */
export class Triggers {
  private readonly broker: Broker;
  private readonly log: Logger;
  /** By the name of the mark that says up to when each has been served. */
  private timetables = new Map<string, Timetable>();
  private flows: readonly FlowDefinition[] | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.log = log;
  }

  /** The first call is the node's start. */
  configure(flows: Iterable<FlowDefinition>): void {
    const { store } = this.broker;
    const isStart = this.flows === undefined;
    const before = this.timetables;
    const served = isStart ? store.marksUnder<number>(MARK) : new Map<string, number>();
    this.flows = [...flows].filter(({ triggers }) => triggers);
    this.timetables = new Map();
    for (const flow of this.flows) {
      for (const trigger of flow.triggers ?? []) {
        if (trigger.cron === undefined) continue;
        const name = this.markOf(flow, trigger);
        const schedule = before.get(name)?.schedule ?? new Schedule(trigger);
        const dueMs = before.get(name)?.dueMs ?? schedule.after(served.get(name) ?? this.serve(name, Date.now()));
        this.timetables.set(name, { flow, trigger, schedule, dueMs });
      }
    }
    for (const name of [...before.keys(), ...served.keys()]) {
      if (!this.timetables.has(name)) store.committer.mark(name, null);
    }
    if (isStart) this.announce('start');
    this.tick();
  }

  /** When the flow's next time comes. */
  nextMs(key: string): number | undefined {
    const own = [...this.timetables.values()].filter(({ flow }) => addressKey(flow.address) === key);
    const nextMs = Math.min(...own.map(({ dueMs }) => dueMs));
    return Number.isFinite(nextMs) ? nextMs : undefined;
  }

  /** The node's stop. What a flow has not taken in time waits for the next start. */
  async finish(): Promise<void> {
    this.stop();
    const queues = this.announce('stop').map(({ address }) => this.broker.queue('flow', addressKey(address)));
    const endsAtMs = Date.now() + STOP_WAIT_MS;
    while (queues.some(({ stored }) => stored.messages > 0) && Date.now() < endsAtMs) await this.broker.timers.pause();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timetables = new Map();
  }

  /** A schedule keeps its place while its expression and zone stay, whatever else changes in the flow. */
  private markOf({ address }: FlowDefinition, { cron, zone }: TriggerDefinition): string {
    for (let twin = 0; ; twin++) {
      const name = `${MARK}${addressKey(address)} ${hash('sha256', JSON.stringify([cron, zone, twin])).slice(0, 16)}`;
      if (!this.timetables.has(name)) return name;
    }
  }

  private serve(name: string, upToMs: number): number {
    this.broker.store.committer.mark(name, upToMs);
    return upToMs;
  }

  private tick(): void {
    clearTimeout(this.timer);
    if (this.timetables.size === 0) return;
    const nowMs = Date.now();
    let sleepMs = SLEEP_MAX_MS;
    for (const [name, timetable] of this.timetables) {
      if (timetable.dueMs <= nowMs && this.keep(timetable, nowMs)) {
        timetable.dueMs = timetable.schedule.after(this.serve(name, nowMs));
      }
      if (timetable.dueMs > nowMs) sleepMs = Math.min(sleepMs, timetable.dueMs - nowMs);
    }
    this.timer = setTimeout(() => this.tick(), sleepMs);
  }

  /** Returns whether the times up to now are done with. Those that a flow cannot take stay due. */
  private keep({ flow, trigger, schedule, dueMs }: Timetable, nowMs: number): boolean {
    const maySkip = trigger.missed === 'skip';
    const timeMs = schedule.latest(dueMs, nowMs);
    if (maySkip && nowMs - timeMs > LATE_MS_MAX) return true;
    return !this.start(flow, { ...trigger, cause: 'cron', timeMs }) || maySkip;
  }

  /** Gives the flows that it has started. */
  private announce(cause: 'start' | 'stop'): FlowDefinition[] {
    const started: FlowDefinition[] = [];
    for (const flow of this.flows ?? []) {
      for (const trigger of flow.triggers ?? []) {
        if (trigger.on !== cause) continue;
        const refusal = this.start(flow, { ...trigger, cause, timeMs: Date.now() });
        if (refusal) this.log.warn({ flow: flow.address, cause: refusal.message }, `a flow misses the node's ${cause}`);
        else started.push(flow);
      }
    }
    return started;
  }

  private start(flow: FlowDefinition, impulse: Impulse): Refusal | undefined {
    const result = attempt(() => startFlow(this.broker, flow, impulse));
    return result instanceof Refusal ? result : undefined;
  }
}

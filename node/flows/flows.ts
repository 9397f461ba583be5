import type { Logger } from 'pino';
import type { Broker } from '../broker/index.ts';
import type { FlowDefinition } from '../directory/index.ts';
import { causeOf } from '../notation/index.ts';
import type { Tally } from './exit.ts';
import { Rules } from './rules.ts';
import type { Runner } from './runner.ts';
import { Triggers } from './triggers/index.ts';
import { Versions } from './versions.ts';

const RESTART_MS = 5000;

/** Loaded with the first flow, as the steps and their schemas take 10 MB. */
let engine: typeof import('./runner.ts') | undefined;

/** Keeps a runner at work for each flow of the directory, for one activation. */
export class Flows {
  readonly versions: Versions;
  readonly triggers: Triggers;
  readonly tallies = new Map<string, Tally>();
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly runners = new Map<string, Runner>();
  private known: ReadonlyMap<string, FlowDefinition> | undefined;
  private isStopped = false;

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.log = log;
    this.versions = new Versions(broker.store);
    this.triggers = new Triggers(broker, log);
  }

  /** To be called after each change of the directory. */
  configure(): void {
    const { router, directory } = this.broker;
    const { flows } = directory.entries;
    const changed = [...flows].filter(([key, flow]) => this.known?.get(key) !== flow);
    this.versions.keepOnly(flows);
    if (this.isStopped || (changed.length === 0 && flows.size === this.known?.size)) return;
    this.known = new Map(flows);
    for (const key of this.tallies.keys()) {
      if (flows.has(key)) continue;
      this.runners.get(key)?.stop();
      this.runners.delete(key);
      this.tallies.delete(key);
    }
    for (const [key, flow] of changed)
      if (this.versions.record(key, flow) || !this.runners.has(key)) this.start(key, flow);
    const rules = new Rules(flows);
    router.interceptor = rules.isEmpty ? undefined : rules;
    this.triggers.configure(flows.values());
  }

  stop(): void {
    this.isStopped = true;
    this.triggers.stop();
    for (const runner of this.runners.values()) runner.stop();
  }

  private start(key: string, flow: FlowDefinition): void {
    const tally = this.tallies.get(key) ?? { taken: 0, sent: 0, dropped: 0, failed: 0 };
    this.tallies.set(key, tally);
    if (!engine) return void this.startWhenLoaded(key, flow, tally);
    this.runners.get(key)?.stop();
    tally.hindrance = undefined;
    const runner: Runner = new engine.Runner(this.broker, flow, tally, (error) => {
      runner.stop();
      tally.hindrance = `it cannot run: ${causeOf(error)}`;
      this.log.error({ flow: flow.address, cause: causeOf(error) }, 'a flow cannot run; its messages wait');
      this.broker.timers.after(RESTART_MS, () => {
        if (!this.isStopped && this.runners.get(key) === runner) this.start(key, flow);
      });
    });
    this.runners.set(key, runner);
  }

  private async startWhenLoaded(key: string, flow: FlowDefinition, tally: Tally): Promise<void> {
    try {
      engine = await import('./runner.ts');
    } catch (error) {
      tally.hindrance = `it cannot run: ${causeOf(error)}`;
      return;
    }
    if (!this.isStopped && this.known?.get(key) === flow) this.start(key, flow);
  }
}

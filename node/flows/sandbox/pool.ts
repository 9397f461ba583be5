import { type Death, SandboxProcess } from './process.ts';

/** A process that has been lent for this long no longer counts towards the width. */
const STUCK_MS = 150;
const IDLE_MS_MAX = 60_000;

export interface PoolSettings {
  /** Processes that work side by side while none is stuck. */
  readonly width: number;
  readonly processesMax: number;
  readonly niceness: number;
}

interface Waiter {
  readonly session: number;
  readonly resolve: (lent: SandboxProcess | Death) => void;
}

/** Lends processes in the order of asking. They are started on demand, and end when they have long been idle. */
export class Pool {
  private readonly settings: PoolSettings;
  private readonly all = new Set<SandboxProcess>();
  private readonly idleSince = new Map<SandboxProcess, number>();
  private readonly lentSince = new Map<SandboxProcess, number>();
  private readonly waiters: Waiter[] = [];
  private growing: NodeJS.Timeout | undefined;

  constructor(settings: PoolSettings) {
    this.settings = settings;
    setInterval(() => this.shrink(), IDLE_MS_MAX).unref();
  }

  /** Gives a death if no process can be started. */
  borrow(session: number): Promise<SandboxProcess | Death> {
    return new Promise((resolve) => {
      this.waiters.push({ session, resolve });
      this.serve();
    });
  }

  giveBack(process: SandboxProcess): void {
    this.lentSince.delete(process);
    if (process.isUsable) {
      process.hold(false);
      this.idleSince.set(process, performance.now());
    }
    this.serve();
  }

  /** Starts a second process ahead, so that no flow waits for a start when another gets stuck. */
  keepSpare(): void {
    if (this.all.size < 2) this.start();
  }

  forget(session: number): void {
    for (const process of this.all) process.forget(session);
  }

  private serve(): void {
    while (this.idleSince.size > 0 && this.waiters.length > 0) {
      const { session, resolve } = this.waiters.shift() as Waiter;
      // The one that was used last is warm, and lets the others grow idle.
      const idle = [...this.idleSince.keys()];
      const process = idle.findLast((candidate) => candidate.has(session)) ?? (idle.at(-1) as SandboxProcess);
      this.idleSince.delete(process);
      this.lentSince.set(process, performance.now());
      process.hold(true);
      resolve(process);
    }
    if (this.waiters.length > 0) this.grow();
  }

  private grow(): void {
    const { width, processesMax } = this.settings;
    const stuck = [...this.lentSince.values()].filter((since) => performance.now() - since > STUCK_MS).length;
    const wanted = Math.min(processesMax, width + stuck, this.lentSince.size + this.waiters.length);
    for (let count = this.all.size; count < wanted; count++) this.start();
    this.growing ??= setTimeout(() => {
      this.growing = undefined;
      this.serve();
    }, STUCK_MS / 3);
  }

  private start(): void {
    const fail = (death: Death): void => this.waiters.shift()?.resolve(death);
    try {
      const process = new SandboxProcess(this.settings.niceness, () => {
        for (const collection of [this.all, this.idleSince, this.lentSince]) collection.delete(process);
      });
      this.all.add(process);
      void process.started.then((death) => (death ? fail(death) : this.giveBack(process)));
    } catch (error) {
      // `fork` throws when the machine is short of memory.
      fail({ kind: 'died', overrun: undefined, cause: (error as Error).message });
    }
  }

  private shrink(): void {
    for (const [process, since] of this.idleSince) {
      if (performance.now() - since < IDLE_MS_MAX) continue;
      this.idleSince.delete(process);
      process.stop();
    }
  }
}

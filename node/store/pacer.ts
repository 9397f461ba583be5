/** Acknowledgements that nobody awaits wait this long for a commit to join, so that they never delay a send. */
const LAZY_MS = 5;
/** A sender that streams without waiting gets fewer and fuller commits, which cost it and the node less. */
const PATIENT_MS = 1;

/** Decides when the open batch is worth a commit. */
export class Pacer {
  /** Whether someone waits for the open batch. */
  wanted = false;
  /** While set, what is recorded may wait a moment for company. */
  patient = false;
  /** While set, what is recorded waits as an acknowledgement does. */
  lazy = false;
  private readonly start: () => void;
  /** Batches closed so far, which tells a timer whether its batch is still the open one. */
  private closed = 0;
  private hasChanges = false;
  private scheduled = false;
  private lazyTimer: NodeJS.Timeout | undefined;
  private patientTimer: NodeJS.Timeout | undefined;

  /** `start` begins a commit unless one is under way. */
  constructor(start: () => void) {
    this.start = start;
  }

  /** The open batch has its first change. */
  opened(): void {
    this.hasChanges = true;
    if (this.lazyTimer) return;
    const { closed } = this;
    this.lazyTimer = setTimeout(() => {
      this.lazyTimer = undefined;
      if (closed === this.closed) this.request();
      else if (this.hasChanges) this.opened();
    }, LAZY_MS);
  }

  batchClosed(): void {
    this.closed++;
    this.hasChanges = false;
    this.wanted = false;
    clearTimeout(this.patientTimer);
    this.patientTimer = undefined;
  }

  /** All that is recorded in this turn of the event loop will share the commit. */
  request(): void {
    if (this.lazy && this.hasChanges) return;
    if (this.patient) {
      this.patientTimer ??= setTimeout(() => this.request(), PATIENT_MS);
      return;
    }
    this.wanted = true;
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      if (this.wanted) this.start();
    });
  }

  stop(): void {
    clearTimeout(this.lazyTimer);
    clearTimeout(this.patientTimer);
  }
}

/** Acknowledgements that nobody awaits wait this long for a commit to join, so that they never delay a send. */
const LAZY_MS = 5;
/** A link's acknowledgements wait longer: if a crash takes them, the next node skips what comes again. */
const UNHURRIED_MS = 50;
/** A sender that streams without waiting gets fewer and fuller commits, which cost it and the node less. */
const PATIENT_MS = 1;

/**
 * How long what is recorded may wait for company: not at all; a moment; as an acknowledgement does, even if a commit is
 * requested; or as a link's acknowledgement does.
 */
type Urgency = 'prompt' | 'patient' | 'lazy' | 'unhurried';

/** Decides when the open batch is worth a commit. */
export class Pacer {
  /** Whether someone waits for the open batch. */
  wanted = false;
  private urgency: Urgency = 'prompt';
  private readonly start: () => void;
  /** Batches closed so far, which tells a timer whether its batch is still the open one. */
  private closed = 0;
  private hasChanges = false;
  private hasUnhurried = false;
  private unhurriedTimer: NodeJS.Timeout | undefined;
  private scheduled = false;
  private lazyTimer: NodeJS.Timeout | undefined;
  private patientTimer: NodeJS.Timeout | undefined;

  /** `start` begins a commit unless one is under way. */
  constructor(start: () => void) {
    this.start = start;
  }

  /** Gives what `record` records this urgency. */
  during(urgency: Urgency, record: () => void): void {
    const outer = this.urgency;
    this.urgency = urgency;
    try {
      record();
    } finally {
      this.urgency = outer;
    }
  }

  /** Something is recorded in the open batch. */
  changed(): void {
    if (this.hasChanges) return;
    if (this.urgency === 'unhurried') this.waitLong();
    else this.wait();
  }

  batchClosed(): void {
    this.closed++;
    this.hasChanges = false;
    this.hasUnhurried = false;
    this.wanted = false;
    clearTimeout(this.patientTimer);
    this.patientTimer = undefined;
  }

  /** All that is recorded in this turn of the event loop will share the commit. */
  request(): void {
    if (this.urgency === 'lazy' && this.hasChanges) return;
    if (this.urgency === 'patient') {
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
    clearTimeout(this.unhurriedTimer);
  }

  private wait(): void {
    this.hasChanges = true;
    if (this.lazyTimer) return;
    const { closed } = this;
    this.lazyTimer = setTimeout(() => {
      this.lazyTimer = undefined;
      if (closed === this.closed) this.request();
      else if (this.hasChanges) this.wait();
    }, LAZY_MS);
  }

  private waitLong(): void {
    this.hasUnhurried = true;
    this.unhurriedTimer ??= setTimeout(() => {
      this.unhurriedTimer = undefined;
      if (this.hasUnhurried) this.request();
    }, UNHURRIED_MS);
  }
}

/** Commits that take longer, or lie further apart, gain too little from polling to pay for it. */
const QUICK_MS = 0.4;
/** About what a client on the same machine takes to answer a confirmation with its next message. */
const TURNAROUND_MS = 0.15;

/**
 * Keeps the event loop awake while a lone sender waits for each confirmation and the disk is quick. Waking a sleeping
 * process, twice for each message, would take a third of the whole round trip.
 */
export class Poller {
  private startedAt = 0;
  private quickEndAt = Number.NEGATIVE_INFINITY;
  private inLockstep = false;
  private until = 0;
  private polling = false;

  commitStarted(messages: number): void {
    this.startedAt = performance.now();
    this.inLockstep = messages === 1 && this.startedAt - this.quickEndAt < QUICK_MS;
    this.pollUntil(this.inLockstep ? this.startedAt + QUICK_MS : 0);
  }

  commitEnded(): void {
    const now = performance.now();
    const wasQuick = now - this.startedAt < QUICK_MS;
    if (wasQuick) this.quickEndAt = now;
    this.pollUntil(wasQuick && this.inLockstep ? now + TURNAROUND_MS : 0);
  }

  private pollUntil(time: number): void {
    this.until = time;
    if (!this.polling) this.poll();
  }

  private readonly poll = (): void => {
    this.polling = this.until > 0 && performance.now() < this.until;
    if (this.polling) setImmediate(this.poll);
  };
}

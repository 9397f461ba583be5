import type { Attempt } from './kind.ts';

/** The answers that a batch still waits for. */
export interface Awaited {
  left: number;
  readonly resolve: () => void;
}

/** Counts a target's answers, which come one by one and in any order. */
export class Answers {
  /** Set once the target has shown that it takes nothing now. */
  trouble: Error | undefined;
  private readonly attempt: Attempt;
  private unanswered = 0;

  constructor(attempt: Attempt) {
    this.attempt = attempt;
  }

  /** Resolves when `answered` has been called for each of them, unless there is trouble. */
  expect(count: number, send: (batch: Awaited) => void): Promise<void> {
    return new Promise((resolve) => send({ left: count, resolve }));
  }

  sent(): void {
    this.unanswered++;
  }

  /** The attempt ends only after the answers to all that was sent, so that what the target took is not repeated. */
  answered(batch: Awaited, trouble?: Error): void {
    this.unanswered--;
    this.trouble ??= trouble;
    if (!trouble && --batch.left === 0) batch.resolve();
    if (this.trouble && this.unanswered === 0) this.attempt.fail(this.trouble);
  }
}

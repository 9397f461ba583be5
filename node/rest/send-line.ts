import { setImmediate as nextTurn } from 'node:timers/promises';

const BYTES_PER_TURN = 2 ** 20;

interface Waiter {
  readonly bytes: number;
  readonly proceed: () => void;
}

/**
 * Sends that wait for the store, with their bodies still in their sockets. If all went on at once, the bodies would wait
 * in memory instead, and live until a full garbage collection. Nobody waits for another's body, which may come slowly.
 */
export class SendLine {
  private readonly intake: { readonly backlog: Promise<unknown> | undefined };
  private readonly waiters: Waiter[] = [];
  private moving = false;

  constructor(intake: SendLine['intake']) {
    this.intake = intake;
  }

  /** If it returns a promise, the body is not to be read before that resolves. */
  turn(bodyBytes: number = BYTES_PER_TURN): Promise<void> | undefined {
    if (!this.moving && !this.intake.backlog) return undefined;
    return new Promise((proceed) => {
      this.waiters.push({ bytes: bodyBytes, proceed });
      if (!this.moving) void this.move();
    });
  }

  private async move(): Promise<void> {
    this.moving = true;
    while (this.waiters.length > 0) {
      await this.intake.backlog;
      let count = 0;
      for (let bytes = 0; bytes < BYTES_PER_TURN && count < this.waiters.length; count++) {
        bytes += (this.waiters[count] as Waiter).bytes;
      }
      for (const { proceed } of this.waiters.splice(0, count)) proceed();
      await nextTurn();
    }
    this.moving = false;
  }
}

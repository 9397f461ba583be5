import type pg from 'pg';

/** The server ends a writer that stays silent this long, which frees the active lock. */
export const SILENCE_MS_MAX = 10_000;
/** The process gives up earlier, whatever the two clocks' rates. */
export const TENURE_MS = 8000;
/** After this long without an answer, the server is asked what the writer is doing. */
const DOUBT_MS = 4000;
const CHECK_MS = 500;

/** For a row of `pg_stat_activity`: how long the session has waited for its client or for a synchronous standby. */
export const STALLED_MS = `
  CASE WHEN wait_event_type = 'Client' OR wait_event = 'SyncRep'
       THEN (extract(epoch FROM clock_timestamp() - state_change) * 1000)::bigint ELSE 0 END`;

export const NO_STANDBY = 'PostgreSQL is waiting for its synchronous standby';

export interface Stall {
  readonly stalledMs: number;
  readonly awaitsStandby: boolean | null;
}

export async function stallOf(client: pg.Client, pid: number): Promise<Stall | undefined> {
  const { rows } = await client.query<Stall>(
    `SELECT ${STALLED_MS} AS "stalledMs", wait_event = 'SyncRep' AS "awaitsStandby" FROM pg_stat_activity WHERE pid = $1`,
    [pid],
  );
  return rows[0];
}

/**
 * How long this process can be sure that no other is active. It counts from when an answered statement was sent, so it
 * ends before the server frees the lock, also if the process was frozen or is cut off.
 */
export class Tenure {
  private readonly inquire: () => Promise<Stall | undefined>;
  private readonly fail: (error: Error) => void;
  private readonly timer = setInterval(() => this.check(), CHECK_MS).unref();
  private sureAt = performance.now();
  private isInquiring = false;
  private awaitsStandby = false;

  constructor(inquire: Tenure['inquire'], fail: Tenure['fail']) {
    this.inquire = inquire;
    this.fail = fail;
  }

  /** Ends the activation if it is over. A thawed process may read its sockets before its timers run. */
  lasts(): boolean {
    if (performance.now() - this.sureAt < TENURE_MS) return true;
    const silence = `PostgreSQL has not answered for ${TENURE_MS / 1000} s, so another process may be active`;
    this.fail(new Error(this.awaitsStandby ? NO_STANDBY : silence));
    return false;
  }

  /** The writer has answered a statement that was sent at this `performance.now()`. */
  renew(sentAt: number): void {
    this.sureAt = Math.max(this.sureAt, sentAt);
    this.awaitsStandby = false;
  }

  close(): void {
    clearInterval(this.timer);
  }

  /** A slow disk or a long migration keeps the lock, and is no reason to give up. */
  private check(): void {
    const askedAt = performance.now();
    if (!this.lasts() || this.isInquiring || askedAt - this.sureAt < DOUBT_MS) return;
    this.isInquiring = true;
    void this.inquire()
      .catch(() => undefined)
      .then((stall) => {
        this.isInquiring = false;
        if (stall) this.renew(askedAt - stall.stalledMs);
        this.awaitsStandby = stall?.awaitsStandby === true;
      });
  }
}

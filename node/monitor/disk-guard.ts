import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Broker } from '../broker/index.ts';
import { readDisk } from './checks.ts';

/** Room for PostgreSQL's write-ahead log to grow, and for what consumers write as they drain the queues. */
const RESERVE_BYTES = 2 ** 31;
const RESERVE_SHARE_MAX = 1 / 4;
/** Faster than any node fills a disk. It is read again before half of the reserve could be gone. */
const BYTES_PER_MS = 2 ** 20;
const PAUSE_MS = { min: 25, full: 250, max: 1000 };

/** Tells the broker how much of a private cluster's disk is free, for as long as its store lasts. */
export async function guardDisk(
  { capacity, store }: Broker,
  folder: string,
  configuredReserveBytes: number | undefined,
  log: Logger,
): Promise<void> {
  let isOver = false;
  let wasLow = false;
  void store.failed.then(() => {
    isOver = true;
  });
  while (!isOver) {
    // The monitor's own reading reports a failure.
    const disk = await readDisk(folder).catch(() => undefined);
    let pauseMs = PAUSE_MS.max;
    if (disk && !isOver) {
      const { bytes, freeBytes } = disk;
      const reserveBytes = configuredReserveBytes ?? Math.min(RESERVE_BYTES, bytes * RESERVE_SHARE_MAX);
      capacity.seeDisk(freeBytes, reserveBytes);
      const isLow = freeBytes <= reserveBytes;
      if (isLow && !wasLow) log.warn({ cause: capacity.shortage }, 'senders are held back');
      if (wasLow && !isLow) log.info({ freeBytes }, 'the disk has room again');
      wasLow = isLow;
      const safeMs = (freeBytes - reserveBytes / 2) / BYTES_PER_MS;
      pauseMs = safeMs <= 0 ? PAUSE_MS.full : Math.min(Math.max(safeMs, PAUSE_MS.min), PAUSE_MS.max);
    }
    await sleep(pauseMs, undefined, { ref: false });
  }
}

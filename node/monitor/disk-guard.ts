import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Logger } from 'pino';
import type { Broker } from '../broker/index.ts';

/** Room for PostgreSQL's write-ahead log to grow, and for what consumers write as they drain the queues. */
const RESERVE_BYTES = 2 ** 31;
const RESERVE_SHARE_MAX = 1 / 4;
/** Faster than any node fills a disk. It is read again before half of the reserve could be gone. */
const BYTES_PER_MS = 2 ** 20;
const PAUSE_MS = { min: 25, full: 250, max: 1000 };
const SHRINK_PAUSE_MS = 5000;
const SHRINK_BYTES_MIN = 2 ** 24;

export interface Disk {
  readonly bytes: number;
  /** To the node's user. */
  readonly freeBytes: number;
}

/** As `df` has it, the blocks that are reserved for root count as neither used nor free. */
export async function readDisk(folder: string): Promise<Disk> {
  const { blocks, bfree, bavail, bsize } = await statfs(folder);
  return { bytes: (blocks - bfree + bavail) * bsize, freeBytes: bavail * bsize };
}

/** Tells the broker how much of a private cluster's disk is free, for as long as its store lasts. */
export async function guardDisk(
  { capacity, store }: Broker,
  folder: string,
  configuredReserveBytes: number | undefined,
  log: Logger,
): Promise<void> {
  let isOver = false;
  let wasLow = false;
  let isShrinking = false;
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
      if (isLow && !isShrinking) {
        isShrinking = true;
        void store
          .search((client) => shrinkBlobs(client, freeBytes))
          .catch((error: Error) => log.debug({ cause: error.message }, 'the table of large bodies was not shrunk'))
          .then(() => sleep(SHRINK_PAUSE_MS, undefined, { ref: false }))
          .then(() => {
            isShrinking = false;
          });
      }
      const safeMs = (freeBytes - reserveBytes / 2) / BYTES_PER_MS;
      pauseMs = safeMs <= 0 ? PAUSE_MS.full : Math.min(Math.max(safeMs, PAUSE_MS.min), PAUSE_MS.max);
    }
    await sleep(pauseMs, undefined, { ref: false });
  }
}

/**
 * Large bodies share one table, which keeps the space of deleted ones. A plain vacuum returns only an empty end, so
 * the table is written anew if what is left of it fits, with its write-ahead log.
 */
async function shrinkBlobs(client: pg.Client, freeBytes: number): Promise<void> {
  const { rows } = await client.query(
    "SELECT pg_table_size('blobs') AS size, coalesce(sum(octet_length(data)), 0) AS live FROM blobs",
  );
  const { size, live } = rows[0];
  if (size - live < Math.max(SHRINK_BYTES_MIN, live / 8)) return;
  await client.query("SET lock_timeout = '100ms'");
  await client.query(4 * live < freeBytes ? 'VACUUM FULL blobs' : 'VACUUM blobs');
}

import type pg from 'pg';
import { addressKey, ByteWriter, type Label } from '../message/index.ts';
import { storable } from './channel.ts';
import { EventReader } from './events.ts';
import { PeriodTables } from './periods.ts';

const DAY_MS = 86_400_000;
/** Longer than any that a subscriber can cause, and short enough for the index whatever a neighbour sends. */
const TERM_LENGTH_MAX = 600;
/** Counters and sequence numbers are indexed in blocks of this many. */
export const JOURNAL_BLOCK = 4096;

/** Keeps each message's envelope and fate after its body has gone. */
export class Journal {
  private readonly tables = new PeriodTables('journal', DAY_MS);
  private readonly keepMs: number;

  constructor(keepMs: number) {
    this.keepMs = keepMs;
  }

  load(client: pg.Client): Promise<void> {
    return this.tables.load(client);
  }

  /** Part of a checkpoint: the log's events since the previous one become a row. */
  async write(client: pg.Client, events: Buffer): Promise<void> {
    const { terms, started, ended, kept } = summarise(events);
    if (terms.length === 0) return;
    await client.query(`INSERT INTO ${await this.tables.tableFor(client, ended)} VALUES ($1, $2, $3, $4)`, [
      new Date(started),
      new Date(ended),
      terms,
      kept,
    ]);
  }

  async dropOld(client: pg.Client, epoch: string): Promise<void> {
    await this.tables.dropBefore(client, epoch, Date.now() - this.keepMs);
  }
}

/**
 * A put is found by its id, sender, recipient or type, and names the sequence number that finds its fate. Marks are not
 * kept, as they hold the directory's secrets.
 */
function summarise(events: Buffer): { terms: string[]; started: number; ended: number; kept: Buffer } {
  const idBlocks = new Map<Label, Set<number>>();
  const recipients = new Set<string>();
  const seqBlocks = new Set<number>();
  let started = 0;
  let ended = 0;
  const reader = new EventReader();
  const kept = new ByteWriter(events.length);
  let keptTo = 0;
  for (const event of reader.read(events)) {
    if (event.kind === 'mark' || event.kind === 'audit') {
      kept.raw(events, keptTo, reader.start);
      keptTo = reader.end;
    } else if (event.kind === 'time') {
      started ||= event.at;
      ended = event.at;
    } else if (event.kind === 'put' || event.kind === 'drop') {
      recipients.add(event.to);
      const block = Math.floor(event.counter / JOURNAL_BLOCK);
      if (!idBlocks.get(event.label)?.add(block)) idBlocks.set(event.label, new Set([block]));
    } else if (event.kind === 'remove' || event.kind === 'attempt') {
      seqBlocks.add(Math.floor(event.seq / JOURNAL_BLOCK));
    }
  }
  const terms = new Set([...seqBlocks].map((block) => `seq ${block}`));
  for (const list of recipients) for (const address of list.split(/[,;=]/)) terms.add(`to ${addressKey(address)}`);
  for (const [{ fields }, blocks] of idBlocks) {
    terms.add(`from ${addressKey(fields.from)}`);
    if (fields.type !== undefined) terms.add(`type ${fields.type}`);
    for (const block of blocks) terms.add(`id ${fields.origin} ${block}`);
  }
  kept.raw(events, keptTo, events.length);
  return {
    kept: kept.view(),
    terms: [...terms].map((term) => storable(term.slice(0, TERM_LENGTH_MAX))),
    started,
    ended,
  };
}

import type pg from 'pg';
import { Backlog } from './backlog.ts';
import type { OpenBlock } from './block.ts';
import { formerJournal } from './conversion.ts';
import { Forwarded, type ForwardedPage, type ForwardedQuery } from './forwarded.ts';
import { Interval } from './interval.ts';
import { Readers } from './readers.ts';
import { type JournalRule, Retention } from './retention.ts';
import { type JournalPage, type JournalQuery, Search } from './search.ts';
import { Shelf } from './shelf.ts';
import { type MessageId, type Stay, Stays } from './stays.ts';
import { Tables } from './tables.ts';

/** Keeps each message's envelope and fate after its body has gone. */
export class Journal {
  /** Takes what commits, and what recovery replays. */
  current: Interval;
  /** The current interval, or the one before it while a checkpoint writes that. */
  private unwritten: Interval;
  private readonly retention: Retention;
  private readonly backlog: Backlog;
  private readonly tables: Tables;
  /** Apart, so that slow searches do not hold up a trace. */
  private readonly lookups: Readers;
  private readonly searches: Readers;

  constructor(database: pg.ClientConfig, keepMs: number, rules: readonly JournalRule[] = []) {
    this.retention = new Retention(keepMs, rules);
    this.backlog = new Backlog(this.retention);
    this.tables = new Tables(this.retention, this.backlog);
    this.lookups = new Readers(database);
    this.searches = new Readers(database);
    this.current = new Interval(this.retention);
    this.unwritten = this.current;
  }

  /** To be called in a transaction. */
  async load(client: pg.Client): Promise<void> {
    await this.tables.load(client);
    for await (const interval of formerJournal(client, this.retention)) await this.write(client, interval);
  }

  /** A checkpoint begins. */
  cut(): void {
    this.current.next = new Interval(this.retention);
    this.current = this.current.next;
  }

  /** Part of the checkpoint's transaction. */
  async write(client: pg.Client, interval: Interval = this.unwritten): Promise<void> {
    for (const [rule, blocks] of interval.blocks) {
      for (const block of blocks) await this.tables.write(client, rule, block);
    }
  }

  /** The checkpoint has committed. */
  async tidy(client: pg.Client, epoch: string): Promise<void> {
    this.unwritten = this.current;
    await this.tables.dropOld(client, epoch);
  }

  /** Memory is read last, so the answer agrees with the queues as they are when it is given. */
  async lookUp(...ids: MessageId[]): Promise<Stay[]> {
    if (ids.length === 0) return [];
    const stays = new Stays(ids);
    const first = await this.lookups.read(async (client) => {
      const { unwritten } = this;
      for await (const block of (await Shelf.open(client, this.backlog)).withIds(ids)) stays.take(block);
      return unwritten;
    });
    for (const block of blocksFrom(first)) stays.take(block);
    return stays.all();
  }

  search(query: JournalQuery): Promise<JournalPage> {
    return this.searches.read(async (client) => {
      const { unwritten } = this;
      return new Search(await Shelf.open(client, this.backlog), () => blocksFrom(unwritten), query).page();
    });
  }

  forwarded(query: ForwardedQuery): Promise<ForwardedPage> {
    return this.searches.read(async (client) => {
      const { unwritten } = this;
      return new Forwarded(query).page(await Shelf.open(client, this.backlog), () => blocksFrom(unwritten));
    });
  }

  close(): void {
    this.lookups.close();
    this.searches.close();
  }
}

function blocksFrom(interval: Interval | undefined): OpenBlock[] {
  return interval ? [...[...interval.blocks.values()].flat(), ...blocksFrom(interval.next)] : [];
}

import type pg from 'pg';
import { ByteWriter, type Content } from '../../message/index.ts';
import { TABLES_PER_TURN } from '../candidates.ts';
import type { Reclaimer } from '../checkpoints/reclaimer.ts';
import { fenced } from '../database/channel.ts';
import { readStored } from './contents.ts';
import type { Gathering, Order } from './gathering.ts';
import { compareMarks, type Pin } from './pin.ts';
import { withoutRepeats } from './repeats.ts';
import { type Archived, HEAD_COLUMNS, type Home, Run, type RunRow } from './run.ts';
import { RUN_MESSAGES_MAX, RunBuilder } from './run-builder.ts';
import { lookUp } from './scan.ts';
import { Shelves } from './shelves.ts';

/** Contents pass through memory on their way to a shelf, one run's at a time. */
const SHELVED_RUN_BYTES_MAX = 2 ** 23;
/** A finished segment stays as it is if archived bodies take this share of its table: 1.3 bytes for one of 500. */
const DENSE_SHARE = 0.82;
/** Slow traffic leaves a small run at each checkpoint. This many are joined without waiting for their segment's end. */
const RUNS_JOINED = 512;
const EXPIRED_RUNS_PER_TURN = 256;

/** A message from a file. The bytes of its blob come with it. */
export interface Restored {
  readonly pin: Pin;
  readonly content: Content;
  readonly blob: Buffer | undefined;
}

/** Writes the archive's runs, and returns their space. All of it runs on the checkpoints' connection. */
export class Keeper {
  private readonly epoch: string;
  private readonly reclaimer: Reclaimer;
  private readonly order: Order;
  private readonly shelves = new Shelves();
  /** Segments whose density is still to be judged, with about how many runs each has. */
  private readonly unjudged = new Map<number, number>();
  /** No run expires earlier. */
  private expiresMs = 0;

  constructor(epoch: string, reclaimer: Reclaimer, order: Order) {
    this.order = order;
    this.epoch = epoch;
    this.reclaimer = reclaimer;
  }

  async load(client: pg.Client): Promise<void> {
    await this.shelves.load(client);
    const { rows } = await client.query('SELECT segment, count(*), max(id) FROM archive_runs GROUP BY 1 ORDER BY 1');
    for (const { segment, count, max } of rows) {
      if (segment !== null) this.unjudged.set(segment, count);
      this.order.nextNumber = Math.max(this.order.nextNumber, max + 1);
    }
  }

  /** Part of a checkpoint, before blobs are swept. The contents stay where their commits wrote them. */
  async write(client: pg.Client, { runs, pins }: Gathering): Promise<void> {
    for (const { segment, run } of runs) for (const part of run.parted()) await this.insertInLog(client, segment, part);
    const areAlike = (left: Pin, right: Pin): boolean =>
      left.keepMs === right.keepMs && left.segment === right.segment && !left.blob === !right.blob;
    for (const group of groupsOf(await withoutRepeats(client, pins), areAlike)) {
      for (const run of runsOf(group, Number.POSITIVE_INFINITY)) {
        const { segment, blob } = run[0] as Pin;
        if (blob) await this.shelveLarge(client, segment, run);
        else await this.insertInLog(client, segment, RunBuilder.of(run));
      }
    }
  }

  /** Called after a checkpoint that ended in the segment `current`. */
  async tidy(client: pg.Client, current: number): Promise<void> {
    if (this.expiresMs <= Date.now()) await this.expire(client);
    await this.shelves.dropOld(client, this.epoch);
    const due = [...this.unjudged].filter(([segment, runs]) => segment < current || runs >= RUNS_JOINED);
    for (const [segment] of due.slice(-TABLES_PER_TURN)) {
      const { rows } = await client.query(
        `SELECT count(*), sum(bytes * (1 - cardinality(gone)::float / messages)) / pg_table_size(to_regclass('log_${segment}')) AS share
         FROM archive_runs WHERE segment = ${segment}`,
      );
      const [{ count, share }] = rows;
      const staysPut = count === 0 || (segment < current && count < RUNS_JOINED && share >= DENSE_SHARE);
      if (staysPut || count <= RUNS_JOINED) this.unjudged.delete(segment);
      else this.unjudged.set(segment, count - RUNS_JOINED);
      if (staysPut) continue;
      await fenced(client, this.epoch, () => this.shelveRuns(client, segment));
      this.reclaimer.review(segment);
      return;
    }
  }

  /** Stores those that the archive lacks, in one transaction, and returns how many. */
  async restore(client: pg.Client, messages: readonly Restored[]): Promise<number> {
    const fresh = new Map<Pin, Restored>();
    await fenced(client, this.epoch, async () => {
      const pins = messages.map(({ pin }) => pin);
      const ids = new Set((await lookUp(client, pins)).keys());
      for (const message of messages) {
        const { pin, content } = message;
        if (ids.size === ids.add(pin.id).size) continue;
        pin.number = this.order.nextNumber++;
        pin.size = content.sections.length;
        pin.describe(content);
        fresh.set(pin, message);
      }
      for (const run of runsOf([...fresh.keys()], SHELVED_RUN_BYTES_MAX)) {
        const restored = run.map((pin) => fresh.get(pin) as Restored);
        const stored = restored.map(({ content }) => storedForm(content));
        const home = await this.shelve(client, run, stored);
        for (const { pin, blob } of restored) if (blob) await this.shelves.putBlob(client, home, pin.blob, blob);
      }
    });
    return fresh.size;
  }

  private async shelveLarge(client: pg.Client, segment: number, pins: readonly Pin[]): Promise<void> {
    const source = { id: 0, segment, shelf: null };
    const places = pins.map(({ offset, size }) => ({ home: source, offset, size }));
    const home = await this.shelve(client, pins, await readStored(client, places));
    const blobs = pins.map(({ blob }) => blob);
    await this.shelves.copyBlobs(client, home, blobs);
  }

  /** Takes a segment's oldest runs out of the log, and joins those of one keep. */
  private async shelveRuns(client: pg.Client, segment: number): Promise<void> {
    const { rows } = await client.query<RunRow>(
      `DELETE FROM archive_runs WHERE id = ANY (ARRAY(SELECT id FROM archive_runs WHERE segment = $1 ORDER BY id LIMIT $2))
       RETURNING ${HEAD_COLUMNS}, records`,
      [segment, RUNS_JOINED],
    );
    const now = Date.now();
    const messages = rows.flatMap((row) => new Run(row).messagesAt()).filter(({ at, keepMs }) => at + keepMs > now);
    for (const group of groupsOf<Archived>(messages, (left, right) => left.keepMs === right.keepMs)) {
      for (const run of runsOf(group, SHELVED_RUN_BYTES_MAX))
        await this.shelve(client, run, await readStored(client, run));
    }
  }

  private async shelve(client: pg.Client, pins: readonly Pin[], stored: readonly Buffer[]): Promise<Home> {
    const home = {
      id: this.order.nextNumber++,
      segment: null,
      shelf: await this.shelves.shelfFor(client, expiryOf(pins)),
    };
    await this.shelves.putContents(client, home, pins, stored);
    await this.insert(client, home, RunBuilder.of(pins));
    return home;
  }

  private async insertInLog(client: pg.Client, segment: number, run: RunBuilder): Promise<void> {
    await this.insert(client, { id: this.order.nextNumber++, segment, shelf: null }, run);
    this.unjudged.set(segment, (this.unjudged.get(segment) ?? 0) + 1);
  }

  private async insert(client: pg.Client, home: Home, run: RunBuilder): Promise<void> {
    await run.insert(client, home);
    this.expiresMs = Math.min(this.expiresMs, run.expiresMs);
  }

  /** The lower bound keeps the index scans off deleted rows, which another's open transaction makes stay. */
  private async expire(client: pg.Client): Promise<void> {
    await fenced(client, this.epoch, async () => {
      const { rows } = await client.query<{ segment: number | null; expires_ms: number }>(
        `DELETE FROM archive_runs WHERE id = ANY (ARRAY(
           SELECT id FROM archive_runs WHERE expires_ms BETWEEN $1 AND $2 ORDER BY expires_ms LIMIT $3))
         RETURNING segment, expires_ms`,
        [this.expiresMs, Date.now(), EXPIRED_RUNS_PER_TURN],
      );
      for (const { segment } of rows) {
        if (segment === null) continue;
        this.unjudged.set(segment, (this.unjudged.get(segment) ?? 1) - 1);
        this.reclaimer.review(segment);
      }
      const reached = Math.max(this.expiresMs, ...rows.map((row) => row.expires_ms));
      const next = await client.query('SELECT min(expires_ms) FROM archive_runs WHERE expires_ms >= $1', [reached]);
      this.expiresMs = next.rows[0].min ?? Number.POSITIVE_INFINITY;
    });
  }
}

function expiryOf(pins: readonly Pin[]): number {
  return pins.reduce((latest, { at, keepMs }) => Math.max(latest, at + keepMs), 0);
}

function storedForm(content: Content): Buffer {
  const out = new ByteWriter(content.sections.length + 64);
  content.store(out);
  return out.view();
}

/** There are few groups, and neighbours mostly share one. */
function groupsOf<Item extends Pin>(pins: readonly Item[], areAlike: (left: Item, right: Item) => boolean): Item[][] {
  const groups: Item[][] = [];
  let group: Item[] | undefined;
  for (const pin of pins) {
    if (!group || !areAlike(group[0] as Item, pin)) group = groups.find(([first]) => areAlike(first as Item, pin));
    if (group) group.push(pin);
    else groups.push([pin]);
  }
  return groups;
}

function* runsOf<Item extends Pin>(pins: Item[], bytesMax: number): Iterable<Item[]> {
  pins.sort(compareMarks);
  for (let start = 0, end = 0; start < pins.length; start = end) {
    for (let bytes = 0; end < pins.length && end - start < RUN_MESSAGES_MAX && bytes < bytesMax; end++) {
      bytes += (pins[end] as Pin).size;
    }
    const run = pins.slice(start, end);
    const rare = RunBuilder.of(run).rarePlaces();
    yield run.filter((_, place) => !rare.has(place));
    if (rare.size > 0) yield run.filter((_, place) => rare.has(place));
  }
}

import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { anyCase, type Store } from '../store/index.ts';
import type { Alert } from './alerts.ts';
import { Records, within } from './records.ts';

const HOUR_MS = 3_600_000;
const WEEK_MS = 168 * HOUR_MS;
const EVENTS_PER_HOUR_MAX = 3000;
const TEXT_LENGTH_MAX = 4000;

export interface LoggedEvent {
  /** Later events have greater ids, as texts. */
  readonly id: string;
  readonly at: Date;
  readonly kind: string;
  /** The key of the address concerned. */
  readonly address: string;
  readonly text: string;
  readonly alert?: Alert | undefined;
}

export interface EventQuery {
  /** Only events about these branches, by their keys. */
  readonly branches?: readonly string[] | undefined;
  /** A kind, or its first words: `link` finds `link-up` and `link-down`. */
  readonly kind?: string | undefined;
  /** A part of the kind, the address or the text, in any case. */
  readonly search?: string | undefined;
  readonly since?: Date | undefined;
  readonly until?: Date | undefined;
  /** The id of the last event of the page before. */
  readonly before?: string | undefined;
  readonly limit: number;
}

/** What has happened to the node. The store's notes commit with their cause, and are read from where they are. */
export class EventLog {
  readonly records: Records<LoggedEvent>;
  private readonly node: string;
  private readonly suffix = randomBytes(4).toString('hex');
  private count = 0;
  private hour = 0;
  private readonly countsThisHour = new Map<string, number>();

  constructor(nodeKey: string, keepMs: () => number, log: Logger) {
    this.node = nodeKey;
    this.records = new Records({
      prefix: 'events',
      periodMs: WEEK_MS,
      keepMs,
      log,
      alsoPrune: (client, before) => client.query('DELETE FROM notes WHERE at < $1', [before]),
    });
  }

  record(kind: string, text: string, address: string = this.node, alert?: Alert): void {
    const at = new Date();
    const hour = Math.floor(at.getTime() / HOUR_MS);
    if (hour !== this.hour) this.countsThisHour.clear();
    this.hour = hour;
    const count = (this.countsThisHour.get(kind) ?? 0) + 1;
    this.countsThisHour.set(kind, count);
    if (count <= EVENTS_PER_HOUR_MAX) {
      const id = `${at.getTime()}-${(this.count++).toString(16).padStart(8, '0')}${this.suffix}`;
      this.records.add([{ id, at, kind, address, text: text.slice(0, TEXT_LENGTH_MAX), alert }]);
    } else if (count === EVENTS_PER_HOUR_MAX + 1) {
      this.record('events-omitted', `This hour has had ${EVENTS_PER_HOUR_MAX} events "${kind}"; no more are logged`);
    }
  }

  /** Newest first. */
  async read(
    store: Store,
    { branches, kind, search, since, until, before, limit }: EventQuery,
  ): Promise<LoggedEvent[]> {
    const from = Math.max(since?.getTime() ?? 0, this.records.keptSince);
    const rows = await this.records.read<LoggedEvent>(
      store,
      from,
      (kept) =>
        `SELECT * FROM (
           ${kept}
           UNION ALL
           SELECT (round(extract(epoch FROM at) * 1000) || '-' || left(md5(kind || text), 16)) COLLATE "C",
                  at, kind, $1::text, text, NULL
           FROM notes
         ) event
         WHERE at >= $2 AND ($3::timestamptz IS NULL OR at < $3) AND ($4::text IS NULL OR id < $4)
           AND ($5::text IS NULL OR starts_with(kind || '-', $5 || '-'))
           AND ($6::text IS NULL OR concat_ws(' ', kind, address, text) ~ $6)
           AND ($7::text IS NULL OR address ~ $7)
         ORDER BY id DESC LIMIT $8`,
      [this.node, new Date(from), until, before, kind, search && anyCase(search), branches && within(branches), limit],
    );
    return rows.map((row) => ({ ...row, alert: row.alert ?? undefined }));
  }
}

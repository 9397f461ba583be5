import type pg from 'pg';
import { selectBytes } from '../database/copy.ts';
import type { MessageId } from '../journal/index.ts';
import { type Conditions, matching } from './conditions.ts';
import { compareMarks, type Mark } from './pin.ts';
import { type Archived, Field, HEAD_COLUMNS, Run, type RunRow } from './run.ts';
import { idTerm, mayHaveId, term } from './terms.ts';

/** One step reads at most this many runs. */
const STEP_RUNS = 256;
/** Statistics do not see how large the terms are, so the planner would rather unpack them all than use their index. */
export const BEGIN = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off';

export interface Step {
  /** In the order asked for. */
  readonly found: Archived[];
  /** Where the next step starts; nothing after the last. */
  readonly next: Mark | undefined;
  /** The records that later steps may have to read. */
  readonly remaining: number;
}

interface Listed extends Mark {
  readonly id: number;
  readonly messages: number;
  readonly remaining: number;
}

/**
 * The next messages after `after`, among about `breadth` records. Runs overlap in time, so a step ends before the first
 * run that it has not read.
 */
export async function step(
  client: pg.Client,
  conditions: Conditions,
  after: Mark | undefined,
  breadth: number,
): Promise<Step> {
  const sign = conditions.newestFirst ? -1 : 1;
  const start = after ?? { at: sign > 0 ? conditions.sinceMs : conditions.untilMs, number: 0 };
  const isAhead = (mark: Mark): boolean => sign * compareMarks(mark, start) > 0;
  await client.query(BEGIN);
  const listed = await list(client, conditions, start);
  let messages = 0;
  const unread = listed.find((run) => {
    if (!isAhead(run)) return false;
    messages += run.messages;
    return messages - run.messages >= breadth || (run === listed.at(-1) && run.remaining > run.messages);
  });
  const ids = listed.slice(0, unread && listed.indexOf(unread)).map(({ id }) => id);
  const runs = await readRuns(client, ids);
  await client.query('COMMIT');
  const next = unread && { at: unread.at, number: unread.number - sign };
  const found = runs
    .flatMap((run) => matching(run, conditions))
    .filter((message) => isAhead(message) && (!next || sign * compareMarks(message, next) <= 0))
    .sort((left, right) => sign * compareMarks(left, right));
  return { found, next, remaining: unread?.remaining ?? 0 };
}

/** Those of the messages that the archive holds now, by their ids. To be called in a transaction. */
export async function lookUp(client: pg.Client, wanted: readonly MessageId[]): Promise<Map<string, Archived>> {
  const counters = new Set(wanted.map(({ counter }) => counter));
  const terms = new Set(wanted.map(({ origin, counter }) => idTerm(origin, counter)));
  await client.query('SET LOCAL enable_seqscan = off');
  const listed = await client.query('SELECT id FROM archive_runs WHERE terms && $1', [[...terms]]);
  const held = new Map<string, Archived>();
  for (let at = 0; at < listed.rows.length; at += STEP_RUNS) {
    const ids = listed.rows.slice(at, at + STEP_RUNS).map(({ id }) => id);
    const runs = await readRuns(client, ids);
    for (const run of runs) {
      for (const message of run.messagesAt(run.where(Field.counter, (counter) => counters.has(counter)))) {
        const other = held.get(message.id);
        const givesWay = other && (doubtOf(message) - doubtOf(other) || compareMarks(message, other)) > 0;
        if (message.at + message.keepMs > Date.now() && !givesWay) held.set(message.id, message);
      }
    }
  }
  await client.query('RESET enable_seqscan');
  return held;
}

/** Of two under one id, that from a file has borrowed it, else that on another node's word, else the later. */
function doubtOf({ isRestored, label }: Archived): number {
  return isRestored ? 2 : Number(label.fields.voucher !== undefined);
}

/** All runs that reach over `start`, and the nearest beyond it, each with the mark of its near end. */
async function list(client: pg.Client, conditions: Conditions, start: Mark): Promise<Listed[]> {
  const { from, to, type, id, branches, messageHashes, correlationHashes, newestFirst } = conditions;
  const [near, far, beyond, order] = newestFirst ? ['last', 'first', '<', 'DESC'] : ['first', 'last', '>', 'ASC'];
  const terms = [
    from !== undefined && term('from', from),
    to !== undefined && term('to', to),
    type !== undefined && term('type', type),
    id !== undefined && idTerm(id.origin, id.counter),
  ].filter(Boolean);
  const filters = [messageHashes, correlationHashes].map((hashes) => (hashes ? `AND ${mayHaveId(hashes)}` : ''));
  const { rows } = await client.query<Listed>(
    `WITH termed AS MATERIALIZED (
       SELECT id, messages, first_ms, first_number, last_ms, last_number, expires_ms, ids FROM archive_runs
       WHERE ($1::text[] IS NULL OR terms @> $1) AND ($2::text[] IS NULL OR terms && $2)
     ), wanted AS (
       SELECT id, messages, ${near}_ms AS at, ${near}_number AS number,
              (sum(messages) OVER (ORDER BY ${near}_ms ${order}, ${near}_number ${order}
                                   ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING))::bigint AS remaining
       FROM termed
       WHERE (${far}_ms, ${far}_number) ${beyond} ($3, $4) AND last_ms >= $5 AND first_ms < $6 AND expires_ms > $7
         ${filters.join(' ')}
     )
     SELECT * FROM wanted WHERE NOT (at, number) ${beyond} ($3, $4)
     UNION ALL (SELECT * FROM wanted WHERE (at, number) ${beyond} ($3, $4)
                ORDER BY at ${order}, number ${order} LIMIT ${STEP_RUNS})
     ORDER BY at ${order}, number ${order}`,
    [
      terms.length > 0 ? terms : null,
      branches?.flatMap((branch) => [term('from', branch), term('to', branch)]),
      start.at,
      start.number,
      conditions.sinceMs,
      conditions.untilMs,
      Date.now(),
    ],
  );
  return rows;
}

/** The records travel as bytes, which spares both sides the hex encoding. */
async function readRuns(client: pg.Client, ids: readonly number[]): Promise<Run[]> {
  if (ids.length === 0) return [];
  const source = `FROM archive_runs WHERE id IN (${ids}) ORDER BY id`;
  const { rows } = await client.query<RunRow>(`SELECT ${HEAD_COLUMNS} ${source}`);
  const records = await selectBytes(client, `SELECT records ${source}`);
  return rows.map((row, place) => new Run({ ...row, records: records[place] as Buffer }));
}

import type pg from 'pg';
import { addressKey } from '../../message/index.ts';
import { branchesOf, compareMarks, type Mark, type Pin } from './pin.ts';
import { type Archived, Field, RUN_COLUMNS, Run, type RunRow } from './run.ts';
import { idTerm, mayHaveId, term } from './terms.ts';

/** One step reads about this many records, in at most this many runs. */
const STEP_MESSAGES = 16_384;
const STEP_RUNS = 256;
/** Statistics do not see how large the terms are, so the planner would rather unpack them all than use their index. */
const BEGIN = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off';

/** Every condition that is given must hold. */
export interface Conditions {
  /** Keys of addresses or branches. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  /** The sender or some recipient must lie in one of these. */
  readonly branches?: readonly string[] | undefined;
  readonly type?: string | undefined;
  readonly id?: { readonly origin: string; readonly counter: number } | undefined;
  /** The id must have one of these hashes. Others may share them. */
  readonly messageHashes?: readonly number[] | undefined;
  readonly correlationHashes?: readonly number[] | undefined;
  readonly sinceMs: number;
  /** Not included. */
  readonly untilMs: number;
  readonly newestFirst: boolean;
}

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

/** The next messages after `after`. Runs overlap in time, so a step ends before the first run that it has not read. */
export async function step(client: pg.Client, conditions: Conditions, after: Mark | undefined): Promise<Step> {
  const sign = conditions.newestFirst ? -1 : 1;
  const start = after ?? { at: sign > 0 ? conditions.sinceMs : conditions.untilMs, number: 0 };
  const isAhead = (mark: Mark): boolean => sign * compareMarks(mark, start) > 0;
  await client.query(BEGIN);
  const listed = await list(client, conditions, start);
  let messages = 0;
  const unread = listed.find((run) => {
    if (!isAhead(run)) return false;
    messages += run.messages;
    return messages - run.messages >= STEP_MESSAGES || (run === listed.at(-1) && run.remaining > run.messages);
  });
  const ids = listed.slice(0, unread && listed.indexOf(unread)).map(({ id }) => id);
  const { rows } = await client.query<RunRow>(`SELECT ${RUN_COLUMNS} FROM archive_runs WHERE id = ANY ($1)`, [ids]);
  await client.query('COMMIT');
  const next = unread && { at: unread.at, number: unread.number - sign };
  const found = rows
    .flatMap((row) => matching(new Run(row), conditions))
    .filter((message) => isAhead(message) && (!next || sign * compareMarks(message, next) <= 0))
    .sort((left, right) => sign * compareMarks(left, right));
  return { found, next, remaining: unread?.remaining ?? 0 };
}

/** Those of the pins' messages that the archive holds now, by their ids. */
export async function lookUp(client: pg.Client, pins: readonly Pin[]): Promise<Map<string, Archived>> {
  const counters = new Set(pins.map(({ counter }) => counter));
  const terms = new Set(pins.map(({ label, counter }) => idTerm(label.fields.origin, counter)));
  await client.query('SET LOCAL enable_seqscan = off');
  const listed = await client.query('SELECT id FROM archive_runs WHERE terms && $1', [[...terms]]);
  const held = new Map<string, Archived>();
  for (let at = 0; at < listed.rows.length; at += STEP_RUNS) {
    const ids = listed.rows.slice(at, at + STEP_RUNS).map(({ id }) => id);
    const { rows } = await client.query<RunRow>(`SELECT ${RUN_COLUMNS} FROM archive_runs WHERE id = ANY ($1)`, [ids]);
    for (const run of rows.map((row) => new Run(row))) {
      for (const message of run.select((place) => counters.has(run.value(place, Field.counter)))) {
        if (message.at + message.keepMs > Date.now()) held.set(message.id, message);
      }
    }
  }
  await client.query('RESET enable_seqscan');
  return held;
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

function matching(run: Run, conditions: Conditions): Archived[] {
  const { from, to, type, id, branches, messageHashes, correlationHashes, sinceMs, untilMs } = conditions;
  const lies = (key: string, wanted: readonly string[]): boolean =>
    branchesOf(key).some((branch) => wanted.includes(branch));
  const sender = (number: number): string => addressKey(run.label(number).fields.from);
  /** Judges each label or list of recipients once. */
  const byNumber = (field: number, judge: (number: number) => boolean): ((place: number) => boolean) => {
    const verdicts = new Map<number, boolean>();
    return (place) => {
      const number = run.value(place, field);
      return verdicts.get(number) ?? (verdicts.set(number, judge(number)).get(number) as boolean);
    };
  };
  const tests: ((place: number) => boolean)[] = [];
  if (id) {
    tests.push((place) => run.value(place, Field.counter) === id.counter);
    tests.push(byNumber(Field.label, (number) => run.label(number).fields.origin === id.origin));
  }
  if (messageHashes) tests.push((place) => messageHashes.includes(run.value(place, Field.messageHash)));
  if (correlationHashes) tests.push((place) => correlationHashes.includes(run.value(place, Field.correlationHash)));
  if (from !== undefined) tests.push(byNumber(Field.label, (number) => lies(sender(number), [from])));
  if (to !== undefined)
    tests.push(byNumber(Field.recipients, (number) => run.recipients(number).keys.some((key) => lies(key, [to]))));
  if (type !== undefined) tests.push(byNumber(Field.label, (number) => run.label(number).fields.type === type));
  if (branches) {
    const isSent = byNumber(Field.label, (number) => lies(sender(number), branches));
    // Or a search by recipient would tell one recipient who the others were.
    const isReceived = byNumber(Field.recipients, (number) =>
      run.recipients(number).keys.some((key) => lies(key, branches) && (to === undefined || lies(key, [to]))),
    );
    tests.push((place) => isSent(place) || isReceived(place));
  }
  const now = Date.now();
  return run.select((place) => {
    for (const test of tests) if (!test(place)) return false;
    const at = run.value(place, Field.at);
    return at >= sinceMs && at < untilMs && at + run.value(place, Field.keepMs) > now;
  });
}

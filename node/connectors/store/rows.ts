import type pg from 'pg';
import { addressKey } from '../../message/index.ts';
import { selectBytes } from '../../store/index.ts';

/** What a row is taken to weigh besides its head and body. */
const ROW_BYTES = 200;
const DUE_ROWS_MAX = 500;
const DUE_BYTES_MAX = 2 ** 22;

/** A stored message without its body. */
export interface StoredHead {
  /** The address of the subscriber that stored it. */
  readonly owner: string;
  readonly systemId: string;
  readonly requestId: string;
  readonly contentType: string | undefined;
  readonly contentEncoding: string | undefined;
  readonly headers: readonly (readonly [name: string, text: string])[];
}

export interface Stored {
  readonly head: StoredHead;
  readonly body: Buffer;
}

export interface Terms {
  readonly key: Buffer;
  readonly dueMs: number;
  readonly queue: string | undefined;
}

export interface Due {
  readonly id: number;
  readonly queue: string | null;
  /** Left out if it has no queue to go to. */
  readonly stored: Stored | undefined;
}

/** Bytes that a subscriber has in the store, or by which those grow. */
export interface Share {
  /** The key of its address. */
  readonly owner: string;
  readonly bytes: number;
}

export async function shares(client: pg.Client): Promise<Share[]> {
  return (await client.query('SELECT owner, sum(bytes)::bigint AS bytes FROM stored_messages GROUP BY owner')).rows;
}

/** Replaces the message that has the key, unless that is due to be sent. */
export async function put(client: pg.Client, { key, dueMs, queue }: Terms, { head, body }: Stored): Promise<Share[]> {
  const owner = addressKey(head.owner);
  const json = JSON.stringify(head);
  const bytes = ROW_BYTES + Buffer.byteLength(json) + body.length;
  const { rows } = await client.query({
    name: 'free a stored message key',
    text: `WITH due AS (UPDATE stored_messages SET key = NULL WHERE key = $1 AND due_ms <= $2)
           DELETE FROM stored_messages WHERE key = $1 AND due_ms > $2 RETURNING owner, -bytes AS bytes`,
    values: [key, Date.now()],
  });
  await client.query({
    name: 'store a message',
    text: `INSERT INTO stored_messages (key, owner, due_ms, queue, bytes, head, body)
           VALUES ($1, $2, $3, $4, $5, $6, $7)`,
    values: [key, owner, dueMs, queue, bytes, json, body],
  });
  return [...rows, { owner, bytes }];
}

export async function find(client: pg.Client, key: Buffer): Promise<(Stored & { readonly id: number }) | undefined> {
  const { rows } = await client.query({
    name: 'find a stored message',
    text: 'SELECT id, head FROM stored_messages WHERE key = $1 AND due_ms > $2',
    values: [key, Date.now()],
  });
  if (!rows[0]) return undefined;
  const [body] = await bodiesOf(client, [rows[0].id]);
  return { id: rows[0].id, head: JSON.parse(rows[0].head), body: body as Buffer };
}

export async function remove(client: pg.Client, ids: readonly number[]): Promise<Share[]> {
  const text = 'DELETE FROM stored_messages WHERE id = ANY ($1) RETURNING owner, -bytes AS bytes';
  return (await client.query(text, [ids])).rows;
}

/** Returns whether the owner has any. */
export async function makeDue(client: pg.Client, owner: string): Promise<boolean> {
  const text = `WITH due AS (UPDATE stored_messages SET due_ms = $2 WHERE owner = $1 AND due_ms > $2)
                SELECT FROM stored_messages WHERE owner = $1 LIMIT 1`;
  return (await client.query(text, [owner, Date.now()])).rowCount === 1;
}

/** The first batch of those that are due, in the order of their times and then of their arrival. */
export async function firstDue(
  client: pg.Client,
  exceptQueues: readonly string[],
  anyQueueFor: readonly string[],
): Promise<Due[]> {
  const { rows } = await client.query<Omit<Due, 'stored'> & { head: string }>(
    `SELECT id, queue, CASE WHEN queue IS NOT NULL THEN head END AS head
     FROM (SELECT *, sum(bytes) OVER (ORDER BY due_ms, id) - bytes AS ahead
           FROM (SELECT id, due_ms, queue, bytes, head FROM stored_messages
                 WHERE due_ms <= $1 AND (queue IS NULL OR queue <> ALL ($2) OR owner = ANY ($3))
                 ORDER BY due_ms, id LIMIT ${DUE_ROWS_MAX}) first) summed
     WHERE ahead < ${DUE_BYTES_MAX} ORDER BY due_ms, id`,
    [Date.now(), exceptQueues, anyQueueFor],
  );
  const ids = rows.flatMap(({ id, queue }) => (queue === null ? [] : id));
  const bodies = ids.length > 0 ? await bodiesOf(client, ids) : [];
  return rows.map(({ id, queue, head }) => ({
    id,
    queue,
    stored: queue === null ? undefined : { head: JSON.parse(head), body: bodies.shift() as Buffer },
  }));
}

export async function nextDueMs(client: pg.Client, afterMs: number): Promise<number> {
  const { rows } = await client.query('SELECT min(due_ms) AS ms FROM stored_messages WHERE due_ms > $1', [afterMs]);
  return rows[0].ms ?? Number.POSITIVE_INFINITY;
}

/** In the order of the ids, whatever an administrator has done to the rows since those were read. */
async function bodiesOf(client: pg.Client, ids: readonly number[]): Promise<Buffer[]> {
  const listed = `unnest(ARRAY[${ids}]::bigint[]) WITH ORDINALITY AS listed (id, place)`;
  const bodies = await selectBytes(client, `SELECT body FROM ${listed} JOIN stored_messages USING (id) ORDER BY place`);
  if (bodies.length < ids.length) throw new Error('A stored message was deleted while the node was reading it');
  return bodies;
}

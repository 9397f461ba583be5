import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { type Lane, readHistory } from './history.ts';

const EXAMPLES_MAX = 10;
const UNSEEN = '-';

export type Breach = 'lost' | 'duplicated' | 'reordered' | 'corrupted' | 'invented' | 'refused' | 'unconfirmed';

export interface Counts {
  confirmed: number;
  resent: number;
  /** Messages, each counted once. */
  received: number;
  redelivered: number;
  /** Redeliveries that the node owed, as the client had never tried to acknowledge the message. */
  owed: number;
  /** Deliveries whose acknowledgement the node confirmed. */
  acknowledged: number;
}

export interface Verdict {
  readonly breaches: Partial<Record<Breach, { count: number; readonly examples: string[] }>>;
  readonly subscribers: Record<string, Counts>;
}

/** By a message's number. */
interface SentLane extends Lane {
  readonly checksums: number[];
  readonly attempts: number[];
  readonly confirmed: boolean[];
}

/** One entry of a message in the recipient's queue, as far as the recipient can tell. */
interface Copy {
  /** A checksum of its `stmq_id`, since millions of the texts would not fit in memory. */
  readonly id: number;
  /** Where it was last delivered. */
  connection: number;
  /** One that was only `tried` may or may not have been stored. */
  acknowledgement: 'none' | 'tried' | 'confirmed';
  readonly earlier: Copy | undefined;
}

/** What one recipient has had of a lane: the newest copy of each message. */
interface Arrivals {
  readonly copies: Map<number, Copy>;
  highest: number;
}

/** Judges the histories of a run that has ended with empty queues. It knows nothing of the node but its promises. */
export async function check(folder: string): Promise<Verdict> {
  const judge = new Judge(JSON.parse(readFileSync(join(folder, 'lanes.json'), 'utf8')));
  const files = readdirSync(folder);
  const having = (ending: string): string[] =>
    files.filter((file) => file.endsWith(ending)).map((file) => file.slice(0, -ending.length));
  for (const sender of having('.sent')) {
    await readHistory(join(folder, `${sender}.sent`), (words) => judge.sent(sender, words));
  }
  if (judge.lanes.every(({ attempts }) => attempts.length === 0)) throw new Error('The histories hold no message');
  judge.findUnconfirmed();
  const readers = having('.received');
  for (const recipient of new Set([...readers, ...judge.lanes.flatMap(({ recipients }) => recipients)])) {
    const inbox = new Inbox(judge, recipient);
    if (readers.includes(recipient)) {
      await readHistory(join(folder, `${recipient}.received`), (words) => inbox.record(words));
    }
    inbox.findLost();
  }
  return judge.verdict;
}

class Judge {
  readonly verdict: Verdict = { breaches: {}, subscribers: {} };
  readonly lanes: readonly SentLane[];

  constructor(lanes: readonly Lane[]) {
    this.lanes = lanes.map((lane) => ({ ...lane, checksums: [], attempts: [], confirmed: [] }));
  }

  countsOf(address: string): Counts {
    this.verdict.subscribers[address] ??= {
      confirmed: 0,
      resent: 0,
      received: 0,
      redelivered: 0,
      owed: 0,
      acknowledged: 0,
    };
    return this.verdict.subscribers[address];
  }

  report(kind: Breach, example: string): void {
    this.verdict.breaches[kind] ??= { count: 0, examples: [] };
    const found = this.verdict.breaches[kind];
    if (found.count++ < EXAMPLES_MAX) found.examples.push(example);
  }

  name(lane: SentLane, number: number): string {
    return `${lane.from} > ${lane.to} at ${lane.priority} #${number}`;
  }

  sent(sender: string, words: readonly string[]): void {
    const [kind, lane, number] = [words[0], this.lanes[Number(words[1])], Number(words[2])];
    if (kind === 'refused') this.report('refused', `${sender}: ${words.slice(1).join(' ')}`);
    else if (kind === 'sent' && lane) {
      if (lane.attempts[number]) this.countsOf(sender).resent++;
      lane.checksums[number] = Number(words[3]);
      lane.attempts[number] = (lane.attempts[number] ?? 0) + 1;
      lane.confirmed[number] ??= false;
    } else if (kind === 'confirmed' && lane?.attempts[number]) {
      if (!lane.confirmed[number]) this.countsOf(sender).confirmed++;
      lane.confirmed[number] = true;
    } else throw new Error(`${sender} has a record that makes no sense: ${words.join(' ')}`);
  }

  findUnconfirmed(): void {
    for (const lane of this.lanes) {
      lane.confirmed.forEach((confirmed, number) => {
        if (!confirmed) this.report('unconfirmed', this.name(lane, number));
      });
    }
  }
}

class Inbox {
  private readonly judge: Judge;
  private readonly recipient: string;
  private readonly counts: Counts;
  private readonly arrivals = new Map<SentLane, Arrivals>();
  private connection = 0;
  private deliveries: (Copy | undefined)[] = [];
  /** How many of those the client has tried to acknowledge. */
  private tried = 0;

  constructor(judge: Judge, recipient: string) {
    this.judge = judge;
    this.recipient = recipient;
    this.counts = judge.countsOf(recipient);
    for (const lane of judge.lanes) {
      if (lane.recipients.includes(recipient)) this.arrivals.set(lane, { copies: new Map(), highest: -1 });
    }
  }

  record(words: readonly string[]): void {
    if (words[0] === 'got') this.deliveries.push(this.got(words));
    else if (words[0] === 'connected') [this.connection, this.deliveries, this.tried] = [this.connection + 1, [], 0];
    else if (words[0] === 'acknowledging') this.acknowledging();
    else if (words[0] === 'acknowledged' && Number(words[1]) < this.tried) {
      const copy = this.deliveries[Number(words[1])];
      if (copy) copy.acknowledgement = 'confirmed';
      this.counts.acknowledged++;
    } else throw new Error(`${this.recipient} has a record that makes no sense: ${words.join(' ')}`);
  }

  findLost(): void {
    for (const [lane, { copies }] of this.arrivals) {
      lane.confirmed.forEach((confirmed, number) => {
        const had = copiesOf(copies.get(number));
        if (!confirmed || had.some(({ acknowledgement }) => acknowledgement !== 'none')) return;
        this.report('lost', lane, number, had.length > 0 ? 'was not acknowledged, and never came again' : 'never came');
      });
    }
  }

  private acknowledging(): void {
    for (const copy of this.deliveries.slice(this.tried)) {
      if (copy?.acknowledgement === 'none') copy.acknowledgement = 'tried';
    }
    this.tried = this.deliveries.length;
  }

  private got(words: readonly string[]): Copy | undefined {
    const [, laneId, numberText, checksum, from, id = UNSEEN, mark] = words;
    const [lane, number] = [this.judge.lanes[Number(laneId)], Number(numberText)];
    const arrivals = lane && this.arrivals.get(lane);
    if (!arrivals || !lane.attempts[number]) {
      this.judge.report('invented', `${this.recipient} ${words.join(' ')}, which nobody sent to it`);
      return undefined;
    }
    if (Number(checksum) !== lane.checksums[number]) this.report('corrupted', lane, number, 'has another body');
    if (from !== lane.from) this.report('corrupted', lane, number, `names ${from} as its sender`);

    const copies = copiesOf(arrivals.copies.get(number));
    // A terminal sees no id, so any copy that it has not had on this connection may be the one that has come again.
    const digest = crc32(id);
    const known = copies.find((copy) => (id === UNSEEN ? copy.connection !== this.connection : copy.id === digest));
    if (known) return this.repeated(known, lane, number, mark);

    if (copies.length === 0) {
      if (number < arrivals.highest) this.report('reordered', lane, number, `came after #${arrivals.highest}`);
      arrivals.highest = Math.max(arrivals.highest, number);
      this.counts.received++;
    } else if (lane.deduplicated || copies.length >= (lane.attempts[number] as number)) {
      this.report('duplicated', lane, number, `entered the queue again, as ${id}`);
    }
    const copy: Copy = { id: digest, connection: this.connection, acknowledgement: 'none', earlier: copies[0] };
    arrivals.copies.set(number, copy);
    return copy;
  }

  /** The clients give nothing back, so the mark excuses a repeat only of what a lost connection left unsettled. */
  private repeated(copy: Copy, lane: SentLane, number: number, mark: string | undefined): Copy {
    if (copy.acknowledgement === 'confirmed')
      this.report('duplicated', lane, number, 'came after its confirmed acknowledgement');
    else if (copy.connection === this.connection) this.report('duplicated', lane, number, 'came twice on a connection');
    else if (mark === 'first') this.report('duplicated', lane, number, 'came again unmarked');
    else {
      this.counts.redelivered++;
      if (copy.acknowledgement === 'none') this.counts.owed++;
    }
    copy.connection = this.connection;
    return copy;
  }

  private report(kind: Breach, lane: SentLane, number: number, what: string): void {
    const where = `at ${this.recipient}, connection ${this.connection}`;
    this.judge.report(kind, `${this.judge.name(lane, number)} ${what} (${where})`);
  }
}

/** Newest first. */
function copiesOf(newest: Copy | undefined): Copy[] {
  return newest ? [newest, ...copiesOf(newest.earlier)] : [];
}

import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Dice } from '../dice.ts';
import type { Protocol, WeightedLane } from '../layout.ts';

const FLUSH_LENGTH = 2 ** 16;
const FILLER_LENGTH_MAX = 1000;
/** One message in this many has a body over 1 MiB, which is stored apart from its queue. */
const LARGE_ONE_IN = 20_000;
const LETTERS = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789'];

const fillerDice = new Dice('filler');
const FILLER = Array.from({ length: 2 ** 16 }, () => fillerDice.pick(LETTERS)).join('');

/** What a client is told. CoreClients.java gets the same as JSON. */
export interface Assignment {
  readonly address: string;
  readonly protocol: Protocol;
  readonly password: string;
  /** Connects only when the composing has stopped. */
  readonly sleeps: boolean;
  readonly seed: string;
  /** Where its histories go; checker/history.ts gives their format. */
  readonly folder: string;
  /** Messages a second. What an outage has held up is made good afterwards. */
  readonly rate: number;
  readonly lanes: readonly WeightedLane[];
  /** One for each process of its node. */
  readonly sendPorts: readonly number[];
  readonly receivePorts: readonly number[];
}

export interface Progress {
  /** By sender, or for several together. */
  readonly confirmations: Readonly<Record<string, number>>;
  readonly deliveries: number;
  /** Whether the composing has stopped, and nothing is unconfirmed. */
  readonly finished: boolean;
}

export interface Outgoing {
  readonly lane: WeightedLane;
  /** The lane and the number, with which the body starts. Also the duplicate id. */
  readonly key: string;
  readonly body: string;
}

class History {
  private readonly file: string;
  private unwritten = '';

  constructor(file: string) {
    this.file = file;
    writeFileSync(file, '');
  }

  flush(): void {
    appendFileSync(this.file, this.unwritten);
    this.unwritten = '';
  }

  protected write(line: string): void {
    this.unwritten += `${line}\n`;
    if (this.unwritten.length > FLUSH_LENGTH) this.flush();
  }
}

/** Makes up a sender's messages, and keeps each until it is confirmed. */
export class Outbox extends History {
  /** Oldest first. */
  readonly unconfirmed = new Set<Outgoing>();
  confirmations = 0;
  composing = true;
  private readonly rate: number;
  private readonly dice: Dice;
  private readonly choices: readonly { readonly lane: WeightedLane; next: number }[];
  private readonly started = performance.now();

  constructor({ folder, address, seed, rate, lanes }: Assignment) {
    super(join(folder, `${address}.sent`));
    this.rate = rate;
    this.dice = new Dice(`${seed} ${address}`);
    this.choices = lanes.flatMap((lane) => Array(lane.weight).fill({ lane, next: 0 }));
  }

  /** The next message, if one is due and fewer than `window` are unconfirmed. */
  compose(window: number): Outgoing | undefined {
    const due = (this.rate * (performance.now() - this.started)) / 1000;
    const { size } = this.unconfirmed;
    if (!this.composing || size >= window || this.confirmations + size >= due) return undefined;
    const choice = this.dice.pick(this.choices);
    const key = `${choice.lane.id} ${choice.next++}`;
    const at = this.dice.below(FILLER.length);
    const large = this.dice.below(LARGE_ONE_IN) === 0 ? FILLER.repeat(17) : '';
    const body = `${key} ${FILLER.slice(at, at + this.dice.below(FILLER_LENGTH_MAX))}${large}`;
    const message = { lane: choice.lane, key, body };
    this.unconfirmed.add(message);
    return message;
  }

  sending({ key, body }: Outgoing): void {
    this.write(`sent ${key} ${crc32(body)}`);
  }

  confirmed(message: Outgoing): void {
    if (this.unconfirmed.delete(message)) this.confirmations++;
    this.write(`confirmed ${message.key}`);
  }

  refused({ key }: Outgoing, cause: string): void {
    this.write(`refused ${key} ${JSON.stringify(cause)}`);
  }
}

export class Inbox extends History {
  deliveries = 0;
  private place = 0;

  constructor({ folder, address }: Pick<Assignment, 'folder' | 'address'>) {
    super(join(folder, `${address}.received`));
  }

  connected(): void {
    this.place = 0;
    this.write('connected');
  }

  /** Returns the delivery's place on its connection. */
  got(body: string, from: string, marks?: { readonly id: string; readonly again: boolean }): number {
    const key = /^\d+ \d+/.exec(body)?.[0] ?? '? ?';
    this.write(`got ${key} ${crc32(body)} ${from} ${marks ? `${marks.id} ${marks.again ? 'again' : 'first'}` : '- -'}`);
    this.deliveries++;
    return this.place++;
  }

  /** To be called before any acknowledgement is sent. It covers all that the connection has brought. */
  acknowledging(): void {
    this.write('acknowledging');
  }

  acknowledged(place: number): void {
    this.write(`acknowledged ${place}`);
  }
}

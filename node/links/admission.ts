import { type Arrival, Intake, NOTICE, readLabel, type SizeLimits } from '../broker/index.ts';
import { addressKey, ELEMENTS_MAX, type LabelFields, namesIn, PRIORITIES } from '../message/index.ts';
import type { Neighbour } from './neighbour.ts';

/** Whatever one node has confirmed, the next must take, whichever limits it sets for its own subscribers. */
export const LINK_SIZE_LIMITS: SizeLimits = {
  headBytesMax: 2 ** 20,
  bodyBytesMax: 2 ** 31,
  elementsMax: 2 * ELEMENTS_MAX,
};

const IDS_PER_LOOKUP = 500;

export interface Forwarded {
  readonly seq: number;
  readonly counter: number;
  readonly expiresAt: number;
  readonly label: string;
  readonly to: string;
}

interface Waiting {
  readonly message: Forwarded;
  readonly step: (hasPassed: boolean) => void;
}

/** Takes each message of one connection once, and in order: its position commits with it. */
export class Admission {
  readonly intake: Intake;
  /** Set while messages wait for the journal. No more should be read until it resolves. */
  checking: Promise<void> | undefined;
  private readonly neighbour: Neighbour;
  private readonly fail: (error: unknown) => void;
  private readonly waiting: Waiting[] = [];

  constructor(neighbour: Neighbour, fail: (error: unknown) => void) {
    this.neighbour = neighbour;
    this.fail = fail;
    this.intake = new Intake(neighbour.broker.store);
  }

  /** One that `mayHavePassed` is skipped if it has come this way before. Throws a refusal for what no node would send. */
  admit(arrival: Arrival, message: Forwarded, mayHavePassed: boolean, onCommit: () => void): void {
    const { relay, taken, broker } = this.neighbour;
    const { seq, counter, label, to } = message;
    const { content } = arrival.draft;
    const keys = relay.check(label, counter, to);
    content.expiresAt = message.expiresAt;
    const step = (hasPassed: boolean): void =>
      this.intake.push({
        arrivals: [arrival],
        keys,
        run: (lookup) => {
          if (taken.advance(Math.min(content.priority, PRIORITIES - 1), seq) && !hasPassed)
            relay.accept(label, counter, to, content, lookup);
          broker.store.committer.afterCommit(onCommit);
        },
      });
    if (!mayHavePassed && !this.checking) step(false);
    else {
      this.waiting.push({ message, step });
      this.checking ??= this.check();
    }
  }

  private async check(): Promise<void> {
    // Lets the rest of the socket's read queue up, so that one lookup serves it all.
    await undefined;
    while (this.waiting.length > 0) {
      const some = this.waiting.splice(0, IDS_PER_LOOKUP);
      const passed = await this.havePassed(some.map(({ message }) => message)).catch((error: unknown) => {
        this.intake.cancel();
        this.fail(error);
      });
      for (const [place, { step }] of some.entries()) step(passed?.[place] ?? false);
    }
    this.checking = undefined;
  }

  /** A restored node on their way has forgotten that it passed them on, and has given them new numbers. */
  private async havePassed(messages: readonly Forwarded[]): Promise<boolean[]> {
    const { store, directory, router } = this.neighbour.broker;
    const copies = messages.map(({ label, counter, to }) => ({ ...readLabel(label).fields, counter, to }));
    const stays = await store.journal.lookUp(...copies.filter(({ resent }) => resent));
    const known = new Set(stays.flatMap(({ label, counter, to }) => waysOf(label, counter, label.path, to)));
    // One id may cross a link twice, for different recipients.
    return copies.map((copy) => {
      if (!copy.resent) return false;
      const { copies, topics, failures } = router.plan(copy.to, NOTICE);
      const path = [...copy.path, directory.node.text];
      const ways = [...copies, ...topics, ...failures].flatMap(({ to }) => waysOf(copy, copy.counter, path, to));
      return ways.some((way) => known.has(way));
    });
  }
}

function waysOf({ origin, round }: LabelFields, counter: number, path: readonly string[], to: string): string[] {
  return namesIn(to).map((name) => [origin, counter, round, ...path, addressKey(name)].join(' '));
}

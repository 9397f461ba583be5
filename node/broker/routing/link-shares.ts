import type { Directory } from '../../directory/index.ts';
import { type Address, broadcastBranch } from '../../message/index.ts';
import type { Queue } from '../queues/queue.ts';
import type { Circumstances } from './outlook.ts';
import type { PlannedCopy, Recipient } from './plan.ts';
import { writeSections } from './sections.ts';

interface LinkShare {
  readonly queue: Queue;
  readonly test: string | undefined;
  readonly isBarred: boolean;
  readonly byVia: Map<string | undefined, Address[]>;
}

/** Gathers a plan's recipients behind each link, so that a message crosses the link once for all of them. */
export class LinkShares {
  /** Whether another node may take one of them for a group. */
  mayMeetGroup = false;
  private readonly directory: Directory;
  private readonly given: Circumstances;
  private readonly shares = new Map<string, LinkShare>();

  constructor(directory: Directory, given: Circumstances) {
    this.directory = directory;
    this.given = given;
  }

  add(queue: Queue, { address, via, by }: Recipient): void {
    const { given, directory } = this;
    const isBarred = by === 'name' && given.barsReturn === true && queue.name === given.arrivedBy;
    const test = given.test === '' && directory.statesOf(queue.name).test ? queue.name : given.test;
    // A legacy node reads no sections.
    const name = `${queue.name} ${isBarred} ${queue.isLastHop ? via : ''}`;
    const share = this.shares.get(name) ?? { queue, test, isBarred, byVia: new Map() };
    this.shares.set(name, share);
    if (!share.byVia.get(via)?.push(address)) share.byVia.set(via, [address]);
    this.mayMeetGroup ||= broadcastBranch(address) === undefined;
  }

  *copies(): Iterable<PlannedCopy> {
    for (const { byVia, ...share } of this.shares.values()) {
      const [via] = share.queue.isLastHop ? byVia.keys() : [];
      const sections = [...byVia].map(([own, recipients]) => ({ via: own === via ? undefined : own, recipients }));
      for (const to of writeSections(sections)) yield { ...share, to, via };
    }
  }
}

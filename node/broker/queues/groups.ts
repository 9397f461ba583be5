import { hash } from 'node:crypto';
import { type Content, readGroup } from '../../message/index.ts';
import type { Entry, Lane } from '../../store/index.ts';
import type { Consumer } from './consumer.ts';

/** Beyond this many in one queue, the group that has been idle longest loses its consumer. */
const GROUPS_MAX = 65_536;
const ID_LENGTH_MAX = 64;

interface Group {
  readonly owner: Consumer;
  /** Its latest message. */
  readonly lane: Lane;
  readonly seq: number;
  /** Whether another consumer has passed over one of its messages. */
  passed: boolean;
}

/** Keeps the messages of each group with the consumer that took the first of them. */
export class Groups {
  /** Least recently used first. */
  private readonly groups = new Map<string, Group>();
  private readonly onFreed: () => void;

  /** `onFreed` is called when messages that were passed over become anyone's. */
  constructor(onFreed: () => void) {
    this.onFreed = onFreed;
  }

  /** Returns false if the message belongs to another consumer, which has not refused it. */
  claim(consumer: Consumer, { lane, seq }: Entry, content: Content): boolean {
    const { id, last } = readGroup(content);
    const key = id.length > ID_LENGTH_MAX ? hash('sha256', id, 'base64') : id;
    const group = this.groups.get(key);
    if (group && group.owner !== consumer) {
      group.passed = true;
      return group.owner.refused?.has(seq) === true;
    }
    this.groups.delete(key);
    this.groups.set(key, { owner: consumer, lane, seq, passed: group?.passed ?? false });
    if (last) this.free(key);
    else if (this.groups.size > GROUPS_MAX) this.freeOldest();
    return true;
  }

  freeAllOf(consumer: Consumer): void {
    let isAnyPassed = false;
    for (const [key, { owner, passed }] of this.groups) {
      if (owner === consumer && this.groups.delete(key)) isAnyPassed ||= passed;
    }
    if (isAnyPassed) this.onFreed();
  }

  /** A group with a message out keeps its consumer, and goes to the back of the line. */
  private freeOldest(): void {
    const [key, group] = this.groups.entries().next().value as [string, Group];
    if (group.lane.entryAt(group.seq)?.state !== 'held') this.free(key);
    else if (this.groups.delete(key)) this.groups.set(key, group);
  }

  private free(key: string): void {
    if (this.groups.get(key)?.passed) this.onFreed();
    this.groups.delete(key);
  }
}

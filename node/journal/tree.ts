import type { Broker, Passage, Queue } from '../broker/index.ts';
import type { Content, Copy } from '../message/index.ts';

export type Topic = 'trace' | 'probe';

export interface LinkCondition {
  readonly state: 'up' | 'down';
  readonly cause?: string | undefined;
}

/** A neighbour that asks. */
export interface Asker {
  readonly key: string;
  readonly role: 'parent' | 'child';
}

/** What a flow would make of a message. */
export interface Rehearsal {
  readonly steps: readonly string[];
  readonly outputs: readonly (Passage & { readonly to: string; readonly content: Content })[];
  readonly drops: readonly string[];
  readonly failure?: { readonly reason: string };
}

/** A node, and its ways to the others. */
export interface Tree {
  readonly broker: Broker;
  /** The keys of the branches that the parent may look into, or undefined for every address. */
  readonly openToParent: readonly string[] | undefined;
  /** Of the link or the bridge to an address, by its key. */
  link(key: string): LinkCondition | undefined;
  /** Of the way out of a connector's or a service's queue. */
  outlet?(queue: Queue): LinkCondition | undefined;
  /** By the key of the flow's address. Rejects with the cause. */
  rehearse(flow: string, copy: Copy, content: Content): Promise<Rehearsal>;
  /** Gives the neighbour's unchecked answer, or rejects with the cause. */
  ask(neighbour: string, topic: Topic, question: object, timeoutMs: number): Promise<unknown>;
}

/** The whole of a trace or a probe. */
export const ANSWER_MS_MAX = 10_000;

/** How the directory spells a neighbour. */
export function nodeName({ directory }: Broker, key: string): string {
  const { entries, routes, definition } = directory;
  return entries.children.get(key)?.node ?? (routes.parent?.name === key ? definition.parent?.node : undefined) ?? key;
}

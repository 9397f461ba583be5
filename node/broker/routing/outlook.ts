/** A flow that takes the copies for an address, branch or local name, or without one for all recipients. */
export interface Catcher {
  readonly flow: string;
  readonly to: string | undefined;
}

/** What a plan depends on besides its recipients. */
export interface Circumstances {
  /** The neighbour that forwarded the message. */
  readonly arrivedBy?: string | undefined;
  /** Whether that neighbour would not take it back. */
  readonly barsReturn?: boolean | undefined;
  /** As in a label. */
  readonly test?: string | undefined;
  /** A notice reaches its recipient in any state. */
  readonly isNotice?: boolean | undefined;
  /** The flows whose rules the message meets, in their order. */
  readonly catchers?: readonly Catcher[] | undefined;
}

/** Circumstances, under a name that stands for them. */
export interface Outlook extends Circumstances {
  readonly name: string;
  /** For a subscriber of this node local names come first. They never catch other nodes' messages. */
  readonly isLocal: boolean;
}

export function outlookOf(circumstances: Circumstances, isLocal = false): Outlook {
  return { ...circumstances, isLocal, name: JSON.stringify([circumstances, isLocal]) };
}

export const LOCAL = outlookOf({}, true);
export const LOCAL_TEST = outlookOf({ test: '' }, true);
export const NOTICE = outlookOf({ isNotice: true });
export const UNHINDERED = outlookOf({ isNotice: true }, true);

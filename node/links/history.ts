import type { Epoch } from '../broker/index.ts';

/**
 * The first sequence number that two histories of one sender may have given to different messages. A restart only
 * extends a history; a restore from backup forks it, and a rebuild shares nothing with it.
 */
export function divergence(known: readonly Epoch[], offered: readonly Epoch[]): number {
  const places = new Map(offered.map((epoch, place) => [epoch.id, place]));
  const shared = known.findLastIndex((epoch) => places.has(epoch.id));
  if (shared < 0) return 1;
  const offeredNext = offered[(places.get((known[shared] as Epoch).id) as number) + 1];
  return Math.min(
    known[shared + 1]?.firstSeq ?? Number.POSITIVE_INFINITY,
    offeredNext?.firstSeq ?? Number.POSITIVE_INFINITY,
  );
}

/** What a handshake shows about the two databases. Both ends report it. */
export interface Finding {
  readonly kind: 'sender-restored' | 'receiver-restored' | 'resent';
  readonly text: string;
}

export interface Ends {
  readonly sender: string;
  readonly receiver: string;
}

/** What a sender says of itself: its history, and for each priority the last number that it knows to have arrived. */
export interface SenderState {
  readonly epochs: readonly Epoch[];
  readonly confirmed: readonly number[];
}

/** What a receiver has stored: the history that it was last told, and for each priority the last number taken. */
export interface ReceiverState {
  readonly epochs: readonly Epoch[];
  readonly positions: readonly number[];
}

/** Moves the receiver's positions back to where the sender's numbers may be reused, so that nothing new is skipped. */
export function reconcile(
  { sender, receiver }: Ends,
  offered: SenderState,
  stored: ReceiverState,
): { positions: number[]; findings: Finding[] } {
  const fork = divergence(stored.epochs, offered.epochs);
  const findings: Finding[] = [];
  const taken = Math.max(...stored.positions);
  if (taken >= fork) {
    const what = fork === 1 ? 'was rebuilt from an empty database' : 'was restored from a backup';
    findings.push({
      kind: 'sender-restored',
      text: `${sender} ${what}. ${receiver} had taken its messages up to number ${taken}; ${sender} has forgotten those from number ${fork} on, and may have lost others that it had not yet sent. One that is sent to ${sender} again, or that a flow there makes again, repeats under a new id`,
    });
  }
  const gaps = stored.positions.flatMap((position, priority) => {
    const confirmed = offered.confirmed[priority] ?? 0;
    return confirmed > position ? [`${position + 1} to ${confirmed} at priority ${priority}`] : [];
  });
  if (gaps.length > 0) {
    findings.push({
      kind: 'receiver-restored',
      text: `${receiver} was restored from a backup or rebuilt. It no longer has the messages that ${sender} forwarded under the numbers ${gaps.join(', ')}; those that it had not passed on are lost, unless they are resent from the archive of ${sender}`,
    });
  }
  return { positions: stored.positions.map((position) => Math.min(position, fork - 1)), findings };
}

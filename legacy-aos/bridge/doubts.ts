import { Batches, type Broker, type Queue } from '../../node/broker/index.ts';
import type { Copy } from '../../node/message/index.ts';
import { DEAD, keyOf } from './jobs.ts';
import { type Mark, markNameOf, POSITION_MARK } from './position.ts';
import { type Peer, queueOf } from './settings.ts';

const IDS_NAMED_MAX = 200;

type DoubtMark = Partial<Mark> & { readonly reported?: true };

/** Messages that the node holds and MQ may have too. Only the bridge that moved them could learn which. */
export interface Doubt {
  readonly markName: string;
  readonly manager: string;
  readonly queue: Queue;
  /** Of the copies, as `keyOf` gives them. */
  readonly keys: ReadonlySet<string>;
}

/** The doubts that no bridge to these peers would clear up before the messages go on. */
export function doubtsLeftBy(broker: Broker, peers: readonly Peer[]): Doubt[] {
  // A drain reads the position of the bridge that filled its inbox.
  const served = new Set(peers.filter(({ put, drain }) => put ?? drain).map((peer) => markNameOf(peer, 'put')));
  const filled = new Set(peers.filter(({ put }) => put).map((peer) => queueOf(peer).join(' ')));
  return [...broker.store.marksUnder<DoubtMark>(POSITION_MARK)].flatMap(([markName, mark]) => {
    const [, manager = '', kind, name = '', subject] = markName.split(' ');
    const isLeft = subject === 'put' ? !served.has(markName) : subject === 'drained' && filled.has(`${kind} ${name}`);
    const keys = new Set((mark.offered ?? mark.keys)?.map((key) => key.split(' ', 2).join(' ')));
    if (!isLeft || mark.reported || keys.size === 0) return [];
    return { markName, manager, queue: broker.queue(kind as Queue['kind'], name), keys };
  });
}

/**
 * Sending them on could repeat them, and dropping them could lose them, so they become dead letters for an operator to
 * decide on. `queues` are where they may lie. Returns the text of the event, if there were any.
 */
export async function buryDoubt(broker: Broker, doubt: Doubt, queues: readonly Queue[]): Promise<string | undefined> {
  const { store } = broker;
  const cause = `The bridge to ${doubt.queue.name} through ${doubt.manager} was removed with a batch in doubt`;
  const reason = `${cause}, so this message may have reached its recipient through MQ; ask before sending it again`;
  const unseen = new Set(doubt.keys);
  const keysOf = (copy: Copy): string[] => copy.to.split(',').map((recipient) => keyOf(copy, recipient));
  const filter = (copy: Copy): boolean => keysOf(copy).some((key) => unseen.has(key));
  const ids: string[] = [];
  for (const queue of queues) {
    const batches = new Batches(queue, { ignoresPause: true, filter });
    while (unseen.size > 0) {
      const batch = await batches.next(false);
      if (batch.length === 0) break;
      for (const { delivery, content } of batch) {
        const { entry } = delivery;
        for (const key of keysOf(entry)) unseen.delete(key);
        ids.push(entry.label.id(entry.counter));
        broker.letters.bury(entry, content, reason);
        batches.consumer.settle(delivery, DEAD);
      }
    }
    batches.consumer.close(false);
  }
  store.committer.mark(doubt.markName, { ...store.mark<DoubtMark>(doubt.markName), reported: true });
  if (ids.length === 0) return undefined;
  const named = ids.slice(0, IDS_NAMED_MAX).join(', ') + (ids.length > IDS_NAMED_MAX ? ' and more' : '');
  const text = `${cause}. These may be in MQ too, and are now dead letters: ${named}`;
  store.committer.note('mq-in-doubt', text);
  return text;
}

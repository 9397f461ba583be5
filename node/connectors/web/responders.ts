import type { Broker } from '../../broker/index.ts';
import { hasRight, isUnder, type ServiceDefinition } from '../../directory/index.ts';
import { addressKey, attempt, namesIn, Refusal } from '../../message/index.ts';

export type InboundService = ServiceDefinition & { readonly name: string; readonly to: string };

/** The journal shows a request's id, so to know that is not enough. By default only its recipients may answer. */
export function isResponder({ directory, router }: Broker, { to, responders }: InboundService, from: string): boolean {
  if (responders) return responders.some((responder) => isUnder(from, responder));
  const holderOf = (address: string): string => directory.routes.resolve({ key: addressKey(address) })?.name ?? '';
  const holder = holderOf(from);
  // A local name may have been removed while the call waited, and need not read as an address.
  const plan = attempt(() => router.survey(to));
  if (plan instanceof Refusal) return false;
  const { copies, topics } = plan;
  return (
    topics.some(({ topic }) => directory.mayRead(holder, topic)) ||
    copies.some(({ queue, to: named }) => {
      if (queue.kind === 'queue') return directory.mayRead(holder, queue.name);
      if (queue.kind === 'subscriber' && hasRight(directory.rightsOf(holder), 'receive', queue.name)) return true;
      if (queue.kind !== 'link') return holder === queue.name;
      // Only the other node knows where the subscriber's name ends, and a sub-address begins.
      return namesIn(named).some((name) => isUnder(from, name) || isUnder(name, from));
    })
  );
}

import { type Directory, isUnder } from '../../directory/index.ts';
import { branchesOf, Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import { membersOf } from './offer.ts';

/** The keys of the subscribers that would move with this one. Throws a refusal if something ties one to this node. */
export function movable({ directory, topics, queues }: Broker, key: string): string[] {
  const { subscribers } = directory.entries;
  if (!subscribers.has(key)) refuse(`${key} is not a subscriber of ${directory.node.text}`);
  const members = membersOf(directory, key);
  const keys = new Set(members);
  for (const member of members) {
    const { stdp, mq, createdBy = key } = subscribers.get(member) ?? {};
    const { paused, redirect, standIn } = queues.get(`subscriber ${member}`) ?? {};
    if (!isUnder(createdBy, key)) refuse(`${member} belongs to ${createdBy}, and moves only with it`);
    if (stdp || mq || standIn)
      refuse(`${member} is reached by ${stdp ? 'STDP' : 'MQ'} at this node; remove that first`);
    if (paused || redirect) refuse(`The queue of ${member} is paused or redirected; end that first`);
    const durable = topics.ownedBy(member).find((subscription) => subscription.durable);
    if (durable)
      refuse(`${member} has a durable subscription to ${durable.topic}, a topic of this node; end that first`);
    checkStates(directory, member, keys);
  }
  return members;
}

/** Only the states that are set on the members themselves go along. */
function checkStates({ entries: { states } }: Directory, member: string, members: ReadonlySet<string>): void {
  const taken = new Set<string>();
  const left = new Map<string, string>();
  for (const branch of branchesOf(member)) {
    const state = states.get(branch)?.state;
    if (state && members.has(branch)) taken.add(state);
    else if (state) left.set(state, branch);
  }
  for (const [state, branch] of left) {
    if (taken.has(state)) continue;
    refuse(
      `${member} has the state ${state} from the branch ${branch}, which stays; set it on ${member} too, or end it`,
    );
  }
}

function refuse(cause: string): never {
  throw new Refusal('in-use', cause);
}

import type { Command } from 'commander';
import { addressKey } from '../../message/address.ts';
import { Failure } from '../../notation/index.ts';
import { addressText, checked } from '../options.ts';
import { ProgressLine, plural } from '../terminal.ts';
import { online, path } from './calls.ts';
import { apiCommand, type ListOptions, listCommand } from './options.ts';
import type { Session } from './session.ts';

interface State {
  readonly address: string;
  readonly state: string;
  readonly effectiveState: string;
  readonly reason?: string;
}

interface Whereabouts {
  readonly address: string;
  readonly node: string;
  readonly state: 'moving' | 'settled' | 'failed';
  readonly to?: string;
  readonly phase?: string;
  readonly waiting?: number;
  readonly cause?: string;
}

const VERBS = [
  ['hold', 'held', 'accept its messages and keep them, but deliver none'],
  ['suspend', 'suspended', 'refuse its messages and logins, and close its connections'],
  ['test', 'test', 'let it exchange messages only with others in test'],
  ['activate', 'active', 'end its hold, suspension or test'],
] as const;

export function addStateCommands(program: Command, subscriber: Command): void {
  const branch = program.command('branch').description('set the state of all that lies at or below an address');
  listCommand(branch, 'list', 'list the branches and subscribers that are not active').action(
    online((session, { limit, search }: ListOptions) =>
      session.list<State>(
        'states',
        { limit, query: { search } },
        {
          ADDRESS: ({ address }) => address,
          STATE: ({ state }) => state,
          REASON: ({ reason }) => reason,
        },
      ),
    ),
  );
  for (const parent of [subscriber, branch]) {
    for (const [verb, state, description] of VERBS) {
      const command = apiCommand(parent, verb, description).argument('<address>', '', checked(addressText));
      if (state !== 'active') command.option('--reason <text>', 'why, for the other admins');
      command.action(
        online(async (session, address: string, { reason }: { reason?: string }) => {
          // A subscriber's address with its last name left off is a branch.
          if (parent === subscriber) await session.call('GET', path`subscribers/${address}`);
          const answer = await session.call<State>('PUT', path`states/${address}`, { body: { state, reason } });
          const { effectiveState } = answer;
          const above = effectiveState === state ? '' : `, but a branch above it is ${inWords(effectiveState)}`;
          session.report(`the ${parent.name()} ${address} is now ${inWords(state)}${above}`, answer);
        }),
      );
    }
  }
  apiCommand(subscriber, 'move', 'take a subscriber to another node, with its login and its waiting messages')
    .argument('<address>', '', checked(addressText))
    .requiredOption('--to <node>', 'its new home; ask a node at or above both homes', checked(addressText))
    .option('--no-wait', 'return once the move has begun')
    .action(online(move));
}

function inWords(state: string): string {
  return state === 'test' ? 'in test' : state;
}

async function move(session: Session, address: string, { to, wait }: { to: string; wait: boolean }): Promise<void> {
  const progress = new ProgressLine();
  const hasEnded = ({ state, node, to: goal = to, phase, waiting }: Whereabouts): boolean => {
    const isOther = addressKey(state === 'settled' ? node : goal) !== addressKey(to);
    if (state === 'failed' || (state === 'settled' && !isOther)) return true;
    if (isOther) throw new Error(`${address} is at ${node}, and not on its way to ${to}`);
    progress.show(`${phase} at ${node}${waiting ? `, ${plural(waiting, 'message')} waiting there` : ''}`);
    return false;
  };
  let now = await session.call<Whereabouts>('POST', 'moves', { body: { address, to } });
  if (wait && now.state === 'moving') {
    const look = async (): Promise<Whereabouts | undefined> => {
      const seen = await session.call<Whereabouts>('GET', path`moves/${address}`);
      return hasEnded(seen) ? seen : undefined;
    };
    now = await session
      .watch(look, 'The move goes on by itself; run this again to watch it')
      .finally(() => progress.end());
  }
  if (now.state === 'failed') {
    throw new Failure('refused', `${session.node}: ${address} was not moved, and stays at ${now.node}: ${now.cause}`);
  }
  const where = now.state === 'settled' ? `is settled at ${now.node}` : `is moving from ${now.node} to ${to}`;
  session.report(`${now.address} ${where}`, now);
}

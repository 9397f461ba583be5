import type { Command } from 'commander';
import type { Listed, Probe, ProbeRequest, Trace } from '../../journal/index.ts';
import { Failure } from '../../notation/index.ts';
import { addressText, checked } from '../options.ts';
import { hasStatus, online, path } from './calls.ts';
import { describeProbe, describeTrace, recipientsText } from './journeys.ts';
import { apiCommand, withLimit, withTimes } from './options.ts';
import type { Session } from './session.ts';

const OUTPUTS_MAX = 40;
const MESSAGES_USUALLY = 50;

type SearchOptions = Partial<Record<'from' | 'to' | 'type' | 'since' | 'until', string>> & {
  readonly follow?: boolean;
  readonly limit: number;
};

export function addJournalCommands(program: Command): void {
  apiCommand(program, 'trace', 'follow a message through the tree: where it is, and why it waits')
    .argument('<id>', 'its stmq_id')
    .option(
      '--to <address>',
      'also look towards this recipient, for a message older than the journal',
      checked(addressText),
    )
    .action(
      online(async (session, id: string, { to }: { readonly to?: string }) => {
        const trace = await session.call<Trace>('GET', path`messages/${id}`, { query: { to } });
        const outputs = await outputsOf(session, trace);
        session.show(outputs.length > 0 ? { ...trace, outputs } : trace, () =>
          [trace, ...outputs].map(describeTrace).join('\n\n'),
        );
      }),
    );
  const journal = apiCommand(program, 'journal', 'search the messages that have passed a node, the latest first');
  withTimes(withLimit(journal, MESSAGES_USUALLY))
    .option('--from <address>', 'the sender, or its branch', checked(addressText))
    .option('--to <address>', 'a recipient, its branch, a group or a local name')
    .option('--type <type>', 'the stmq_type')
    .option('--follow', 'trace what the node has forwarded, to show its state in the tree')
    .action(online(search));
  apiCommand(program, 'probe', 'show each hop and rule that a message would meet, and deliver nothing')
    .argument('<address>', 'the recipients, as a sender would name them')
    .option('--from <address>', 'as this subscriber of the node (default: the node itself)', checked(addressText))
    .option('--text <text>', 'a body, with which the probe goes on through flows')
    .option('--type <type>', 'the message type')
    .action(online(probe));
}

/** The traces of what flows have made of a message, and of those in turn. One that may not be seen is left out. */
async function outputsOf(session: Session, first: Trace): Promise<Trace[]> {
  const traces = [first];
  for (const { hops } of traces) {
    for (const { kind, id } of hops.flatMap(({ copies }) => copies.flatMap(({ sequels = [] }) => sequels))) {
      if (kind !== 'transformed' || id === undefined || traces.length > OUTPUTS_MAX) continue;
      try {
        traces.push(await session.call<Trace>('GET', path`messages/${id}`));
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
      }
    }
  }
  return traces.slice(1);
}

function search(session: Session, { from, to, type, since, until, follow, limit }: SearchOptions): Promise<void> {
  return session.list<Listed>(
    'messages',
    { limit, query: { from, to, type, since, until, follow } },
    {
      AT: ({ at }) => at,
      ID: ({ id }) => id,
      FROM: ({ from }) => from,
      TO: recipientsText,
      TYPE: ({ type, notice }) => (notice ? `notice: ${notice}` : type),
      BYTES: ({ bytes }) => bytes,
      STATE: ({ state }) => state,
    },
  );
}

/** A script can tell by the exit status whether there is a way to every recipient. */
async function probe(session: Session, to: string, { from, text, type }: Omit<ProbeRequest, 'to'>): Promise<void> {
  const found = await session.call<Probe>('GET', 'probe', { query: { to, from, text, type } });
  session.show(found, () => describeProbe(found));
  if (found.state === 'refused') throw new Failure('refused', 'Such a message would be refused');
  if (found.counts.dead) throw new Failure('failed', 'Such a message would not reach every recipient');
  if (!found.complete) throw new Failure('failed', 'The probe has not reached every node');
}

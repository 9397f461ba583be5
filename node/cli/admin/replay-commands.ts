import type { Command } from 'commander';
import type { ReplayStatus } from '../../admin/index.ts';
import { Failure, oneLine } from '../../notation/index.ts';
import { checked } from '../options.ts';
import { ProgressLine, plural, remark, table } from '../terminal.ts';
import { type SelectionOptions, selectionOf, withSelection } from './archive-commands.ts';
import { online, path } from './calls.ts';
import { rowsOf } from './fields.ts';
import { apiCommand } from './options.ts';
import type { Session } from './session.ts';

interface StartOptions extends SelectionOptions {
  readonly all?: true;
  readonly rate?: number;
  readonly detach?: boolean;
}

export function addReplayCommands(program: Command): void {
  const replay = program.command('replay').description('send archived messages again, to one recipient');
  withSelection(apiCommand(replay, 'start', 'replay the selected messages, and follow the progress'))
    .argument('<recipient>', 'a subscriber or a queue')
    .option('--all', 'every archived message')
    .option('--rate <number>', 'messages a second (default: 100)', checked(rateOf))
    .option('--detach', 'do not wait for its end')
    .action(online(start));
  apiCommand(replay, 'list', 'list the replays, the latest first').action(
    online(async (session) =>
      session.showTable((await session.call<{ items: ReplayStatus[] }>('GET', 'replays')).items, {
        ID: ({ id }) => id,
        RECIPIENT: ({ recipient }) => recipient,
        ACTOR: ({ actor }) => actor,
        STARTED: ({ startedAt }) => startedAt,
        STATE: ({ state }) => state,
        PROGRESS: progressOf,
      }),
    ),
  );
  apiCommand(replay, 'show', 'show one replay')
    .argument('<id>')
    .action(
      online(async (session, id: string) => {
        const status = await session.call<ReplayStatus>('GET', path`replays/${id}`);
        session.show(status, () => table(rowsOf(status)));
      }),
    );
  apiCommand(replay, 'cancel', 'stop a replay; what it has sent stays in the queue')
    .argument('<id>')
    .action(
      online(async (session, id: string) => {
        const status = await session.call<ReplayStatus>('POST', path`replays/${id}/cancel`);
        session.report(`cancelled the replay after ${plural(status.sent, 'message')}`, status);
      }),
    );
}

function rateOf(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new Error('write a number, such as 500 or 0.5');
}

function progressOf({ sent, examined, total, waiting, cause }: ReplayStatus): string {
  const counts = total === undefined ? `${sent} sent` : `${sent} sent, ${examined} of ${total} examined`;
  return [counts, waiting && `waiting: ${waiting}`, cause].filter(Boolean).join('; ');
}

async function start(session: Session, recipient: string, options: StartOptions): Promise<void> {
  const { all, rate, detach } = options;
  const selection = selectionOf(options);
  if (!!all === Object.keys(selection).length > 0) {
    throw new Failure('badInput', 'Say which messages: either conditions such as --to and --since, or --all');
  }
  const started = await session.call<ReplayStatus>('POST', 'replays', { body: { recipient, selection, all, rate } });
  const { id } = started;
  if (detach) return session.report(`started the replay ${id}`, started);
  const line = new ProgressLine();
  const look = async (): Promise<ReplayStatus | undefined> => {
    const status = await session.call<ReplayStatus>('GET', path`replays/${id}`);
    if (status.state !== 'running') return status;
    line.show(progressOf(status));
    return undefined;
  };
  const remedy = `The replay goes on; "aos2 replay cancel ${id}" stops it`;
  const interrupted = (): void => {
    line.end();
    remark(`${session.node}: ${remedy}`);
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', interrupted);
  const ended = await session.watch(look, remedy).finally(() => line.end());
  process.off('SIGINT', interrupted);
  if (ended.state !== 'done') {
    throw new Failure(
      'failed',
      oneLine(`${session.node}: the replay ${id} has ended as ${ended.state}: ${progressOf(ended)}`),
    );
  }
  session.report(`replayed ${plural(ended.sent, 'message')} to ${recipient}`, ended);
}

import type { Command } from 'commander';
import type { Alert } from '../../monitor/index.ts';
import { formatSize } from '../../notation/index.ts';
import { ALERT_COLUMNS } from '../alert-columns.ts';
import { online } from './calls.ts';
import { apiCommand, type ListOptions, listCommand, withBranch, withTimes } from './options.ts';

const EVENTS_USUALLY = 50;

type Options = ListOptions & Readonly<Partial<Record<'kind' | 'since' | 'until', string>>>;
type LoggedEvent = Readonly<Record<'at' | 'kind' | 'address' | 'text', string>>;
type Flow = Readonly<Record<'from' | 'to', string> & Record<'messages' | 'bytes', number>>;

export function addMonitorCommands(program: Command): void {
  withBranch(apiCommand(program, 'alerts', 'show the open alerts')).action(
    online(async (session, { branch }: Options) => {
      const { items } = await session.call<{ items: Alert[] }>('GET', 'alerts', { query: { branch } });
      session.showTable(items, ALERT_COLUMNS);
    }),
  );
  withTimes(withBranch(listCommand(program, 'events', 'show the event log, the latest first', EVENTS_USUALLY)))
    .option('--kind <kind>', 'only this kind, or those that start so, such as link or alert-raised')
    .action(
      online((session, { limit, search, branch, kind, since, until }: Options) =>
        session.list<LoggedEvent>(
          'events',
          { limit, query: { search, branch, kind, since, until } },
          {
            AT: ({ at }) => at,
            KIND: (event) => event.kind,
            ADDRESS: ({ address }) => address,
            TEXT: ({ text }) => text,
          },
        ),
      ),
    );
  withTimes(
    withBranch(apiCommand(program, 'traffic', 'show traffic between branches, by default of the last hour')),
  ).action(
    online(async (session, { branch, since, until }: Options) => {
      const { items } = await session.call<{ items: Flow[] }>('GET', 'traffic', { query: { branch, since, until } });
      session.showTable(items, {
        FROM: ({ from }) => from,
        TO: ({ to }) => to,
        MESSAGES: ({ messages }) => messages,
        SIZE: ({ bytes }) => formatSize(bytes),
      });
    }),
  );
}

import { type Command, Option } from 'commander';
import { online } from './calls.ts';
import { apiCommand } from './options.ts';
import type { ApplyOptions, ExportOptions, ImportOptions } from './transfers.ts';

const transfers = (): Promise<typeof import('./transfers.ts')> => import('./transfers.ts');

export function addTransferCommands(program: Command, subscriber: Command): void {
  const withConfigs = (command: Command): Command => command.option('--with-config', "include the config's entries");
  const withDryRun = (command: Command): Command => command.option('--dry-run', 'show the changes, and make none');
  withDryRun(apiCommand(subscriber, 'import', 'add subscribers from a CSV file, all or none'))
    .argument('<file>', '"-" reads standard input')
    .option('--update', 'change the subscribers that exist, instead of refusing their rows')
    .option('--encoding <name>', "the file's encoding, such as windows-1251 (default: utf-8)")
    .action(
      online(async (session, file: string, options: ImportOptions) =>
        (await transfers()).importCsv(session, file, options),
      ),
    );
  withConfigs(apiCommand(subscriber, 'export', 'print the stored subscribers, without secrets'))
    .addOption(new Option('--csv', 'print CSV as "import" takes it, instead of YAML').conflicts('json'))
    .addOption(
      new Option('--delimiter <name>', 'for CSV').choices(['comma', 'semicolon', 'tab']).implies({ csv: true }),
    )
    .action(online(async (session, options: ExportOptions) => (await transfers()).exportSubscribers(session, options)));
  withConfigs(apiCommand(program, 'export', 'print the stored directory as YAML, without secrets')).action(
    online(async (session, options: ExportOptions) => (await transfers()).exportDirectory(session, options)),
  );
  withDryRun(apiCommand(program, 'apply', 'bring the directory to what a file says, all or nothing'))
    .argument('<file>', 'YAML or JSON, as "export" prints it')
    .option('--prune', 'delete the entries that the file lacks, in the collections that it has')
    .option('--force', 'delete even what holds messages, which become dead letters, or has dependents')
    .action(
      online(async (session, file: string, options: ApplyOptions) => (await transfers()).apply(session, file, options)),
    );
  const job = program.command('job').description('see how an import or an apply has ended');
  apiCommand(job, 'list', 'list the latest').action(online(async (session) => (await transfers()).listJobs(session)));
  apiCommand(job, 'show', 'wait for one to end, and show its outcome')
    .argument('<id>')
    .action(online(async (session, id: string) => (await transfers()).showJob(session, id)));
}

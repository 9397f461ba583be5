import type { Command } from 'commander';
import type { BackupOptions, RestoreOptions, UpgradeOptions } from './commands/backup.ts';
import { withConfig } from './options.ts';

export function addBackupCommands(program: Command): void {
  const load = (): Promise<typeof import('./commands/backup.ts')> => import('./commands/backup.ts');
  withConfig(program, 'backup', "write a node's database to a new folder, also while it runs")
    .argument('<folder>', 'where the backup goes')
    .option('--verify', 'check the backup that is there, and write nothing')
    .action(async (folder: string, options: BackupOptions) => (await load()).backupCommand(folder, options));
  withConfig(program, 'restore', "put a backup into a stopped node's database")
    .argument('<folder>', 'what "aos2 backup" wrote')
    .option('--replace', 'overwrite the data that the node has now')
    .action(async (folder: string, options: RestoreOptions) => (await load()).restoreCommand(folder, options));
  withConfig(program, 'upgrade-postgres', "move a stopped node's private PostgreSQL to the newest version installed")
    .option('--old-bin <folder>', 'the programs of the version that it has now, if they are in no usual place')
    .action(async (options: UpgradeOptions) => (await load()).upgradeCommand(options));
}

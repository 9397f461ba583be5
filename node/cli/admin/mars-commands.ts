import type { Command } from 'commander';
import type { Imported } from '../../admin/index.ts';
import { oneLine } from '../../notation/index.ts';
import { remark } from '../terminal.ts';
import { ApiFailure, hasStatus, online, path } from './calls.ts';
import { apiCommand } from './options.ts';
import type { Session } from './session.ts';

interface Options {
  readonly table: string;
  readonly dryRun?: boolean;
  readonly encoding?: string;
}

async function importTable(session: Session, file: string, { table, dryRun, encoding }: Options): Promise<void> {
  const { explainer, readInput } = await import('./transfers.ts');
  const call = { body: await readInput(file), query: { dryRun, encoding }, headers: { 'content-type': 'text/csv' } };
  const imported = await session.call<Imported>('PUT', path`mars/tables/${table}`, call).catch((error: unknown) => {
    if (!hasStatus(error, 400) || !error.answer.problems) throw error;
    const { problems } = error.answer;
    const lines = explainer(file === '-' ? '' : `${file}: `)(problems, problems.length);
    throw new ApiFailure(400, error.answer, `${lines}\n${session.node}: nothing was changed`);
  });
  const { rows, queues, unbound } = imported;
  const added = queues.length > 0 ? `, and add${dryRun ? '' : 'ed'} the queues ${queues.join(', ')}` : '';
  const counted = `${rows} ${rows === 1 ? 'row' : 'rows'}`;
  session.report(`${dryRun ? 'would import' : 'imported'} ${counted} into ${imported.table}${added}`, imported);
  if (unbound.length > 0)
    remark(
      oneLine(
        `Warning: ${unbound.join(', ')} lead nowhere; list them among a connector's targets, or bind them in mars-bindings`,
      ),
    );
}

export function addMarsCommands(program: Command): void {
  const mars = program.command('mars').description('bring business processes over from MARS');
  apiCommand(mars, 'import', 'replace a table from a CSV file and add its queues, all or nothing')
    .argument('<file>', '"-" reads standard input')
    .option('--table <name>', 'or systems, bindings, properties, destinations, strategies, rules', 'processes')
    .option('--dry-run', 'check the file, and change nothing')
    .option('--encoding <name>', "the file's encoding, such as windows-1251 (default: utf-8)")
    .action(online(importTable));
}

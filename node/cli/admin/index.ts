import type { Command } from 'commander';
import { addArchiveCommands } from './archive-commands.ts';
import { addContextCommands } from './context-commands.ts';
import { addEntryCommands } from './entry-commands.ts';
import { addFlowCommands } from './flow-commands.ts';
import { addJournalCommands } from './journal-commands.ts';
import { addMarsCommands } from './mars-commands.ts';
import { addMonitorCommands } from './monitor-commands.ts';
import { addNodeCommands } from './node-commands.ts';
import { addQueueCommands } from './queue-commands.ts';
import { addReplayCommands } from './replay-commands.ts';
import { addStateCommands } from './state-commands.ts';
import { addTokenCommands } from './token-commands.ts';
import { addTransferCommands } from './transfer-commands.ts';

/** The commands over the admin API. Defining them loads neither the schemas nor the node. */
export function addAdminCommands(program: Command): void {
  program.commandsGroup('Administration:');
  const { subscriber, queue } = addEntryCommands(program);
  addStateCommands(program, subscriber);
  addQueueCommands(program, queue);
  addTransferCommands(program, subscriber);
  addMarsCommands(program);
  addTokenCommands(program);
  addJournalCommands(program);
  addArchiveCommands(program);
  addReplayCommands(program);
  addFlowCommands(program);
  addNodeCommands(program);
  addMonitorCommands(program);
  addContextCommands(program);
  program.commandsGroup('Commands:');
}

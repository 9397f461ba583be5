import type { Command } from 'commander';
import { addContextCommands } from './context-commands.ts';

/** The commands over the admin API. Defining them loads neither the schemas nor the node. */
export function addAdminCommands(program: Command): void {
  addContextCommands(program);
}

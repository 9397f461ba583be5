import { type Command, Option } from 'commander';
import { parseDuration, parseWhole } from '../../notation/index.ts';
import { addressText, checked, withConfig, withLogin } from '../options.ts';

const AGE_MS_MAX = 36_500 * 86_400_000;

/** How to reach a node. With `config` it is the control socket, which needs no login. */
export interface Access {
  readonly config?: string | undefined;
  readonly url?: string | undefined;
  readonly user?: string | undefined;
  readonly password?: string | undefined;
  readonly token?: string | undefined;
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly allowPlaintext?: boolean | undefined;
}

export interface CommonOptions extends Access {
  readonly context?: string | undefined;
  readonly node?: string | undefined;
  readonly json?: boolean | undefined;
}

export interface ListOptions {
  readonly limit?: number | undefined;
  readonly search?: string | undefined;
  readonly branch?: string | undefined;
}

export function withAccess(parent: Command, name: string, description: string): Command {
  return withLogin(withConfig(parent, name, description), 'https://host:8080').addOption(
    new Option('--token <token>', 'log in with a token; the variable hides it').env('AOS2_TOKEN'),
  );
}

/** A command that calls the admin API. The options that all of them have are listed apart from its own. */
export function apiCommand(parent: Command, name: string, description: string): Command {
  const command = withAccess(parent, name, description)
    .addOption(new Option('--context <name>', 'a saved way to reach a node').env('AOS2_CONTEXT'))
    .option('--node <address>', 'act on this node below, through the links', checked(addressText));
  for (const option of command.options) option.helpGroup('Reaching a node:');
  return command.option('--json', 'print JSON');
}

export function withLimit(command: Command, byDefault?: number): Command {
  const description = `stop after this many${byDefault ? '' : ' (default: all)'}`;
  return command.option('-n, --limit <number>', description, wholeNumber, byDefault);
}

export function listCommand(parent: Command, name: string, description: string, limit?: number): Command {
  return withLimit(apiCommand(parent, name, description), limit).option('-s, --search <text>', 'only those with this');
}

export function withBranch(command: Command): Command {
  return command.option('--branch <address>', 'only those at or below this address', checked(addressText));
}

export function withTimes(command: Command): Command {
  const time = checked(timeText);
  return command
    .option('--since <time>', 'a date, a time such as 2027-01-31T09:00:00Z, or an age such as 2h', time)
    .option('--until <time>', 'the same', time);
}

export function withYes(command: Command): Command {
  return command.option('-y, --yes', 'do not ask before something is lost');
}

export const wholeNumber = checked<number | undefined>((text) => parseWhole(text));

/** A date or a time stays as it is, for the node to check. An age becomes a time. */
export function timeText(text: string): string {
  return /^\d{4}-/.test(text) ? text : new Date(Date.now() - parseDuration(text, 0, AGE_MS_MAX)).toISOString();
}

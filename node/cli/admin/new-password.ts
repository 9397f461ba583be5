import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { Failure } from '../../notation/index.ts';

export interface PasswordOptions {
  readonly passwordEnv?: string;
  readonly passwordStdin?: boolean;
  readonly generatePassword?: boolean;
}

export interface NewPassword {
  readonly password?: string;
  readonly isGenerated?: boolean;
}

/** None takes the password itself, which other users could read in the list of processes. */
export function addPasswordOptions(command: Command, isNew: boolean): void {
  const byDefault = isNew ? '; the default, with no other way to log in' : '';
  const options = [
    new Option('--password-env <variable>', 'take its password from this variable'),
    new Option('--password-stdin', 'read its password from standard input'),
    new Option('--generate-password', `make a password and show it once${byDefault}`),
  ];
  const names = [...options.map((option) => option.attributeName()), 'passwordHash'];
  for (const option of options) {
    command.addOption(option.conflicts(names.filter((name) => name !== option.attributeName())));
  }
}

export async function newPassword(options: PasswordOptions, isNeeded: boolean): Promise<NewPassword> {
  const { passwordEnv, passwordStdin, generatePassword } = options;
  if (passwordStdin) return { password: await readPassword() };
  if (passwordEnv !== undefined) {
    const password = process.env[passwordEnv];
    if (password) return { password };
    // The name is not repeated, as a slip puts the password in its place.
    throw new Failure('badInput', '--password-env: the variable is not set or is empty; give its name, without a $');
  }
  if (!generatePassword && !isNeeded) return {};
  return { password: (await import('../../config/template.ts')).generatePassword(), isGenerated: true };
}

async function readPassword(): Promise<string> {
  const { askSecret, canAsk } = await import('./prompts.ts');
  if (!canAsk()) return (await text(process.stdin)).replace(/\r?\n$/, '');
  const password = await askSecret('New password: ');
  if (password === (await askSecret('Again: '))) return password;
  throw new Failure('badInput', 'The two passwords differ; nothing was changed');
}

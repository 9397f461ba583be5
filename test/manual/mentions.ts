// Holds a command line of the manual to the real `aos2`, npm scripts and files, and runs nothing.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createProgram } from '../../node/cli/program.ts';
import { ROOT } from '../kit/processes.ts';
import { read } from './pages.ts';

const { scripts } = JSON.parse(read('package.json'));

function withoutActions(command) {
  command.configureOutput({ outputError() {}, writeOut() {}, writeErr() {} });
  if (command.commands.length === 0) command.action(() => {});
  // Some options read their file at once, and a reader's files are not here.
  for (const option of command.options) if (option.flags.endsWith('<file>')) option.argParser(String);
  for (const each of command.commands) withoutActions(each);
  return command;
}

async function parse(words) {
  try {
    withoutActions(await createProgram(words[0])).parse(words, { from: 'user' });
  } catch (error) {
    if (error.exitCode !== 0) throw error;
  }
}

/** A sentence names a command and perhaps some options, and leaves out the rest. */
async function lookUp(words) {
  let command = await createProgram(words[0]);
  for (const word of words) {
    const named = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (named) command = named;
    else if (word === 'help' || word === '--help' || (/^[A-Z]+$/.test(word) && command.commands.length > 0)) return;
    else if (command.commands.length > 0) throw new Error(`${command.name()} has no command ${word}`);
    else if (/^-./.test(word) && !command.options.some(({ long, short }) => word === long || word === short)) {
      throw new Error(`${command.name()} has no option ${word}`);
    }
  }
}

/** Throws the fault. With `isWhole`, the words must make a complete command. */
export async function checkCommand([program, ...words], isWhole) {
  if (program === 'aos2') await (isWhole ? parse : lookUp)(words);
  if (program === 'npm' && words[0] === 'run' && !(words[1] in scripts)) throw new Error(`no script ${words[1]}`);
  if (program !== 'node' && program !== 'npx') return;
  for (const path of words.filter((word) => /^\w+\/\S+\.[jt]s$/.test(word))) {
    if (!existsSync(join(ROOT, path.replace(/^dist\/(.*)\.js$/, '$1.ts')))) throw new Error(`no file ${path}`);
  }
}

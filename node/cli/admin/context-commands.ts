import { resolve } from 'node:path';
import type { Command } from 'commander';
import { Failure } from '../../notation/index.ts';
import { checked } from '../options.ts';
import { print, printJson, table } from '../terminal.ts';
import { baseUrl, chosenWay, givenAccess } from './access.ts';
import { Contexts } from './contexts.ts';
import { type Access, withAccess } from './options.ts';

const WITHOUT_CONTEXT = '"send", "receive", "status", "reload" and the others without --context use no context.';

type JsonOption = { readonly json?: boolean };

export function addContextCommands(program: Command): void {
  const context = program
    .command('context')
    .description('save the ways in which administration commands reach nodes, and choose one');
  withAccess(context, 'add', 'save a URL with its login, or a config, under a name')
    .argument('<name>', 'such as msk', checked(contextName))
    .option('--replace', 'replace a context of this name')
    .action(add);
  context
    .command('use')
    .description('make a context the current one')
    .argument('[name]')
    .option('--none', 'have none, so that commands use aos2.yaml')
    .action(use);
  context.command('list').description('list the contexts').option('--json', 'print JSON').action(list);
  context.command('remove').description('forget a context and its login').argument('<name>').action(remove);
}

function contextName(text: string): string {
  if (/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u.test(text)) return text;
  throw new Error('use up to 64 letters, digits, dots and dashes');
}

function add(name: string, { replace }: { readonly replace?: boolean }, command: Command): void {
  const way = chosenWay(command, 'cli');
  if (way !== 'url' && way !== 'config') throw new Failure('badInput', "Give the node's --url, or its --config");
  const access = givenAccess(command, way);
  if (way === 'url') baseUrl(access);
  const contexts = new Contexts();
  if (contexts.all.has(name) && !replace) throw new Failure('badInput', `The context ${name} exists; give --replace`);
  const files = (['config', 'ca', 'cert', 'key'] as const).map((key) => [key, access[key] && resolve(access[key])]);
  contexts.all.set(name, { ...access, ...Object.fromEntries(files) });
  contexts.save();
  const secret = access.token ? ', with its token,' : access.password ? ', with its password,' : '';
  print(`Saved the context ${name}${secret} in ${contexts.file}`);
  if (contexts.current !== name) print(`Choose it with --context ${name}, or with "aos2 context use ${name}"`);
}

function use(name: string | undefined, { none = false }: { readonly none?: boolean }): void {
  if (none === (name !== undefined)) throw new Failure('badInput', "Give either a context's name or --none");
  const contexts = new Contexts();
  const access = name === undefined ? undefined : contexts.get(name);
  contexts.current = name;
  contexts.save();
  if (!access) print('There is no current context now');
  else print(`The administration commands now go to ${name} (${access.url ?? access.config}).\n${WITHOUT_CONTEXT}`);
}

function list({ json }: JsonOption): void {
  const { all, current } = new Contexts();
  const items = [...all].map(([name, access]) => ({
    name,
    current: name === current,
    url: access.url,
    config: access.config,
    login: describeLogin(access),
  }));
  const rows = items.map((item) => [item.current ? '*' : '', item.name, item.url ?? item.config ?? '', item.login]);
  if (json) printJson(items);
  else print(table([['', 'NAME', 'NODE', 'LOGIN'], ...rows]));
}

function describeLogin({ config, user, password, token, cert }: Access): string {
  if (config) return 'none needed';
  if (token) return 'a saved token';
  if (user) return password ? `${user}, with a saved password` : user;
  return cert ?? 'not saved';
}

function remove(name: string): void {
  const contexts = new Contexts();
  contexts.get(name);
  contexts.all.delete(name);
  if (contexts.current === name) contexts.current = undefined;
  contexts.save();
  print(`Removed the context ${name}`);
}

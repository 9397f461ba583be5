import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { parseRecipients } from '../message/address.ts';
import { parseDuration, parseWhole } from '../notation/index.ts';
import { withAccess } from './admin/options.ts';
import { addBackupCommands } from './backup-commands.ts';
import type { InspectOptions } from './commands/legacy-inspect.ts';
import type { ReceiveOptions } from './commands/receive.ts';
import type { SendOptions } from './commands/send.ts';
import type { StatusOptions } from './commands/status.ts';
import { addLoadCommand } from './load/command.ts';
import { addPair, addressText, checked, withConfig, withLogin } from './options.ts';
import { remark } from './terminal.ts';

/** AMQP carries a time to live in 32 bits. */
const TTL_MS_MAX = 49 * 86_400_000;

type ConfigOption = { readonly config: string };

/** The commands and their options. Each command is imported when it runs, so none pays for another's libraries. */
export async function createProgram(wanted: string | undefined): Promise<Command> {
  const program = new Command('aos2')
    .description('A message node for trees of railway systems: AMQP 1.0 over PostgreSQL')
    .version(createRequire(import.meta.url)('#package.json').version)
    .configureOutput({ outputError: (text) => remark(text.trimEnd()) })
    .exitOverride();
  program
    .command('demo')
    .description('run a tree of five nodes and send telegrams across it')
    .action(async () => (await import('./commands/demo.ts')).demo());
  addNodeCommands(program);
  addBackupCommands(program);
  addSend(program);
  addReceive(program);
  addLoadCommand(program);
  // The rest are twenty more files, which a running node would keep in memory.
  if (program.commands.some((command) => command.name() === wanted)) return program;
  const [admin, pki] = await Promise.all([import('./admin/index.ts'), import('./pki/command.ts')]);
  admin.addAdminCommands(program);
  pki.addPkiCommands(program);
  addLegacy(program);
  return program;
}

function addNodeCommands(program: Command): void {
  withConfig(program, 'init', 'write a commented config with new passwords')
    .argument('[node]', "the node's address", checked(addressText), 'RZD')
    .option('--data <folder>', "the private PostgreSQL's (default: data/NODE beside the config)")
    .action(async (node: string, { config, data }: ConfigOption & { data?: string }) =>
      (await import('./commands/init.ts')).init(node, config, data),
    );
  withConfig(program, 'check', 'check a config without starting anything').action(async ({ config }: ConfigOption) =>
    (await import('./commands/check.ts')).check(config),
  );
  withConfig(program, 'start', 'run a node until SIGTERM or Ctrl-C').action(async ({ config }: ConfigOption) =>
    (await import('./commands/start.ts')).start(config),
  );
  withConfig(program, 'reload', 'make the running node read its config again').action(
    async ({ config }: ConfigOption) => (await import('./commands/reload.ts')).reload(config),
  );
  withAccess(program, 'status', "show a running node's state, links and queues")
    .option('--json', 'print JSON')
    .action(async (options: StatusOptions) => (await import('./commands/status.ts')).status(options));
}

function addSend(program: Command): void {
  withLogin(withConfig(program, 'send', 'send files, a text or standard input'), 'amqp://host:5672')
    .argument('[files...]', 'one message each; "-" or none reads standard input')
    .requiredOption('-t, --to <addresses>', 'recipients, comma-separated', checked(recipientsText))
    .option('--text <text>', 'send this text')
    .option('-p, --property <name=value>', 'an application property; may be repeated', checked(addPair))
    .option('--type <type>', 'the message type')
    .option(
      '--priority <0-9>',
      '9 goes first (default: 4)',
      checked((text) => parseWhole(text, 0, 9)),
    )
    .option(
      '--ttl <duration>',
      'expire after this long, such as 10m',
      checked((text) => parseDuration(text, 1, TTL_MS_MAX)),
    )
    .option('--dedup-id <id>', 'a repeat of this id within 24 hours is not delivered again')
    .option('--receipt', "put a notice in the sender's queue when the recipient acknowledges")
    .addOption(timeoutOption('give up waiting for a confirmation').default(60_000, '60s'))
    .action(async (files: string[], options: SendOptions) => (await import('./commands/send.ts')).send(files, options));
}

function addReceive(program: Command): void {
  withLogin(withConfig(program, 'receive', 'take messages from a queue'), 'amqp://host:5672')
    .option('--from <address>', "the queue, such as DLQ (default: the user's own)")
    .option('-d, --dir <folder>', 'write a file for each message, instead of standard output')
    .addOption(new Option('--json', 'print a line of JSON for each message, with its properties').conflicts('dir'))
    .option(
      '-n, --count <number>',
      'stop after this many',
      checked((text) => parseWhole(text)),
    )
    .addOption(timeoutOption('stop when none has come for this long'))
    .action(async (options: ReceiveOptions) => (await import('./commands/receive.ts')).receive(options));
}

function addLegacy(program: Command): void {
  const legacy = program.command('legacy').description('tools for the bridge to IBM MQ');
  withConfig(legacy, 'inspect', 'show MQ messages through a profile, with their route and their round trip')
    .argument('[file]', 'what dmpmqmsg or amqsbcg wrote, or a binary MQMD followed by the data')
    .option('--profile <file>', "the messages' layout (default: the peer's)")
    .option('--peer <address>', 'the neighbour or subscriber on MQ that they come from', checked(addressText))
    .option('--queue <name>', 'browse this queue instead of a file; nothing is taken from it')
    .option('--manager <name>', "the queue's manager in the config (default: the peer's, or the only one)")
    .option(
      '--ccsid <number>',
      "the code page of the texts in the file's MQMDs (default: 1208)",
      checked((text) => parseWhole(text)),
    )
    .option(
      '-n, --count <number>',
      'stop after this many',
      checked((text) => parseWhole(text)),
      10,
    )
    .action(async (file: string | undefined, options: InspectOptions, command: Command) => {
      const { inspect } = await import('./commands/legacy-inspect.ts');
      await inspect(file, options, command.getOptionValueSource('config') !== 'default');
    });
}

function timeoutOption(description: string): Option {
  return new Option('--timeout <duration>', description).argParser(checked((text) => parseDuration(text, 1)));
}

function recipientsText(text: string, previous: string | undefined): string {
  return parseRecipients(previous ? `${previous},${text}` : text)
    .map((address) => address.text)
    .join(',');
}

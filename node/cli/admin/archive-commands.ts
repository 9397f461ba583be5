import type { Command } from 'commander';
import type { ArchivedMessage } from '../../admin/index.ts';
import { formatSize } from '../../notation/index.ts';
import { ProgressLine, plural, remark, table, write } from '../terminal.ts';
import { online, path } from './calls.ts';
import { type Document, describeValue, rowsOf } from './fields.ts';
import { apiCommand, type ListOptions, listCommand, withLimit, withTimes } from './options.ts';
import type { Columns, Session } from './session.ts';

const FOUND_USUALLY = 50;
const PAGE_MESSAGES_MAX = 1000;
const RECIPIENTS_SHOWN_MAX = 3;
const CONDITIONS = ['since', 'until', 'from', 'to', 'type', 'id', 'messageId', 'correlationId', 'text'] as const;

export type SelectionOptions = { readonly [Name in (typeof CONDITIONS)[number]]?: string };

interface Page {
  readonly items: ArchivedMessage[];
  readonly next?: string;
  readonly progress: { readonly reached?: string; readonly remaining: number };
}

interface Content {
  readonly properties: readonly { readonly name: string; readonly text: string }[];
  readonly body?: { readonly text?: string };
}

const COLUMNS: Columns<ArchivedMessage> = {
  ACCEPTED: ({ acceptedAt }) => acceptedAt,
  ID: ({ id }) => id,
  FROM: ({ from }) => from,
  TO: ({ recipients }) =>
    recipients.slice(0, RECIPIENTS_SHOWN_MAX).join(',') + (recipients.length > RECIPIENTS_SHOWN_MAX ? ',...' : ''),
  TYPE: ({ type }) => type,
  'MESSAGE ID': ({ messageId }) => messageId,
  SIZE: ({ bytes }) => formatSize(bytes),
};

export function addArchiveCommands(program: Command): void {
  const archive = program.command('archive').description('search, export and restore archived messages; set its rules');
  apiCommand(archive, 'status', 'show how much the archive holds').action(online(status));
  withLimit(withSelection(apiCommand(archive, 'search', 'list archived messages, the latest first')), FOUND_USUALLY)
    .option('--oldest', 'the oldest first')
    .action(online(search));
  apiCommand(archive, 'show', 'show one message').argument('<id>', 'its stmq_id').action(online(show));
  apiCommand(archive, 'body', "write one message's body to the output")
    .argument('<id>', 'its stmq_id')
    .action(online(body));
  addFileCommands(archive);
  addRuleCommands(archive.command('rule').description('manage the rules that say what is archived, and how long'));
}

export function withSelection(command: Command): Command {
  return withTimes(command)
    .option('--from <address>', 'sent by this address or branch')
    .option('--to <address>', 'sent to this address or branch')
    .option('--type <type>', 'of this type')
    .option('--id <id>', 'with this stmq_id')
    .option('--message-id <id>', "with this id of the sender's own")
    .option('--correlation-id <id>', 'with this correlation id')
    .option('--text <text>', 'with this in the body, in any case');
}

export function selectionOf(options: SelectionOptions): Record<string, string> {
  return Object.fromEntries(CONDITIONS.flatMap((name) => (options[name] === undefined ? [] : [[name, options[name]]])));
}

function addFileCommands(archive: Command): void {
  const files = (): Promise<typeof import('./archive-files.ts')> => import('./archive-files.ts');
  withSelection(apiCommand(archive, 'export', 'write archived messages to a file'))
    .argument('<file>', 'it must not exist yet; - is the output')
    .option('--csv', 'only their envelopes, for a spreadsheet')
    .option('--delimiter <character>', 'of the CSV: a comma, a semicolon or a tab')
    .action(
      online(async (session, file: string, options: SelectionOptions & { csv?: boolean; delimiter?: string }) => {
        const format = options.csv ? 'csv' : 'archive';
        await (await files()).exportTo(session, file, {
          ...selectionOf(options),
          format,
          delimiter: options.delimiter,
        });
      }),
    );
  archive
    .command('verify')
    .description('check that an exported file is whole')
    .argument('<file>')
    .action(async (file: string) => (await files()).verify(file));
  apiCommand(archive, 'restore', 'add the messages of an exported file that the archive lacks')
    .argument('<file>')
    .option('--keep <duration>', 'how long from now they are kept (default: 30d)')
    .action(
      online(async (session, file: string, { keep }: { keep?: string }) =>
        (await files()).restore(session, file, keep),
      ),
    );
}

function addRuleCommands(rule: Command): void {
  const keys = ['name', 'from', 'to', 'type', 'selector', 'keep'];
  const columns: Columns<Document> = {
    ...Object.fromEntries(keys.map((key) => [key.toUpperCase(), (entry: Document) => describeValue(entry[key])])),
    SOURCE: ({ fromConfig }) => (fromConfig ? 'config' : 'stored'),
  };
  listCommand(rule, 'list', 'list the rules').action(
    online((session, { limit, search }: ListOptions) => session.list('archive', { limit, query: { search } }, columns)),
  );
  apiCommand(rule, 'add', 'archive the messages that meet every condition given')
    .argument('[name]')
    .requiredOption('--keep <duration>', 'how long, such as 90d')
    .option('--from <address>', 'sent by this address or branch')
    .option('--to <address>', 'sent to this address or branch')
    .option('--type <type>', 'of this type')
    .option('--selector <selector>', 'taken by this JMS selector')
    .action(
      online(async (session, name: string | undefined, { from, to, type, selector, keep }: Document) => {
        const entry = await session.call<Document>('POST', 'archive', {
          body: { name, from, to, type, selector, keep },
        });
        session.report(`added the rule ${entry.name}`, entry);
      }),
    );
  apiCommand(rule, 'remove', 'remove a rule; what it has archived stays for its time')
    .argument('<name>')
    .action(
      online(async (session, name: string) => {
        await session.call('DELETE', path`archive/${name}`);
        session.report(`removed the rule ${name}`, { removed: name });
      }),
    );
}

async function status(session: Session): Promise<void> {
  const summary = await session.call<{ messages: number; diskBytes: number; oldest?: string; newest?: string }>(
    'GET',
    'archived',
  );
  const { messages, diskBytes, oldest, newest } = summary;
  const span = oldest ? `, from ${oldest} to ${newest}` : '';
  session.show(summary, () => `${session.node}: ${plural(messages, 'message')} in ${formatSize(diskBytes)}${span}`);
}

/** Ctrl-C ends the search, and shows what it has found. */
async function search(
  session: Session,
  options: SelectionOptions & { limit: number; oldest?: boolean },
): Promise<void> {
  const query = { ...selectionOf(options), order: options.oldest ? 'oldest' : 'newest' };
  const line = new ProgressLine();
  const items: ArchivedMessage[] = [];
  let page: Page | undefined;
  const interrupted = (): void => {
    line.end();
    if (items.length > 0) session.showTable(items, COLUMNS);
    remark(`The search was cancelled${page ? ` at ${page.progress.reached}` : ''}`);
    process.kill(process.pid, 'SIGINT');
  };
  process.once('SIGINT', interrupted);
  try {
    do {
      const paging = { cursor: page?.next, limit: Math.min(options.limit - items.length, PAGE_MESSAGES_MAX) };
      page = await session.call<Page>('GET', 'archived/messages', { query: { ...query, ...paging } });
      items.push(...page.items);
      const { reached, remaining } = page.progress;
      if (reached) line.show(`${items.length} found; searched up to ${reached}, at most ${remaining} more to read`);
    } while (page.next !== undefined && items.length < options.limit);
  } finally {
    process.off('SIGINT', interrupted);
    line.end();
  }
  session.showTable(items, COLUMNS);
  if (page.next !== undefined) remark(`There may be more than these ${items.length}; raise --limit to see them`);
}

async function show(session: Session, id: string): Promise<void> {
  const message = await session.call<ArchivedMessage & { content?: Content }>('GET', path`archived/messages/${id}`);
  const { content, ...envelope } = message;
  const properties = content?.properties.map(({ name, text }) => [`property ${name}`, text]) ?? [];
  const text = content?.body?.text ?? '"aos2 archive body" gives the body';
  session.show(message, () => table([...rowsOf(envelope), ...properties]) + (content ? `\n\n${text}` : ''));
}

async function body(session: Session, id: string): Promise<void> {
  const response = await session.stream('GET', path`archived/messages/${id}/body`);
  if (process.stdout.isTTY) response.setEncoding('utf8');
  for await (const chunk of response) await write(chunk);
}

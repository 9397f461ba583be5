import { type Command, Option } from 'commander';
import { Failure, formatSize } from '../../notation/index.ts';
import { plural } from '../terminal.ts';
import { type ApiFailure, hasStatus, online, path } from './calls.ts';
import { commaList } from './fields.ts';
import { apiCommand, type ListOptions, listCommand, wholeNumber, withBranch, withLimit, withYes } from './options.ts';
import type { Columns, Session } from './session.ts';

/** In the order in which a name is looked up. */
const KINDS = ['queue', 'subscriber', 'flow', 'connector', 'service', 'link', 'subscription', 'temporary'];
const BROWSED_USUALLY = 20;
const PAGE_MESSAGES_MAX = 100;
const BODY_SHOWN_MAX = 60;

interface Backlog {
  readonly name: string;
  readonly kind: string;
  readonly messages: number;
  readonly bytes: number;
  readonly consumers: number;
  readonly full: boolean;
  readonly paused: boolean;
  readonly held: boolean;
  readonly redirect?: string;
}

interface Message {
  readonly id: string;
  readonly from: string;
  readonly to: string;
  readonly type?: string;
  readonly reason?: string;
  readonly priority: number;
  readonly bytes: number;
  readonly content?: { readonly body?: { readonly text?: string; readonly base64?: string } };
}

interface MessageOptions {
  readonly kind?: string;
  readonly limit?: number;
  readonly content?: boolean;
  readonly id?: string[];
  readonly selector?: string;
  readonly count?: number;
  readonly to?: string;
  readonly yes?: boolean;
}

/** Where a command finds its messages. The depth of the dead letters is known only to the whole node's admins. */
interface Source {
  readonly route: string;
  readonly listRoute: string;
  readonly title: string;
  readonly depth: Pick<Backlog, 'messages' | 'bytes'> | undefined;
}

const BACKLOG_COLUMNS: Columns<Backlog> = {
  QUEUE: ({ name }) => name,
  KIND: ({ kind }) => kind,
  MESSAGES: ({ messages }) => messages,
  SIZE: ({ bytes }) => formatSize(bytes),
  CONSUMERS: ({ consumers }) => consumers,
  STATE: ({ full, paused, held, redirect }) =>
    [full && 'full', paused && 'paused', held && 'held', redirect && `redirected to ${redirect}`]
      .filter(Boolean)
      .join(', '),
};

const MESSAGE_COLUMNS: Columns<Message> = {
  ID: ({ id }) => id,
  FROM: ({ from }) => from,
  TO: ({ to }) => to,
  TYPE: ({ type }) => type,
  PRIORITY: ({ priority }) => priority,
  SIZE: ({ bytes }) => formatSize(bytes),
  REASON: ({ reason }) => reason,
  BODY: ({ content }) => {
    const { text, base64 = '' } = content?.body ?? {};
    const body = text ?? Buffer.from(base64, 'base64').toString();
    return body.length > BODY_SHOWN_MAX ? `${body.slice(0, BODY_SHOWN_MAX)}...` : body;
  },
};

export function addQueueCommands(program: Command, queue: Command): void {
  withBranch(listCommand(queue, 'depths', 'list the queues of every kind that hold messages, the deepest first'))
    .option('--all', 'the empty ones too')
    .action(
      online((session, { limit, search, branch, all }: ListOptions & { all?: boolean }) => {
        const query = { search, branch, sort: 'messages', waiting: all ? undefined : true };
        return session.list('backlogs', { limit, query }, BACKLOG_COLUMNS);
      }),
    );
  const named = (verb: string, description: string): Command =>
    apiCommand(queue, verb, description)
      .argument('<name>', "a named queue, a subscriber's or a neighbour's address, or a subscription")
      .addOption(new Option('--kind <kind>', 'if two queues have the name').choices(KINDS));
  addControls(named);
  addMessageCommands(named, 'browse', queueSource);
  const dead = program.command('dead').description('list, retry, move or purge dead letters');
  const unnamed = (verb: string, description: string): Command => apiCommand(dead, verb, description);
  addMessageCommands(unnamed, 'list', deadLetters);
  withSelection(unnamed('retry', 'put dead letters back where they came from')).action(
    online(async (session, options: MessageOptions) => {
      const answer = await session.call<{ count: number }>('POST', 'dead-letters/retry', {
        body: selectionOf(options),
      });
      session.report(`retried ${plural(answer.count, 'dead letter')}`, answer);
    }),
  );
}

function addControls(named: (verb: string, description: string) => Command): void {
  const control = async (
    session: Session,
    name: string,
    kind: string | undefined,
    body: object,
    text: string,
  ): Promise<void> => {
    const found = await findQueue(session, name, kind);
    session.report(`${titleOf(found)} ${text}`, await session.call('PATCH', routeOf(found), { body }));
  };
  named('pause', 'stop its deliveries; it still takes messages').action(
    online((session, name: string, { kind }: MessageOptions) =>
      control(session, name, kind, { paused: true }, 'is paused'),
    ),
  );
  named('resume', 'go on with its deliveries').action(
    online((session, name: string, { kind }: MessageOptions) =>
      control(session, name, kind, { paused: false }, 'is resumed'),
    ),
  );
  named('redirect', 'send its new messages elsewhere')
    .addOption(new Option('--to <address>', 'where they go').conflicts('off'))
    .option('--off', 'end the redirection')
    .action(
      online((session, name: string, { kind, to, off }: MessageOptions & { off?: boolean }) => {
        if (to === undefined && !off) throw new Failure('badInput', 'Give --to with an address, or --off');
        return control(
          session,
          name,
          kind,
          { redirect: to ?? null },
          off ? 'is not redirected' : `is redirected to ${to}`,
        );
      }),
    );
}

function addMessageCommands(
  define: (verb: string, description: string) => Command,
  listVerb: string,
  find: (session: Session, name: string, kind: string | undefined) => Promise<Source>,
): void {
  const act = (
    command: Command,
    work: (session: Session, source: Source, options: MessageOptions) => Promise<void>,
  ): void => {
    command.action(
      online(async (session) => {
        const options = command.opts<MessageOptions>();
        await work(session, await find(session, command.args[0] ?? '', options.kind), options);
      }),
    );
  };
  const browse = withLimit(define(listVerb, 'show the waiting messages, and take none'), BROWSED_USUALLY)
    .option('--selector <selector>', 'only those that this JMS selector takes')
    .option('--content', 'with their bodies, and in JSON their properties; the audit records it');
  act(browse, (session, { listRoute }, { limit, selector, content = false }) =>
    session.list(listRoute, { limit, pageItemsMax: PAGE_MESSAGES_MAX, query: { selector, content } }, MESSAGE_COLUMNS),
  );
  const move = withYes(withSelection(define('move', 'send the waiting messages to another address')));
  act(move.requiredOption('--to <address>', 'where they go'), take);
  act(withYes(withSelection(define('purge', 'discard the waiting messages'))), take);
}

function withSelection(command: Command): Command {
  return command
    .option('--id <ids>', 'only these, comma-separated (default: all)', commaList)
    .option('--selector <selector>', 'only those that this JMS selector takes')
    .option('--count <number>', 'at most this many, from the head', wholeNumber);
}

function selectionOf({ id, selector, count }: MessageOptions): object {
  return (id ?? selector ?? count) === undefined ? { all: true } : { ids: id, selector, count };
}

async function take(session: Session, { route, title, depth }: Source, options: MessageOptions): Promise<void> {
  const { id, selector, to, yes } = options;
  const mostCount = Math.min(...[options.count, id?.length, depth?.messages].filter((bound) => bound !== undefined));
  let amount =
    mostCount === Number.POSITIVE_INFINITY
      ? `all ${selector ? 'selected ' : ''}messages`
      : `up to ${plural(mostCount, 'message')}`;
  if (depth && 'all' in selectionOf(options))
    amount = `${plural(depth.messages, 'message')} (${formatSize(depth.bytes)})`;
  await session.confirm(
    to === undefined ? `discards ${amount} of ${title} for good` : `sends ${amount} of ${title} to ${to}`,
    yes,
  );
  // More may have come while the question stood.
  const count = yes || !depth ? options.count : Math.min(options.count ?? depth.messages, depth.messages);
  const body = { to, ...selectionOf({ ...options, count }) };
  const answer =
    count === 0
      ? { count }
      : await session.call<{ count: number }>('POST', `${route}/${to === undefined ? 'purge' : 'move'}`, { body });
  const taken = `${plural(answer.count, 'message')} of ${title}`;
  session.report(to === undefined ? `discarded ${taken}` : `moved ${taken} to ${to}`, answer);
}

async function queueSource(session: Session, name: string, kind: string | undefined): Promise<Source> {
  const found = await findQueue(session, name, kind);
  return { route: routeOf(found), listRoute: `${routeOf(found)}/messages`, title: titleOf(found), depth: found };
}

async function deadLetters(session: Session): Promise<Source> {
  const { items } = await session.collect<Backlog>('backlogs', { query: { kind: 'dead' } });
  return { route: 'dead-letters', listRoute: 'dead-letters', title: 'the dead letters', depth: items[0] };
}

/** The admin of a branch is refused for the kinds that the name is not of, and not told that there is none. */
async function findQueue(session: Session, name: string, given: string | undefined): Promise<Backlog> {
  let refusal: ApiFailure | undefined;
  for (const kind of given ? [given] : KINDS) {
    try {
      return await session.call<Backlog>('GET', routeOf({ kind, name }));
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      if (error.status === 403 && kind === (given ?? 'subscriber')) refusal = error;
    }
  }
  const remedy = name.toUpperCase() === 'DLQ' ? 'use "aos2 dead"' : '"aos2 queue depths --all" lists them';
  throw refusal ?? new Failure('refused', `${session.node} has no queue ${name}; ${remedy}`);
}

function routeOf({ kind, name }: Pick<Backlog, 'kind' | 'name'>): string {
  return path`backlogs/${kind}/${name}`;
}

function titleOf({ kind, name }: Backlog): string {
  return kind === 'queue' ? `the queue ${name}` : `the ${kind} queue ${name}`;
}

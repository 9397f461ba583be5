import type { Command } from 'commander';
import { addressKey } from '../../message/address.ts';
import { Failure } from '../../notation/index.ts';
import { plural, table } from '../terminal.ts';
import { hasStatus, online, path } from './calls.ts';
import { type Document, describeValue, rowsOf } from './fields.ts';
import { apiCommand, type ListOptions, listCommand, withBranch, withTimes } from './options.ts';
import type { Session } from './session.ts';

const RECORDS_USUALLY = 50;
const DETAILS_LENGTH_MAX = 100;
const SEARCH_LENGTH_MAX = 255;

type Connection = Readonly<Record<'id' | 'name' | 'kind' | 'protocol' | 'since', string> & { peer?: string }>;
type AuditRecord = Readonly<Record<'at' | 'actor' | 'action' | 'target', string> & { details: Document }>;

interface TreeNode {
  readonly node: string;
  readonly state: string;
  readonly cause?: string;
  readonly roles: readonly object[];
  readonly children: readonly TreeNode[];
}

export function addNodeCommands(program: Command): void {
  addConnections(program.command('connection').description('list or close connections'));
  withTimes(
    withBranch(listCommand(program, 'audit', 'show who has changed what, the latest first', RECORDS_USUALLY)),
  ).action(online(audit));
  apiCommand(program, 'nodes', 'show the tree from this node down, and your roles at each node').action(
    online(async (session) => {
      const tree = await session.call<TreeNode>('GET', 'nodes');
      session.show(tree, () => table([['NODE', 'STATE', 'YOUR ROLES', ''], ...treeRows(tree, '')]));
    }),
  );
  apiCommand(program, 'whoami', 'show which node the commands reach, and as whom').action(
    online(async (session) => session.show(session.identity, () => table(rowsOf(session.identity)))),
  );
}

function addConnections(connection: Command): void {
  withBranch(listCommand(connection, 'list', 'list the connections')).action(
    online((session, { limit, search, branch }: ListOptions) =>
      session.list<Connection>(
        'connections',
        { limit, query: { search, branch } },
        {
          ID: ({ id }) => id,
          NAME: ({ name }) => name,
          KIND: ({ kind }) => kind,
          PROTOCOL: ({ protocol }) => protocol,
          PEER: ({ peer }) => peer,
          SINCE: ({ since }) => since,
        },
      ),
    ),
  );
  apiCommand(connection, 'close', 'close a connection; its owner may connect again, unless it is suspended')
    .argument('[id]')
    .option('--of <name>', 'instead of an id: all those of this subscriber, child or admin')
    .action(online(close));
}

async function close(session: Session, id: string | undefined, { of }: { of?: string }): Promise<void> {
  if ((id === undefined) === (of === undefined)) throw new Failure('badInput', "Give either a connection's id or --of");
  if (id !== undefined) {
    await session.call('DELETE', path`connections/${id}`);
    return session.report(`closed the connection ${id}`, { closed: [id] });
  }
  const { items } = await session.collect<Connection>('connections', {
    query: { search: addressKey(of ?? '').slice(0, SEARCH_LENGTH_MAX) },
  });
  const closed = items.filter(({ name }) => addressKey(name) === addressKey(of ?? '')).map((each) => each.id);
  for (const each of closed) {
    await session.call('DELETE', path`connections/${each}`).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
  return session.report(`closed ${plural(closed.length, 'connection')} of ${of}`, { closed });
}

function audit(session: Session, options: ListOptions & { since?: string; until?: string }): Promise<void> {
  const { limit, search, branch, since, until } = options;
  return session.list<AuditRecord>(
    'audit',
    { limit, query: { search, branch, since, until } },
    {
      AT: ({ at }) => at,
      ACTOR: ({ actor }) => actor,
      ACTION: ({ action }) => action,
      TARGET: ({ target }) => target,
      DETAILS: ({ details }) => summaryOf(details),
    },
  );
}

/** Of an entry, the keys that have changed. */
function summaryOf({ before, after, secretChanged, ...rest }: Document): string {
  const [was, is] = [before, after].map((entry) => new Map(rowsOf(entry ?? {})));
  const keys = before && after ? [...new Set([...(was?.keys() ?? []), ...(is?.keys() ?? [])])] : [];
  const changed = keys.filter((key) => was?.get(key) !== is?.get(key)).map((key) => [key, is?.get(key) ?? 'unset']);
  const parts = [...changed, ...rowsOf(rest)].map(([key, value]) => `${key}: ${value}`);
  const text = [...(secretChanged && before ? ['a new secret'] : []), ...parts].join('; ');
  return text.length > DETAILS_LENGTH_MAX ? `${text.slice(0, DETAILS_LENGTH_MAX)}...` : text;
}

function treeRows({ node, state, cause, roles, children }: TreeNode, indent: string): string[][] {
  const row = [`${indent}${node}`, state, describeValue(roles), cause ?? ''];
  return [row, ...children.flatMap((child) => treeRows(child, `${indent}  `))];
}

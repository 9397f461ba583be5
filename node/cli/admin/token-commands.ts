import type { Command } from 'commander';
import { checked } from '../options.ts';
import { print } from '../terminal.ts';
import { online, path } from './calls.ts';
import { commaList, type Document } from './fields.ts';
import { apiCommand, type ListOptions, listCommand, withYes } from './options.ts';
import type { Session } from './session.ts';

interface Token {
  readonly id: string;
  readonly subject: string;
  readonly services: readonly string[];
  readonly description?: string;
  readonly createdAt?: string;
}

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('manage identity tokens, which buy access tokens');
  apiCommand(token, 'add', 'make an identity token and show it once')
    .alias('create')
    .argument('<subject>', "a subscriber's address or an admin's name")
    .option('--description <text>', 'what it is for')
    .option('--services <names>', "what it opens, comma-separated (default: the node's own)", commaList)
    .option('--claims <json>', 'more claims for its access tokens, as a JSON object', checked(claimsOf))
    .option('--access-lifetime <duration>', '1m to 10m (default: 5m)')
    .option('--refresh-lifetime <duration>', '30d to 365d (default: 30d)')
    .action(online(add));
  listCommand(token, 'list', 'list the identity tokens')
    .option('--subject <name>', 'only those of this subscriber or admin')
    .action(
      online((session, { subject, limit, search }: ListOptions & { subject?: string }) =>
        session.list<Token>(
          'tokens',
          { limit, query: { subject, search } },
          {
            ID: ({ id }) => id,
            SUBJECT: ({ subject }) => subject,
            SERVICES: ({ services }) => services.join(', '),
            CREATED: ({ createdAt }) => createdAt,
            DESCRIPTION: ({ description }) => description,
          },
        ),
      ),
    );
  apiCommand(token, 'remove', 'revoke an identity token, all that it has bought, and their connections')
    .alias('delete')
    .argument('<id>')
    .action(
      online(async (session, id: string) => {
        await session.call('DELETE', path`tokens/${id}`);
        session.report(`removed the token ${id}`, { removed: id });
      }),
    );
  withYes(apiCommand(token, 'replace-key', 'replace the signing key, which ends all access tokens')).action(
    online(async (session, { yes }: { yes?: boolean }) => {
      await session.confirm('ends all access tokens, and cuts the connections that they opened', yes);
      const key = await session.call<{ kid: string }>('POST', 'token-key');
      session.report(`replaced the signing key with ${key.kid}`, key);
    }),
  );
}

function claimsOf(text: string): unknown {
  return JSON.parse(text);
}

async function add(session: Session, subject: string, options: Document): Promise<void> {
  const { description, services, claims, accessLifetime, refreshLifetime } = options;
  const body = { subject, description, services, claims, accessLifetime, refreshLifetime };
  const made = await session.call<Token & { token: string }>('POST', 'tokens', { body });
  session.report(`added the token ${made.id} for ${made.subject}`, made);
  if (!session.isJson) print(`The token, shown only now: ${made.token}`);
}

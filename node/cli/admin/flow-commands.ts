import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { causeOf, Failure } from '../../notation/index.ts';
import type { TestOptions } from '../commands/flow-test.ts';
import { addPair, addressText, checked, withConfig } from '../options.ts';
import { plural, table } from '../terminal.ts';
import { online, path } from './calls.ts';
import { type Document, rowsOf } from './fields.ts';
import { apiCommand, type ListOptions, listCommand, wholeNumber, withBranch } from './options.ts';
import type { Session } from './session.ts';

type Row = Record<string, string>;
type Table = { readonly key: string[]; readonly rows: Row[] };

/** Flows and whole tables are stored with `aos2 apply`, as they are too long for options. */
export function addFlowCommands(program: Command): void {
  const flow = program
    .command('flow')
    .description('look at, start, test and roll back flows; "aos2 apply" stores them');
  addCommon(flow, 'flow', 'address', {
    STATE: ({ effectiveState }) => String(effectiveState),
    STEPS: ({ steps }) => (steps as []).length,
  });
  addVersions(flow);
  withConfig(flow, 'test', "run a sample through a flow of a file, offline, and show each step's result")
    .argument('<address>', "the flow's", checked(addressText))
    .argument('<sample>', 'a file with the body; "-" reads standard input')
    .option('--content-type <type>', "the body's")
    .option('--from <address>', 'the sender (default: the flow itself)', checked(addressText))
    .option('--to <address>', 'the original recipient, for a message that a rule has caught')
    .option('--type <type>', 'the message type')
    .option('-p, --property <name=value>', 'an application property; may be repeated', checked(addPair))
    .option('--json', 'print JSON')
    .action(async (address: string, sample: string, options: TestOptions) =>
      (await import('../commands/flow-test.ts')).testFlow(address, sample, options),
    );
  const tables = program.command('table').description('manage the tables that flows look up');
  addCommon(tables, 'table', 'name', {
    KEY: ({ key }) => (key as []).join(', '),
    ROWS: ({ rows }) => (rows as []).length,
  });
  addRows(tables);
}

function addCommon(
  parent: Command,
  noun: string,
  name: string,
  shown: Record<string, (entry: Document) => string | number>,
): void {
  withBranch(listCommand(parent, 'list', `list the ${noun}s`)).action(
    online((session, { limit, search, branch }: ListOptions) =>
      session.list<Document>(
        `${noun}s`,
        { limit, query: { search, branch } },
        {
          [name.toUpperCase()]: (entry) => String(entry[name]),
          SOURCE: ({ fromConfig }) => (fromConfig ? 'config' : 'stored'),
          ...shown,
          OWNER: ({ owner }) => owner as string | undefined,
        },
      ),
    ),
  );
  apiCommand(parent, 'remove', `remove one ${noun}`)
    .argument(`<${name}>`)
    .option('--force', 'also make dead letters of its messages')
    .action(
      online(async (session, given: string, { force }: { force?: boolean }) => {
        await session.call('DELETE', path`${`${noun}s`}/${given}`, { query: { force } });
        session.report(`removed the ${noun} ${given}`, { removed: given });
      }),
    );
}

function addVersions(flow: Command): void {
  const one = (name: string, description: string): Command => apiCommand(flow, name, description).argument('<address>');
  one('show', 'show one flow as YAML')
    .argument('[version]', 'by default the one in force', wholeNumber)
    .action(
      online(async (session, address: string, version: number | undefined) => {
        const found = version
          ? (await session.call<Document>('GET', path`flows/${address}/versions/${String(version)}`)).flow
          : await session.call('GET', path`flows/${address}`);
        const { stringify } = await import('yaml');
        session.show(found, () => stringify(found).trimEnd());
      }),
    );
  one('status', 'show what a flow has done, and why it waits').action(
    online(async (session, address: string) => {
      const status = await session.call<Document>('GET', path`flows/${address}/status`);
      session.show(status, () => table(rowsOf(status)));
    }),
  );
  one('start', 'start a flow that has triggers')
    .option('--text <text>', "the message's body")
    .option('--type <type>', 'the message type')
    .option('-p, --property <name=value>', 'an application property; may be repeated', checked(addPair))
    .action(
      online(async (session, address: string, { text, type, property: properties }: Document) => {
        const body = { text, type, properties };
        const started = await session.call<Document>('POST', path`flows/${address}/start`, { body });
        session.report(`started the flow ${address} with the message ${started.id}`, started);
      }),
    );
  one('history', 'list the versions of a flow').action(
    online(async (session, address: string) => {
      const { items } = await session.call<{ items: Row[] }>('GET', path`flows/${address}/versions`);
      session.showTable(items, {
        VERSION: ({ version }) => version,
        SINCE: ({ at }) => at,
        STEPS: ({ steps }) => steps,
      });
    }),
  );
  one('rollback', 'go back to a version of a flow')
    .argument('<version>', 'as "history" numbers it', wholeNumber)
    .action(
      online(async (session, address: string, version: number) => {
        const made = await session.call<Document>('POST', path`flows/${address}/versions/${String(version)}/restore`);
        session.report(
          `the flow ${address} is as it was in version ${version}, and now has version ${made.version}`,
          made,
        );
      }),
    );
}

function addRows(tables: Command): void {
  const one = (name: string, description: string): Command => apiCommand(tables, name, description).argument('<name>');
  const report = (session: Session, name: string, answer: { rows: number }): void =>
    session.report(`the table ${name} now has ${plural(answer.rows, 'row')}`, answer);
  one('show', "show a table's rows").action(
    online(async (session, name: string) => {
      const { key, rows } = await session.call<Table>('GET', path`tables/${name}`);
      const columns = new Set([...key, ...rows.flatMap(Object.keys)]);
      session.showTable(rows, Object.fromEntries([...columns].map((column) => [column, (row: Row) => row[column]])));
    }),
  );
  for (const [command, verb, description] of [
    ['put', 'put', 'add a row, or replace the one with its key'],
    ['delete', 'remove', 'remove the row with this key'],
  ] as const) {
    one(command, description)
      .argument('<column=value...>', 'its cells', checked(addPair))
      .action(
        online(async (session, name: string, row: Row) =>
          report(session, name, await session.call('PATCH', path`tables/${name}/rows`, { body: { [verb]: [row] } })),
        ),
      );
  }
  one('import', "replace a table's rows with those of a CSV file")
    .argument('<file>')
    .option('--key-columns <names>', 'the key columns, comma-separated; a new table needs them')
    .option('--encoding <name>', 'such as windows-1251 (default: UTF-8)')
    .action(
      online(async (session, name: string, file: string, { keyColumns: key, encoding }: Partial<Row>) => {
        const body = await readFile(file).catch((error: unknown) => {
          throw new Failure('badInput', `Cannot read ${file} (${causeOf(error)})`);
        });
        const call = { body, query: { key, encoding }, headers: { 'content-type': 'text/csv' } };
        report(session, name, await session.call('PUT', path`tables/${name}/rows`, call));
      }),
    );
}

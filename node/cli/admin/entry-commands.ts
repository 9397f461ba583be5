import type { Command } from 'commander';
import { addressKey } from '../../message/address.ts';
import { Failure } from '../../notation/index.ts';
import { addressText, checked } from '../options.ts';
import { plural, print, table } from '../terminal.ts';
import { hasStatus, online, path } from './calls.ts';
import * as fields from './fields.ts';
import {
  addFields,
  commaList,
  type Document,
  describeValue,
  documentOf,
  type Field,
  required,
  rowsOf,
} from './fields.ts';
import { addPasswordOptions, newPassword, type PasswordOptions } from './new-password.ts';
import { apiCommand, type ListOptions, listCommand, withBranch } from './options.ts';
import type { Columns, Session } from './session.ts';

const ITEMS_SHOWN_MAX = 3;
const EDIT_ATTEMPTS_MAX = 10;

interface Kind {
  readonly collection: string;
  /** The key that names an entry. */
  readonly name: string;
  readonly description: string;
  readonly fields: readonly Field[];
  /** The keys that a list shows. */
  readonly shown: readonly string[];
  readonly hasPassword?: boolean;
  /** Its password is one that the node presents, so none is made up. */
  readonly dials?: boolean;
}

const { DELIVERY, LDAP, LIMITS, LOGINS, OWNED, READERS } = fields;

const KINDS = {
  subscriber: {
    collection: 'subscribers',
    name: 'address',
    description: 'manage subscribers: one by one, from CSV, their states and their moves',
    fields: [fields.LOGIN, ...LOGINS, LDAP, ...OWNED, ...fields.RIGHTS, ...LIMITS, ...DELIVERY, ...fields.TERMINAL],
    shown: ['login', 'owner', 'contacts'],
    hasPassword: true,
  },
  group: {
    collection: 'groups',
    name: 'address',
    description: 'manage groups, whose messages go to all of their members',
    fields: [required(fields.MEMBERS), ...OWNED],
    shown: ['members', 'owner'],
  },
  alias: {
    collection: 'aliases',
    name: 'address',
    description: 'manage other names for addresses',
    fields: [required(fields.TARGET), ...OWNED],
    shown: ['to', 'owner'],
  },
  route: {
    collection: 'routes',
    name: 'prefix',
    description: 'manage explicit routes',
    fields: [required(fields.VIA)],
    shown: ['via'],
  },
  child: {
    collection: 'children',
    name: 'node',
    description: 'manage the nodes that may link to this one',
    fields: [...LOGINS, ...OWNED],
    shown: ['owner', 'contacts'],
    hasPassword: true,
  },
  admin: {
    collection: 'admins',
    name: 'name',
    description: 'manage admins and their roles',
    fields: [required(fields.ROLE), ...LOGINS, LDAP],
    shown: ['roles'],
    hasPassword: true,
  },
  queue: {
    collection: 'queues',
    name: 'name',
    description: "manage named queues; browse, pause, redirect or empty any queue, a subscriber's too",
    fields: [required(READERS), ...OWNED, ...LIMITS, ...DELIVERY],
    shown: ['readers', 'owner'],
  },
  topic: {
    collection: 'topics',
    name: 'name',
    description: 'manage topics',
    fields: [required(READERS), ...OWNED, ...DELIVERY],
    shown: ['readers', 'owner'],
  },
  connector: {
    collection: 'connectors',
    name: 'name',
    description: 'manage connectors to other brokers',
    fields: [...fields.CONNECTOR, ...fields.DIALLING, ...OWNED, ...LIMITS, ...DELIVERY],
    shown: ['kind', 'urls', 'status'],
    hasPassword: true,
    dials: true,
  },
  service: {
    collection: 'services',
    name: 'name',
    description: 'manage inbound and outbound web services',
    fields: [...fields.SERVICE, ...fields.DIALLING, ...OWNED, ...LIMITS, ...DELIVERY],
    shown: ['to', 'url', 'status'],
    hasPassword: true,
    dials: true,
  },
} satisfies Record<string, Kind>;

/** Gives each noun's command, for those that have more to offer. */
export function addEntryCommands(program: Command): Record<keyof typeof KINDS, Command> {
  const commands = Object.entries<Kind>(KINDS).map(([noun, kind]) => {
    const parent = program.command(noun).description(kind.description);
    addReading(parent, noun, kind);
    addChanging(parent, noun, kind);
    return [noun, parent];
  });
  const byNoun: Record<keyof typeof KINDS, Command> = Object.fromEntries(commands);
  addMembers(byNoun.group.command('members').description('change some members of a group'));
  return byNoun;
}

function addReading(parent: Command, noun: string, kind: Kind): void {
  const { collection } = kind;
  withBranch(listCommand(parent, 'list', `list the ${collection}`)).action(
    online((session, { limit, search, branch }: ListOptions) =>
      session.list(collection, { limit, query: { search, branch } }, columnsOf(kind)),
    ),
  );
  apiCommand(parent, 'show', `show one ${noun}`)
    .argument(`<${kind.name}>`)
    .action(
      online(async (session, name: string) => {
        const entry = await session.call<Document>('GET', path`${collection}/${name}`);
        session.show(entry, () => table(rowsOf(entry)));
      }),
    );
}

function addChanging(parent: Command, noun: string, kind: Kind): void {
  const add = apiCommand(parent, 'add', `add one ${noun}`).argument(`<${kind.name}>`);
  const set = apiCommand(parent, 'set', `change some keys of one ${noun}`).argument(`<${kind.name}>`);
  for (const command of [add, set]) {
    if (kind.hasPassword) addPasswordOptions(command, command === add && !kind.dials);
    addFields(command, kind.fields, command === add);
    command.action(
      online((session, name: string, options: Document) => put(session, noun, name, options, command === add)),
    );
  }
  set.option('--unset <keys>', 'remove these keys, as "show" names them', checked(keysOf(kind)));
  apiCommand(parent, 'remove', `remove one ${noun}`)
    .argument(`<${kind.name}>`)
    .option('--force', 'also remove what depends on it, and make dead letters of its messages')
    .action(
      online(async (session, name: string, { force }: { force?: boolean }) => {
        await session.call('DELETE', path`${kind.collection}/${name}`, { query: { force } });
        session.report(`removed the ${noun} ${name}`, { removed: name });
      }),
    );
}

/**
 * The node takes the removal of an unknown key as done, which would hide a slip. A required key stays, as an admin
 * without `roles` may do everything.
 */
function keysOf({ fields, hasPassword }: Kind): (text: string, previous: unknown[] | undefined) => unknown[] {
  const optional = fields.filter(({ isRequired }) => !isRequired);
  const known = [...(hasPassword ? ['password'] : []), ...optional.flatMap(({ key }) => [key.split('.')[0], key])];
  return (text, previous) => {
    const keys = commaList(text, previous);
    if (keys.every((key) => known.includes(key as string))) return keys;
    throw new Error(`the keys that can be unset are ${[...new Set(known)].join(', ') || 'none'}`);
  };
}

async function put(session: Session, noun: string, name: string, options: Document, isNew: boolean): Promise<void> {
  const kind: Kind = KINDS[noun as keyof typeof KINDS];
  const keys = documentOf(kind.fields, options, options.unset as string[] | undefined);
  const hasLogin = ['passwordHash', 'certificate', 'ldap', 'stdp'].some((key) => key in keys);
  const { password, isGenerated } = await newPassword(
    options as PasswordOptions,
    isNew && !!kind.hasPassword && !kind.dials && !hasLogin,
  );
  if (!isNew && password === undefined && Object.keys(keys).length === 0) {
    throw new Failure('badInput', `Nothing to change; "aos2 ${noun} set --help" lists the options`);
  }
  if (isNew && noun === 'service' && 'url' in keys) keys.address = name;
  const body = password === undefined ? keys : { ...keys, password };
  const entry = isNew
    ? await session.call<Document>('POST', kind.collection, { body: { [kind.name]: name, ...body } })
    : await session.call<Document>('PATCH', path`${kind.collection}/${name}`, { body });
  const text = `${isNew ? 'added' : 'changed'} the ${noun} ${entry[kind.name]}`;
  session.report(text, isGenerated ? { ...entry, password } : entry);
  if (isGenerated && !session.isJson) print(`Its password, shown only now: ${password}`);
}

function columnsOf({ name, shown }: Kind): Columns<Document> {
  const brief = (value: unknown): string =>
    Array.isArray(value) && value.length > ITEMS_SHOWN_MAX
      ? `${describeValue(value.slice(0, ITEMS_SHOWN_MAX))} and ${value.length - ITEMS_SHOWN_MAX} more`
      : describeValue(value);
  const cell = (key: string) => (entry: Document) => {
    if (key !== 'status') return key === 'roles' && !entry.roles ? 'all' : brief(entry[key]);
    const { state, cause } = (entry.status ?? {}) as Document;
    return [state, cause].filter(Boolean).join(': ');
  };
  return {
    [name.toUpperCase()]: cell(name),
    STATE: cell('effectiveState'),
    SOURCE: ({ fromConfig }) => (fromConfig ? 'config' : 'stored'),
    ...Object.fromEntries(shown.map((key) => [key.toUpperCase(), cell(key)])),
  };
}

function addMembers(members: Command): void {
  for (const verb of ['add', 'remove'] as const) {
    apiCommand(members, verb, `${verb} members, and leave the others`)
      .argument('<group>', "the group's address", checked(addressText))
      .argument('<members...>', 'their addresses', commaList)
      .action(online((session, group: string, named: string[]) => editMembers(session, group, named, verb === 'add')));
  }
}

/** The tag makes sure that a change by another admin in between is not undone. */
async function editMembers(session: Session, group: string, named: string[], isAdding: boolean): Promise<void> {
  const route = path`groups/${group}`;
  for (let attempt = 1; ; attempt++) {
    const { bytes, etag = '' } = await session.download(route);
    const present: string[] = JSON.parse(bytes.toString()).members;
    const byKey = new Map(present.map((member) => [addressKey(member), member]));
    const stranger = isAdding ? undefined : named.find((member) => !byKey.has(addressKey(member)));
    if (stranger) throw new Failure('refused', `${stranger} is no member of ${group} at ${session.node}`);
    for (const member of named) {
      if (!isAdding) byKey.delete(addressKey(member));
      else if (!byKey.has(addressKey(member))) byKey.set(addressKey(member), member);
    }
    try {
      const entry = await session.call('PATCH', route, {
        body: { members: [...byKey.values()] },
        headers: { 'if-match': etag },
      });
      session.report(`the group ${group} now has ${plural(byKey.size, 'member')}`, entry);
      return;
    } catch (error) {
      if (!hasStatus(error, 412) || attempt === EDIT_ATTEMPTS_MAX) throw error;
    }
  }
}

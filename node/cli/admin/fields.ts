import { readFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { checked } from '../options.ts';

export type Document = Record<string, unknown>;

/** An option that sets one key of an entry. The node checks the values, as it does for every client. */
export interface Field {
  readonly flags: string;
  readonly description: string;
  /** Where it goes in the entry, with a dot after a section. */
  readonly key: string;
  readonly parse?: ((text: string, previous: unknown[] | undefined) => unknown) | undefined;
  /** When an entry is added. */
  readonly isRequired?: boolean;
}

function field(flags: string, key: string, description: string, parse?: Field['parse']): Field {
  return { flags, key, description, parse };
}

export function required(optional: Field): Field {
  return { ...optional, isRequired: true };
}

export function commaList(text: string, previous: unknown[] = []): unknown[] {
  const items = text.split(',').map((item) => item.trim());
  return [...previous, ...items.filter(Boolean)];
}

function grant(text: string, previous: unknown[] = []): unknown[] {
  const [, role, branch, bodies] = /^(auditor|operator|administrator)(?:@([^+]+))?(\+bodies)?$/.exec(text) ?? [];
  if (!role) throw new Error('write auditor, operator or administrator, then any @BRANCH, then any +bodies');
  return [...previous, { role, branch, readBodies: bodies ? true : undefined }];
}

export function describeGrant({ role, branch, readBodies }: Document): string {
  return `${role}${branch ? `@${branch}` : ''}${readBodies ? '+bodies' : ''}`;
}

export const OWNED = [
  field('--owner <name>', 'owner', 'who answers for it'),
  field('--contact <text>', 'contacts', 'a phone or a mail address; may be repeated', (text, all = []) => [
    ...all,
    text,
  ]),
];

export const LOGINS = [
  field('--password-hash <verifier>', 'passwordHash', 'its SCRAM-SHA-256 verifier, instead of a password'),
  field('--certificate', 'certificate', 'let it log in with a client certificate'),
  field('--fingerprints <list>', 'fingerprints', 'admit only these certificates', commaList),
];
export const LDAP = field('--ldap', 'ldap', 'let LDAP check its password');
export const LOGIN = field('--login <name>', 'login', 'a user name besides its address');

export const RIGHTS = [
  field('--send <prefixes>', 'rights.send', 'where it may send; "" is nowhere, and the default anywhere', commaList),
  field('--receive <prefixes>', 'rights.receive', 'the named queues that it may read', commaList),
  field('--subscribe <prefixes>', 'rights.subscribe', 'the topics that it may subscribe to', commaList),
  field('--broadcast <prefixes>', 'rights.broadcast', 'the branches that it may broadcast to', commaList),
];

export const LIMITS = [
  field('--max-size <size>', 'queue.maxSize', 'hold senders back at this size, such as 1GiB'),
  field('--max-messages <number>', 'queue.maxMessages', 'hold senders back at this many'),
];

export const DELIVERY = [
  field('--max-attempts <number>', 'queue.maxAttempts', 'failed deliveries that make a dead letter'),
  field('--retry-delay <duration>', 'queue.retryDelay', 'the wait before the second retry'),
  field('--max-retry-delay <duration>', 'queue.maxRetryDelay', 'the longest wait before a retry'),
  field('--node-properties <true|false>', 'queue.nodeProperties', 'whether consumers see stmq_*'),
];

export const TERMINAL = [
  field('--stdp-id <id>', 'stdp.id', 'make it an STDP terminal with this id'),
  field('--stdp-from <addresses>', 'stdp.from', 'the IP addresses that the terminal connects from', commaList),
  field('--stdp-connect <host:port>', 'stdp.connect', 'dial the terminal there'),
];

function fileText(file: string): string {
  return readFileSync(file, 'utf8');
}

/** `NAME`, then any `=ADDRESS`, then any `@SENDERS`. */
function target(text: string, previous: unknown[] = []): unknown[] {
  const [, name, address, senders] = /^([^=@]*)(?:=([^@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  return [...previous, { name, address, senders: senders === undefined ? undefined : commaList(senders) }];
}

function source(text: string, previous: unknown[] = []): unknown[] {
  const [, name, to] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name) throw new Error('write the queue there, "=" and the address here, such as orders=RZD.MSK.ASOUP');
  return [...previous, { name, to }];
}

export const DIALLING = [
  field('--remote-user <name>', 'user', 'the login at the other side'),
  field('--remote-ca <file>', 'tls.ca', "trust this CA for the other side's certificate", fileText),
  field('--remote-cert <file>', 'tls.cert', 'show this certificate to the other side', fileText),
  field('--remote-key <file>', 'tlsKey', 'its private key', fileText),
  field('--remote-plaintext', 'allowPlaintext', 'allow no TLS beyond loopback'),
  field('--remote-timeout <duration>', 'timeout', 'how long the other side may take'),
];

export const CONNECTOR = [
  required(field('--kind <amqp|rabbitmq|kafka>', 'kind', 'what the other broker speaks')),
  required(field('--urls <urls>', 'urls', 'its servers, comma-separated', commaList)),
  field('--address <address>', 'address', 'whom its messages are from; by default NODE.NAME'),
  field(
    '--target <name[=address][@senders]>',
    'targets',
    'a queue there that messages may go to; may be repeated',
    target,
  ),
  field('--source <name=to>', 'sources', 'a queue there whose messages come in; may be repeated', source),
];

export const SERVICE = [
  field('--to <address>', 'to', 'make it inbound: requests to /services/NAME go here'),
  field('--remote-url <url>', 'url', 'make it outbound: NAME is an address, whose messages go here'),
  field('--senders <addresses>', 'senders', 'who may use it, comma-separated', commaList),
];

export const MEMBERS = field('--members <addresses>', 'members', 'comma-separated', commaList);
export const READERS = field(
  '--readers <addresses>',
  'readers',
  'subscribers, comma-separated, or * for all',
  commaList,
);
export const TARGET = field('--to <address>', 'to', 'the address that it stands for');
export const VIA = field('--via <node>', 'via', 'the parent or a child');
export const ROLE = field(
  '--role <role[@branch][+bodies]>',
  'roles',
  'such as operator@RZD.MSK; may be repeated',
  grant,
);

export function addFields(command: Command, fields: readonly Field[], isNew: boolean): void {
  for (const { flags, description, parse, isRequired = false } of fields) {
    const option = new Option(flags, description).makeOptionMandatory(isNew && isRequired);
    command.addOption(parse ? option.argParser(checked(parse as (text: string, all: unknown) => unknown)) : option);
  }
}

/** The keys that the options give, and null for those to `unset`. */
export function documentOf(fields: readonly Field[], options: Document, unset: readonly string[] = []): Document {
  const given = fields.map(({ flags, key }): [string, unknown] => [key, options[new Option(flags).attributeName()]]);
  const document: Document = {};
  for (const [key, value] of [...unset.map((key): [string, unknown] => [key, null]), ...given]) {
    const [outer = key, inner] = key.split('.');
    if (value !== undefined) document[outer] = inner ? { ...(document[outer] as object), [inner]: value } : value;
  }
  return document;
}

/** A value of an entry on one line. */
export function describeValue(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? value.map(describeValue).join(', ') : 'none';
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  return 'role' in value ? describeGrant(value) : JSON.stringify(value);
}

/** A row for each key, with the keys of sections after a dot. */
export function rowsOf(document: object): [string, string][] {
  return Object.entries(document).flatMap(([key, value]): [string, string][] =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? rowsOf(value).map(([inner, text]) => [`${key}.${inner}`, text])
      : [[key, describeValue(value)]],
  );
}

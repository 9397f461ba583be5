import type { IdentityToken } from './login/identity-tokens.ts';
import type { LdapSettings } from './login/ldap-session.ts';
import type { Grant, Rights } from './rights.ts';
import type { Secret } from './secret.ts';
import type { SecretSettings } from './vault.ts';

export interface QueuePolicy {
  /** Local senders are held back while the queue holds this much. */
  readonly bytesMax: number;
  readonly messagesMax: number;
  /** Failed deliveries after which a message becomes a dead letter. */
  readonly attemptsMax: number;
  /** The first retry is immediate, the second waits this long, and each later one twice as long. */
  readonly retryDelayMs: number;
  readonly retryDelayMaxMs: number;
  /** Whether AMQP and JMS consumers see the node's `stmq_*` properties. */
  readonly nodeProperties: boolean;
}

export const DEFAULT_QUEUE_POLICY: QueuePolicy = {
  bytesMax: 10 * 2 ** 30,
  messagesMax: Number.POSITIVE_INFINITY,
  attemptsMax: 10,
  retryDelayMs: 100,
  retryDelayMaxMs: 30_000,
  nodeProperties: true,
};

/** What a subscriber may use, together with those that it has made. Sizes are in bytes. */
export interface SubscriberLimits {
  readonly connections?: number | undefined;
  /** Sessions, AMQP links and Core consumers, over all connections. */
  readonly links?: number | undefined;
  readonly messageSize?: number | undefined;
  /** The open transactions of one connection. */
  readonly transactionSize?: number | undefined;
  /** Messages sent in a second. */
  readonly rate?: number | undefined;
}

/** Who answers for an entry. */
export interface Owned {
  readonly owner?: string | undefined;
  readonly contacts?: readonly string[] | undefined;
}

export interface SubscriberDefinition extends Secret, Owned {
  readonly address: string;
  readonly login?: string | undefined;
  readonly queue?: Partial<QueuePolicy> | undefined;
  readonly rights?: Rights | undefined;
  readonly limits?: SubscriberLimits | undefined;
  /** The key of the subscriber that made this one. It has no more rights than that one, and no login without it. */
  readonly createdBy?: string | undefined;
  /** The settings of a terminal or a bridge, which tie it to this node. */
  readonly stdp?: object | undefined;
  readonly mq?: object | undefined;
}

export interface ChildDefinition extends Secret, Owned {
  readonly node: string;
  readonly mq?: object | undefined;
}

export interface AdminDefinition extends Secret {
  readonly name: string;
  /** Without the key, it may do everything. */
  readonly roles?: readonly Grant[] | undefined;
}

/** A queue or topic under a name of the administrator's choice. */
export interface LocalDefinition extends Owned {
  readonly name: string;
  /** Subscribers' addresses, or `*` for all. */
  readonly readers: readonly string[];
  readonly queue?: Partial<QueuePolicy> | undefined;
}

export interface RouteDefinition {
  readonly prefix: string;
  /** The parent, a child, or the node itself for its legacy twin. */
  readonly via: string;
}

export interface GroupDefinition extends Owned {
  readonly address: string;
  /** Addresses anywhere in the tree, those of other groups included, and broadcasts. */
  readonly members: readonly string[];
}

/** Another name for an address, and for all that lies below it. */
export interface AliasDefinition extends Owned {
  readonly address: string;
  readonly to: string;
}

/** What has no entry is active. */
export interface StateDefinition {
  readonly address: string;
  readonly state: 'held' | 'suspended' | 'test';
  readonly reason?: string | undefined;
}

/** Which messages the archive keeps. Every condition that is given must hold. */
export interface ArchiveRule {
  readonly name?: string | undefined;
  /** Addresses or branches. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly type?: string | undefined;
  readonly selector?: string | undefined;
  /** In milliseconds, a multiple of 1,000. */
  readonly keep: number;
}

/** Which messages for others a flow takes. Every condition that is given must hold. */
export interface InterceptRule {
  /** Addresses or branches. `to` may also be a local name. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly type?: string | undefined;
  readonly selector?: string | undefined;
}

/** What starts a flow besides a message: `cron` or `on`. The rest is the message that it starts with. */
export interface TriggerDefinition {
  readonly cron?: string | undefined;
  readonly zone?: string | undefined;
  readonly missed?: 'once' | 'skip' | undefined;
  readonly on?: 'start' | 'stop' | 'operator' | undefined;
  readonly type?: string | undefined;
  readonly text?: string | undefined;
  readonly properties?: Readonly<Record<string, string>> | undefined;
}

/** Its steps and limits are kept as they were written. */
export interface FlowDefinition extends Owned {
  readonly address: string;
  readonly intercept?: readonly InterceptRule[] | undefined;
  readonly triggers?: readonly TriggerDefinition[] | undefined;
  readonly steps: readonly (string | Readonly<Record<string, unknown>>)[];
  readonly fault?: { readonly to?: string | undefined; readonly answer?: boolean | undefined } | undefined;
  readonly namespaces?: Readonly<Record<string, string>> | undefined;
  readonly limits?: { readonly [Name in 'time' | 'memory' | 'body']?: string | undefined } | undefined;
  readonly include?: readonly string[] | undefined;
  readonly files?: Readonly<Record<string, string | { readonly base64: string }>> | undefined;
  readonly queue?: Partial<QueuePolicy> | undefined;
}

export interface TableDefinition extends Owned {
  readonly name: string;
  /** The columns that tell the rows apart. */
  readonly key: readonly string[];
  readonly rows: readonly Readonly<Record<string, string>>[];
  /** Set only until the file has been read into `rows`. */
  readonly file?: string | undefined;
}

/** How the node reaches another server. It must present the secrets, so they are stored in the `Vault`. */
export interface Dialling {
  readonly user?: string | undefined;
  readonly password?: string | undefined;
  /** In PEM. */
  readonly tls?: { readonly [Name in 'ca' | 'cert' | 'serverName']?: string | undefined } | undefined;
  readonly tlsKey?: string | undefined;
  readonly allowPlaintext?: boolean | undefined;
}

/** A queue or topic of another broker that messages may go to. */
export interface TargetDefinition {
  /** With a closing `*`, every name that starts so. */
  readonly name: string;
  readonly address?: string | undefined;
  /** Addresses or branches. Without the key, all. */
  readonly senders?: readonly string[] | undefined;
}

/** A queue or topic of another broker whose messages come in. */
export interface SourceDefinition {
  readonly name: string;
  readonly to: string;
}

/** Another broker. It and its targets and sources also hold the keys of its kind, as they were written. */
export interface ConnectorDefinition extends Dialling, Owned {
  readonly name: string;
  readonly kind: 'amqp' | 'rabbitmq' | 'kafka';
  readonly address?: string | undefined;
  readonly urls: readonly string[];
  readonly timeout?: string | undefined;
  readonly targets?: readonly TargetDefinition[] | undefined;
  readonly sources?: readonly SourceDefinition[] | undefined;
  readonly queue?: Partial<QueuePolicy> | undefined;
}

/** A web service: inbound with `name` and `to`, or outbound with `address` and `url`. */
export interface ServiceDefinition extends Dialling, Owned {
  readonly name?: string | undefined;
  readonly to?: string | undefined;
  readonly address?: string | undefined;
  readonly url?: string | undefined;
  readonly senders?: readonly string[] | undefined;
  readonly timeout?: string | undefined;
  readonly maxSize?: string | undefined;
  readonly passHeaders?: readonly string[] | undefined;
  /** Inbound only. */
  readonly wsdl?: string | undefined;
  readonly unwrap?: boolean | undefined;
  readonly responders?: readonly string[] | undefined;
  /** Outbound only. */
  readonly methods?: readonly string[] | undefined;
  readonly subPaths?: boolean | undefined;
  readonly soap?: '1.1' | '1.2' | undefined;
  readonly action?: string | undefined;
  readonly concurrency?: number | undefined;
  readonly answer?: boolean | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly token?: string | undefined;
  readonly tokenHeader?: string | undefined;
  readonly queue?: Partial<QueuePolicy> | undefined;
}

export interface Entries {
  readonly children: ChildDefinition;
  readonly routes: RouteDefinition;
  readonly admins: AdminDefinition;
  readonly subscribers: SubscriberDefinition;
  readonly groups: GroupDefinition;
  readonly aliases: AliasDefinition;
  readonly queues: LocalDefinition;
  readonly topics: LocalDefinition;
  readonly flows: FlowDefinition;
  readonly tables: TableDefinition;
  readonly connectors: ConnectorDefinition;
  readonly services: ServiceDefinition;
  readonly states: StateDefinition;
  readonly archive: ArchiveRule;
  readonly tokens: IdentityToken;
}

export type Collection = keyof Entries;

/** Who a node knows from its config. */
export type DirectoryDefinition = {
  readonly node: string;
  readonly parent?: { readonly node: string; readonly roles?: readonly Grant[] | undefined } | undefined;
  readonly legacy?: { readonly twin?: object | undefined; readonly nodes?: readonly string[] | undefined } | undefined;
  readonly secrets?: SecretSettings | undefined;
  readonly logins?: { readonly ldap?: LdapSettings | undefined } | undefined;
  readonly queueDefaults: QueuePolicy;
  readonly subscriberLimits?: SubscriberLimits | undefined;
} & { readonly [Name in Collection]?: readonly Entries[Name][] | undefined };

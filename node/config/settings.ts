import type { LegacySettings, MayBeOnMq } from '../../legacy-aos/index.ts';
import type { StdpSettings } from '../../stdp/index.ts';
import type {
  AdminDefinition,
  ChildDefinition,
  DirectoryDefinition,
  LoginSettings,
  RouteDefinition,
  SubscriberDefinition,
} from '../directory/index.ts';
import type { LinkSettings } from '../links/index.ts';
import { parseAddress } from '../message/address.ts';
import type { MonitorSettings } from '../monitor/index.ts';
import type { Endpoint } from '../notation/index.ts';
import type { DoorwayLimits, TlsFiles } from '../socket/index.ts';
import type { JournalRule } from '../store/index.ts';

export const LISTENERS = ['amqp', 'http', 'stdp'] as const;

export type Listening = (typeof LISTENERS)[number];

export interface Limits extends DoorwayLimits {
  /** The largest body. */
  readonly messageBytesMax: number;
  /** All waiting messages together. */
  readonly storageBytesMax: number;
  /** What is to stay free on the disk of a private cluster. By default it goes by the disk's size. */
  readonly diskReserveBytes?: number | undefined;
  /** Memory for bodies, over all queues. */
  readonly cacheBytes: number;
  /** Silence after which a subscriber's connection is closed. */
  readonly idleTimeoutMs: number;
  /** Silence after which a link is cut and dialled again. */
  readonly linkTimeoutMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  messageBytesMax: 100 * 2 ** 20,
  storageBytesMax: 100 * 2 ** 30,
  cacheBytes: 32 * 2 ** 20,
  idleTimeoutMs: 60_000,
  linkTimeoutMs: 10_000,
};

export const DEFAULT_JOURNAL_KEEP_MS = 7 * 86_400_000;

/** A checked config with its defaults filled in: all that the messaging service needs. */
export interface Settings extends DirectoryDefinition, StdpSettings {
  readonly subscribers: readonly (SubscriberDefinition & StdpSettings['subscribers'][number] & MayBeOnMq)[];
  readonly children: readonly (ChildDefinition & MayBeOnMq)[];
  readonly admins: readonly AdminDefinition[];
  readonly routes: readonly RouteDefinition[];
  readonly logins?: LoginSettings | undefined;
  readonly legacy?: LegacySettings | undefined;
  readonly amqp: Endpoint;
  readonly stdpListener?: Endpoint | undefined;
  readonly tls?: TlsFiles | undefined;
  /** Those that speak TLS, if any. */
  readonly tlsListeners?: readonly Listening[] | undefined;
  readonly parent?: (DirectoryDefinition['parent'] & LinkSettings['parent'] & MayBeOnMq) | undefined;
  readonly monitoring?: Partial<MonitorSettings> | undefined;
  readonly limits: Limits;
  readonly journalKeepMs: number;
  readonly journalRules?: readonly JournalRule[] | undefined;
  /** The URLs under which REST push targets may lie. */
  readonly pushTargets?: readonly string[] | undefined;
}

export function defaultData(node: string): string {
  return `./data/${parseAddress(node).key.toLowerCase()}`;
}

export function hasCertificate(files: TlsFiles | undefined): boolean {
  return Boolean(files?.cert ?? files?.pkcs12);
}

/** The wanted settings, but for those that only a restart changes. A listener that speaks TLS keeps a certificate. */
export function reloaded(running: Settings, wanted: Settings): Settings {
  const { node, amqp, stdpListener, tlsListeners, limits, journalKeepMs, journalRules } = running;
  const tls = tlsListeners && !hasCertificate(wanted.tls) ? running.tls : wanted.tls;
  return { ...wanted, node, amqp, stdpListener, tls, tlsListeners, limits, journalKeepMs, journalRules };
}

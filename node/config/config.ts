import { resolve } from 'node:path';
import { DEFAULT_QUEUE_POLICY } from '../directory/index.ts';
import { AMQP_PORT, type Endpoint, HTTP_PORT, LOOPBACK } from '../notation/index.ts';
import { toLoginSettings } from './logins-schema.ts';
import { MqKeys } from './mq-schema.ts';
import type { ConfigFile } from './schema.ts';
import { DEFAULT_JOURNAL_KEEP_MS, DEFAULT_LIMITS, defaultData, type Settings } from './settings.ts';
import { toStdpSettings } from './stdp-schema.ts';
import { tlsListenersOf, toTlsFiles } from './tls-schema.ts';

export interface Config {
  readonly settings: Settings;
  /** The absolute folder of a private PostgreSQL, or the URL of another. */
  readonly storage: { readonly data: string } | { readonly database: string };
  readonly http: Endpoint | undefined;
  readonly logLevel: string;
}

/** Fills in the defaults. `folder` is the config's own, from which a relative `data` starts. */
export function toConfig(file: ConfigFile, folder: string): Config {
  const { node, parent, children, admins, routes, listen, limits } = file;
  const mq = new MqKeys(file.legacy, folder);
  return {
    settings: {
      node,
      parent: parent && mq.entry(parent),
      children: children.map((child) => mq.entry(child)),
      admins,
      routes,
      subscribers: file.subscribers.map((subscriber) => mq.entry(subscriber)),
      queues: file.queues,
      topics: file.topics,
      groups: file.groups,
      aliases: file.aliases,
      flows: file.flows,
      tables: file.tables,
      connectors: file.connectors,
      services: file.services,
      archive: file.archive,
      logins: toLoginSettings(file, folder),
      secrets: file.secrets,
      monitoring: file.monitoring,
      pushTargets: file.rest.pushTargets,
      queueDefaults: { ...DEFAULT_QUEUE_POLICY, ...file.queueDefaults },
      subscriberLimits: file.subscriberLimits,
      amqp: listen.amqp ?? { host: LOOPBACK, port: AMQP_PORT },
      stdp: file.stdp && toStdpSettings(file.stdp),
      stdpListener: listen.stdp,
      tls: file.tls && toTlsFiles(file.tls, folder),
      tlsListeners: tlsListenersOf(file.tls, listen.plain),
      legacy: mq.settings(),
      limits: {
        messageBytesMax: limits.messageSize ?? DEFAULT_LIMITS.messageBytesMax,
        storageBytesMax: limits.storageSize ?? DEFAULT_LIMITS.storageBytesMax,
        cacheBytes: limits.cacheSize ?? DEFAULT_LIMITS.cacheBytes,
        idleTimeoutMs: limits.idleTimeout ?? DEFAULT_LIMITS.idleTimeoutMs,
        linkTimeoutMs: limits.linkTimeout ?? DEFAULT_LIMITS.linkTimeoutMs,
        diskReserveBytes: limits.diskReserve,
        connectionsMax: limits.connections,
        pendingLoginsMax: limits.pendingLogins,
      },
      journalKeepMs: file.journal.keep ?? DEFAULT_JOURNAL_KEEP_MS,
      journalRules: file.journal.rules,
    },
    storage: file.database ? { database: file.database } : { data: resolve(folder, file.data ?? defaultData(node)) },
    http: listen.http === 'off' ? undefined : (listen.http ?? { host: LOOPBACK, port: HTTP_PORT }),
    logLevel: file.log.level ?? 'info',
  };
}

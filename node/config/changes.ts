import { isDeepStrictEqual } from 'node:util';
import { parseAddress } from '../message/index.ts';
import { Failure } from '../notation/index.ts';
import type { Config } from './config.ts';
import { reloaded } from './settings.ts';

type Readers = Readonly<Record<string, (config: Config) => unknown>>;

const LIVE: Readers = {
  tls: ({ settings }) => settings.tls,
  parent: ({ settings }) => settings.parent,
  children: ({ settings }) => settings.children,
  admins: ({ settings }) => settings.admins,
  subscribers: ({ settings }) => settings.subscribers,
  groups: ({ settings }) => settings.groups,
  aliases: ({ settings }) => settings.aliases,
  flows: ({ settings }) => settings.flows,
  tables: ({ settings }) => settings.tables,
  connectors: ({ settings }) => settings.connectors,
  services: ({ settings }) => settings.services,
  archive: ({ settings }) => settings.archive,
  logins: ({ settings }) => settings.logins,
  secrets: ({ settings }) => settings.secrets,
  queues: ({ settings }) => settings.queues,
  topics: ({ settings }) => settings.topics,
  rest: ({ settings }) => settings.pushTargets,
  monitoring: ({ settings }) => settings.monitoring,
  stdp: ({ settings }) => settings.stdp,
  legacy: ({ settings }) => settings.legacy,
  routes: ({ settings }) => settings.routes,
  queueDefaults: ({ settings }) => settings.queueDefaults,
  subscriberLimits: ({ settings }) => settings.subscriberLimits,
  log: ({ logLevel }) => logLevel,
};

const FIXED: Readers = {
  data: ({ storage }) => 'data' in storage && storage.data,
  database: ({ storage }) => 'database' in storage && storage.database,
  'listen.amqp': ({ settings }) => settings.amqp,
  'listen.http': ({ http }) => http,
  'listen.stdp': ({ settings }) => settings.stdpListener,
  'TLS of the listeners': ({ settings }) => settings.tlsListeners,
  limits: ({ settings }) => settings.limits,
  journal: ({ settings }) => [settings.journalKeepMs, settings.journalRules],
};

export interface Changes {
  readonly applied: readonly string[];
  readonly needRestart: readonly string[];
}

/** The config in force after a reload, and the keys in which the file differs from the running one. */
export function planReload(running: Config, wanted: Config): { next: Config; changes: Changes } {
  const { node } = running.settings;
  if (parseAddress(wanted.settings.node).key !== parseAddress(node).key) {
    throw new Failure(
      'badInput',
      `node: the file names ${wanted.settings.node}, but ${node} runs; a node keeps its name`,
    );
  }
  const changed = (readers: Readers, other: Config): string[] =>
    Object.entries(readers).flatMap(([key, read]) => (isDeepStrictEqual(read(running), read(other)) ? [] : [key]));
  const settings = reloaded(running.settings, wanted.settings);
  const next = { ...running, settings, logLevel: wanted.logLevel };
  return { next, changes: { applied: changed(LIVE, next), needRestart: changed(FIXED, wanted) } };
}

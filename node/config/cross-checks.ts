import type { Problem } from '../notation/index.ts';
import { formatEndpoint } from '../notation/index.ts';
import type { Config } from './config.ts';
import { checkDirectory } from './directory-checks.ts';
import { checkLogins } from './logins-schema.ts';
import { checkMq } from './mq-checks.ts';
import type { ConfigFile } from './schema.ts';
import { checkStdp } from './stdp-checks.ts';
import { checkTls } from './tls-checks.ts';

/** The faults that lie between keys, each of which is valid by itself. */
export function* crossCheck(file: ConfigFile, config: Config, readsCertificates: boolean): Iterable<Problem> {
  if (file.data !== undefined && file.database !== undefined) {
    yield { path: ['database'], text: 'keep either "data", for a private PostgreSQL, or "database"' };
  }
  yield* checkTls(file, config, readsCertificates);
  yield* checkPorts(config);
  yield* checkDirectory(config.settings);
  yield* checkStdp(file);
  yield* checkMq(file, config);
  yield* checkLogins(file);
}

function* checkPorts({ settings: { amqp, stdpListener: stdp }, http }: Config): Iterable<Problem> {
  const holders = new Map<string, string>();
  for (const [name, endpoint] of Object.entries({ amqp, http, stdp })) {
    if (!endpoint?.port) continue;
    const holder = holders.get(formatEndpoint(endpoint));
    if (holder)
      yield { path: ['listen', name], text: `listen.${holder} takes port ${endpoint.port} too; give each its own` };
    else holders.set(formatEndpoint(endpoint), name);
  }
}

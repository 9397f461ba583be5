import { formatEndpoint, isLoopback } from '../endpoint.ts';
import type { Config } from './config.ts';
import { checkDirectory } from './directory-checks.ts';
import { checkLogins } from './logins-schema.ts';
import { checkMq } from './mq-checks.ts';
import type { Problem } from './problem.ts';
import type { ConfigFile } from './schema.ts';
import { checkStdp } from './stdp-checks.ts';

/** The faults that lie between keys, each of which is valid by itself. */
export function* crossCheck(file: ConfigFile, config: Config): Iterable<Problem> {
  if (file.data !== undefined && file.database !== undefined) {
    yield { path: ['database'], text: 'keep either "data", for a private PostgreSQL, or "database"' };
  }
  yield* checkListeners(config, file.listen.allowPlaintext ?? false);
  yield* checkDirectory(config.settings);
  yield* checkStdp(file);
  yield* checkMq(file, config);
  yield* checkLogins(file);
}

function* checkListeners(
  { settings: { amqp, stdpListener: stdp }, http }: Config,
  allowPlaintext: boolean,
): Iterable<Problem> {
  for (const [name, endpoint] of Object.entries({ amqp, http })) {
    if (!endpoint || allowPlaintext || isLoopback(endpoint)) continue;
    const cause = `${endpoint.host} is beyond loopback, and without TLS passwords would cross the network in the clear`;
    yield { path: ['listen', name], text: `${cause}; use 127.0.0.1, or set listen.allowPlaintext: true` };
  }
  const holders = new Map<string, string>();
  for (const [name, endpoint] of Object.entries({ amqp, http, stdp })) {
    if (!endpoint?.port) continue;
    const holder = holders.get(formatEndpoint(endpoint));
    if (holder)
      yield { path: ['listen', name], text: `listen.${holder} takes port ${endpoint.port} too; give each its own` };
    else holders.set(formatEndpoint(endpoint), name);
  }
}

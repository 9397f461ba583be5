import { isIP } from 'node:net';
import type { ConnectionOptions, SASLMechanismValue } from '@platformatic/kafka';
import type { ConnectorDefinition } from '../../directory/index.ts';
import { isLoopback } from '../../notation/index.ts';
import { hostOf, tlsOptionsOf } from '../dialling.ts';
import type { Attempt, Driver } from '../kind.ts';
import { timeoutMsOf } from '../servers.ts';
import { Cluster } from './cluster.ts';
import type { KafkaKeys } from './schema.ts';
import { KafkaSource, WAIT_MS } from './source.ts';
import { KafkaTarget } from './target.ts';

const PORT_DEFAULT = '9092';
/** The outlet keeps a target's time, and gives a large record longer. */
const TARGET_GRACE_MS = 3_600_000;

function clusterOf(connector: ConnectorDefinition & KafkaKeys, { number, signal }: Attempt, graceMs: number): Cluster {
  const { user, password, sasl = 'scram-sha-512', allowPlaintext } = connector;
  const urls = connector.urls.map((_, place, all) => new URL(all[(place + number) % all.length] as string));
  const tls = urls[0]?.protocol === 'kafkas:' ? tlsOptionsOf(connector) : undefined;
  const timeoutMs = timeoutMsOf(connector);
  const optionsFor = (host: string): ConnectionOptions => {
    // The brokers name each other, and the config's check has seen only the first.
    if (!tls && !allowPlaintext && !isLoopback({ host, port: 0 })) {
      throw new Error(
        `Kafka names the broker ${host}, which is beyond loopback; use kafkas://, or set allowPlaintext: true`,
      );
    }
    return {
      connectTimeout: timeoutMs / 3,
      requestTimeout: timeoutMs + graceMs,
      ...(tls && { tls: { ...(isIP(host) === 0 && { servername: host }), ...tls } }),
      ...(user &&
        password && { sasl: { mechanism: sasl.toUpperCase() as SASLMechanismValue, username: user, password } }),
    };
  };
  const seeds = urls.map((url) => `${hostOf(url)}:${url.port || PORT_DEFAULT}`);
  return new Cluster(seeds, optionsFor, signal);
}

export const kafkaDriver: Driver = {
  openTarget(remote, attempt) {
    const cluster = clusterOf(remote.connector, attempt, TARGET_GRACE_MS);
    return KafkaTarget.open(cluster, remote, attempt, timeoutMsOf(remote.connector));
  },
  openSource(connector, source, attempt, position) {
    const { group = `aos2.${attempt.broker.directory.node.text}.${connector.name}` } = connector as KafkaKeys;
    return KafkaSource.open(clusterOf(connector, attempt, WAIT_MS), { ...source, group }, attempt, position);
  },
};

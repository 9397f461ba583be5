import { connect, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { AmqpError, Connection, logIn, type Session, serverOf } from '../../amqp/index.ts';
import type { ConnectorDefinition } from '../../directory/index.ts';
import { tlsOptionsOf } from '../dialling.ts';
import type { Attempt, Driver } from '../kind.ts';
import { firstReachable, timeoutMsOf } from '../servers.ts';
import type { AmqpKeys } from './schema.ts';
import { SourceLink } from './source-link.ts';
import { TargetLink } from './target-link.ts';

/** Each target and source has a connection of its own, so that one that is held back holds up no other. */
export const driver: Driver = {
  async openTarget({ connector, name, target }, attempt) {
    const [{ dedup = true }, { topic = false }] = [connector as AmqpKeys, target as AmqpKeys];
    const session = await begin(connector, attempt);
    return new TargetLink(session, attempt, dedup).open(name, topic ? 'topic' : 'queue');
  },
  async openSource(connector, { name }, attempt) {
    const { dedup = true } = connector as AmqpKeys;
    return new SourceLink(await begin(connector, attempt), attempt, dedup).open(name, 'queue');
  },
};

function begin(connector: ConnectorDefinition, attempt: Attempt): Promise<Session> {
  return firstReachable(connector, attempt, (url, signal) => {
    return new Promise<Session>((resolve, reject) => {
      let onEnded = reject;
      const service = {
        container: `${attempt.broker.directory.node.text} ${connector.name} ${crypto.randomUUID()}`,
        capabilities: [],
        idleTimeoutMs: timeoutMsOf(connector),
        begun(session: Session): void {
          onEnded = attempt.fail;
          resolve(session);
        },
        attach(): never {
          throw new AmqpError('amqp:not-allowed', 'A connector takes no links');
        },
        settled: () => Promise.resolve(),
      };
      logIn(socketTo(url, connector), greetingOf(connector), signal, (transport) => {
        const connection = new Connection(transport, service, true, (cause) => onEnded(new Error(cause)));
        const close = (): void => connection.close(new AmqpError('amqp:connection:forced', 'The connector is closing'));
        for (const each of [signal, attempt.signal]) each.addEventListener('abort', close);
      }).catch(reject);
    });
  });
}

function socketTo(url: URL, connector: ConnectorDefinition): Parameters<typeof logIn>[0] {
  const server = serverOf(url);
  if (url.protocol === 'amqp:') return { socket: connect(server), ready: 'connect' };
  const named = isIP(server.host) ? server : { ...server, servername: server.host };
  return { socket: connectTls({ ...named, ...tlsOptionsOf(connector) }), ready: 'secureConnect' };
}

function greetingOf({ user, password, tlsKey }: ConnectorDefinition): Parameters<typeof logIn>[1] {
  return {
    mechanism: user !== undefined ? 'PLAIN' : tlsKey ? 'EXTERNAL' : 'ANONYMOUS',
    response: user === undefined ? '' : `\0${user}\0${password}`,
    ifBusy: 'the broker cannot check the login now',
    ifRefused: `the login was refused: check ${user === undefined && tlsKey ? '"tls.cert"' : '"user" and "password"'}`,
  };
}

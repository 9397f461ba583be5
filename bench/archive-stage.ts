import { dirname, join } from 'node:path';
import pg from 'pg';
import { pino } from 'pino';
import { PrivateCluster } from '../node/store/cluster/index.ts';
import { Aos2 } from './brokers/aos2.ts';
import { PASSWORD } from './brokers/broker.ts';
import { withBroker } from './workspace.ts';

/** A running node, with its API and its database. */
export interface Stage {
  readonly broker: Aos2;
  readonly database: pg.ClientConfig;
  /** `route` is what follows `/api/`. With a body it is a POST. */
  call<Answer>(route: string, body?: object): Promise<Answer>;
  connect(): Promise<pg.Client>;
  databaseBytes(): Promise<number>;
}

export function withStage(queues: readonly string[], use: (stage: Stage) => Promise<void>): Promise<void> {
  const broker = new Aos2('single', []);
  return withBroker(broker, queues, async () => {
    const cluster = await PrivateCluster.start(
      join(dirname(broker.exit.configFile), 'data'),
      pino({ level: 'silent' }),
    );
    const clients: pg.Client[] = [];
    const connect = async (): Promise<pg.Client> => {
      const client = new pg.Client(cluster.connection);
      await client.connect();
      clients.push(client);
      return client;
    };
    const call = async <Answer>(route: string, body?: object): Promise<Answer> => {
      const response = await fetch(`http://${broker.exit.config.listen.http}/api/${route}`, {
        headers: { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}` },
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      if (!response.ok) throw new Error(`${route} was answered with ${response.status}: ${await response.text()}`);
      return (await response.json()) as Answer;
    };
    try {
      const own = await connect();
      const databaseBytes = async (): Promise<number> =>
        Number((await own.query('SELECT pg_database_size(current_database()) AS bytes')).rows[0].bytes);
      await use({ broker, database: cluster.connection, call, connect, databaseBytes });
    } finally {
      await Promise.all(clients.map((client) => client.end()));
      await cluster.stop();
    }
  });
}

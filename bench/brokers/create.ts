import { Aos2, type Layout } from './aos2.ts';
import { Artemis, DROPS_DUPLICATES } from './artemis.ts';
import type { Broker, BrokerName } from './broker.ts';
import { farArtemis, farRabbitMq } from './far-peers.ts';
import { RabbitMq } from './rabbitmq.ts';

/** Installs the broker if need be. */
export function createBroker(name: BrokerName, layout: Layout, nodeFlags: readonly string[]): Broker {
  if (name === 'aos2') return new Aos2(layout, nodeFlags);
  if (layout === 'far') return name === 'artemis' ? farArtemis() : farRabbitMq();
  if (name === 'rabbitmq') return new RabbitMq(layout === 'tls');
  return new Artemis(layout === 'tls', layout === 'ids' ? { properties: DROPS_DUPLICATES } : {});
}

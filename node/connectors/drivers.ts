import type { ConnectorDefinition, ServiceDefinition } from '../directory/index.ts';
import type { Attempt, Driver, Target } from './kind.ts';

/** Each is loaded on first use, to keep its library out of the start-up. */
const DRIVERS: Readonly<Record<ConnectorDefinition['kind'], () => Promise<Driver>>> = {
  kafka: async () => (await import('./kafka/driver.ts')).kafkaDriver,
  amqp: async () => (await import('./amqp/driver.ts')).driver,
  rabbitmq: async () => (await import('./rabbitmq/driver.ts')).driver,
};

export function driverOf({ kind }: ConnectorDefinition): Promise<Driver> {
  return DRIVERS[kind]();
}

export async function openService(service: ServiceDefinition, attempt: Attempt): Promise<Target> {
  const { Caller } = await import('./web/caller.ts');
  return new Caller(service, attempt);
}

import type { ConnectorDefinition, ServiceDefinition } from '../directory/index.ts';
import type { Attempt, Driver, Target } from './kind.ts';

/** Each is loaded on first use, to keep its library out of the start-up. */
const DRIVERS: Partial<Record<ConnectorDefinition['kind'], () => Promise<Driver>>> = {
  kafka: async () => (await import('./kafka/driver.ts')).kafkaDriver,
};

export async function driverOf({ kind }: ConnectorDefinition): Promise<Driver> {
  const load = DRIVERS[kind];
  if (!load) throw new Error(`this release has no connector of the kind ${kind}`);
  return load();
}

export async function openService(service: ServiceDefinition, attempt: Attempt): Promise<Target> {
  const { Caller } = await import('./web/caller.ts');
  return new Caller(service, attempt);
}

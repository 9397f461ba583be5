import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Broker, Queue } from '../broker/index.ts';
import {
  type ConnectorDefinition,
  connectorAddress,
  connectorOf,
  isPattern,
  REMOTES_MAX,
  SECRET_KEYS,
} from '../directory/index.ts';
import { addressKey } from '../message/index.ts';
import { driverOf, openService } from './drivers.ts';
import { Inlet } from './inlet.ts';
import { Condition, type Surroundings } from './lifecycle.ts';
import { Outlet } from './outlet.ts';
import { timeoutMsOf } from './servers.ts';
import type { EndStatus } from './status.ts';

/** For what is under way when an entry changes or the node stops. */
const GRACE_MS = 5000;
/** The queue of a name that only a pattern covers is given up when nothing has passed for this long. */
const IDLE_MS = 60_000;

/** A target or a source that the directory asks for. */
interface Wanted extends Pick<EndStatus, 'connector' | 'kind' | 'remote' | 'address'> {
  /** It starts anew when these change. */
  readonly settings: unknown;
  /** Of a target. */
  readonly queue?: Queue;
  /** A suspended source has none. */
  readonly make: ((condition: Condition) => Outlet | Inlet) | undefined;
}

interface Running {
  readonly wanted: Wanted;
  readonly condition: Condition;
  readonly lifecycle: Outlet | Inlet | undefined;
}

/** Keeps the directory's connectors and outbound services at work, for one activation. */
export class Connectors {
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly running = new Map<string, Running>();
  private readonly finishing = new Map<Outlet | Inlet, { readonly key: string; readonly done: Promise<void> }>();
  private isStopped = false;

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.log = log;
    broker.onRemote = (queue) => queueMicrotask(() => this.welcome(queue));
    this.sweep(new Map());
  }

  /** To be called after each change of the directory. */
  configure(): void {
    const wanted = new Map(this.wanted());
    for (const key of new Set([...this.running.keys(), ...wanted.keys()])) this.follow(key, wanted.get(key));
  }

  /** Of all, or of one connector by its name or one service by its address. */
  status(only?: string): EndStatus[] {
    const { directory } = this.broker;
    return [...this.running.values()]
      .filter(({ wanted }) => only === undefined || wanted.connector === only)
      .map(({ wanted, condition, lifecycle }) => {
        const { connector, kind, remote, address, queue } = wanted;
        const { state, since, cause, moved, refused } = condition;
        const { suspended } =
          queue?.kind === 'connector' ? directory.remoteStates(queue.name) : directory.statesOf(address);
        return {
          connector,
          kind,
          direction: queue ? 'out' : 'in',
          remote,
          address,
          state: suspended || !lifecycle ? 'suspended' : queue?.held || queue?.paused ? 'held' : state,
          since: new Date(since).toISOString(),
          cause,
          waiting: queue?.stored.messages ?? condition.waiting,
          sent: queue ? moved : 0,
          received: queue ? 0 : moved,
          refused,
        };
      });
  }

  /** Whether a queue's messages can leave, if anything takes them. */
  outlet({ stored }: Queue): { readonly state: 'up' | 'down'; readonly cause: string | undefined } | undefined {
    const condition = this.running.get(stored.name)?.condition;
    return condition && { state: condition.state === 'down' ? 'down' : 'up', cause: condition.cause };
  }

  /** Lets what is under way be confirmed, and closes every connection. */
  async finish(): Promise<void> {
    for (const key of [...this.running.keys()]) this.follow(key, undefined);
    this.isStopped = true;
    await Promise.all([...this.finishing.values()].map(({ done }) => done));
  }

  stop(): void {
    this.isStopped = true;
    for (const { lifecycle } of this.running.values()) lifecycle?.stop();
    for (const lifecycle of this.finishing.keys()) lifecycle.stop();
  }

  /** A queue is made for every name that is tried, be it by a sender who is refused. Those must not crowd others out. */
  private welcome(queue: Queue): void {
    const { broker } = this;
    const names = broker.remotes.get(connectorOf(queue.name)) as Set<string>;
    for (const name of names.size >= REMOTES_MAX ? [...names] : []) {
      const other = broker.queue('connector', name);
      if (other.meter.added === 0 && this.isSpare(other)) this.giveUp(other);
    }
    if (broker.queues.get(queue.stored.name) === queue) this.follow(queue.stored.name, this.target(queue));
  }

  /** Whether it is empty, and neither listed by its name nor controlled by an operator. */
  private isSpare({ name, stored, paused, redirect }: Queue): boolean {
    if (stored.messages > 0 || paused || redirect !== undefined) return false;
    const target = this.broker.directory.remote(name)?.target;
    return !target || isPattern(target);
  }

  private giveUp(queue: Queue): void {
    this.follow(queue.stored.name, undefined);
    this.broker.forget(queue);
    this.broker.router.forgetPlans();
  }

  private follow(key: string, wanted: Wanted | undefined): void {
    const before = this.running.get(key);
    const isSame =
      before?.wanted.queue === wanted?.queue && isDeepStrictEqual(before?.wanted.settings, wanted?.settings);
    if (this.isStopped || isSame) return;
    const old = before?.lifecycle;
    if (old) this.finishing.set(old, { key, done: old.finish(GRACE_MS).then(() => void this.finishing.delete(old)) });
    this.running.delete(key);
    if (!wanted) return;
    const condition = before?.condition ?? new Condition();
    const earlier = [...this.finishing.values()].flatMap((each) => (each.key === key ? each.done : []));
    condition.become('connecting');
    this.running.set(key, { wanted, condition, lifecycle: wanted.make?.(condition).start(Promise.all(earlier)) });
  }

  private *wanted(): Iterable<readonly [string, Wanted | undefined]> {
    const { broker } = this;
    const { connectors, services } = broker.directory.entries;
    for (const connector of connectors.values()) {
      const listed = (connector.targets ?? []).flatMap((each) =>
        isPattern(each) ? [] : `${connector.name}:${each.name}`,
      );
      for (const name of new Set([...listed, ...(broker.remotes.get(connector.name) ?? [])])) {
        const queue = broker.queue('connector', name);
        yield [queue.stored.name, this.target(queue)];
      }
      yield* this.sources(connector);
    }
    for (const [key, service] of services) {
      if (service.address === undefined) continue;
      const queue = broker.queue('service', key);
      const surroundings = this.surroundings(service, { service: service.address });
      const make: Wanted['make'] = (condition) =>
        new Outlet(surroundings, condition, { queue, isLazy: false, open: (attempt) => openService(service, attempt) });
      yield [
        queue.stored.name,
        { connector: service.address, kind: 'service', address: key, settings: service, queue, make },
      ];
    }
  }

  private target(queue: Queue): Wanted | undefined {
    const { directory } = this.broker;
    const remote = directory.remote(queue.name);
    if (!remote?.target) return undefined;
    const { connector, name, target } = remote;
    const isLazy = isPattern(target);
    const make: Wanted['make'] = (condition) =>
      new Outlet(this.surroundings(connector, { connector: connector.name, target: name }), condition, {
        queue,
        isLazy,
        open: async (attempt) => (await driverOf(connector)).openTarget(remote, attempt),
      });
    const address = directory.remoteKey(queue.name);
    const settings = [sharedKeys(connector), target];
    return { connector: connector.name, kind: connector.kind, remote: name, address, settings, queue, make };
  }

  private *sources(connector: ConnectorDefinition): Iterable<readonly [string, Wanted]> {
    const { directory } = this.broker;
    const { name, kind } = connector;
    const address = addressKey(connectorAddress(connector, directory.node));
    const { suspended } = directory.statesOf(address);
    for (const source of connector.sources ?? []) {
      const make: Wanted['make'] = (condition) =>
        new Inlet(this.surroundings(connector, { connector: name, source: source.name }), condition, connector, source);
      const settings = [sharedKeys(connector), source, suspended];
      const wanted = {
        connector: name,
        kind,
        remote: source.name,
        address,
        settings,
        make: suspended ? undefined : make,
      };
      yield [`source ${name}:${source.name}`, wanted];
    }
  }

  private surroundings(entry: object, names: Record<string, string>): Surroundings {
    const timeoutMs = 'urls' in entry ? timeoutMsOf(entry as ConnectorDefinition) : undefined;
    const secrets = SECRET_KEYS.flatMap((key) => Reflect.get(entry, key) ?? []);
    return { broker: this.broker, log: this.log.child(names), timeoutMs, secrets };
  }

  /** `earlier` is how many messages each queue had got by the last sweep. */
  private sweep(earlier: ReadonlyMap<Queue, number>): void {
    const { broker } = this;
    const counts = new Map<Queue, number>();
    for (const name of [...broker.remotes.values()].flatMap((names) => [...names])) {
      const queue = broker.queue('connector', name);
      if (!this.isSpare(queue)) continue;
      if (earlier.get(queue) === queue.meter.added) this.giveUp(queue);
      else counts.set(queue, queue.meter.added);
    }
    broker.timers.after(IDLE_MS, () => this.sweep(counts));
  }
}

/** A change of one target or source leaves the others running. */
function sharedKeys({ targets, sources, owner, contacts, ...shared }: ConnectorDefinition): object {
  return shared;
}

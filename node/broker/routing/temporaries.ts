import { hash, randomUUID } from 'node:crypto';
import type { Destination } from '../../directory/index.ts';
import { Refusal } from '../../message/index.ts';
import type { Broker } from '../broker.ts';
import type { Outcome } from '../queues/consumer.ts';

export const LEFT_OVER: Outcome = {
  kind: 'rejected',
  reason: 'the temporary queue that it was sent to has been closed',
};

export interface Temporary {
  readonly kind: 'queue' | 'topic';
  /** In the node's branch, so that the whole tree can send to it. */
  readonly address: string;
  /** The name that its creator chose, if the protocol works that way. */
  readonly alias: string | undefined;
  /** The key of its creator's address. */
  readonly owner: string;
  /** Its owner and its alias, which make its address. */
  readonly key: string;
}

/** Queues and topics that last as long as a connection wants them. What is left in a queue becomes dead letters. */
export class Temporaries {
  private readonly broker: Broker;
  /** By address, and by key. */
  private readonly open = new Map<string, Temporary>();
  private readonly byKey = new Map<string, Temporary>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  /** One owner's alias always gives one address, so replies still arrive after a reconnect, and nobody else gets it. */
  create(kind: Temporary['kind'], ownerKey: string, alias: string | undefined): Temporary {
    const key = `${ownerKey} ${alias ?? randomUUID()}`;
    const address = `${this.broker.directory.node.key}.TMP${hash('sha256', key).slice(0, 24).toUpperCase()}`;
    const temporary = { kind, alias, key, address, owner: ownerKey };
    if (this.open.has(temporary.address)) throw new Refusal('in-use', `The temporary ${kind} ${alias} exists already`);
    this.open.set(address, temporary);
    this.byKey.set(key, temporary);
    this.broker.queues.get(`temporary ${temporary.address}`)?.revive();
    this.broker.directory.routes.add(destinationOf(temporary));
    this.broker.router.forgetPlans();
    return temporary;
  }

  at(address: string): Temporary | undefined {
    return this.open.get(address);
  }

  named(ownerKey: string, alias: string): Temporary | undefined {
    return this.byKey.get(`${ownerKey} ${alias}`);
  }

  /** Adds the open ones to a new directory's routes. */
  announce(): void {
    for (const temporary of this.open.values()) this.broker.directory.routes.add(destinationOf(temporary));
  }

  delete(temporary: Temporary): void {
    const { directory, router, topics, queues } = this.broker;
    this.open.delete(temporary.address);
    this.byKey.delete(temporary.key);
    directory.routes.remove(temporary.address);
    router.forgetPlans();
    if (temporary.kind === 'topic') topics.endAllOf(temporary.address);
    else queues.get(`temporary ${temporary.address}`)?.retire(LEFT_OVER);
  }
}

function destinationOf({ kind, address }: Temporary): Destination {
  return { kind: kind === 'topic' ? 'topic' : 'temporary', name: address };
}

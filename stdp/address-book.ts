import type { Broker } from '../node/broker/index.ts';
import { addressKey, branchesOf } from '../node/message/index.ts';
import type { StdpSettings } from './settings/index.ts';

/** Which address an STDP id stands for, and the reverse. */
export class AddressBook {
  defaultSender: string | undefined;
  private readonly broker: Broker;
  private readonly addresses = new Map<string, string>();
  private readonly ids = new Map<string, string>();

  constructor(broker: Broker) {
    this.broker = broker;
  }

  /** Of several ids for one address, the first is the one that the address goes by. */
  configure({ stdp, subscribers }: StdpSettings): void {
    const terminals = subscribers.flatMap(({ address, stdp }) => (stdp ? [{ id: stdp.id, address }] : []));
    this.defaultSender = stdp?.defaultSender;
    this.addresses.clear();
    this.ids.clear();
    for (const { id, address } of [...terminals, ...(stdp?.ids ?? [])]) {
      this.addresses.set(id, address);
      if (!this.ids.has(addressKey(address))) this.ids.set(addressKey(address), id);
    }
  }

  addressOf(id: string): string | undefined {
    return this.addresses.get(id);
  }

  /** A sub-address goes by the id of the address above it, unless it is a subscriber in its own right. */
  idOf(address: string): string | undefined {
    for (const name of branchesOf(addressKey(address))) {
      const id = this.ids.get(name);
      if (id || this.broker.directory.routes.has({ kind: 'subscriber', name })) return id;
    }
    return undefined;
  }
}

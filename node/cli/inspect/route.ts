import { type Inbound, type Peer, peersOf, queueOf } from '../../../legacy-aos/index.ts';
import type { Settings } from '../../config/settings.ts';
import { type Destination, Directory } from '../../directory/index.ts';
import { type Address, addressKey, parseAddress, parseRecipients } from '../../message/index.ts';

export interface Verdict {
  readonly text: string;
  readonly isFault: boolean;
}

/** Where a node with these settings would send a message that `peer` gave it. */
export class RouteFinder {
  private readonly settings: Settings;
  private readonly directory: Directory;
  private readonly peer: Peer | undefined;

  constructor(settings: Settings, peer: Peer | undefined) {
    this.settings = settings;
    this.directory = new Directory(settings);
    this.peer = peer;
  }

  verdicts({ from, to }: Inbound): Verdict[] {
    const { peer, directory } = this;
    if (peer && peer.role !== 'parent' && !this.leadsTo(parseAddress(from), peer)) {
      return [{ text: `a dead letter: ${peer.address} may not send as ${from}`, isFault: true }];
    }
    return parseRecipients(to).map((address) => {
      if (peer && peer.role !== 'subscriber' && this.leadsTo(address, peer)) {
        return { text: `${address.text} -> a dead letter: it would go back to ${peer.address}`, isFault: true };
      }
      const destination = directory.routes.resolve(address);
      const place = destination
        ? this.describe(destination)
        : `a dead letter: ${directory.node.text} knows no such address`;
      return { text: `${address.text} -> ${place}`, isFault: !destination };
    });
  }

  private leadsTo(address: Address, peer: Peer): boolean {
    const [kind, name] = queueOf(peer);
    return this.directory.routes.leadsTo(address, { kind, name });
  }

  private describe({ kind, name }: Destination): string {
    const peer = peersOf(this.settings).find(({ address }) => addressKey(address) === name);
    const isParent = this.directory.routes.parent?.name === name;
    const role = kind === 'link' ? (peer?.role ?? (isParent ? 'parent' : 'child')) : kind;
    return `the ${role} ${name}${peer?.put ? `, on the MQ queue ${peer.put} of ${peer.manager}` : ''}`;
  }
}

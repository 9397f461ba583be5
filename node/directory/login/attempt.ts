import { isIPv6, type Socket } from 'node:net';
import { addressKey } from '../../message/index.ts';
import { prepared } from '../passwords.ts';

const NAME_LENGTH_MAX = 256;

/** One try at logging in. */
export class Attempt {
  readonly socket: Socket;
  readonly address: string;
  readonly name: string;
  readonly startedAt = performance.now();

  constructor(socket: Socket, name: string) {
    this.socket = socket;
    this.address = socket.remoteAddress ?? '';
    this.name = addressKey(name.slice(0, NAME_LENGTH_MAX));
  }

  get pair(): string {
    return `${this.address} ${this.name}`;
  }

  /** An IPv6 host may take any address of its /64. */
  get origin(): string {
    const { address } = this;
    if (address.includes('.') || !isIPv6(address)) return address;
    const [head = [], tail = []] = address.split('::').map((part) => part.split(':').filter(Boolean));
    return [...head, ...Array(8 - head.length - tail.length).fill('0'), ...tail].slice(0, 4).join(':');
  }

  /** The same for the spellings that an LDAP server takes for one name (RFC 4518). */
  get target(): string {
    return addressKey(prepared(this.name).replace(/[\s\p{M}\p{C}]/gu, ''));
  }
}

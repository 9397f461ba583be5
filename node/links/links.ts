import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Service } from '../amqp/index.ts';
import type { Broker } from '../broker/index.ts';
import { addressKey, parseAddress } from '../message/index.ts';
import { CallFailure } from './call.ts';
import type { CallHandler, Inbound, Outbound } from './channel.ts';
import { Dialer, type ParentSettings } from './dialer.ts';
import { LinkService } from './link-service.ts';
import { Neighbour } from './neighbour.ts';
import { RESEND, RESENT, readGap } from './resend-wire.ts';
import type { LinkStatus } from './status.ts';

/** A legacy neighbour has `mq` instead of URLs and a password, and a bridge serves it. */
export interface LinkSettings {
  readonly parent?: (Pick<ParentSettings, 'node'> & Partial<ParentSettings>) | undefined;
  readonly children: readonly { readonly node: string; readonly mq?: object | undefined }[];
}

/** A node's links to its parent and children. */
export class Links {
  private readonly broker: Broker;
  private readonly log: Logger;
  private readonly timeoutMs: number;
  /** Kept after it leaves the settings, as its latest positions may not have committed yet. */
  private readonly known = new Map<string, Neighbour>();
  private readonly handlers = new Map<string, CallHandler>();
  private configured: Neighbour[] = [];
  private dialer: Dialer | undefined;

  constructor(broker: Broker, log: Logger, timeoutMs: number) {
    this.broker = broker;
    this.log = log;
    this.timeoutMs = timeoutMs;
    this.serve(RESEND, async ({ head }, { node, role }) => ({
      head: null,
      body: this.neighbour(node, role).resend(readGap(head)),
    }));
    this.serve(RESENT, async ({ head }, { node, role }) => {
      this.neighbour(node, role).report([{ kind: 'resent', text: String(head) }]);
      return { head: null };
    });
  }

  configure(settings: LinkSettings): void {
    // A change of the parent's roles needs no new connection.
    const parent = settings.parent?.urls ? ({ ...settings.parent, roles: undefined } as ParentSettings) : undefined;
    this.configured = settings.children.flatMap((child) => (child.mq ? [] : this.neighbour(child.node, 'child')));
    if (parent) this.configured.unshift(this.neighbour(parent.node, 'parent'));
    if (isDeepStrictEqual(parent, this.dialer?.settings)) return;
    this.dialer?.stop("The child's settings have changed");
    this.dialer = parent && new Dialer(this.neighbour(parent.node, 'parent'), parent, this.timeoutMs);
  }

  serveChild(name: string, peer: string): Service {
    return new LinkService(this.neighbour(name, 'child'), peer, this.timeoutMs);
  }

  /** Has the neighbours' requests of one kind answered. */
  serve(kind: string, handler: CallHandler): void {
    this.handlers.set(kind, handler);
  }

  /** Asks the parent or a child. Rejects with a `CallFailure`, at once if the link is down. */
  async call(node: string, kind: string, request: Outbound, timeoutMs?: number): Promise<Inbound> {
    const neighbour = this.configured.find(({ address }) => address.key === addressKey(node));
    if (!neighbour)
      throw new CallFailure('down', `${node} has no link that carries requests: it is not an AOS-2 neighbour`);
    return neighbour.call(kind, request, timeoutMs);
  }

  status(): LinkStatus[] {
    return this.configured.map((neighbour) => neighbour.status());
  }

  stop(cause: string): void {
    this.dialer?.stop(cause);
  }

  private neighbour(name: string, role: 'parent' | 'child'): Neighbour {
    const address = parseAddress(name);
    const neighbour =
      this.known.get(`${role} ${address.key}`) ?? new Neighbour(this.broker, address, role, this.log, this.handlers);
    this.known.set(`${role} ${address.key}`, neighbour);
    return neighbour;
  }
}

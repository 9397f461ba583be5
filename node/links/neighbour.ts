import type { Logger } from 'pino';
import { AmqpError, type Connection } from '../amqp/index.ts';
import { type Broker, type Epoch, type Queue, Relay } from '../broker/index.ts';
import type { Address } from '../message/index.ts';
import { CallFailure } from './call.ts';
import type { CallHandler, Channel, Inbound, Outbound } from './channel.ts';
import { type Finding, reconcile } from './history.ts';
import { Positions } from './positions.ts';
import type { Gap } from './resend-wire.ts';
import { resend } from './resender.ts';
import { backlogOf, type LinkStatus } from './status.ts';
import type { Hello } from './wire.ts';

/** What a node keeps about its parent or one child, from one connection to the next. */
export class Neighbour {
  readonly broker: Broker;
  readonly address: Address;
  readonly role: 'parent' | 'child';
  readonly queue: Queue;
  readonly relay: Relay;
  /** The last of its numbers that we took, and the last of ours that it confirmed. */
  readonly taken: Positions;
  readonly confirmed: Positions;
  readonly log: Logger;
  readonly handlers: ReadonlyMap<string, CallHandler>;
  /** That of the connection in use. */
  channel: Channel | undefined;
  private resending: Promise<void> | undefined;
  private resendsAsked = 0;
  private epochs: readonly Epoch[];
  private connection: Connection | undefined;
  private condition: Pick<LinkStatus, 'state' | 'since' | 'cause' | 'peer'>;

  constructor(
    broker: Broker,
    address: Address,
    role: 'parent' | 'child',
    log: Logger,
    handlers: Neighbour['handlers'],
  ) {
    this.handlers = handlers;
    this.broker = broker;
    this.address = address;
    this.role = role;
    this.log = log.child({ link: address.text });
    this.queue = broker.queue('link', address.key);
    this.relay = new Relay(broker, address.key, role === 'child');
    this.taken = new Positions(broker, `taken ${address.key}`);
    this.confirmed = new Positions(broker, `confirmed ${address.key}`);
    this.epochs = broker.store.mark<Epoch[]>(`epochs ${address.key}`) ?? [];
    const cause = role === 'child' ? 'the child has not connected' : 'connecting';
    this.condition = { state: 'down', since: new Date().toISOString(), cause };
    // Starts reading the head of the queue, so that the first status can give its age.
    this.status();
  }

  /** A new connection ends the old one, which may be half open. */
  adopt(connection: Connection): void {
    if (this.connection === connection) return;
    this.connection?.close(new AmqpError('amqp:link:stolen', 'A newer connection has taken over the link'));
    this.connection = connection;
    this.channel = undefined;
  }

  uses(connection: Connection): boolean {
    return this.connection === connection;
  }

  up(peer: string): void {
    this.condition = { state: 'up', since: new Date().toISOString(), peer };
    this.log.info({ peer }, 'link is up');
  }

  /** A connection that was never adopted says nothing against one that works. */
  down(cause: string, connection?: Connection): void {
    if (this.connection && this.connection !== connection) return;
    this.connection = undefined;
    this.channel = undefined;
    const { state, since, cause: before } = this.condition;
    if (cause !== before) this.log.warn({ cause }, 'link is down');
    this.condition = { state: 'down', since: state === 'down' ? since : new Date().toISOString(), cause };
  }

  /** Takes in the neighbour's history. The changes commit no later than the first message that follows. */
  greet(hello: Hello): Finding[] {
    const ends = { sender: this.address.text, receiver: this.broker.directory.node.text };
    const { positions, findings } = reconcile(ends, hello, { epochs: this.epochs, positions: this.taken.values });
    for (const [priority, seq] of positions.entries()) this.taken.set(priority, seq);
    // A node that was rebuilt from nothing would get the whole archive, nearly all of which it has delivered once.
    const isRestored = this.epochs.length > 0 || this.broker.store.backupTakenAtMs !== undefined;
    if (!(isRestored && hello.calls && hello.resends)) this.skipTo(hello.confirmed);
    this.epochs = hello.epochs;
    this.broker.store.committer.mark(`epochs ${this.address.key}`, hello.epochs);
    this.report(findings);
    return findings;
  }

  /** Whether it has forwarded messages up to these numbers that we do not have. */
  lacks(positions: readonly number[]): boolean {
    return positions.some((seq, priority) => seq > (this.taken.values[priority] as number));
  }

  /** Gives up on what will not come again, so that a gap is reported only once. */
  skipTo(positions: readonly number[]): void {
    for (const [priority, seq] of positions.entries()) this.taken.advance(priority, seq);
  }

  /** One reply at a time, as each holds a connection to the database. The one before may long outlast its link. */
  async *resend(gap: Gap): AsyncGenerator<Buffer> {
    const turn = ++this.resendsAsked;
    await this.resending;
    if (turn !== this.resendsAsked) throw new CallFailure('busy', 'a later request has taken its place');
    let finish = (): void => {};
    this.resending = new Promise((resolve) => {
      finish = resolve;
    });
    try {
      yield* resend(this.broker, this.queue, gap);
    } catch (error) {
      this.log.warn({ cause: (error as Error).message }, 'cannot resend from the archive');
      throw error;
    } finally {
      finish();
    }
  }

  report(findings: readonly Finding[]): void {
    for (const { kind, text } of findings) {
      this.log.warn({ kind }, text);
      this.broker.store.committer.note(kind, text);
    }
  }

  async call(kind: string, request: Outbound, timeoutMs?: number): Promise<Inbound> {
    if (this.channel) return this.channel.call(kind, request, timeoutMs);
    const { cause = 'its release takes no requests' } = this.condition;
    throw new CallFailure('down', `${this.broker.directory.node.text} cannot reach ${this.address.text}: ${cause}`);
  }

  status(): LinkStatus {
    return { node: this.address.text, role: this.role, ...this.condition, ...backlogOf(this.broker, this.queue) };
  }
}

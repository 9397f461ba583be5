import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Broker, Queue } from '../../node/broker/index.ts';
import type { LinkStatus } from '../../node/links/index.ts';
import { addressKey, parseAddress, Refusal } from '../../node/message/index.ts';
import type { Naming } from '../profile/index.ts';
import { Bridge } from './bridge.ts';
import { MqClient } from './client.ts';
import { buryDoubt, doubtsLeftBy } from './doubts.ts';
import { MOVE_MARK, Move } from './move.ts';
import { legacyNodesOf, type ManagerSettings, type NodeSettings, type Peer, peersOf, queueOf } from './settings.ts';

/** Lets a reload add bridges without a new process. */
const SPARE_CONNECTIONS = 16;
/** A batch that takes longer is cut off, and recovered as after a crash. */
const FINISH_MS_MAX = 3000;

/** A node's bridges to IBM MQ, for one activation. Without any it starts no process and loads nothing of MQ's. */
export class Bridges {
  private readonly broker: Broker;
  private readonly log: Logger;
  /** Those in use, and those whose last batches are still ending. */
  private readonly clients = new Set<MqClient>();
  private readonly moves = new Map<string, Move>();
  private bridges: Bridge[] = [];
  private naming: Naming = { nodes: [] };
  /** Resolves when every bridge that has left the settings has let go of its queues, and its doubts are buried. */
  private gone: Promise<unknown> = Promise.resolve();

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.log = log;
    for (const name of broker.store.marksUnder(MOVE_MARK).keys()) this.moveOf(name.slice(MOVE_MARK.length));
  }

  /** A bridge whose settings are unchanged goes on undisturbed. */
  configure(settings: NodeSettings): void {
    const peers = peersOf(settings);
    const clients = new Map(settings.legacy?.managers.map((manager) => [manager.name, this.clientFor(manager, peers)]));
    const kept = peers.map((peer) => this.bridges.find((bridge) => bridge.serves(peer, clients.get(peer.manager))));
    const inUse = new Set(peers.map((peer) => clients.get(peer.manager) as MqClient));
    const retired = this.bridges.filter((bridge) => !kept.includes(bridge));
    this.retire(
      retired,
      [...this.clients].filter((client) => !inUse.has(client)),
    );
    if (retired.length + doubtsLeftBy(this.broker, peers).length > 0) this.gone = this.buryDoubts(peers, retired);
    for (const client of inUse) this.clients.add(client);
    const draining = new Set(peers.flatMap((peer) => (peer.drain ? addressKey(peer.address) : [])));
    for (const key of new Set([...draining, ...this.moves.keys()]))
      this.moveOf(key).configure(draining.has(key), this.gone);
    const isSubscriber = (address: string): boolean => settings.legacy?.nodesComplete || this.isLocal(address);
    this.naming = { nodes: legacyNodesOf(settings), isSubscriber };
    this.bridges = peers.map((peer, place) => kept[place] ?? this.start(peer, clients.get(peer.manager) as MqClient));
  }

  /** Throws if these settings would send a batch that is in doubt another way. A bridge that is up ends its batch. */
  checkReload(settings: NodeSettings): void {
    for (const { queue, keys } of doubtsLeftBy(this.broker, peersOf(settings))) {
      const bridge = this.bridges.find(({ context }) => context.queue === queue);
      if (!bridge?.isFailing) continue;
      const cause = `The bridge to ${bridge.context.peer.address} is down, and ${keys.size} of its messages may be in MQ too`;
      throw new Refusal('in-use', `${cause}. Reload when it is up, or restart the node to make them dead letters`);
    }
  }

  status(): LinkStatus[] {
    return this.bridges.map((bridge) => bridge.status());
  }

  /** Whether the queue holds a subscriber's messages back during its move off MQ. */
  withholds(queue: Queue): boolean {
    return [...this.moves.values()].some((move) => move.uses(queue));
  }

  /** Lets the batches under way end on both sides. */
  async finish(): Promise<void> {
    await finished(this.bridges);
  }

  stop(): void {
    for (const bridge of this.bridges) void bridge.stop();
    for (const client of this.clients) client.stop();
  }

  private clientFor(manager: ManagerSettings, peers: readonly Peer[]): MqClient {
    const queues = peers.flatMap((peer) => (peer.manager === manager.name ? [peer.put, peer.get, peer.drain] : []));
    const connections = queues.filter(Boolean).length;
    const fits = ({ settings, connectionsMax }: MqClient): boolean =>
      connectionsMax > connections && isDeepStrictEqual(settings, manager);
    const running = this.bridges.map(({ context }) => context.client).find(fits);
    return running ?? new MqClient(manager, connections + SPARE_CONNECTIONS);
  }

  private retire(bridges: readonly Bridge[], clients: readonly MqClient[]): void {
    for (const { context } of bridges) context.queue.isLastHop = context.queue.kind !== 'link';
    void finished(bridges).then(() => {
      for (const client of clients) {
        client.stop();
        this.clients.delete(client);
      }
    });
    this.gone = Promise.all([this.gone, ...bridges.map(({ stopped }) => stopped)]).then(() => undefined);
  }

  private start(peer: Peer, client: MqClient): Bridge {
    const { broker } = this;
    const queue = broker.queue(...queueOf(peer));
    // MQ knows no delivery time, so a scheduled message must wait here.
    queue.isLastHop = true;
    const log = this.log.child({ bridge: peer.address });
    const move = peer.drain ? this.moveOf(queue.name) : undefined;
    return new Bridge({ broker, client, peer, queue, log, naming: () => this.naming }, move, this.gone);
  }

  /** The queues deliver nothing meanwhile, as the last batch of a retired bridge may yet end in doubt. */
  private async buryDoubts(peers: readonly Peer[], retired: readonly Bridge[]): Promise<void> {
    const { broker } = this;
    const senders = retired.flatMap(({ context }) => (context.peer.put ? context.queue : []));
    const queues = [...senders, ...doubtsLeftBy(broker, peers).map(({ queue }) => queue)];
    for (const queue of queues) queue.held = true;
    await Promise.all([this.gone, ...[...this.moves.values()].map(({ setAside }) => setAside)]);
    await broker.store.committer.flushed();
    for (const doubt of doubtsLeftBy(broker, peers)) {
      const older = this.moves.get(doubt.queue.name)?.older;
      const text = await buryDoubt(broker, doubt, older ? [older, doubt.queue] : [doubt.queue]);
      if (text) this.log.warn({ kind: 'mq-in-doubt' }, text);
    }
    for (const queue of queues) broker.govern(queue);
  }

  private isLocal(address: string): boolean {
    const destination = this.broker.directory.routes.resolve(parseAddress(address));
    return destination !== undefined && destination.kind !== 'link';
  }

  private moveOf(subscriberKey: string): Move {
    const move = this.moves.get(subscriberKey) ?? new Move(this.broker, subscriberKey);
    this.moves.set(subscriberKey, move);
    return move;
  }
}

function finished(bridges: readonly Bridge[]): Promise<unknown> {
  return Promise.race([Promise.all(bridges.map((bridge) => bridge.stop())), sleep(FINISH_MS_MAX, 0, { ref: false })]);
}

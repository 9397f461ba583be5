import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { ALL_ROLES } from '../../node/directory/index.ts';
import { PASSWORD, range } from './client.ts';
import { depths, group, quiet, subscriber } from './directory.ts';
import { Ledger } from './ledger.ts';
import { Relay } from './proxy.ts';
import { Dice } from './seed.ts';
import { childrenNamed, parentOf, TestNode } from './tree.ts';

const MOVER = 'R.X.M.ONE';
/** Senders wait beyond this, or on a busy machine they would outrun the consumers for good. */
const BACKLOG_MAX = 1000;

/** A tree whose children obey their parents, over links that can be cut. */
export class MovingTree {
  nodes = [];
  relays = [];
  ledger = new Ledger();
  running = true;
  moverReceived = 0;

  static async start(names, rolesOf = () => ALL_ROLES) {
    const tree = new MovingTree();
    const above = (name) => name.split('.').slice(0, -1).join('.');
    for (const name of names) {
      const node = tree.nodes.find((each) => each.name === above(name));
      const relay = node && (await Relay.to(node.port));
      const parent = node && { ...parentOf(node, relay.url), roles: rolesOf(name) };
      const children = childrenNamed(...names.filter((other) => above(other) === name));
      if (relay) tree.relays.push(relay);
      tree.nodes.push(await TestNode.start(name, { parent, children }));
    }
    await Promise.all(tree.nodes.map((node) => node.linked()));
    return tree;
  }

  async call(node, path, body = undefined) {
    const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}`, 'content-type': 'application/json' };
    const response = await fetch(`${await node.http()}${path}`, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
    });
    return { status: response.status, ...(await response.json()) };
  }

  order(address, to, asked = this.nodes[0]) {
    return this.call(asked, '/api/moves', { address, to });
  }

  find(address) {
    return this.call(this.nodes[0], `/api/moves/${address}`);
  }

  async move(address, to, meanwhile = async () => {}) {
    await expect.poll(() => this.order(address, to)).toMatchObject({ status: 202 });
    await meanwhile();
    await expect.poll(() => this.find(address)).toEqual({ status: 200, address, state: 'settled', node: to });
  }

  /** Moves a subscriber about while every node sends to it in four ways, and it sends to every node. */
  async shake(moves) {
    const { nodes, ledger } = this;
    const dice = Dice.forTest();
    await nodes[1].change(subscriber(MOVER));
    for (const node of nodes) {
      await node.change(subscriber(`${node.name}.D`, { rights: { broadcast: ['*'] } }), group(`${node.name}.G`, MOVER));
    }
    const everyGroup = nodes.map(({ name }) => `${name}.G`).join();
    const atHome = () => Promise.any(nodes.map((node) => node.login(MOVER)));
    const work = [
      ...nodes.flatMap((node) => [
        ...[
          [MOVER, 4],
          [MOVER, 7],
          ['R.X.M.*', 2],
          [everyGroup, 4],
        ].map(([to, priority]) => this.send(() => node.login('D'), node.name, to, priority)),
        this.send(atHome, MOVER, `${node.name}.B`, 4),
        this.consume(() => node.login('B'), `${node.name}.B`),
      ]),
    ];
    const consuming = this.consume(atHome, MOVER);
    let home = nodes[1];
    for (const _ of range(moves)) {
      // The mover is at work at each home, which also shows that its consumer is not stuck.
      const before = this.moverReceived;
      await expect.poll(() => this.moverReceived).toBeGreaterThan(before + 100);
      home = dice.pick(nodes.filter((node) => node !== home));
      await this.move(MOVER, home.name, async () => {
        for (const _ of range(dice.below(3))) {
          await sleep(dice.below(60));
          if (dice.below(2) === 0) dice.pick(this.relays).cut();
          else await dice.pick(nodes).crash();
        }
      });
    }
    this.running = false;
    await Promise.all(work.filter((each) => each.sends));
    await quiet(...nodes);
    await expect.poll(() => [depths(...nodes), ledger.faults().slice(0, 10)]).toEqual([{}, []]);
    this.over = true;
    void consuming;
    return ledger.counts;
  }

  /** The longest queue of a subscriber. What a move withholds or carries does not count, so it stays under traffic. */
  backlog() {
    const queues = this.nodes.flatMap((node) => [...(node.service.active?.broker.queues.values() ?? [])]);
    return Math.max(0, ...queues.map(({ kind, stored }) => (kind === 'subscriber' ? stored.messages : 0)));
  }

  /** Repeats what is unconfirmed under the same duplicate ids, as an application would. */
  send(connect, from, to, priority) {
    const { ledger } = this;
    const sending = (async () => {
      let [client, batch] = [undefined, []];
      while (this.running || batch.length > 0) {
        while (this.running && this.backlog() > BACKLOG_MAX) await sleep(15);
        if (batch.length === 0) batch = range(3).map(() => ledger.sent(`${from} ${to} ${priority}`, 'x'));
        try {
          client ??= await connect();
          await client.send(
            to,
            ...batch.map((key) => ({ body: 'x', priority, application_properties: { key, stmq_dedup_id: key } })),
          );
          for (const key of batch.splice(0)) ledger.confirmed(key);
        } catch {
          client = void client?.drop();
        }
        await sleep(15);
      }
    })();
    return Object.assign(sending, { sends: true });
  }

  async consume(connect, address) {
    while (!this.over) {
      try {
        const link = await (await connect()).receiver(address, { credit_window: 200 });
        link.on('message', ({ message, delivery }) => {
          const { key, stmq_id: id } = message.application_properties;
          this.ledger.arrived(key, { id, body: message.body, redelivered: message.delivery_count > 0 });
          delivery.accept();
          if (address === MOVER) this.moverReceived++;
        });
        await link.closed;
      } catch {
        await sleep(15);
      }
    }
  }
}

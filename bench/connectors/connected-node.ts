import { setTimeout as sleep } from 'node:timers/promises';
import type { Summary } from '../../node/connectors/index.ts';
import { type Broker, endpoint, PASSWORD } from '../brokers/broker.ts';
import { NodeProcess } from '../brokers/node-process.ts';
import { Driver } from '../driver.ts';
import { freePorts, interruption, LOOPBACK } from '../processes.ts';
import { cpuSeconds } from '../usage.ts';
import { load } from './kind.ts';

export const [OUTBOUND, INBOUND] = ['outbound', 'inbound'] as const;

const APP = 'BENCH.APP';
const POLL_MS = 40;
const STALL_MS_MAX = 60_000;

/** A node with default settings, and with a connector for each direction that stands still between measurements. */
export class ConnectedNode {
  private readonly process: NodeProcess;
  private readonly driver = new Driver();

  static async launch(directory: string, keys: object, flags: readonly string[]): Promise<ConnectedNode> {
    const [amqp, http] = await freePorts(2);
    const config = {
      node: 'BENCH',
      listen: { amqp: `${LOOPBACK}:${amqp}`, http: `${LOOPBACK}:${http}` },
      subscribers: [{ address: APP, password: PASSWORD }],
      connectors: [
        { ...keys, name: 'OUT', targets: [{ name: OUTBOUND }] },
        { ...keys, name: 'IN', sources: [{ name: INBOUND, to: APP }] },
      ],
    };
    return new ConnectedNode(new NodeProcess(directory, JSON.parse(JSON.stringify(config)), flags));
  }

  private constructor(process: NodeProcess) {
    this.process = process;
  }

  async ready(): Promise<void> {
    await this.process.ready();
    await this.rest();
  }

  /** Puts messages into the queue of the target. */
  async fill(count: number): Promise<void> {
    const sender = endpoint(APP, this.process.config.listen.amqp, `OUT:${OUTBOUND}`);
    const broker = { route: () => ({ sender, receiver: sender }), cpuSeconds: () => ({}) } as unknown as Broker;
    const terms = { pairs: 1, ...load };
    await this.driver.drive(broker, [OUTBOUND], terms, { only: 'sender', messages: count });
  }

  /** Lets a connector run until so many more have crossed. */
  async move(connector: 'OUT' | 'IN', count: number): Promise<void> {
    const moved = async (): Promise<{ total: number; cause: string | undefined }> => {
      const { status } = JSON.parse(await this.process.get(`/api/connectors/${connector}`)) as { status: Summary };
      return { total: status.sent + status.received, cause: status.cause };
    };
    let last = { ...(await moved()), at: Date.now() };
    const goal = last.total + count;
    await this.change('PUT', `states/BENCH.${connector}`, { state: 'active' });
    while (last.total < goal) {
      await sleep(POLL_MS, 0, { signal: interruption.signal });
      const now = await moved();
      if (now.total > last.total) last = { ...now, at: Date.now() };
      else if (Date.now() > last.at + STALL_MS_MAX) throw new Error(`The connector stands still: ${now.cause}`);
    }
    if (last.total > goal) throw new Error(`${last.total - goal} messages have crossed twice`);
  }

  /** Stops both connectors, and empties the subscriber's queue. */
  async rest(): Promise<void> {
    await this.change('PUT', 'states/BENCH.OUT', { state: 'held' });
    await this.change('PUT', 'states/BENCH.IN', { state: 'suspended' });
    await this.change('POST', `backlogs/subscriber/${APP}/purge`, { all: true });
  }

  cpuSeconds(): Record<string, number> {
    return { node: cpuSeconds([this.process.pid]), postgres: cpuSeconds(this.process.postgresPids()) };
  }

  stop(): Promise<void> {
    return this.process.stop();
  }

  private async change(method: string, path: string, body: object): Promise<void> {
    const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}` };
    const url = `http://${this.process.config.listen.http}/api/${path}`;
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
  }
}

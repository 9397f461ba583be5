import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { stringify } from 'yaml';
import { generatePassword } from '../../config/template.ts';
import { AMQP_PORT, HTTP_PORT, LOOPBACK } from '../../notation/index.ts';
import { findBinaries, PrivateCluster } from '../../store/cluster/index.ts';
import { Cable } from './cable.ts';
import { NodeProcess } from './node-process.ts';
import { freePort } from './ports.ts';

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

/** Each node with its one subscriber, by level. From leaf to leaf a message crosses four links. */
const LEVELS: readonly Readonly<Record<string, string>>[] = [
  { RZD: 'GVC' },
  { 'RZD.MSK': 'ASOUP', 'RZD.SPB': 'DUTY' },
  { 'RZD.MSK.TULA': 'DESK', 'RZD.SPB.LUGA': 'DESK' },
];

/** The link of this node to its parent runs over the cable. */
export const CABLED = 'RZD.SPB.LUGA';

/** RZD.MSK also plays two strangers for RZD: an STDP terminal that dials in, and another broker. */
export const STAND_IN = 'RZD.MSK';
export const TERMINAL = 'RZD.TERMINAL';
const STDP_IDS = { root: '(11 8000 5)00', terminal: '(11 8004 7)15' };

/** Quicker than the defaults, so that charts and alerts show within a first look. */
const MONITORING = {
  checkEvery: '2s',
  history: { step: '10s' },
  alerts: { stuckLink: '20s', clearAfter: '10s', window: '1m' },
};

export interface DemoLogin {
  readonly address: string;
  readonly password: string;
}

export interface DemoNode {
  readonly name: string;
  /** The user's. */
  readonly subscriber: DemoLogin;
  /** The one that keeps the traffic flowing. */
  readonly station: DemoLogin;
  readonly amqpPort: number;
  readonly httpPort: number;
  readonly configFile: string;
  readonly process: NodeProcess;
}

/** Five real nodes, each with a PostgreSQL of its own, in a temporary folder. */
export class DemoTree {
  readonly nodes: DemoNode[] = [];
  readonly admin = { name: 'admin', password: generatePassword() };
  readonly cable = new Cable();
  readonly folder: string;
  private readonly secretsKey = generatePassword() + generatePassword();
  private readonly linkPasswords = new Map(LEVELS.flatMap(Object.keys).map((name) => [name, generatePassword()]));

  private stdpPort = 0;

  constructor() {
    findBinaries();
    this.folder = mkdtempSync(join(tmpdir(), 'aos2-demo-'));
  }

  /** From the root down, so that a child dials only a port that its parent holds. */
  async start(stop: AbortSignal): Promise<void> {
    this.stdpPort = await freePort();
    for (const level of LEVELS) {
      stop.throwIfAborted();
      for (const [name, subscriber] of Object.entries(level)) this.nodes.push(await this.launch(name, subscriber));
      await Promise.all(this.nodes.map((node) => node.process.active()));
    }
    await Promise.all(this.nodes.map((node) => node.process.linked()));
  }

  async remove(): Promise<void> {
    await Promise.all(
      this.nodes.map(async (node) => {
        await node.process.stop();
        await PrivateCluster.stopIfUnused(join(this.folder, node.name), pino({ level: 'silent' }));
      }),
    );
    this.cable.remove();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private async launch(name: string, subscriberName: string): Promise<DemoNode> {
    const amqpPort = await freePort(AMQP_PORT + this.nodes.length);
    const httpPort = await freePort(HTTP_PORT + this.nodes.length);
    const subscriber = { address: `${name}.${subscriberName}`, password: generatePassword() };
    const station = { address: `${name}.STATION`, password: generatePassword() };
    const parent = this.nodes.find((node) => node.name === parentOf(name));
    const parentPort = parent && name === CABLED ? await this.cable.lay(parent.amqpPort) : parent?.amqpPort;
    const { listener, stdp, terminals = [] } = stdpOf(name, station.address, `${LOOPBACK}:${this.stdpPort}`);
    const config = {
      node: name,
      data: `./${name}`,
      listen: { amqp: `${LOOPBACK}:${amqpPort}`, http: `${LOOPBACK}:${httpPort}`, stdp: listener },
      stdp,
      parent: parent && {
        node: parent.name,
        urls: [`amqp://${LOOPBACK}:${parentPort}`],
        password: this.linkPasswords.get(name),
        roles: [{ role: 'administrator', readBodies: true }],
      },
      children: [...this.linkPasswords]
        .filter(([node]) => parentOf(node) === name)
        .map(([node, password]) => ({ node, password })),
      admins: [this.admin],
      secrets: { key: this.secretsKey },
      subscribers: [subscriber, station, ...terminals],
      journal: { keep: '1d' },
      monitoring: MONITORING,
    };
    const configFile = join(this.folder, `${name}.yaml`);
    writeFileSync(configFile, stringify(config), { mode: 0o600 });
    const process = new NodeProcess(MAIN, configFile, join(this.folder, `${name}.log`));
    return { name, subscriber, station, amqpPort, httpPort, configFile, process };
  }
}

function stdpOf(
  name: string,
  station: string,
  endpoint: string,
): { listener?: string; stdp?: object; terminals?: object[] } {
  const { root, terminal } = STDP_IDS;
  if (name === parentOf(TERMINAL)) {
    const terminals = [{ address: TERMINAL, stdp: { id: terminal, from: [LOOPBACK] } }];
    return { listener: endpoint, stdp: { id: root }, terminals };
  }
  if (name !== STAND_IN) return {};
  const terminals = [{ address: `${name}.HOST`, stdp: { id: root, connect: endpoint } }];
  return { stdp: { id: terminal, ids: [{ id: terminal, address: station }] }, terminals };
}

function parentOf(name: string): string {
  return name.split('.').slice(0, -1).join('.');
}

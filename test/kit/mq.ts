import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, vi } from 'vitest';
import { MqClient } from '../../legacy-aos/bridge/client.ts';
import { MANAGER_DEFAULTS, newMqmd } from '../../legacy-aos/index.ts';
import { loadProfile } from '../../node/config/profile.ts';
import { codePage } from '../../node/message/index.ts';
import { buildDouble } from '../mq-double/build.js';
import { definitionsIn } from '../mq-double/mqsc.js';
import { QueueManagerDouble } from '../mq-double/queue-manager.js';
import { MqLine } from './mq-line.ts';
import { ROOT } from './processes.ts';

const SCRIPT = readFileSync(join(ROOT, 'test/mq-double/tests.mqsc'), 'utf8');
const DKOI = codePage(1025);

export const [STATE, TO, FROM, INBOX, OUTBOX, SMALL] = ['STATE', 'TO', 'FROM', 'INBOX', 'OUTBOX', 'SMALL'].map(
  (name) => `AOS2.TEST.${name}`,
);
export const ZOS_FILE = join(ROOT, 'examples/profiles/fixed-zos.yaml');
export const ZOS = loadProfile(ZOS_FILE);
/** A bridge that retries at once, and takes no message for poison however often the faults back it out. */
export const QUICK_RETRIES = { retryDelayMs: 10, retryDelayMaxMs: 40, attemptsMax: 1000 };

let built = { binding: {}, library: {} };

/** Gives the tests of this file the binding and the double's library. */
export function useMq() {
  beforeAll(async () => {
    built = await buildDouble();
  }, 600_000);
}

/** Sets what the bridge's process inherits. */
export function findMq({ binding = true, library = true } = {}) {
  const variables = { ...(binding && built.binding), ...(library && built.library) };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

/** A queue manager with the empty queues of tests.mqsc, and the legacy programs' access to it. */
export class TestManager {
  /** For `legacy.managers`. Its connections pass through `line`. */
  settings;
  line;
  /** Unless the queue manager is a real one. */
  double;
  private client;

  /** The real queue manager that AOS2_TEST_MQ names as mq://user:password@host:port/NAME, or else the double. */
  static async start() {
    if (!process.env.AOS2_TEST_MQ) return TestManager.double();
    const { hostname, port, pathname, username, password } = new URL(process.env.AOS2_TEST_MQ);
    findMq({ library: false });
    const login = username ? { user: decodeURIComponent(username), password: decodeURIComponent(password) } : {};
    const manager = await TestManager.at(hostname, Number(port || 1414), { name: pathname.slice(1), ...login });
    for (const { type, name } of definitionsIn(SCRIPT)) if (type === 'QLOCAL') await manager.takeRaw(name);
    return manager;
  }

  /** For what a real queue manager cannot be made to do. */
  static async double(script = SCRIPT, login = { name: 'QM.TEST', user: 'aos2', password: 'mq secret' }) {
    findMq();
    const double = await QueueManagerDouble.start({ ...login, script });
    onTestFinished(() => double.stop());
    return Object.assign(await TestManager.at('127.0.0.1', double.port, login), { double });
  }

  private static async at(host, port, login) {
    const manager = new TestManager();
    const settings = { ...MANAGER_DEFAULTS, ...login, channel: 'AOS2.TEST', stateQueue: STATE };
    manager.line = await MqLine.to(host, port);
    manager.settings = { ...settings, connection: `127.0.0.1(${manager.line.port})` };
    manager.client = new MqClient({ ...settings, connection: `${host}(${port})` }, 4);
    onTestFinished(() => manager.client.stop());
    return manager;
  }

  /** For the `legacy` of a test node. */
  legacy(more = {}) {
    return { managers: [this.settings], nodes: [], ...more };
  }

  /** For the `mq` of a neighbour or subscriber. */
  bridge(queues) {
    return { manager: this.settings.name, profile: ZOS, ...queues };
  }

  /** In one unit of work. A message is `{ md, data }`, or raw. */
  put(queue, ...messages) {
    return this.withQueue(queue, 'write', async (session, handle) => {
      for (const message of messages) await session.putOne(handle, message.md ? this.client.encode(message) : message);
    });
  }

  /** Whatever is there now, or as many as `count`. */
  takeRaw(queue, count = Number.POSITIVE_INFINITY) {
    return this.read(queue, queue === STATE ? 'state' : 'read', (got) => ({ countMax: count - got.length }));
  }

  /** Waits for exactly this many. */
  async take(queue, count = 1) {
    const got = [];
    const more = async () => got.push(...(await this.takeRaw(queue, count - got.length)));
    await expect.poll(more, { interval: 10 }).toBe(count);
    return got.map((message) => this.client.decode(message));
  }

  browseRaw(queue) {
    return this.read(queue, 'browse', (got) => ({ countMax: 200, browse: got.length > 0 ? 'next' : 'first' }));
  }

  async depth(queue) {
    return (await this.browseRaw(queue)).length;
  }

  private read(queue, access, wanted) {
    return this.withQueue(queue, access, async (session, handle) => {
      const got = [];
      for (let batch = null; wanted(got).countMax > 0 && batch?.length !== 0; got.push(...batch)) {
        batch = await session.get(handle, wanted(got));
      }
      return got;
    });
  }

  private async withQueue(queue, access, use) {
    const session = await this.client.connect();
    try {
      const result = await use(session, await session.open(queue, access));
      await session.commit();
      return result;
    } finally {
      await session.close();
    }
  }
}

/** A message as a program would write it that follows examples/profiles/fixed-zos.yaml. */
export function zosMessage(from, to, text, { receipt = false, ...md } = {}) {
  const payload = DKOI.encode(text);
  const data = Buffer.concat([
    DKOI.encode(`EXMPD ${to.padEnd(32)}${from.padEnd(32)}000020270101120000`),
    Buffer.alloc(12),
    payload,
  ]);
  const { priority = 4 } = md;
  data[5] = (receipt ? 0x80 : 0) | [0, 4, 7, 9].indexOf(priority);
  data[91] = 0x0c;
  data.writeInt32BE(payload.length, 92);
  return { md: newMqmd({ encoding: 785, codedCharSetId: 1025, priority, ...md }), data };
}

/** The kinds are D for data, R for a receipt, and E and X for errors. */
export function readZos({ data }) {
  const field = (start, end) => DKOI.decode(data.subarray(start, end)).trimEnd();
  return { kind: field(4, 5), to: field(6, 38), from: field(38, 70), text: field(100) };
}

export const textsOf = (messages) => messages.map((message) => readZos(message).text);

/** An orphan that nobody has reaped counts as ended. */
export function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout.toString());
}

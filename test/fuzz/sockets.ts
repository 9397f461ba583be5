import { connect } from 'node:net';
import { expect, vi } from 'vitest';
import { residentMb } from '../../bench/usage.ts';
import { freePort } from '../../node/cli/demo/ports.ts';
import { i64, packet, RawCore } from '../core/raw-core.ts';
import { Client, PASSWORD, range } from '../kit/client.ts';
import { SpawnedNode } from '../kit/processes.ts';
import { NODE_ID, Terminal } from '../kit/stdp-terminal.ts';
import { httpAs } from '../rest-kit.ts';
import { APP_ID, CONVERSATIONS, large, READERS, terminalId } from './conversations.ts';

const LANES = 12;
const HANG_MS = 30_000;
const HEAP_MIB_MAX = 256;
const RESIDENT_MB_MAX = 600;

async function startNode() {
  const stdpPort = await freePort();
  const node = await SpawnedNode.create('N');
  const terminal = (address, lane) => ({ address, stdp: { id: terminalId(lane), from: ['127.0.0.1'] } });
  node.configure({
    listen: { amqp: node.amqpPort, http: node.httpPort, stdp: stdpPort },
    stdp: { id: NODE_ID, ids: [{ id: APP_ID, address: READERS }], defaultSender: APP_ID },
    children: range(LANES).map((lane) => ({ node: `N.X${lane}`, password: PASSWORD })),
    subscribers: [
      ...['A', 'B', 'CORE', 'REST', 'PROBE'].map((name) => ({ address: `N.${name}`, password: PASSWORD })),
      ...range(LANES).map((lane) => terminal(`N.T${lane}`, lane)),
      terminal('N.STDP', LANES),
    ],
    groups: [{ address: READERS, members: ['N.B', 'N.CORE', 'N.REST', 'N.STDP'] }],
    topics: [{ name: 'news', readers: ['*'] }],
    archive: [{ to: READERS, keep: '1h' }],
  });
  vi.stubEnv('NODE_OPTIONS', `--max-old-space-size=${HEAP_MIB_MAX}`);
  await node.start();
  return { node, stdpPort };
}

/** Starts a reader for each protocol. The result lets them acknowledge what they have got. */
async function startReaders(node, stdpPort) {
  const core = await RawCore.open(node.amqpPort, 'N.CORE');
  await core.consume('N.CORE');
  const terminal = await Terminal.connect(stdpPort, terminalId(LANES));
  const rest = httpAs(`http://127.0.0.1:${node.httpPort}`, 'N.REST');
  return async () => {
    const last = core.packets.splice(0).findLast(({ type }) => type === 75)?.fields;
    if (last) core.write(41, i64(0), last.subarray(last.readInt32BE() - 9).subarray(0, 8), 0);
    core.socket.write(packet(10, 0, i64(60_000)));
    await terminal.probe();
    await terminal.receive(terminal.frames.filter(({ type }) => type === '05').length);
    for (const { status, text } of await Promise.all(range(4).map(() => rest.take('N.REST')))) {
      expect(status, text).not.toBe(500);
    }
    expect(core.socket.destroyed).toBe(false);
  };
}

/** Says all and hangs up. The node must then hang up too. */
function converse(port, localAddress, parts) {
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port, localAddress });
    const bytes = Buffer.concat(parts);
    const deadline = setTimeout(
      () => reject(new Error(`The node hangs on ${bytes.toString('hex', 0, 4000)}`)),
      HANG_MS,
    );
    socket.on('error', () => {}).on('close', () => resolve(clearTimeout(deadline)));
    socket.resume().end(bytes);
  });
}

/** Gives the connections of each kind, and what the node says it has accepted and refused. */
export async function fuzzSockets(random, goesOn) {
  const { node, stdpPort } = await startNode();
  const catchUp = await startReaders(node, stdpPort);
  const probe = await Client.connect(node.amqpPort, 'N.PROBE');
  const counts = Object.fromEntries(Object.keys(CONVERSATIONS).map((kind) => [kind, 0]));
  counts.large = 0;
  const faults = () =>
    node
      .log()
      .split('\n')
      .filter(
        (line) => /error|fatal|no database/i.test(line.slice(0, 60)) || /internal error|no database|^\s+at /.test(line),
      );
  try {
    for (let rounds = 0; goesOn(rounds); rounds++) {
      const talks = range(LANES).flatMap((lane) =>
        Object.entries(CONVERSATIONS).map(([kind, make]) => {
          // Failed logins slow their own address down.
          const from = kind === 'login' ? `127.1.${rounds % 256}.${lane + 1}` : '127.0.0.1';
          counts[kind]++;
          return converse(kind === 'stdp' ? stdpPort : node.amqpPort, from, make(random, lane));
        }),
      );
      await Promise.all([...talks, converse(node.amqpPort, '127.0.0.1', large(random))]);
      counts.large++;
      await catchUp();
      await probe.send('N.PROBE', rounds);
      expect(residentMb(node.process.child.pid).now).toBeLessThan(RESIDENT_MB_MAX);
    }
    // What was stored must also survive a checkpoint and a recovery.
    const { counters } = JSON.parse((await node.run('status', ['--json'])).stdout);
    const peakMb = Math.round(residentMb(node.process.child.pid).peak);
    await node.stop();
    expect(faults()).toEqual([]);
    await node.start();
    return { ...counts, accepted: counters.accepted, refused: counters.refused, peakMb };
  } catch (cause) {
    throw new Error(`${cause.message}\n${faults().slice(0, 5).join('\n')}\n${node.log().slice(-2000)}`, { cause });
  }
}

import { createInterface } from 'node:readline';
import { LOOPBACK } from '../../notation/index.ts';
import { furnish } from '../demo/furniture.ts';
import { logIn, readTelegrams, Traffic } from '../demo/traffic.ts';
import { CABLED, type DemoNode, DemoTree } from '../demo/tree.ts';
import { stopSignal, whenAborted } from '../signals.ts';
import { plural, print, shellWord, table } from '../terminal.ts';

const ARRIVAL_TIMEOUT_MS = 60_000;

export async function demo(): Promise<void> {
  const stop = stopSignal('SIGHUP');
  const tree = new DemoTree();
  const traffic = new Traffic();
  try {
    print(`Starting five nodes, each with its own PostgreSQL, in ${tree.folder}`);
    await tree.start(stop);
    const [from, to] = tree.nodes.slice(-2) as [DemoNode, DemoNode];
    await sendTelegrams(from, to, stop);
    await furnish(tree);
    await traffic.start(tree);
    offerCable(tree, stop);
    printGuide(tree, from, to);
    for (const { name, process } of tree.nodes) {
      void process.exited.then((how) => stop.aborted || print(`${name} has ended (${how}); see ${process.logFile}`));
    }
    await whenAborted(stop);
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    print('\nStopping the nodes and removing their data');
    await traffic.stop();
    await tree.remove();
  }
}

async function sendTelegrams(from: DemoNode, to: DemoNode, stop: AbortSignal): Promise<void> {
  const telegrams = readTelegrams().map((telegram) => Buffer.from(telegram));
  const [sender, receiver] = await Promise.all([logIn(from, from.subscriber), logIn(to, to.subscriber)]);
  print(
    `\nSending ${plural(telegrams.length, 'telegram')} from ${from.subscriber.address} to ${to.subscriber.address}`,
  );
  for (const telegram of telegrams) {
    const sentAt = performance.now();
    await sender.send(to.subscriber.address, telegram);
    const received = await receiver.receive({ timeoutMs: ARRIVAL_TIMEOUT_MS, signal: stop });
    if (!received) throw new Error('A telegram did not arrive');
    const elapsedMs = Math.round(performance.now() - sentAt);
    if (!received.bytes.equals(telegram)) throw new Error('A telegram arrived changed');
    received.acknowledge();
    const path = received.path.join(' -> ');
    print(`\n${received.text.replace(/^/gm, '    ')}\n  arrived intact in ${elapsedMs} ms: ${path}`);
  }
  await Promise.all([sender.close(), receiver.close()]);
}

/** By Enter in a terminal, and by a signal from anywhere. */
function offerCable({ cable }: DemoTree, stop: AbortSignal): void {
  const toggle = (): void => {
    cable.toggle();
    print(`The link to ${CABLED} is ${cable.isCut ? 'cut, and its messages wait on both sides' : 'restored'}.`);
  };
  process.on('SIGUSR2', toggle);
  if (process.stdin.isTTY) createInterface({ input: process.stdin, signal: stop }).on('line', toggle);
}

function printGuide({ nodes, admin }: DemoTree, from: DemoNode, to: DemoNode): void {
  const rows = nodes
    .toSorted((left, right) => left.name.localeCompare(right.name, 'en'))
    .map(({ name, amqpPort, httpPort, subscriber }) => [
      '  '.repeat(name.split('.').length - 1) + name,
      `amqp://${LOOPBACK}:${amqpPort}`,
      `http://${LOOPBACK}:${httpPort}`,
      subscriber.address,
      subscriber.password,
    ]);
  const program = process.argv[1] ?? 'aos2';
  const aos2 = program.endsWith('.js') ? `node ${shellWord(program)}` : shellWord(program);
  const login = (node: DemoNode): string => `-c ${shellWord(node.configFile)} -u ${node.subscriber.address}`;
  print(`
${table([['NODE', 'AMQP 1.0', 'HTTP', 'SUBSCRIBER AND LOGIN', 'PASSWORD'], ...rows])}

Connect any AMQP 1.0 client, or try in another terminal:
  ${aos2} send ${login(from)} --to ${to.subscriber.address} --text hello
  ${aos2} receive ${login(to)} --count 1
  ${aos2} status -c ${shellWord(to.configFile)}

Open the console at http://${LOOPBACK}:${nodes[0]?.httpPort}/ and log in as ${admin.name} with the password ${admin.password}
A subscriber logs in at its own node's HTTP address, which also serves /health/ready, /metrics and /api.

Stations keep sending telegrams. To cut the link to ${CABLED}, and to restore it, ${process.stdin.isTTY ? 'press Enter or ' : ''}run: kill -USR2 ${process.pid}

The tree is running. Ctrl-C stops it and removes its data.`);
}

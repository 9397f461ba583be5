import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { describeMachine } from '../machine.ts';
import { CACHE } from '../paths.ts';
import { runBenchmark } from '../processes.ts';
import { printMachine } from '../progress.ts';
import { median, sum } from '../statistics.ts';
import { cpuSeconds } from '../usage.ts';
import { withDirectory } from '../workspace.ts';
import { ConnectedNode, INBOUND, OUTBOUND } from './connected-node.ts';
import { BODY_BYTES_MAX, type Kind, load, USUAL_BYTES } from './kind.ts';

const WARM_UP_MESSAGES = 30_000;
const WARM_UP_BYTES = 2 ** 27;
const TARGET_PERCENT = 80;

const HERE = new URL('.', import.meta.url);
const KINDS = readdirSync(HERE).filter((name) => existsSync(new URL(`${name}/kind.js`, HERE)));

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '3' },
    seconds: { type: 'string', default: '2' },
    bytes: { type: 'string', default: String(USUAL_BYTES) },
    kinds: { type: 'string', default: KINDS.join() },
    'node-flag': { type: 'string', multiple: true, default: [] },
  },
});
const [runs, seconds] = [values.runs, values.seconds].map(Number) as [number, number];
load.bodyBytes = Number(values.bytes);
const fewestMessages = Math.min(WARM_UP_MESSAGES, Math.ceil(WARM_UP_BYTES / load.bodyBytes));

interface Sample {
  readonly rate: number;
  /** Microseconds a message, by process. */
  readonly costs: Readonly<Record<string, number>>;
}

type Round = Readonly<Record<'out' | 'in', Readonly<Record<'library' | 'connector', Sample>>>>;

/** Each takes what the other has sent, and nothing else runs meanwhile. */
async function round(kind: Kind, node: ConnectedNode, count: number): Promise<Round> {
  const timed = async (work: () => Promise<void>, spent: () => Record<string, number>): Promise<Sample> => {
    const usage = (): Record<string, number> => ({ ...spent(), ...kind.cpuSeconds() });
    const [before, start] = [usage(), performance.now()];
    await work();
    const rate = Math.round((1000 * count) / (performance.now() - start));
    const costs = Object.entries(usage()).map(([name, total]) => [name, (1e6 * (total - (before[name] ?? 0))) / count]);
    await node.rest();
    return { rate, costs: Object.fromEntries(costs) };
  };
  const library = (work: () => Promise<void>): Promise<Sample> =>
    timed(work, () => ({ library: cpuSeconds([process.pid]) }));
  const connector = (name: 'OUT' | 'IN'): Promise<Sample> =>
    timed(
      () => node.move(name, count),
      () => node.cpuSeconds(),
    );
  await node.fill(count);
  const connectorOut = await connector('OUT');
  const libraryIn = await library(() => kind.receive(OUTBOUND, count));
  const libraryOut = await library(() => kind.send(INBOUND, count));
  const connectorIn = await connector('IN');
  return { out: { library: libraryOut, connector: connectorOut }, in: { library: libraryIn, connector: connectorIn } };
}

/** Prints them, and gives the median rate. */
function report(title: string, samples: readonly Sample[]): number {
  const rates = samples.map(({ rate }) => rate);
  const costs = Object.keys(samples[0]?.costs ?? {}).map(
    (name) => `${name} ${(sum(samples.map(({ costs }) => costs[name] ?? 0)) / samples.length).toFixed(1)}`,
  );
  console.log(`  ${title.padEnd(24)} ${median(rates)}/s (${rates.join(', ')}); CPU µs: ${costs.join(', ')}`);
  return median(rates);
}

async function measure(name: string, kind: Kind, node: ConnectedNode): Promise<void> {
  await node.ready();
  const warm = await round(kind, node, fewestMessages);
  const count = Math.max(
    Math.round(seconds * Math.max(warm.out.library.rate, warm.out.connector.rate)),
    fewestMessages,
  );
  const rounds: Round[] = [];
  while (rounds.length < runs) rounds.push(await round(kind, node, count));
  for (const way of ['out', 'in'] as const) {
    const alone = report(
      `${kind.library} ${way}`,
      rounds.map((each) => each[way].library),
    );
    const ours = report(
      `connector ${way}`,
      rounds.map((each) => each[way].connector),
    );
    const percent = Math.floor((100 * ours) / alone);
    console.log(
      `${name} ${way}: ${percent}% of ${kind.library} alone, ${count} messages a run (must reach ${TARGET_PERCENT}%)`,
    );
  }
}

async function main(): Promise<void> {
  const names = values.kinds.split(',');
  if (!names.every((name) => KINDS.includes(name))) throw new Error(`--kinds takes any of ${KINDS.join(', ')}`);
  if (!(runs >= 1 && seconds > 0)) throw new Error('--runs and --seconds take positive numbers');
  if (!(load.bodyBytes >= 100 && load.bodyBytes <= BODY_BYTES_MAX))
    throw new Error(`--bytes takes 100 to ${BODY_BYTES_MAX}`);
  printMachine(await describeMachine());
  console.log(`Durable messages of ${load.bodyBytes} bytes, from and into a backlog`);
  const flags = values['node-flag'].length > 0 ? [`--diagnostic-dir=${join(CACHE, 'profiles')}`] : [];
  for (const name of names) {
    const kind: Kind = (await import(`./${name}/kind.js`)).make();
    await withDirectory(async (directory) => {
      let node: ConnectedNode | undefined;
      try {
        console.log(await kind.start(directory, [OUTBOUND, INBOUND]));
        node = await ConnectedNode.launch(directory, kind.keys, [...flags, ...values['node-flag']]);
        await measure(name, kind, node);
      } finally {
        await node?.stop();
        await kind.stop();
      }
    });
  }
}

await runBenchmark(main);

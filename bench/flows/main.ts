import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Broker } from '../brokers/broker.ts';
import { compileDriver, execute, withCpu } from '../driver.ts';
import { describeMachine } from '../machine.ts';
import { CACHE, SOURCES } from '../paths.ts';
import { runBenchmark } from '../processes.ts';
import { printMachine } from '../progress.ts';
import { median, sum } from '../statistics.ts';
import { withBroker } from '../workspace.ts';
import { Camel, FlowNode } from './hosts.ts';
import { meanResponseMs, startLooping } from './requests.ts';
import { A, B, comparedWorks, lookupIn, TABLE_ROWS, USUAL_WAGONS, type Work } from './works.ts';

const WINDOW = 5000;
/** The driver is given a body as one parameter, which Linux limits to 128 KiB. */
const WAGONS_MAX = 700;
/** Few enough that the slowest message shows a hold-up, and not its own wait in the queue. */
const SHORT_WINDOW = 100;
const REQUESTS = 10_000;
const PAPER_MS = 1800;

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '3' },
    seconds: { type: 'string', default: '4' },
    warmup: { type: 'string', default: '20' },
    wagons: { type: 'string', default: String(USUAL_WAGONS) },
    only: { type: 'string', default: 'xpath,xslt,json,table,requests,loop' },
    brokers: { type: 'string', default: 'aos2,camel' },
    'node-flag': { type: 'string', multiple: true, default: [] },
  },
});
const [runs, seconds, warmup] = [values.runs, values.seconds, values.warmup].map(Number) as [number, number, number];
const only = values.only.split(',');
const wagons = Number(values.wagons);
if (!(wagons >= USUAL_WAGONS && wagons <= WAGONS_MAX))
  throw new Error(`--wagons takes ${USUAL_WAGONS} to ${WAGONS_MAX}`);
const works = comparedWorks(wagons);
const comparedWindow = Math.max(Math.round((WINDOW * USUAL_WAGONS) / wagons), 2 * SHORT_WINDOW);
const compared = Object.entries(works).filter(([name]) => only.includes(name));
const driver = await compileDriver(join(SOURCES, 'flows', 'flow-load.c'));
const rates = new Map<string, number>();

async function drive(broker: Broker, { address, lanes }: Work, length: number, window: number) {
  const before = broker.cpuSeconds();
  const ends = lanes.flatMap(({ input, output, to }) => [input, output, broker.route(to).receiver]);
  const output = await execute(driver, [String(length), String(window), broker.route(address).sender, ...ends]);
  return { ...withCpu(output, broker, before), slowestMs: (output as unknown as { slowestMs: number }).slowestMs };
}

async function repeated<Result>(work: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < runs) results.push(await work());
  return results;
}

async function measure(title: string, broker: Broker, work: Work, warmSeconds: number, window = WINDOW): Promise<void> {
  if (warmSeconds > 0) await drive(broker, work, warmSeconds, window);
  const results = await repeated(() => drive(broker, work, seconds, window));
  const messages = sum(results.map((result) => result.rate * result.seconds));
  const costs = Object.keys(results[0]?.cpuSeconds ?? {}).map((name) => {
    const spent = sum(results.map(({ cpuSeconds }) => cpuSeconds[name] ?? 0));
    return `${name} ${((1e6 * spent) / messages).toFixed(1)}`;
  });
  const each = results.map(({ rate }) => rate);
  rates.set(title, median(each));
  const slowest = `slowest ${Math.max(...results.map(({ slowestMs }) => slowestMs))} ms`;
  console.log(`  ${title.padEnd(18)} ${median(each)}/s (${each.join(', ')}); ${slowest}; CPU µs: ${costs.join(', ')}`);
}

async function measureNode(node: Broker): Promise<void> {
  const brief = Math.min(warmup, 2);
  for (const [name, work] of compared) await measure(`aos2 ${name}`, node, work, warmup / 3, comparedWindow);
  if (only.includes('table')) for (const rows of TABLE_ROWS) await measure(`${rows} rows`, node, lookupIn(rows), brief);
  if (only.includes('requests')) {
    const means = await repeated(() => meanResponseMs(node, lookupIn(REQUESTS), REQUESTS));
    const all = means.map(Math.round).join(', ');
    console.log(
      `  ${REQUESTS} requests     mean response ${Math.round(median(means))} ms (${all}); to beat: ${PAPER_MS} ms`,
    );
  }
  if (only.includes('loop')) {
    await measure('without a loop', node, works.xpath, brief, SHORT_WINDOW);
    await startLooping(node, Math.ceil(10 * runs * seconds));
    await measure('beside a loop', node, works.xpath, 0, SHORT_WINDOW);
  }
}

async function measureCamel(camel: Broker): Promise<void> {
  for (const [name, work] of compared) {
    await measure(`camel ${name}`, camel, work, warmup, comparedWindow);
    await measure(`camel ${name} each`, camel, { ...work, address: `${work.address}-EACH` }, warmup / 3, SHORT_WINDOW);
  }
}

async function main(): Promise<void> {
  printMachine(await describeMachine());
  const flags = values['node-flag'].length > 0 ? [`--diagnostic-dir=${join(CACHE, 'profiles')}`] : [];
  const queues = [A, B, ...Object.values(works).flatMap(({ address }) => [address, `${address}-EACH`])];
  const turns = [
    ['aos2', new FlowNode([...flags, ...values['node-flag']]), measureNode],
    ['camel', new Camel(), measureCamel],
  ] as const;
  for (const [name, broker, take] of turns) {
    if (!values.brokers.split(',').includes(name)) continue;
    await withBroker(broker, queues, (versions) => {
      console.log(versions);
      return take(broker);
    });
  }
  for (const [name] of compared) {
    const rate = (title: string): number => rates.get(title) ?? Number.NaN;
    const ratio = rate(`aos2 ${name}`) / Math.max(rate(`camel ${name}`), rate(`camel ${name} each`));
    if (ratio) console.log(`${name}: ${ratio.toFixed(2)}x of Camel at its best (must reach 1x, aim for 3x)`);
  }
}

await runBenchmark(main);

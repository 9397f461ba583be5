import { Command } from 'commander';
import { figure, printTable } from '../chaos/report.ts';
import { conclude, pause } from '../chaos/waiting.ts';
import { positiveInteger } from '../options.ts';
import { median, quantile } from '../statistics.ts';
import { cpuSeconds, proportionalMb, residentMb } from '../usage.ts';
import { withDirectory } from '../workspace.ts';
import { type Arrival, Drivers } from './drivers.ts';
import { Network } from './network.ts';

/** Twice the mean of the largest legacy network, which carries 23 million messages a day. */
const RATE_REQUIRED = 540;
const RATES = [RATE_REQUIRED, 810, 1080, 1620, 2160, 2700];
const WARM_UP_RATE = 270;
const P99_MS_MAX = 2000;
/** Of the time that passes. A rate a twentieth above what the network carries makes the delay grow so. */
const DELAY_GROWTH_MAX = 0.05;

const options = new Command('npm run bench:network --')
  .description('Finds the rate that a tree of real nodes holds on this machine; see docs/testing.md.')
  .option('--nodes <count>', 'nodes, on three levels', positiveInteger, 72)
  .option('--subscribers <count>', 'subscribers, each with a connection', positiveInteger, 42_000)
  .option('--seconds <count>', 'length of the warm-up and of each step', positiveInteger, 20)
  .parse()
  .opts<{ readonly nodes: number; readonly subscribers: number; readonly seconds: number }>();

function delayGrowth(arrivals: readonly Arrival[]): number {
  const inOrder = arrivals.toSorted((a, b) => a.dueMs - b.dueMs);
  const third = Math.floor(inOrder.length / 3);
  const rise = (key: keyof Arrival): number =>
    median(inOrder.slice(-third).map((each) => each[key])) - median(inOrder.slice(0, third).map((each) => each[key]));
  return rise('latencyMs') / rise('dueMs');
}

class Measurements {
  readonly uses: (string | number)[][] = [];
  private readonly network: Network;
  private readonly drivers: Drivers;

  constructor(network: Network, drivers: Drivers) {
    this.network = network;
    this.drivers = drivers;
  }

  /** Notes the processor time that `work` takes, and the memory and connections at its end. */
  async of<Result>(phase: string, work: () => Promise<Result>): Promise<Result> {
    const { network, drivers } = this;
    console.log(`${figure(process.uptime())} s: ${phase}`);
    const spent = (): number[] => [network.nodePids, network.postgresPids, drivers.pids].map(cpuSeconds);
    const [before, startedMs] = [spent(), performance.now()];
    const result = await work();
    const seconds = (performance.now() - startedMs) / 1000;
    const cores = spent().map((now, index) => figure((now - (before[index] as number)) / seconds, 2));
    const resident = network.nodePids.map((pid) => residentMb(pid).now);
    const shared = proportionalMb(network.nodePids) / resident.length;
    const memory = [median(resident), Math.max(...resident), shared];
    this.uses.push([phase, ...memory, await network.databaseConnections(), cores.join(' + ')]);
    return result;
  }
}

async function measure(network: Network, drivers: Drivers): Promise<boolean> {
  const measurements = new Measurements(network, drivers);
  await network.start(options.nodes, options.subscribers);
  await measurements.of('Idle, nobody connected', () => pause(500 * options.seconds));
  await drivers.connect(
    network.places.flatMap(({ port, subscribers }) => subscribers.map((address) => ({ address, port }))),
  );
  await measurements.of('Idle, everyone connected', () => pause(500 * options.seconds));
  await measurements.of('Warming up', () => drivers.carry(WARM_UP_RATE, options.seconds));
  const steps: (string | number)[][] = [];
  let held = 0;
  for (const rate of RATES) {
    const arrivals = await measurements.of(`${figure(rate)} a second`, () => drivers.carry(rate, options.seconds));
    const latencies = arrivals.map(({ latencyMs }) => latencyMs);
    const [p99, growth] = [quantile(latencies, 0.99), delayGrowth(arrivals)];
    if (p99 <= P99_MS_MAX && growth <= DELAY_GROWTH_MAX) held = rate;
    steps.push([rate, arrivals.length, median(latencies), p99, 1000 * growth, held === rate ? 'yes' : 'no']);
    if (held !== rate) break;
  }
  const memory = ['Resident MB a node: median', 'Largest', 'Mean, shared pages counted once'];
  printTable(['Phase', ...memory, 'Database connections', 'Cores: nodes + PostgreSQL + drivers'], measurements.uses);
  printTable(
    ['Messages a second', 'Sent and arrived', 'Median ms', 'p99 ms', 'Delay gained, ms a second', 'Held'],
    steps,
  );
  console.log(`${options.nodes} nodes with ${figure(options.subscribers)} subscribers hold ${figure(held)} a second.`);
  return held >= RATE_REQUIRED;
}

await conclude(() =>
  withDirectory(async (directory) => {
    const [network, drivers] = [new Network(directory), new Drivers()];
    return measure(network, drivers).finally(() => {
      drivers.stop();
      return network.stop();
    });
  }),
);

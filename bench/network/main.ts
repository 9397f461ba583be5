import { Command } from 'commander';
import { figure, printTable } from '../chaos/report.ts';
import { conclude, pause } from '../chaos/waiting.ts';
import { positiveInteger } from '../options.ts';
import { median, quantile } from '../statistics.ts';
import { cpuSeconds, proportionalMb, residentMb } from '../usage.ts';
import { keepLogs, withDirectory } from '../workspace.ts';
import { type Arrival, Drivers } from './drivers.ts';
import { Network } from './network.ts';

/** Twice the mean of the largest legacy network, which carries 23 million messages a day. */
const RATE_REQUIRED = 540;
const RATES = [RATE_REQUIRED, 810, 1080, 1620, 2160, 2700];
/** Every process compiles its own code, and a node at the edge sees only a few messages a second. */
const WARM_UP_RATES = [135, 270, 405];
/** A measured step is this many times as long as one of the warm-up. */
const STEP_LENGTH = 3;
const P99_MS_AIM = 2000;
/** Of the time that passes. A rate a fiftieth above what the network carries makes the delay grow so. */
const DELAY_GROWTH_MAX = 0.02;

const options = new Command('npm run bench:network --')
  .description('Finds the rate that a tree of real nodes holds on this machine; see docs/testing.md.')
  .option('--nodes <count>', 'nodes, on three levels', positiveInteger, 72)
  .option('--subscribers <count>', 'subscribers, each with a connection', positiveInteger, 42_000)
  .option(
    '--seconds <count>',
    'length of a step of the warm-up; a measured one takes three times as long',
    positiveInteger,
    20,
  )
  .option('--equal', 'give every node the same priority', false)
  .parse()
  .opts<{ readonly nodes: number; readonly subscribers: number; readonly seconds: number; readonly equal: boolean }>();

function delayGrowth(arrivals: readonly Arrival[]): number {
  const inOrder = arrivals.toSorted((a, b) => a.dueMs - b.dueMs);
  const third = Math.floor(inOrder.length / 3);
  const rise = (key: keyof Arrival): number =>
    median(inOrder.slice(-third).map((each) => each[key])) - median(inOrder.slice(0, third).map((each) => each[key]));
  return rise('latencyMs') / rise('dueMs');
}

class Run {
  private readonly network: Network;
  private readonly drivers = new Drivers();
  private readonly phases: (string | number)[][] = [];
  private readonly steps: (string | number)[][] = [];

  constructor(directory: string) {
    this.network = new Network(directory);
  }

  /** Returns the highest rate that was held. */
  async measure(): Promise<number> {
    const { network, drivers } = this;
    const { nodes, subscribers, seconds } = options;
    await network.start(nodes, subscribers);
    if (!options.equal) network.favourUpperLevels();
    await this.phase('Idle, nobody connected', () => pause(500 * seconds));
    const logins = network.places.flatMap(({ port, subscribers }) => subscribers.map((address) => ({ address, port })));
    await this.phase('Logging in', () => drivers.connect(logins));
    await this.phase('Idle, everyone connected', () => pause(500 * seconds));
    for (const rate of WARM_UP_RATES) await this.step(`Warming up at ${rate}`, rate, seconds);
    let held = 0;
    for (const rate of RATES) {
      if (!(await this.step(`${figure(rate)} a second`, rate, STEP_LENGTH * seconds))) break;
      held = rate;
    }
    return held;
  }

  async end(): Promise<void> {
    this.drivers.stop();
    await this.network.stop();
    const memory = ['Resident MB a node: median', 'Largest', 'Mean, shared pages counted once'];
    const uses = ['Database connections', 'Cores: nodes + PostgreSQL + drivers'];
    printTable(['Phase', 'Seconds', ...memory, ...uses], this.phases);
    const delays = ['Median ms', 'p99 ms', 'Delay gained, ms a second'];
    printTable(['Step', 'Sent and arrived', ...delays, 'Held', `p99 within ${P99_MS_AIM / 1000} s`], this.steps);
  }

  /** Returns whether the rate was held. */
  private async step(name: string, rate: number, seconds: number): Promise<boolean> {
    const arrivals = await this.phase(name, () => this.drivers.carry(rate, seconds));
    const latencies = arrivals.map(({ latencyMs }) => latencyMs);
    const [p99, growth] = [quantile(latencies, 0.99), delayGrowth(arrivals)];
    const isHeld = growth <= DELAY_GROWTH_MAX;
    const verdicts = [isHeld, p99 <= P99_MS_AIM].map((isMet) => (isMet ? 'yes' : 'no'));
    this.steps.push([name, arrivals.length, median(latencies), p99, 1000 * growth, ...verdicts]);
    return isHeld;
  }

  /** Notes the processor time that `work` takes, and the memory and connections at its end. */
  private async phase<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const { network, drivers } = this;
    console.log(`${figure(process.uptime())} s: ${name}`);
    const spent = (): number[] => [network.nodePids, network.postgresPids, drivers.pids].map(cpuSeconds);
    const [before, startedMs] = [spent(), performance.now()];
    const result = await work();
    const seconds = (performance.now() - startedMs) / 1000;
    const cores = spent().map((now, index) => figure((now - (before[index] as number)) / seconds, 2));
    const resident = network.nodePids.map((pid) => residentMb(pid).now);
    const memory = [median(resident), Math.max(...resident), proportionalMb(network.nodePids) / resident.length];
    this.phases.push([name, seconds, ...memory, await network.databaseConnections(), cores.join(' + ')]);
    return result;
  }
}

await conclude(() =>
  withDirectory(async (directory) => {
    const run = new Run(directory);
    try {
      const held = await run.measure().finally(() => run.end());
      console.log(
        `${options.nodes} nodes with ${figure(options.subscribers)} subscribers hold ${figure(held)} a second.`,
      );
      return held >= RATE_REQUIRED;
    } catch (error) {
      console.error(`Logs: ${keepLogs(directory)}`);
      throw error;
    }
  }),
);

// What the archive costs and how quickly it answers: `npm run bench -- archive --help`.
import { Command } from 'commander';
import { parseWhole } from '../node/notation/index.ts';
import { MUST, measureSearches } from './archive-search.ts';
import { type Stage, withStage } from './archive-stage.ts';
import { PLAIN } from './cases.ts';
import { Driver, type Measurement } from './driver.ts';
import { describeMachine } from './machine.ts';
import { abortOnSignals } from './processes.ts';
import { printMachine, whole } from './progress.ts';
import { median, sum } from './statistics.ts';

const WARM_SECONDS = 2;
const SAMPLE_SECONDS = 5;
const SHORT_KEEP = '5s';

interface Options {
  readonly only: string;
  readonly runs: number;
  readonly seconds: number;
  readonly hold: number;
  readonly queues: number;
  readonly messages: number;
}

const messagesOf = ({ rate, seconds }: Measurement): number => rate * seconds;
const megabytes = (bytes: number): string => `${whole(bytes / 1e6)} MB`;

/** Of the node and PostgreSQL. Unlike a rate, it means something on a shared machine too. */
function microseconds(measurement: Measurement): number {
  const { driver: _, ...own } = measurement.cpuSeconds;
  return (sum(Object.values(own)) / messagesOf(measurement)) * 1e6;
}

function describe(measurement: Measurement): string {
  const each = Object.entries(measurement.cpuSeconds).map(
    ([name, seconds]) => `${name} ${((seconds / messagesOf(measurement)) * 1e6).toFixed(2)}`,
  );
  return `${whole(measurement.rate)}/s; µs a message: ${each.join(', ')}`;
}

/** With `half`, one of two senders is archived, so no segment is dense and every kept body is copied. */
async function compare(driver: Driver, { runs, seconds }: Options, bodyBytes: number, half = false): Promise<void> {
  const results: [Measurement[], Measurement[]] = [[], []];
  const load = { ...PLAIN, bodyBytes };
  const queues = half ? ['A', 'B'] : ['A'];
  for (let turn = 0; turn < 2 * runs; turn++) {
    const isOn = (turn + (turn >> 1)) % 2 === 1;
    await withStage(queues, async (stage) => {
      await driver.drive(stage.broker, queues, load, { seconds: WARM_SECONDS });
      if (isOn) await stage.call('archive', { keep: '1d', to: half ? 'BENCH.A' : undefined });
      const measurement = await driver.drive(stage.broker, queues, load, { seconds });
      results[Number(isOn)]?.push(measurement);
      console.log(`  ${isOn ? 'archived' : 'default '}: ${describe(measurement)}`);
      // The driver's bodies are all equal, so their copies would be compressed to nothing.
      if (!isOn || half) return;
      const { messages, diskBytes } = await stage.call<{ messages: number; diskBytes: number }>('archived');
      if (Math.abs(messages / messagesOf(measurement) - 1) > 0.01) throw new Error(`Only ${messages} are archived`);
      const ratio = (diskBytes / messages / bodyBytes).toFixed(3);
      console.log(
        `    ${whole(messages)} in ${megabytes(diskBytes)}: ${ratio} a body byte (at most ${MUST.diskPerBodyByte})`,
      );
    });
  }
  const share = (of: (measurement: Measurement) => number): number =>
    median(results[1].map(of)) / median(results[0].map(of));
  const [rate, time] = [share(({ rate }) => rate), share(microseconds)];
  console.log(
    `  keeps ${rate.toFixed(2)} of the rate (at least ${MUST.share}), at ${time.toFixed(2)} of the processor time`,
  );
}

/** Sends for that long, prints a line for each of a few stretches, and returns their rates. */
async function sample(driver: Driver, stage: Stage, queues: readonly string[], seconds: number): Promise<number[]> {
  const rates: number[] = [];
  const stretch = Math.max(SAMPLE_SECONDS, Math.round(seconds / 10));
  const load = { ...PLAIN, window: Math.max(100, 1000 / queues.length) };
  for (let sent = stretch; sent <= Math.max(seconds, stretch); sent += stretch) {
    const measurement = await driver.drive(stage.broker, queues, load, { seconds: stretch });
    console.log(`    ${sent} s: ${describe(measurement)}; database ${megabytes(await stage.databaseBytes())}`);
    rates.push(measurement.rate);
  }
  return rates;
}

/** The disk must level off, and the rate must stay while another user's transaction has read the views. */
async function hold(driver: Driver, options: Options): Promise<void> {
  const queues = Array.from({ length: options.queues }, (_, number) => `Q${number}`);
  await withStage(queues, async (stage) => {
    await stage.call('archive', { keep: SHORT_KEEP });
    console.log(`  everything kept for ${SHORT_KEEP}, ${queues.length} queues`);
    const [_warming, ...before] = await sample(driver, stage, queues, 4 * SAMPLE_SECONDS);
    const reader = await stage.connect();
    await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT txid_current()');
    await reader.query(
      "SELECT count(body) FROM aos2.archive_messages WHERE place = 0 AND run_ended > now() - interval '1s'",
    );
    console.log('  with a transaction held open');
    const during = await sample(driver, stage, queues, options.hold);
    await reader.query('COMMIT');
    console.log('  after it');
    const after = await sample(driver, stage, queues, 2 * SAMPLE_SECONDS);
    const share = (rate: number): string => (rate / median([...before, ...after])).toFixed(2);
    console.log(
      `  the transaction leaves ${share(median(during))} of the rate, at worst ${share(Math.min(...during))}`,
    );
  });
}

const count = (text: string): number => parseWhole(text);
const options = new Command('npm run bench -- archive')
  .option('--only <cases>', 'cases to run; there are also large and half', 'small,search,hold')
  .option('--runs <count>', 'pairs of runs to take the median of', count, 3)
  .option('--seconds <seconds>', 'of each run', count, 8)
  .option('--hold <seconds>', 'how long the transaction stays open', count, 600)
  .option('--queues <count>', 'under load meanwhile', count, 100)
  .option('--messages <count>', 'to search in', count, 10_000_000)
  .parse()
  .opts<Options>();
abortOnSignals();
const driver = new Driver();
const cases: Record<string, () => Promise<void>> = {
  small: () => compare(driver, options, PLAIN.bodyBytes),
  large: () => compare(driver, options, 10 * 1024),
  half: () => compare(driver, options, PLAIN.bodyBytes, true),
  hold: () => hold(driver, options),
  search: () => measureSearches(driver, options.messages, options.seconds),
};
printMachine(await describeMachine());
for (const name of options.only.split(',')) {
  if (!cases[name]) throw new Error(`"${name}" is not one of ${Object.keys(cases).join(', ')}`);
  console.log(`Case ${name}`);
  await cases[name]();
  console.log(`  ${whole(performance.now() / 1000)} s since the start`);
}

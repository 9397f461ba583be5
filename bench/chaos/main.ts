import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { positiveInteger } from '../options.ts';
import { median } from '../statistics.ts';
import { check } from './checker/check.ts';
import { plant } from './plant.ts';
import { figure, printTable, printVerdict } from './report.ts';
import { type Plan, Storm } from './storm.ts';
import { Tree } from './tree.ts';
import { conclude } from './waiting.ts';

/** The senders' rate is set so that a fault is due this often. */
const SECONDS_PER_FAULT = 1.5;
const RATE_MIN = 500;
const PROGRESS_MS = 30_000;

const options = new Command('npm run chaos --')
  .description('Strikes a tree of real nodes with faults under load, and checks its promises; see docs/testing.md.')
  .option('--seed <seed>', 'chooses the faults and the messages', String(randomInt(2 ** 32)))
  .option('--faults <count>', 'faults to strike with', positiveInteger, 1000)
  .option('--messages <count>', 'messages to have confirmed, at least', positiveInteger, 10_000_000)
  .option('--plant', 'lose, repeat, reorder and change a message on purpose, which the checker must find')
  .option('--keep', 'keep the histories, logs and databases of a run that has passed')
  .parse()
  .opts<Plan & { readonly plant?: true; readonly keep?: true }>();

await conclude(async () => {
  const { seed, faults, messages } = options;
  const rate = Math.max(RATE_MIN, messages / (faults * SECONDS_PER_FAULT));
  const tree = new Tree('chaos', { seed, rate, backlog: true });
  const storm = new Storm(tree, options);
  const progress = (): void => {
    const counts = `${figure(tree.confirmations)} confirmed, ${figure(tree.deliveries)} deliveries`;
    console.log(`${figure(process.uptime())} s: ${figure(storm.struck)} faults, ${counts}`);
  };
  console.log(`Seed ${seed}, in ${tree.directory}`);
  const timer = setInterval(progress, PROGRESS_MS);
  let complaints: string[];
  try {
    await tree.start({ archive: [{ to: 'RZD.MSK', keep: '1m' }], journal: { keep: '10m' } });
    await storm.run();
    if (options.plant) await plant(tree);
    complaints = await tree.drain();
  } finally {
    clearInterval(timer);
    await tree.stop();
  }
  progress();
  printTable(
    ['Fault', 'Count', 'Median seconds until service', 'Longest'],
    [...storm.seconds]
      .filter(([, seconds]) => seconds.length > 0)
      .map(([name, seconds]) => [name, seconds.length, figure(median(seconds), 1), figure(Math.max(...seconds), 1)]),
  );
  const passed = printVerdict(await check(tree.histories), complaints);
  if (passed && !options.keep) tree.remove();
  return passed;
});

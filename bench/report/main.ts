import { readFileSync, writeFileSync } from 'node:fs';
import { Command } from 'commander';
import { CHART } from '../paths.ts';
import { runBenchmark } from '../processes.ts';
import { printMachine } from '../progress.ts';
import type { Results } from '../results.ts';
import { drawChart } from './chart.ts';
import { outcomesOf } from './outcomes.ts';
import { formatTables } from './tables.ts';

const command = new Command('npm run bench -- chart')
  .description('Draws the chart of docs/performance.md, and prints its tables.')
  .argument('<results...>', 'JSON files of runs; a case comes from the latest run in which the most brokers ran it')
  .option('--out <file>', 'where the chart goes', CHART)
  .parse();

await runBenchmark(async () => {
  const runs = command.args.map((file) => JSON.parse(readFileSync(file, 'utf8')) as Results);
  runs.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  const { machine } = runs.at(-1) as Results;
  const versions = Object.values<string>(Object.assign({}, ...runs.map((run) => run.versions)));
  printMachine(machine);
  console.log(`${versions.join('\n')}\n\n${formatTables(runs)}\n`);
  const peers = versions.flatMap((line) => /^(?:Artemis|RabbitMQ) [\d.]+/.exec(line) ?? []).join(' and ');
  const { out } = command.opts<{ out: string }>();
  writeFileSync(
    out,
    drawChart(outcomesOf(runs), `Beside ${peers}, on ${machine.cores} cores of ${machine.processor}. Log scale.`),
  );
  console.log(`Chart: ${out}`);
});

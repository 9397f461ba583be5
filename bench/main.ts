import { Command } from 'commander';
import { measure } from './measure.ts';
import { type Options, withOptions } from './options.ts';
import { runBenchmark } from './processes.ts';

/** Each is a program with options of its own: its file, and what it does. */
const PROGRAMS = {
  chart: ['report/main.js', 'draws the chart and prints the tables from results'],
  archive: ['archive.js', 'the cost of archiving, and searches'],
  connections: ['connections.js', '10,000 connections at one node'],
  connectors: ['connectors/main.js', 'connectors, beside their client libraries'],
  directory: ['directory.js', '42,000 subscribers, and the console'],
  flows: ['flows/main.js', 'flows, beside Camel'],
  journal: ['journal.js', 'lookups and searches in a large journal'],
  'login-storm': ['login-storm.js', 'delivery during a storm of logins'],
  'mq-bridge': ['mq-bridge.js', "the MQ bridge's own cost"],
  services: ['services.js', 'web services, inbound and outbound'],
  takeover: ['takeover.js', 'how soon a standby serves'],
} as const;

const program = withOptions(new Command('npm run bench --'))
  .description('Measures this node against Apache Artemis and RabbitMQ; see bench/README.md.')
  .enablePositionalOptions()
  .action((options: Options) => runBenchmark(() => measure(options)));
for (const [name, [executableFile, summary]] of Object.entries(PROGRAMS))
  program.command(name, summary, { executableFile });
await program.parseAsync();

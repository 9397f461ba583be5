import type { Command } from 'commander';
import { parseDuration, parseWhole } from '../../notation/index.ts';
import { addressText, checked, withConfig, withLogin } from '../options.ts';
import type { LoadOptions } from './load.ts';

const PARTIES_MAX = 200;
const RATE_MAX = 1_000_000;

export function addLoadCommand(program: Command): void {
  const whole = (min: number, max?: number): ((text: string, previous: number) => number) =>
    checked((text) => parseWhole(text, min, max));
  const duration = checked<number>((text) => parseDuration(text, 1));
  withLogin(withConfig(program, 'load', 'send a mix of test messages, and report rate and latency'), 'amqp://host:5672')
    .option('--senders <logins>', 'send as each of these, comma-separated (default: --user)', checked(names))
    .option(
      '-t, --to <addresses>',
      'real recipients, comma-separated (default: temporary queues that end with the run)',
      checked((text) => names(text).map(addressText)),
    )
    .option('--consume', "log in as each of --to, and take and check this run's messages, but no others")
    .option('--consume-url <url>', 'do that at this node')
    .option('--rate <number>', 'messages a second, of all senders together', whole(1, RATE_MAX), 100)
    .option('--duration <duration>', 'stop after this long (default: 10s, unless --count is given)', duration)
    .option('-n, --count <number>', 'stop after this many', whole(1))
    .option('--seed <number>', 'the same seed gives the same messages', whole(0, 2 ** 32 - 1), 1)
    .option('--timeout <duration>', 'give up on a confirmation, or on the next arrival (default: 30s)', duration)
    .option('--json', 'print JSON')
    .action(async (options: LoadOptions) => (await import('./load.ts')).load(options));
}

function names(text: string): string[] {
  const all = [...new Set(text.split(',').map((name) => name.trim()))];
  if (all.includes('') || all.length > PARTIES_MAX)
    throw new Error(`give 1 to ${PARTIES_MAX} names, with commas between`);
  return all;
}

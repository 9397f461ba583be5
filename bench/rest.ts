import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { DriverOutput } from './driver.ts';
import { ask, basic, type HttpLogin } from './http.ts';
import { ensure } from './install.ts';
import { SOURCES } from './paths.ts';
import { interruption } from './processes.ts';

/** How long wrk waits for the last answer. */
const PATIENCE_SECONDS = 30;

export interface RestSender extends HttpLogin {
  readonly queue: string;
}

export interface RestLoad {
  readonly connections: number;
  readonly bodyBytes: number;
  readonly seconds: number;
}

export interface RestMeasurement {
  /** The requests that succeeded. None is left in doubt, so the queue must have changed by exactly this many. */
  readonly sent: number;
  readonly seconds: number;
  readonly rate: number;
  readonly p50Us: number;
  readonly p99Us: number;
}

async function runWrk(user: RestSender, path: string, load: RestLoad, extent: string[]): Promise<RestMeasurement> {
  ensure('wrk', () => !spawnSync('wrk', ['--version']).error, { 'apt-get': ['wrk'], dnf: ['wrk'] });
  const { connections, bodyBytes } = load;
  const parameters = [
    ...[
      '-t1',
      `-c${connections}`,
      `-d${Math.ceil(load.seconds) + PATIENCE_SECONDS}s`,
      `--timeout=${PATIENCE_SECONDS}s`,
    ],
    ...['-s', join(SOURCES, 'rest-load.lua'), '-H', `Authorization: ${basic(user)}`],
    ...[`${user.url}/queues/${user.queue}/${path}`, '--', String(bodyBytes), ...extent],
  ];
  const { stdout } = await promisify(execFile)('wrk', parameters, { signal: interruption.signal });
  const { sent, failed, seconds, p50Us, p99Us } = JSON.parse(stdout.slice(stdout.lastIndexOf('{')));
  if (failed > 0 || seconds === 0) throw new Error(`${failed} REST requests failed, or some got no answer:\n${stdout}`);
  return { sent, seconds, rate: sent / seconds, p50Us, p99Us };
}

/** Each keep-alive connection sends durable messages one after another. Rejects if any send fails. */
export function driveRest(sender: RestSender, load: RestLoad): Promise<RestMeasurement> {
  return runWrk(sender, 'create?durable=true', load, ['send', String(load.seconds)]);
}

/** Takes the `messages` that `driveRest` has sent with this load. Rejects if one is missing, extra or changed. */
export async function drainRest(receiver: RestSender, load: RestLoad, messages: number): Promise<DriverOutput> {
  const path = 'pull-consumers';
  const consumers: Headers[] = [];
  while (consumers.length < load.connections) {
    const form = new URLSearchParams({ autoAck: 'true' });
    consumers.push((await ask(receiver, 'POST', `/queues/${receiver.queue}/${path}`, form)).headers);
  }
  const links = (name: string): string[] => consumers.map((headers) => String(headers.get(name)));
  const extent = ['receive', String(messages), ...links('msg-consume-next')];
  // Its latencies count the last, empty waits, so they are left out.
  const { sent, seconds, rate } = await runWrk(receiver, path, load, extent);
  if (sent !== messages) throw new Error(`${sent} messages were received, not ${messages}.`);
  for (const location of links('location')) await ask(receiver, 'DELETE', location);
  return { seconds, rate };
}

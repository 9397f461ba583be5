import { execFile, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ensure } from './install.ts';
import { SOURCES } from './paths.ts';
import { interruption } from './processes.ts';

/** How long wrk waits for the last answer. */
const PATIENCE_SECONDS = 30;

export interface RestSender {
  /** Such as `http://127.0.0.1:8080`. */
  readonly url: string;
  readonly user: string;
  readonly password: string;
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
    ...['-s', join(SOURCES, 'rest-load.lua'), '-H', `Authorization: Basic ${btoa(`${user.user}:${user.password}`)}`],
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

/** Takes the `messages` that `driveRest` has sent with this load. Rejects if one is missing or its body has changed. */
export function drainRest(receiver: RestSender, load: RestLoad, messages: number): Promise<RestMeasurement> {
  return runWrk(receiver, 'receive?autoAck=true&wait=10', load, ['receive', String(messages)]);
}

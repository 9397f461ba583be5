import type { BrokerName } from './brokers/broker.ts';
import type { Measurement } from './driver.ts';
import type { Machine } from './machine.ts';
import { interruption } from './processes.ts';
import type { Memory, Results, Run } from './results.ts';

export function whole(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

export function printMachine(machine: Machine): void {
  const { cores, processor, memoryGib, system, loadAverage, fileSystem, fsyncUs } = machine;
  console.log(`Machine: ${cores} cores of ${processor}, ${memoryGib} GiB, ${system}, load ${loadAverage.toFixed(1)}`);
  console.log(`Disk: ${fileSystem}, a 4 KiB write with fdatasync takes ${whole(fsyncUs)} µs (median)`);
}

/** A measurement of `only` one end has no latency to show. */
export function printMeasurement(broker: BrokerName, trial: string, measurement: Measurement, only?: string): void {
  const { rate, seconds, p50Us, p99Us, confirmP50Us, cpuSeconds } = measurement;
  const cpu = Object.entries(cpuSeconds).map(([name, spent]) => `${name} ${spent.toFixed(1)}`);
  const latencies = Object.entries({ p50: p50Us, p99: p99Us, 'confirm p50': confirmP50Us }).flatMap(([name, us]) =>
    us === undefined || only ? [] : [`${name} ${whole(us)} µs`],
  );
  const parts = [
    `${broker.padEnd(8)} ${trial.padEnd(19)} ${(rate < 100 ? rate.toFixed(1) : whole(rate)).padStart(7)}/s in ${seconds.toFixed(1)} s`,
    latencies.join(', '),
    cpu.length > 0 && `CPU s: ${cpu.join(', ')}`,
  ];
  console.log(`  ${parts.filter(Boolean).join(' | ')}`);
}

export function printMemory({ nodeMb, nodePeakMb, postgresMb }: Memory): void {
  console.log(
    `    node ${whole(nodeMb)} MB resident, peak ${whole(nodePeakMb)} MB; PostgreSQL ${whole(postgresMb)} MB`,
  );
}

export function recordRun(results: Results, run: Run): void {
  results.runs.push(run);
  printMeasurement(run.broker, run.trial, run);
}

/** Throws instead if the cause is Ctrl-C. */
export function recordFailure(results: Results, broker: BrokerName, trials: readonly string[], error: Error): void {
  interruption.signal.throwIfAborted();
  results.failures.push({ broker, trials, reason: error.message });
  console.log(`  ${broker} FAILED (${trials.join(', ')}): ${error.message}`);
}

import type { Aos2 } from './brokers/aos2.ts';
import type { NodeProcess } from './brokers/node-process.ts';
import { PLAIN } from './cases.ts';
import type { Driver, Measurement } from './driver.ts';
import { printMeasurement, printMemory } from './progress.ts';
import type { Memory, Restart, Results } from './results.ts';
import { proportionalMb, residentMb } from './usage.ts';
import { withBroker } from './workspace.ts';

const QUEUES = ['BACKLOG'];

function measureMemory(node: NodeProcess): Memory {
  const { now, peak } = residentMb(node.pid);
  return { nodeMb: now, nodePeakMb: peak, postgresMb: proportionalMb(node.postgresPids()) };
}

/** Fills one queue with no consumer, restarts the node in both ways, then drains and verifies. */
export async function runBacklog(broker: Aos2, driver: Driver, results: Results): Promise<void> {
  const messages = results.options.backlog;

  async function transfer(step: string, only: 'sender' | 'receiver'): Promise<Measurement & Memory> {
    const measurement = await driver.drive(broker, QUEUES, PLAIN, { only, messages });
    const memory = measureMemory(broker.exit);
    printMeasurement('aos2', step, measurement, only);
    printMemory(memory);
    return { ...measurement, ...memory };
  }

  async function restart(how: 'SIGTERM' | 'SIGKILL'): Promise<Restart> {
    const times = await broker.exit.restart(how);
    await broker.exit.expectWaiting(messages, `after ${how}`);
    const memory = measureMemory(broker.exit);
    console.log(`  ${how}: ended in ${times.stopSeconds.toFixed(2)} s, ready in ${times.readySeconds.toFixed(2)} s`);
    printMemory(memory);
    return { ...times, ...memory };
  }

  await withBroker(broker, QUEUES, async (description) => {
    results.versions.aos2 = description;
    const fill = await transfer('fill', 'sender');
    // The kill comes first: after a clean stop there would be nothing left to recover.
    const kill = await restart('SIGKILL');
    const term = await restart('SIGTERM');
    results.backlog = { fill, kill, term, drain: await transfer('drain', 'receiver') };
  });
}

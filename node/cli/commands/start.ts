import { loadConfigAside } from '../../config/load-aside.ts';
import { causeOf } from '../../notation/index.ts';
import { tuneHeap } from '../../service/heap.ts';
import type { RunningNode } from '../../service/running-node.ts';
import { stopSignal } from '../signals.ts';

export async function start(file: string): Promise<void> {
  tuneHeap();
  const stop = stopSignal();
  let node: RunningNode | undefined;
  process.on('SIGHUP', () => void node?.reload());

  const [config, running, { pino }] = await Promise.all([
    loadConfigAside(file),
    import('../../service/running-node.ts'),
    import('pino'),
  ]);
  const log = pino({
    level: config.logLevel,
    base: { pid: process.pid, node: config.settings.node },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level) => ({ level }) },
  });
  stop.addEventListener('abort', () => log.info({ cause: stop.reason }, 'stopping'));
  node = new running.RunningNode(file, config, log);
  try {
    await node.run(stop);
  } catch (error) {
    log.fatal({ cause: causeOf(error) }, 'the node cannot run');
    throw error;
  }
  log.info('stopped');
}

import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { LOOPBACK } from '../../notation/index.ts';

/** Below the ports that systems give to outgoing connections, so a node that restarts finds its own still free. */
const SPARE_PORTS = [10_000, 32_000] as const;
const ATTEMPTS_MAX = 100;

const handedOut = new Set<number>();

/** A loopback port that is free now: the preferred one if possible. */
export async function freePort(preferred: number = randomInt(...SPARE_PORTS)): Promise<number> {
  for (let port = preferred, attempt = 0; attempt < ATTEMPTS_MAX; port = randomInt(...SPARE_PORTS), attempt++) {
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await isFree(port)) return port;
  }
  throw new Error(`Cannot listen on any of ${ATTEMPTS_MAX} ports of ${LOOPBACK}`);
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, LOOPBACK), 'listening');
  } catch {
    return false;
  }
  await once(server.close(), 'close');
  return true;
}

import type { Socket } from 'node:net';
import type pg from 'pg';

const SEND_BUFFER_BYTES = 2 ** 22;
const [SOL_SOCKET, SO_SNDBUF] = process.platform === 'linux' ? [1, 7] : [0xffff, 0x1001];

const widened = new WeakSet<pg.Client>();

/**
 * TCP sizes its buffers to the traffic, while a Unix socket keeps 208 KiB or less. PostgreSQL would then run dry whenever
 * the node reads its own sockets. Node.js has no call for this, and the system may grant less (`net.core.wmem_max`).
 */
export async function widenSendBuffer(client: pg.Client): Promise<void> {
  if (widened.has(client) || !client.host.startsWith('/')) return;
  widened.add(client);
  const { default: koffi } = await import('koffi');
  const { _handle: handle } = client.connection.stream as Socket & { _handle: { fd: number } | null };
  const setOption = koffi.load(null).func('int setsockopt(int, int, int, void *, unsigned int)');
  if (handle) setOption(handle.fd, SOL_SOCKET, SO_SNDBUF, Int32Array.of(SEND_BUFFER_BYTES), 4);
}

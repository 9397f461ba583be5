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
  // An install without optional packages has no binary for koffi, which must cost only speed.
  const koffi = (await import('koffi').catch(() => undefined))?.default;
  const { _handle: handle } = client.connection.stream as Socket & { _handle: { fd: number } | null };
  if (!koffi || !handle) return;
  const setOption = koffi.load(null).func('int setsockopt(int, int, int, void *, unsigned int)');
  setOption(handle.fd, SOL_SOCKET, SO_SNDBUF, Int32Array.of(SEND_BUFFER_BYTES), 4);
}

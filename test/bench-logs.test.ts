import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withBroker } from '../dist/bench/workspace.js';

/** A test double for a peer, which only writes a log. */
const peerLogging = (bytes) => ({
  start: async (directory) => writeFileSync(join(directory, 'peer.log'), Buffer.alloc(bytes)),
  stop: async () => {},
});

test('a peer that has logged each message gets no figure', async () => {
  expect(await withBroker(peerLogging(1000), [], async () => 'a figure')).toBe('a figure');
  const { message } = await withBroker(peerLogging(2 ** 24 + 1), [], async () => 'a figure').catch((error) => error);
  expect(message).toMatch(/^peer.log has 16777217 bytes, so logging has slowed the peer\nLogs: /);
  rmSync(message.split('Logs: ')[1], { recursive: true });
});

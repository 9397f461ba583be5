import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** The Chromium on the PATH, or the one in AOS2_CHROMIUM. */
export function launchChromium() {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.AOS2_CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath)
    throw new Error('No chromium is on the PATH; run "node scripts/set-up.js chromium" or set AOS2_CHROMIUM');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({ executablePath, args });
}

// Makes docs/map.png from the demo, with its link cut: `npm run build && node scripts/draw-map.js`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { launchChromium } from './chromium.js';

/** @param {string} path */
const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

const browser = await launchChromium();
const demo = spawn(process.execPath, [inProject('dist/node/cli/main.js'), 'demo'], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
const ended = once(demo, 'exit');
try {
  let invitation;
  for await (const line of createInterface({ input: demo.stdout })) {
    invitation = /console at (\S+) and log in as (\S+) with the password (\S+)/.exec(line);
    if (invitation) break;
  }
  if (!invitation) throw new Error('The demo has ended before it named its console');
  const [, url = '', user = '', password = ''] = invitation;
  demo.kill('SIGUSR2');
  const page = await browser.newPage({ locale: 'en', viewport: { width: 1280, height: 660 } });
  await page.goto(url);
  await page.getByLabel('Name or address').fill(user);
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
  await page.getByText(/down for [1-5]\d\ss/).waitFor({ timeout: 60_000 });
  await page.screenshot({ path: inProject('docs/map.png') });
} finally {
  await browser.close();
  demo.kill('SIGINT');
  await ended;
}

import type { Page } from 'playwright-core';
import { launchChromium } from '../scripts/chromium.js';
import { PASSWORD } from './brokers/broker.ts';
import type { NodeProcess } from './brokers/node-process.ts';

/** A page is usable once it has its heading and nothing on it is loading. */
const IS_USABLE =
  'document.querySelector("#page h1") && !document.querySelector("[aria-busy=true]") && performance.now()';

/** From the request for the page, by the browser's clock. */
async function loadMs(page: Page, url: string): Promise<number> {
  await page.goto(url, { waitUntil: 'commit' });
  const elapsedMs = Number(await (await page.waitForFunction(IS_USABLE)).jsonValue());
  const [failure] = await page.locator('#page [role=alert]').allTextContents();
  if (failure) throw new Error(`${url} shows a failure: ${failure}`);
  return elapsedMs;
}

/** Gives `report` a way to time each page of the console's navigation, and a search for `address`. */
export async function withConsolePages(
  node: NodeProcess,
  { user, address }: { user: string; address: string },
  report: (path: string, load: () => Promise<number>) => Promise<void>,
): Promise<void> {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ baseURL: `http://${node.config.listen.http}`, bypassCSP: true });
    await page.request.post('/api/session', {
      headers: { 'AOS2-Console': '1' },
      data: { user, password: PASSWORD },
    });
    await loadMs(page, '/');
    const links = await page.locator('nav a').all();
    const paths = await Promise.all(links.map(async (link) => String(await link.getAttribute('href'))));
    for (const path of [...paths, `/console/search?text=${address}`]) await report(path, () => loadMs(page, path));
  } finally {
    await browser.close();
  }
}

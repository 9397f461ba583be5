import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../scripts/chromium.js';
import { PASSWORD } from '../kit/client.ts';
import { ROOT } from '../kit/processes.ts';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const SCREENSHOTS = process.env.AOS2_SCREENSHOTS ?? join(tmpdir(), 'aos2-screenshots');
/** The browser logs every refusal of the API, and those are the pages' to show. */
const REFUSAL = /^Failed to load resource: the server responded with a status of (4\d\d|50[234])/;

let browser: Browser;
beforeAll(async () => {
  execFileSync(process.execPath, [join(ROOT, 'scripts/build-console.js')], { stdio: 'inherit' });
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/**
 * A Playwright page at `path` below /console, logged in as `user` unless that is null. The test fails on any error in
 * the browser's console, which includes a breach of the content security policy, and on any request to another site.
 */
export async function openConsole(
  node,
  path = '/',
  { user = 'admin', password = PASSWORD, language = 'en', theme = 'light' } = {},
) {
  const base = typeof node === 'string' ? node : await node.http();
  const context = await browser.newContext({
    baseURL: `${base}/console/`,
    locale: language,
    colorScheme: theme,
    reducedMotion: 'reduce',
    viewport: { width: 1440, height: 900 },
  });
  context.setDefaultTimeout(30_000);
  const faults = [];
  context.on('console', (line) => {
    const isRefusal = REFUSAL.test(line.text()) && !line.location().url.startsWith(`${base}/console/`);
    if (line.type() === 'error' && !isRefusal) faults.push(line.text());
  });
  context.on('weberror', (fault) => faults.push(fault.error().stack));
  context.on('request', (request) => {
    if (new URL(request.url()).origin !== base) faults.push(`A request to ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await visit(page, path);
  if (user !== null) await logIn(page, user, password);
  return page;
}

export async function logIn(page, user, password = PASSWORD) {
  await page.locator('[name=user]').fill(user);
  await page.locator('[name=password]').fill(password);
  await page.keyboard.press('Enter');
  await page.locator('#page').waitFor();
  await settled(page);
}

export async function visit(page, path) {
  await page.goto(`.${path}`);
  await settled(page);
}

/** Resolves once the page has its heading and nothing on it is loading. */
export async function settled(page) {
  await page.locator('h1').waitFor();
  await expect.poll(() => page.locator('[aria-busy=true]').count()).toBe(0);
}

/** Waits until a text is in sight within a page or a locator. */
export function sees(scope, text) {
  return scope.getByText(text).filter({ visible: true }).first().waitFor();
}

export async function expectAccessible(page) {
  await settled(page);
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(AXE);
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(serious.flatMap(({ id, nodes }) => nodes.map((each) => `${id}: ${each.html} ${each.failureSummary}`))).toEqual(
    [],
  );
}

/** Checks the page with axe in both themes, and leaves NAME-LANGUAGE-THEME.png of each in the folder of screenshots. */
export async function inspect(page, name, checkedThemes = ['dark', 'light']) {
  mkdirSync(SCREENSHOTS, { recursive: true });
  const language = await page.locator('html').getAttribute('lang');
  for (const theme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme: theme });
    await page.locator(`html[data-mantine-color-scheme=${theme}]`).waitFor();
    await settled(page);
    await page.screenshot({ path: join(SCREENSHOTS, `${name}-${language}-${theme}.png`), animations: 'disabled' });
    if (checkedThemes.includes(theme)) await expectAccessible(page);
  }
}

/** Reloads the same view in the other language. */
export async function switchLanguage(page) {
  await page.evaluate(() =>
    localStorage.setItem('aos2.language', document.documentElement.lang === 'ru' ? 'en' : 'ru'),
  );
  await page.reload();
  await settled(page);
}

/** As `inspect`, and then once more in a Russian tab, for a view that survives a reload or that `reopen` restores. */
export async function inspectInBoth(page, name, reopen = async (_page) => {}) {
  await inspect(page, name);
  const other = await page.context().newPage();
  await other.setViewportSize(page.viewportSize());
  await other.addInitScript(() => Object.defineProperty(navigator, 'language', { value: 'ru' }));
  await other.goto(page.url());
  await settled(other);
  await reopen(other);
  await inspect(other, name, ['light']);
  await other.close();
}

import { expect, it } from 'vitest';
import { PASSWORD } from '../kit/client.ts';
import { startTree, TestNode } from '../kit/tree.ts';
import { inspect, logIn, openConsole, sees, switchLanguage } from './kit.ts';

it('serves the page and its assets packed, cached and under a strict policy', async () => {
  const base = await (await TestNode.start()).http();
  const page = await fetch(base);
  expect(page.url).toBe(`${base}/console/`);
  expect(page.headers.get('cache-control')).toBe('no-cache');
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self'; style-src 'self';/,
  );
  const [script] = /\/console\/assets\/[^"]+\.js/.exec(await page.text());
  const asset = await fetch(base + script);
  expect([asset.headers.get('content-encoding'), asset.headers.get('cache-control')]).toEqual([
    'gzip',
    'max-age=31536000, immutable',
  ]);
  const plain = await fetch(base + script, { headers: { 'Accept-Encoding': 'identity' } });
  expect(plain.headers.get('content-encoding')).toBeNull();
  expect(await plain.text()).toBe(await asset.text());
  const headers = { 'If-None-Match': page.headers.get('etag'), 'Cache-Control': 'max-age=0' };
  expect((await fetch(`${base}/console/events`, { headers })).status).toBe(304);
  expect((await fetch(`${base}/console/assets/..%2F..%2F..%2Fpackage.json`)).status).toBe(404);
});

it('logs in at the URL that was asked for, picks a node below, and asks again when the login ends', async () => {
  const [root] = await startTree(['R', 'R.X']);
  const page = await openConsole(root, '/events', { user: null });
  await page.getByLabel('Name or address').fill('admin');
  await page.getByLabel('Password').fill('not this');
  await page.keyboard.press('Enter');
  await sees(page, 'The name or the password is wrong.');
  await inspect(page, 'login');
  await logIn(page, 'admin');
  await page.getByRole('heading', { name: 'Events' }).waitFor();
  await page.getByRole('combobox', { name: 'Node' }).click();
  const asked = page.waitForResponse(/\/api\/events\?.*node=R\.X/);
  await page.getByRole('option', { name: 'R.X' }).click();
  expect((await asked).status()).toBe(200);
  await switchLanguage(page);
  await page.getByRole('heading', { name: 'События' }).waitFor();
  await inspect(page, 'shell');

  await page.context().clearCookies();
  await page.getByLabel('Пароль').waitFor();
  await logIn(page, 'admin');
  expect(page.url()).toMatch(/\/console\/events\?node=R\.X$/);
  await page.getByRole('button', { name: 'Выйти' }).click();
  await page.getByLabel('Пароль').waitFor();
});

it('drops all of a login once another tab has logged in as somebody else', async () => {
  const page = await openConsole(await TestNode.start(), '/compose?to=N.C', { user: 'N.A' });
  await page.getByRole('textbox', { name: 'Text' }).fill('half written');
  await page.request.post('/api/session', {
    headers: { 'AOS2-Console': '1' },
    data: { user: 'N.B', password: PASSWORD },
  });
  const lookedAt = async () => {
    await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))).catch(() => {});
    return page.url();
  };
  await expect.poll(lookedAt).toMatch(/\/inbox$/);
  await sees(page.getByRole('banner'), 'N.B');
});

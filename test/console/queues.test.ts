import { readFileSync } from 'node:fs';
import rhea from 'rhea';
import { expect, it } from 'vitest';
import { codePage } from '../../node/message/code-pages.ts';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { TestNode } from '../kit/tree.ts';
import { QUICK } from '../monitor-kit.ts';
import { inspectInBoth, openConsole, sees } from './kit.ts';

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const data = (bytes, content_type) => ({ body: rhea.message.data_section(bytes), content_type });
const HOSTILE = '<html><script>alert(1)</script><img src=x onerror=alert(2)></html>';

it('browses a queue without side effects, shows each kind of body as text, and pauses, moves and purges', async () => {
  const operator = { name: 'duty', password: PASSWORD, roles: [{ role: 'operator' }] };
  const admins = [{ name: 'admin', password: PASSWORD }, operator];
  const node = await TestNode.start('N', { admins, monitoring: { ...QUICK, checkEveryMs: 200, historyStepMs: 1000 } });
  const api = await apiAs(node, 'admin');
  await (await node.login('A')).send(
    'N.B',
    data(codePage(1025).encode('(:0497 ВЦ 5123001:Ю1 0001:)')),
    data(Buffer.from(HOSTILE), 'text/html'),
    data(Buffer.from(`{"wagons":[${'12345678901234567890,'.repeat(20_000)}0]}`)),
    { body: 'urgent', application_properties: { kind: 'urgent' } },
  );
  const page = await openConsole(node, '/queues');
  const dialog = page.getByRole('dialog');
  await inspectInBoth(page, 'queues');
  await page.getByRole('link', { name: 'N.B' }).click();
  const ids = page.getByRole('button', { name: /^N-/ });
  await ids.first().waitFor();
  await inspectInBoth(page, 'queue');
  expect((await api.get('/api/audit?search=messages.read')).items).toEqual([]);

  const shown = () => dialog.getByRole('group', { name: 'Body' }).textContent();
  const open = async (place) => {
    await page.keyboard.press('Escape');
    await ids.nth(place).click();
  };
  await open(0);
  expect(await shown()).toMatch(/^000000 {2}4d 7a f0 f4/);
  await dialog.getByLabel('Code page').selectOption('IBM1025');
  expect(await shown()).toBe('(:0497 ВЦ 5123001:Ю1 0001:)');
  await dialog.getByText('Telegram').click();
  expect(await shown()).toContain('1  Ю1 │ 0001');
  await inspectInBoth(page, 'message');
  await open(1);
  expect(await shown()).toContain('\n  <script>alert(1)</script>');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    dialog.getByRole('link', { name: 'Download' }).click(),
  ]);
  expect(download.suggestedFilename()).not.toMatch(/html/);
  expect(readFileSync(await download.path(), 'utf8')).toBe(HOSTILE);
  await open(2);
  await dialog.getByRole('button', { name: /^Show up to/ }).click();
  await sees(dialog, /Only the first 256/);
  expect(await shown()).toContain('"wagons": [\n    12345678901234567890,\n');
  await page.keyboard.press('Escape');
  expect((await api.get('/api/backlogs/subscriber/N.B/messages')).items.map(({ deliveries }) => deliveries)).toEqual([
    0, 0, 0, 0,
  ]);

  await press(page, 'Pause');
  await sees(page, 'Paused');
  expect(await api.get('/api/backlogs/subscriber/N.B')).toMatchObject({ paused: true });
  await page.getByLabel('JMS selector').fill("kind = 'urgent'");
  await page.keyboard.press('Enter');
  await expect.poll(() => ids.count()).toBe(1);
  await press(page, 'Move all');
  await dialog.getByLabel('To the address').fill('N.NOBODY');
  await press(dialog, 'Move all');
  await sees(dialog, 'Not found');
  await dialog.getByLabel('To the address').fill('N.C');
  await press(dialog, 'Move all');
  await sees(page, 'Moved: 1 message');
  expect([node.depth('N.B'), node.depth('N.C')]).toEqual([3, 1]);

  const duty = await openConsole(node, '/queues/subscriber/N.B', { user: 'duty' });
  await duty.getByRole('checkbox').first().check();
  expect(await duty.getByLabel('JMS selector').count()).toBe(0);
  await press(duty, 'Purge');
  await sees(duty.getByRole('dialog'), /the 1 message that you have picked.*deleted for good/);
  await press(duty.getByRole('dialog'), 'Purge');
  await sees(duty, 'Purged: 1 message');
  expect(node.depth('N.B')).toBe(2);
}, 300_000);

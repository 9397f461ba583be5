import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { putting } from '../../node/directory/index.ts';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { startTree, TestNode } from '../kit/tree.ts';
import { inspect, openConsole, sees, switchLanguage, visit } from './kit.ts';

const HOSTILE = 'Поезд 2042 <img src=x onerror=alert(1)></pre><script>alert(2)</script>';

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).first().click();

async function inspectBoth(page, name) {
  await inspect(page, name);
  await switchLanguage(page);
  await inspect(page, name);
  await switchLanguage(page);
}

it('sends a text to another node, where it is read, answered and acknowledged', async () => {
  const [top, child] = await startTree(['R', 'R.K']);
  const sender = await openConsole(top, '/compose', { user: 'R.A' });
  await sender.getByLabel('To *').fill('R.NOBODY');
  await sender.getByLabel('Type').fill('<i>201');
  await sender.getByLabel('Correlation id').fill('a%41');
  await sender.getByRole('textbox', { name: 'Text' }).fill(HOSTILE);
  await press(sender, 'Send');
  await sees(sender, 'Not found');
  await sender.getByLabel('To *').fill('R.K.B');
  await press(sender, 'Send');
  await sees(sender.getByRole('table'), 'Waiting');

  const reader = await openConsole(child, '/', { user: 'R.K.B' });
  await sees(reader, HOSTILE);
  await inspectBoth(reader, 'inbox');
  await follow(reader, HOSTILE);
  await sees(reader.getByRole('region', { name: 'Envelope' }), '<i>201');
  await sees(reader, HOSTILE);
  expect(await reader.locator('#page :is(img, script, i)').count()).toBe(0);
  await inspectBoth(reader, 'letter');
  const letterUrl = reader.url();
  await follow(reader, 'Reply');
  await inspectBoth(reader, 'compose');
  await reader.getByRole('textbox', { name: 'Text' }).fill('Принято');
  await press(reader, 'Send');
  const asker = await apiAs(top, 'R.A');
  await expect
    .poll(async () => (await asker.get('/api/inbox')).items)
    .toMatchObject([{ content: { correlationId: 'a%41', body: { text: 'Принято' } } }]);

  await reader.goto(letterUrl);
  await press(reader, 'Acknowledge');
  await press(reader.getByRole('dialog'), 'Acknowledge');
  await sees(reader, 'No message waits');
  await sees(sender.getByRole('table'), 'Delivered');
  await inspectBoth(sender, 'sent');
});

it('sends a file once though the first answer is lost, and saves it under its name', async () => {
  const node = await TestNode.start();
  const page = await openConsole(node, '/compose?to=N.A', { user: 'N.A' });
  const buffer = randomBytes(2 ** 20);
  await page.getByLabel('File').check();
  await page.locator('[type=file]').setInputFiles({ name: 'накладная.html', mimeType: 'text/html', buffer });
  await page.evaluate(() => {
    const { fetch } = window;
    window.fetch = async (url, init) => {
      const response = await fetch(url, init);
      if (init.method !== 'POST') return response;
      window.fetch = fetch;
      throw new TypeError('The answer is lost');
    };
  });
  await press(page, 'Send');
  await sees(page, 'it arrives only once');
  await press(page, 'Send');
  await sees(page, 'had stored this message already');
  await follow(page, 'Inbox');
  await sees(page, '1 message for N.A');
  await follow(page, 'накладная.html');
  const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'Download')]);
  expect(download.suggestedFilename()).toBe('накладная.html');
  expect(readFileSync(await download.path()).equals(buffer)).toBe(true);
});

it('makes a sub-subscriber, changes its own password, and shows how to connect', async () => {
  const node = await TestNode.start();
  await node.change(putting('subscribers', { address: 'N.DEPOT', password: PASSWORD }));
  const page = await openConsole(node, '/sub-subscribers', { user: 'N.DEPOT' });
  const dialog = page.getByRole('dialog');
  await follow(page, 'Add a subscriber');
  await dialog.getByLabel('Address *').fill('N.DEPOT.GATE');
  await dialog.getByLabel('Password').fill(PASSWORD);
  await press(dialog, 'Save');
  await follow(page.getByRole('table'), 'Edit');
  await dialog.getByLabel('Owner').fill('Проходная');
  await press(dialog, 'Save');
  await sees(page.getByRole('table'), 'Проходная');
  const gate = await apiAs(node, 'N.DEPOT.GATE');
  await gate.post('/api/outbox?to=N.DEPOT.GATE', 'waits');
  await inspectBoth(page, 'sub-subscribers');
  await press(page, 'Delete');
  await press(dialog, 'Delete');
  await dialog.getByLabel(/Make dead letters/).check();
  await press(dialog, 'Delete');
  await sees(page, 'You have made none');

  await follow(page, 'Password');
  await inspectBoth(page, 'password');
  await page.getByLabel('Current password').fill(PASSWORD);
  await page.getByLabel('New password', { exact: true }).fill('another one');
  await page.getByLabel('New password again').fill('another on');
  await press(page, 'Change the password');
  await sees(page, 'It differs');
  await page.getByLabel('New password again').fill('another one');
  await press(page, 'Change the password');
  await sees(page, 'The password is changed');
  await (await apiAs(node, 'N.DEPOT', 'another one')).get('/api/whoami');

  await visit(page, '/connect?client=java');
  await sees(page, `List.of("${node.url}"), "N.DEPOT"`);
  await inspectBoth(page, 'connect');
});

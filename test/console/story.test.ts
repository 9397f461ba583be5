import { expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { Relay } from '../kit/proxy.ts';
import { childrenNamed, parentOf, TestNode } from '../kit/tree.ts';
import { inspectInBoth, openConsole, sees, visit } from './kit.ts';

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).click();

it('adds a subscriber, sends, finds the message behind a cut link, retries a dead letter and replays', async () => {
  const root = await TestNode.start('R', { children: childrenNamed('R.K') });
  const relay = await Relay.to(root.port);
  const parent = { ...parentOf(root, relay.url), roles: [{ role: 'administrator', readBodies: true }] };
  const child = await TestNode.start('R.K', { parent });
  await child.linked();
  const admin = await openConsole(root, '/archive?tab=rules');
  const dialog = admin.getByRole('dialog');
  await press(admin, 'Add a rule');
  await dialog.getByLabel('From', { exact: true }).fill('R.A');
  await dialog.getByLabel('Keep for').fill('1h');
  await press(dialog, 'Save');
  await sees(admin.getByRole('table'), 'R.A');

  const addSubscriber = async (address) => {
    await visit(admin, '/directory?node=R.K');
    await follow(admin, 'Add a subscriber');
    await dialog.getByLabel('Address *').fill(address);
    await dialog.getByLabel('Password', { exact: true }).fill(PASSWORD);
    await press(dialog, 'Save');
    await dialog.waitFor({ state: 'detached' });
  };
  await addSubscriber('R.K.DESK');
  const sender = await openConsole(root, '/compose', { user: 'R.A' });
  const send = async (to, text) => {
    await visit(sender, `/compose?to=${to}`);
    await sender.getByRole('textbox', { name: 'Text' }).fill(text);
    await press(sender, 'Send');
    await sees(sender.getByRole('table'), to);
  };

  relay.open = false;
  relay.cut();
  await send('R.K.DESK', 'Поезд 2714 прибыл');
  await visit(admin, '/map');
  await admin.getByRole('link', { name: /The link to R.K has been down/ }).click();
  await admin.getByRole('link', { name: /^R-[\da-f]{12}-/ }).click();
  await sees(admin.getByRole('alert'), 'Waits at R: R.K.DESK');
  relay.open = true;
  expect(await (await child.login('R.K.DESK')).receive('R.K.DESK')).toMatchObject([{ body: 'Поезд 2714 прибыл' }]);
  await sees(admin.locator('[data-stop="R.K"]'), 'Delivered');

  await send('R.K.LATE', 'Вагон 4217');
  await send('R.K.NEVER', 'Вагон 9000');
  await expect.poll(() => child.depth('DLQ')).toBe(2);
  await addSubscriber('R.K.LATE');
  await follow(admin, 'Dead letters');
  await sees(admin, 'R.K.NEVER');
  await inspectInBoth(admin, 'dead-letters');
  await admin.getByRole('button', { name: /R\.K\.LATE/ }).click();
  await press(admin, 'Retry all');
  await sees(dialog, 'all with this reason: 1 message');
  await press(dialog, 'Retry all');
  await sees(admin, 'Retried: 1 message');
  await expect.poll(() => [child.depth('R.K.LATE'), child.depth('DLQ')]).toEqual([1, 1]);

  await visit(admin, '/archive');
  await admin.getByLabel('Text in the body').fill('поезд');
  await admin.keyboard.press('Enter');
  await expect.poll(() => admin.getByRole('row').count()).toBe(2);
  await inspectInBoth(admin, 'archive');
  await admin.getByRole('button', { name: /^R-/ }).click();
  await sees(dialog, 'Поезд 2714 прибыл');
  await admin.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
  await press(admin, 'Replay all found');
  await sees(dialog, 'Text in the body: поезд');
  await dialog.getByLabel('Recipient').fill('R.B');
  await press(dialog, 'Replay all found');
  await sees(admin.getByRole('row', { name: /R\.B/ }), 'Done');
  await inspectInBoth(admin, 'replays');
  expect((await (await apiAs(root, 'R.B')).get('/api/inbox')).items).toMatchObject([
    { content: { body: { text: 'Поезд 2714 прибыл' } } },
  ]);
}, 400_000);

import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { putting } from '../../node/directory/index.ts';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { SpawnedNode } from '../kit/processes.ts';
import { NODE_ID } from '../kit/stdp-terminal.ts';
import { startTree, TestNode } from '../kit/tree.ts';
import { inspect, openConsole, sees, switchLanguage, visit } from './kit.ts';

const HOSTILE = '<img src=x onerror=alert(1)> "&amp;';

const subscriber = (address, rest = {}) => putting('subscribers', { address, password: PASSWORD, ...rest });
const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).click();

it('adds, changes, holds and deletes a subscriber, and says what the deletion loses', async () => {
  const node = await TestNode.start();
  const admin = await apiAs(node, 'admin');
  const page = await openConsole(node, '/directory');
  const dialog = page.getByRole('dialog');
  await follow(page, 'Add a subscriber');
  await dialog.getByLabel('Address *').fill('N.DEPOT.DESK');
  await dialog.getByLabel('Owner').fill(HOSTILE);
  await dialog.getByLabel('May send anywhere').uncheck();
  await dialog.getByLabel('May send to').fill('N.A\n\nN.DEPOT');
  await dialog.getByLabel('Most messages').fill('many');
  const password = await dialog.getByLabel('Password', { exact: true }).inputValue();
  await press(dialog, 'Save');
  await expect.poll(() => dialog.getByLabel('Most messages').getAttribute('aria-invalid')).toBe('true');
  await inspect(page, 'subscriber-form');
  await dialog.getByLabel('Most messages').fill('50');
  await press(dialog, 'Save');
  await sees(page.getByRole('region', { name: 'Subscriber' }), HOSTILE);
  expect(await page.locator('#page img').count()).toBe(0);
  const desk = await apiAs(node, 'N.DEPOT.DESK', password);
  await (await apiAs(node, 'N.A')).post('/api/outbox?to=N.DEPOT.DESK', 'kept');
  expect(await desk.refusal('POST', '/api/outbox?to=N.B', 'refused')).toMatch(/^403 /);

  await follow(page, 'Edit');
  await dialog.getByLabel('Contacts').fill('duty@example.org');
  await admin.patch('/api/subscribers/N.DEPOT.DESK', { login: 'desk' });
  await press(dialog, 'Save');
  await sees(dialog, 'Somebody has changed this meanwhile');
  await press(dialog, 'Cancel');
  await follow(page, 'Edit');
  await dialog.getByLabel('Contacts').fill('duty@example.org');
  await press(dialog, 'Save');
  await dialog.waitFor({ state: 'detached' });
  expect(await admin.get('/api/subscribers/N.DEPOT.DESK')).toMatchObject({
    login: 'desk',
    contacts: ['duty@example.org'],
    rights: { send: ['N.A', 'N.DEPOT'] },
    queue: { maxMessages: 50 },
  });

  await press(page, 'Set the state');
  await dialog.getByLabel('Held').check();
  await dialog.getByLabel('Reason').fill('repairs');
  await inspect(page, 'state');
  await press(dialog, 'Save');
  await sees(page, 'repairs');
  expect((await desk.get('/api/inbox')).stopped).toBe('held');

  await press(page, 'Delete');
  await sees(dialog, 'Its queue holds 1 message.');
  expect(await dialog.getByRole('checkbox').count()).toBe(0);
  await press(dialog, 'Delete');
  await sees(dialog, /force the deletion/);
  await inspect(page, 'removal');
  await dialog.getByLabel(/Make dead letters/).check();
  await press(dialog, 'Delete');
  await expect.poll(async () => (await admin.get('/api/dead-letters')).items.length).toBe(1);
  await sees(page, 'nowhere');
});

it("adds entries of every other kind, makes and revokes a token, and leaves the config's alone", async () => {
  const node = await TestNode.start('N', { children: [{ node: 'N.KID', password: PASSWORD }] });
  const admin = await apiAs(node, 'admin');
  const page = await openConsole(node, '/directory?address=n.a');
  const dialog = page.getByRole('dialog');
  await sees(page, 'can be changed only there');
  expect(await page.getByText(/^(Edit|Delete)$/).count()).toBe(0);
  const QUEUE = 'заказы/50%41 <b>?#';
  const entries = [
    ['groups', { Address: 'N.ALL', Members: 'N.A\nN.B' }, { members: ['N.A', 'N.B'] }],
    ['aliases', { Address: 'N.DUTY', 'Stands for': 'N.A' }, { to: 'N.A' }],
    ['routes', { Prefix: 'N.MOVED', 'Through the neighbour': 'N.KID' }, { via: 'N.KID' }],
    ['topics', { Name: 'news', Readers: '*' }, { readers: ['*'] }],
    ['queues', { Name: QUEUE }, { readers: [] }],
    ['admins', { Name: 'duty', Branch: 'N.DEPOT' }, { roles: [{ role: 'auditor', branch: 'N.DEPOT' }] }],
  ];
  for (const [collection, fields, stored] of entries) {
    const [name] = Object.values(fields);
    await visit(page, `/${collection === 'admins' ? 'access' : 'entries'}?tab=${collection}`);
    await page.getByRole('link', { name: /^Add an? / }).click();
    for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(new RegExp(`^${label}`)).fill(text);
    if (collection === 'admins') await inspect(page, 'admin-form');
    await press(dialog, 'Save');
    await page.getByRole('link', { name: 'Edit', exact: true }).waitFor();
    await page.getByRole('heading', { name, exact: true }).waitFor();
    expect(await admin.get(`/api/${collection}/${encodeURIComponent(name)}`)).toMatchObject(stored);
    await follow(page, 'Edit');
    await press(dialog, 'Save');
    await dialog.waitFor({ state: 'detached' });
    await page.getByRole('heading', { name, exact: true }).waitFor();
  }
  await press(page, 'Make a token');
  await dialog.getByLabel('core').uncheck();
  await press(dialog, 'Make a token');
  const token = await dialog.getByRole('region').innerText();
  await admin.post('/auth-common/auth', { ident_token: token });
  await page.keyboard.press('Escape');
  await sees(page, 'amqp, rest, api');
  await press(page, 'Revoke');
  await press(dialog, 'Revoke');
  await sees(page, 'No tokens');
  expect(await admin.refusal('POST', '/auth-common/auth', { ident_token: token })).toMatch(/^401 /);

  await follow(page, 'Edit');
  await dialog.getByLabel('Allow a client certificate').check();
  await dialog.getByLabel(/^Remove the password/).check();
  await press(dialog, 'Save');
  await dialog.waitFor({ state: 'detached' });
  expect(node.broker.directory.entries.admins.get('DUTY').passwordHash).toBeUndefined();

  await admin.patch('/api/admins/duty', { password: PASSWORD });
  const auditor = await openConsole(node, '/directory', { user: 'duty' });
  await auditor.getByRole('heading', { name: 'N.DEPOT' }).waitFor();
  expect(await auditor.getByText(/Add a subscriber|Set the state|ALL/).count()).toBe(0);
});

it('keeps all that an edit does not touch, and carries out no choice that has gone out of sight', async () => {
  const node = await TestNode.start();
  const admin = await apiAs(node, 'admin');
  const before = await admin.post('/api/subscribers', {
    address: 'N:DESK',
    password: PASSWORD,
    rights: { send: [] },
    queue: { nodeProperties: false, maxMessages: 'unlimited' },
    limits: { rate: 7, messageSize: '1KiB' },
  });
  const page = await openConsole(node, '/directory?address=N.DESK');
  const dialog = page.getByRole('dialog');
  await follow(page, 'Edit');
  await dialog.getByLabel('Owner').fill('Depot');
  await dialog.getByLabel('Allow a client certificate').check();
  await dialog.getByLabel(/^Remove the password/).check();
  await dialog.getByLabel('Allow a client certificate').uncheck();
  await press(dialog, 'Save');
  await dialog.waitFor({ state: 'detached' });
  expect(await admin.get('/api/subscribers/N.DESK')).toEqual({ ...before, owner: 'Depot' });
  await (await apiAs(node, 'N.DESK')).get('/api/whoami');
});

it('makes a terminal with limits, and takes both away again', async () => {
  const node = await TestNode.start('N', {
    stdpListener: { host: '127.0.0.1', port: 0 },
    stdp: { id: NODE_ID, ids: [] },
  });
  const admin = await apiAs(node, 'admin');
  const page = await openConsole(node, '/directory?add=subscribers&name=N.DESK');
  const dialog = page.getByRole('dialog');
  for (const summary of await dialog.locator('summary').all()) await summary.click();
  const fields = { 'Messages a second': '7', 'STDP id': '(11 8004 7)15', 'Dials the node from': '127.0.0.1' };
  for (const [label, text] of Object.entries(fields)) await dialog.getByLabel(label).fill(text);
  await dialog.getByLabel('STDP id').fill('11');
  await press(dialog, 'Save');
  await sees(dialog, /it has 2 characters/);
  await inspect(page, 'terminal-form');
  await dialog.getByLabel('STDP id').fill(fields['STDP id']);
  await press(dialog, 'Save');
  await sees(page.getByRole('region', { name: 'Subscriber' }), fields['STDP id']);
  expect(node.status().terminals).toMatchObject([{ address: 'N.DESK', id: fields['STDP id'] }]);
  expect(await admin.get('/api/subscribers/N.DESK')).toMatchObject({ limits: { rate: 7 } });

  await follow(page, 'Edit');
  for (const label of Object.keys(fields)) await dialog.getByLabel(label).fill('');
  await press(dialog, 'Save');
  await dialog.waitFor({ state: 'detached' });
  const { limits, stdp } = await admin.get('/api/subscribers/N.DESK');
  expect([limits, stdp]).toEqual([undefined, undefined]);
});

it('gives a new child a config with which it links up', async () => {
  const [node, child] = await Promise.all([TestNode.start(), SpawnedNode.create('N.KID')]);
  const page = await openConsole(node, '/entries?tab=children');
  const dialog = page.getByRole('dialog');
  await follow(page, 'Add a child node');
  await dialog.getByLabel('Address of the node').fill('N.KID');
  await dialog.getByLabel('Password', { exact: true }).fill(`"$\{HOME}" #: \\`);
  await press(dialog, 'Save');
  await dialog.getByLabel('Its AMQP port').fill(String(child.amqpPort));
  await dialog.getByLabel('Its HTTP port').fill(String(child.httpPort));
  await inspect(page, 'child-config');
  const [download] = await Promise.all([page.waitForEvent('download'), follow(dialog, 'Download aos2.yaml')]);
  const yaml = readFileSync(await download.path(), 'utf8');
  // The kit stops the database that it knows of.
  writeFileSync(child.configFile, yaml.replace(/^data: .*/m, `data: ${child.data}`));
  await page.keyboard.press('Escape');
  await page.getByRole('region', { name: 'Child node' }).waitFor();
  await child.start();
  await expect.poll(() => node.status().links[0].state).toBe('up');
});

it('moves a subscriber to a child, and leads there', async () => {
  const [top, child] = await startTree(['R', 'R.K']);
  child.reload({ parent: { ...child.settings.parent, roles: [{ role: 'administrator' }] } });
  await Promise.all([top.change(subscriber('R.DESK')), top.linked()]);
  const page = await openConsole(top, '/directory?address=R.DESK');
  await press(page, 'Move');
  await page.getByLabel('New home').selectOption('R.K');
  await inspect(page, 'move');
  await press(page.getByRole('dialog'), 'Move');
  await follow(page.getByRole('alert').filter({ hasText: 'It lives at' }), 'R.K');
  await page.getByRole('region', { name: 'Subscriber' }).waitFor();
  expect(page.url()).toContain('node=R.K');
  expect(child.broker.directory.entries.subscribers.has('R.DESK')).toBe(true);
});

it('checks a CSV file, names its faults, imports it once mended, and exports it again', async () => {
  const node = await TestNode.start();
  const page = await openConsole(node, '/import');
  const check = async (...rows) => {
    const buffer = Buffer.from(['Адрес;Пароль;Владелец', ...rows].join('\n'));
    await page.locator('[type=file]').setInputFiles({ name: 'depot.csv', mimeType: 'text/csv', buffer });
    await press(page, 'Check');
  };
  await check('N.ONE;secret;Депо', 'N..TWO;secret;Депо');
  await sees(page, '1 fault; nothing is imported');
  await sees(page, 'A: address');
  await inspect(page, 'import-faults');
  await check('N.ONE;secret;<b>Депо</b>', 'N.TWO;secret;Депо');
  await sees(page, 'owner: <b>Депо</b>');
  await inspect(page, 'import-check');
  expect(node.broker.directory.entries.subscribers.has('N.ONE')).toBe(false);
  await press(page, 'Import');
  await sees(page, 'All is stored.');
  const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'Subscribers as CSV')]);
  expect(readFileSync(await download.path(), 'utf8')).toMatch(/N\.ONE,.*<b>Депо<\/b>[\s\S]*N\.TWO,/);
});

it('opens a large directory a level at a time, and finds in it', async () => {
  const node = await TestNode.start('RZD.MSK', {
    subscribers: Array.from({ length: 42_000 }, (_, index) => ({
      address: `RZD.MSK.ST${index % 70}.ARM${index}`,
      password: PASSWORD,
      owner: `Депо ${index}`,
    })),
  });
  const page = await openConsole(node, '/directory');
  const tree = page.getByRole('navigation', { name: 'Addresses' });
  await sees(tree, '42,000 subscribers');
  await press(tree, 'What lies below RZD.MSK.ST69');
  await press(tree, 'Show more (500 left)');
  await sees(tree, 'Show more (400 left)');
  expect(await tree.locator('a').count()).toBe(2 + 70 + 200);
  await page.getByRole('searchbox', { name: 'Search', exact: true }).fill('депо 41999');
  await tree.getByText('RZD.MSK.ST69.ARM41999').click();
  await sees(page.getByRole('region', { name: 'Subscriber' }), 'Депо 41999');
  await follow(page, 'Entries');
  await sees(page, '100 of 42,000');
});

it('is accessible in both languages and themes', async () => {
  const node = await TestNode.start('RZD.MSK');
  await node.change(
    subscriber('RZD.MSK.ASOUP', {
      owner: 'Грузовые системы',
      contacts: ['duty@example.org'],
      rights: { broadcast: ['RZD.MSK'] },
    }),
    putting('groups', { address: 'RZD.MSK.DISPATCH', members: ['RZD.MSK.ASOUP', 'RZD.MSK.A'] }),
    putting('queues', { name: 'orders.in', readers: ['RZD.MSK.ASOUP'] }),
    putting('states', { address: 'RZD.MSK.B', state: 'held' }),
  );
  await (await apiAs(node, 'RZD.MSK.ASOUP')).post('/api/outbox?to=RZD.MSK.DISPATCH', 'text');
  await (await apiAs(node, 'admin')).post('/api/tokens', { subject: 'RZD.MSK.ASOUP', description: 'АРМ диспетчера' });
  const page = await openConsole(node, '/directory');
  const VIEWS = {
    hierarchy: '/directory?address=RZD.MSK.ASOUP',
    entries: '/entries',
    access: '/access?tab=tokens',
    import: '/import',
    'group-form': '/directory?address=RZD.MSK.DISPATCH&edit=groups&name=RZD.MSK.DISPATCH',
  };
  for (const [name, path] of Object.entries(VIEWS)) {
    await visit(page, path);
    await inspect(page, name);
    await switchLanguage(page);
    await inspect(page, name);
  }
});

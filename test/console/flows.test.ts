import { expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { TestNode } from '../kit/tree.ts';
import { inspectInBoth, openConsole, sees, visit } from './kit.ts';

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).click();
const HOSTILE = '<img src=x onerror=alert(1)>';
const BUS = {
  address: 'N.BUS',
  intercept: [{ from: 'N.C', type: '1042' }],
  triggers: [{ cron: '0 6 1 1 *', zone: 'Europe/Moscow' }, { on: 'operator' }],
  steps: [
    { set: { properties: { code: '0497', note: HOSTILE } } },
    { copy: 'N.C' },
    {
      route: [
        { when: { selector: 'weight > 6000' }, to: ['N.A', 'N.C'] },
        { when: { property: 'spam' }, drop: 'not wanted' },
        { to: 'N.B' },
      ],
    },
  ],
  fault: { to: 'N.C', answer: true },
};

it('draws, tries, starts, edits and rolls back a flow, and loses no concurrent change', async () => {
  const auditor = { name: 'audit', password: PASSWORD, roles: [{ role: 'auditor' }] };
  const node = await TestNode.start('N', { admins: [{ name: 'admin', password: PASSWORD }, auditor] });
  const api = await apiAs(node, 'admin');
  const first = await api.post('/api/flows', BUS);
  const page = await openConsole(node, '/flows');
  const dialog = page.getByRole('dialog');
  await inspectInBoth(page, 'flows');
  await follow(page, 'N.BUS');
  const diagram = page.getByRole('region', { name: 'Diagram of the flow' });
  for (const text of ['from: N.C, type: 1042', 'by an operator', HOSTILE, 'weight > 6000', 'not wanted'])
    await sees(diagram, text);
  await inspectInBoth(page, 'flow');
  await press(page, 'Start');
  await dialog.getByLabel('Text').fill('by hand');
  await press(dialog, 'Start');
  expect(await (await node.login('B')).receive('N.B')).toMatchObject([{ body: 'by hand' }]);

  await follow(page, 'Edit');
  const source = page.getByLabel('Definition in YAML');
  await sees(page, 'found no problem');
  const text = await source.inputValue();
  await source.fill('address: N.BUS\nsteps:\n  - to: [N.A\n');
  await page.getByRole('alert', { name: 'Problems' }).waitFor();
  expect(await page.getByRole('button', { name: 'Save' }).isDisabled()).toBe(true);
  await source.fill('flows:\n  - address: N.BUS\n    steps:\n      - copy: N.A\n      - delay: soon\n');
  await sees(page, /^Line 5: delay: /);
  await source.fill('address: N.BUS\nsteps:\n  - copy: N.A\n  - jsonata: { file: id.jsonata }\n  - to: N.B\n');
  await sees(page, /^Line 4: step 2 \(jsonata\)/);
  await inspectInBoth(page, 'flow-editor');
  await press(page, 'New file');
  await dialog.getByLabel('Name of the file').fill('id.jsonata');
  await press(dialog, 'New file');
  await page.getByRole('textbox', { name: 'id.jsonata' }).fill('{ "wagon": order.id }');
  await sees(page, 'found no problem');
  await page.getByRole('textbox', { name: 'Body' }).fill('{"order":{"id":7}}');
  await press(page, 'Run the sample');
  await sees(page.getByRole('group', { name: 'Step 1 (copy)' }), '→ N.A');
  const outcome = page.getByRole('group', { name: 'Outcome' });
  await outcome.getByRole('button', { name: 'The message' }).last().click();
  await sees(outcome, '"wagon": 7');
  expect(await api.get('/api/flows/N.BUS')).toEqual(first);

  await api.patch('/api/flows/N.BUS', { owner: 'Wagons' });
  await press(page, 'Save');
  await sees(page, 'Somebody has changed this since you began');
  expect(await api.get('/api/flows/N.BUS')).toMatchObject({ owner: 'Wagons', steps: BUS.steps });
  await press(page, 'Save mine over it');
  await press(dialog, 'Save mine over it');
  await sees(page, 'Version 3');
  expect((await api.get('/api/flows/N.BUS')).files).toEqual({ 'id.jsonata': '{ "wagon": order.id }' });

  await page.getByRole('tab', { name: 'Versions' }).click();
  await press(page, 'Version 1');
  await inspectInBoth(page, 'flow-versions');
  await press(page, 'Roll back');
  await press(dialog, 'Roll back');
  await sees(page, 'Rolled back, as version 4');
  expect(await api.get('/api/flows/N.BUS')).toEqual(first);

  await visit(page, '/flows?add=flow');
  await source.fill(text.replace('N.BUS', 'N.TWIN'));
  await press(page, 'Save');
  await sees(page, 'N.TWIN is saved');
  expect(await api.get('/api/flows/N.TWIN')).toEqual({ ...first, address: 'N.TWIN' });
  await page.getByRole('tab', { name: 'Try it' }).click();
  const run = async (tab) => {
    await tab.locator('[name=properties]').fill('weight: 7000');
    await tab.locator('form [type=submit]').last().click();
    await sees(tab, '→ N.A,N.C');
  };
  await run(page);
  await inspectInBoth(page, 'flow-trial', run);
  await press(page, 'Delete');
  await sees(dialog, 'all of its versions are lost');
  await press(dialog, 'Delete');
  await sees(page, 'N.TWIN is deleted');
  expect((await api.get('/api/flow-summaries')).items).toMatchObject([{ address: 'N.BUS', version: 4, taken: 1 }]);

  const reader = await openConsole(node, '/flows/N.BUS', { user: 'audit' });
  expect(await reader.getByText(/^(Edit|Delete|Start|Try it)$/).count()).toBe(0);
}, 300_000);

it('makes a table, imports it, and changes its rows', async () => {
  const node = await TestNode.start('N');
  const api = await apiAs(node, 'admin');
  const rows = async () => (await api.get('/api/tables/services')).rows;
  const page = await openConsole(node, '/tables');
  const dialog = page.getByRole('dialog');
  const choose = (text) =>
    dialog.locator('[type=file]').setInputFiles({ name: 'a.csv', mimeType: 'text/csv', buffer: Buffer.from(text) });
  await press(page, 'Add a table');
  await dialog.getByLabel('Name').fill('services');
  await dialog.getByLabel('Key columns').fill('service');
  await press(dialog, 'Save');
  await press(page, 'Import CSV');
  await choose('service;to\nrates;N.A\nrates;N.B\n');
  await press(dialog, 'Replace the rows');
  await sees(dialog, /row 3: it has the same service/);
  await choose(`service;to\nrates;N.A\nnews;${HOSTILE}\n`);
  await press(dialog, 'Replace the rows');
  await sees(page.getByRole('table'), HOSTILE);
  await inspectInBoth(page, 'table');

  await press(page, 'Edit the row rates');
  await dialog.getByLabel('service').fill('news');
  await press(dialog, 'Save');
  await sees(dialog, 'Another row has this key');
  await dialog.getByLabel('service').fill('fares');
  await api.patch('/api/tables/services/rows', { put: [{ service: 'news', to: 'N.C' }] });
  await press(dialog, 'Save');
  await sees(dialog, 'Save again');
  await press(dialog, 'Save');
  await sees(page, 'The row is saved');
  expect(await rows()).toEqual([
    { service: 'news', to: 'N.C' },
    { service: 'fares', to: 'N.A' },
  ]);
  await press(page, 'Edit the row news');
  await press(dialog, 'Delete');
  await sees(dialog, 'The row is lost');
  await press(dialog, 'Delete');
  await expect.poll(rows).toEqual([{ service: 'fares', to: 'N.A' }]);
  await visit(page, '/tables');
  await inspectInBoth(page, 'tables');
}, 300_000);

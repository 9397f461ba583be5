import { join } from 'node:path';
import { expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { ROOT } from '../kit/processes.ts';
import { TestNode } from '../kit/tree.ts';
import { inspectInBoth, openConsole, sees } from './kit.ts';

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();

it('imports, draws, edits and tries a business process', async () => {
  const node = await TestNode.start('N');
  const api = await apiAs(node, 'admin');
  await api.post('/api/flows', { address: 'N.ROUTER', steps: ['process', 'finish'] });
  await api.put('/api/mars/tables/systems', 'ADDRESS,SYS_ID\nN.A,ADP.IS_1\n');
  const rows = async () => (await api.get('/api/tables/mars-processes')).rows;
  const page = await openConsole(node, '/processes');
  const dialog = page.getByRole('dialog');
  await sees(page, 'There is no process yet');
  await press(page, 'Import CSV');
  const buffer = Buffer.from('BP_ID,SYS_ID,ROUTE_HOP,ORGANIZATION,WORK_FLAG,TRANS_HOP,ROUTE_TO\nP,S,first,O,1,0,Q\n');
  await dialog.locator('[type=file]').setInputFiles({ name: 'a.csv', mimeType: 'text/csv', buffer });
  await sees(dialog, 'C: ROUTE_HOP');
  await dialog.locator('[type=file]').setInputFiles(join(ROOT, 'examples/mars/business-processes.csv'));
  await sees(dialog, /has 9 rows.*New local queues.*Kafka:test.topic.rq/);
  expect((await api.ask('GET', '/api/tables/mars-processes')).status).toBe(404);
  await press(dialog, 'Replace the rows');
  await sees(page, '9 of 9');
  await inspectInBoth(page, 'processes');

  await page.getByRole('link', { name: 'ROUTE.IS_1.IS_2' }).click();
  const hops = (branch) => page.getByRole('region', { name: `Branch ${branch}, TEST` }).getByRole('listitem');
  await expect.poll(async () => [await hops(0).count(), await hops(1).count()]).toEqual([6, 3]);
  await inspectInBoth(page, 'process');
  await press(page, 'Edit the row 9');
  await dialog.getByLabel('PRIORITY').fill('12');
  await press(dialog, 'Save');
  await sees(dialog, 'write 0 to 9');
  await inspectInBoth(page, 'process-row', (tab) => tab.getByRole('listitem').getByRole('button').last().click());
  await dialog.getByLabel('PRIORITY').fill('7');
  await dialog.getByLabel(/^ROUTE_TO/).fill('ADP.IS_3.IN');
  await api.patch('/api/tables/mars-processes/rows', { put: [{ ...(await rows())[0], DESCR: 'a "quoted"; text' }] });
  const before = await rows();
  await press(dialog, 'Save');
  await sees(dialog, 'Save again');
  await press(dialog, 'Save');
  await sees(page, 'New local queues, which need readers: ADP.IS_3.IN');
  expect(await rows()).toEqual(before.with(8, { ...before[8], PRIORITY: '7', ROUTE_TO: 'ADP.IS_3.IN' }));

  await page.getByRole('tab', { name: 'Try it' }).click();
  const run = async (tab) => {
    await tab.locator('[name=HROUTE_HOP_KEY]').fill('1');
    await tab.keyboard.press('Enter');
    await sees(tab, '→ ADP.IS_3.IN');
  };
  await run(page);
  await inspectInBoth(page, 'process-trial', run);
  await page.getByRole('link', { name: /in the flow N.ROUTER/ }).click();
  await press(page, 'Run the sample');
  await sees(page.getByRole('group', { name: 'Outcome' }), '→ SRV.BRIDGE.IN');
}, 300_000);

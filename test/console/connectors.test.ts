import { expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { PASSWORD } from '../kit/client.ts';
import { INBOX, TestManager, useMq } from '../kit/mq.ts';
import { NODE_ID, Terminal } from '../kit/stdp-terminal.ts';
import { TestNode } from '../kit/tree.ts';
import { inspectInBoth, openConsole, sees, visit } from './kit.ts';

useMq();

const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole('link', { name, exact: true }).click();
const DESK = '(11 8004 7)15';

it('makes and changes a connector and a service without showing a secret, and shows bridges and terminals', async () => {
  const mq = await TestManager.double();
  const far = await TestNode.start('FAR');
  const node = await TestNode.start('N', {
    legacy: mq.legacy(),
    stdpListener: { host: '127.0.0.1', port: 0 },
    stdp: { id: NODE_ID, ids: [] },
    subscribers: [
      { address: 'N.A', password: PASSWORD },
      { address: 'N.DESK', stdp: { id: DESK, from: ['127.0.0.1'] } },
      { address: 'N.OLD', mq: mq.bridge({ put: INBOX }) },
    ],
  });
  const api = await apiAs(node, 'admin');
  const page = await openConsole(node, '/connectors');
  const source = page.getByLabel('Definition in YAML');
  await sees(page, 'no connector to another broker');
  await follow(page, 'Add a connector');
  await press(page, 'Save');
  await sees(page, /^Line 3: urls: /);
  await inspectInBoth(page, 'connector-editor');
  await source.fill(`name: Far\nkind: amqp\nurls: ["${far.url}"]\nuser: FAR.A\ntargets:\n  - name: FAR.B\n`);
  await page.getByLabel('Password', { exact: true }).fill(PASSWORD);
  await press(page, 'Save');
  await sees(page, 'Far is saved');
  await follow(page, 'Edit');
  await source.fill(`${await source.inputValue()}owner: Wagons\n`);
  expect(await page.getByLabel('Password', { exact: true }).inputValue()).toBe('');
  await press(page, 'Save');
  await sees(page, 'Its queues');
  await (await node.login('A')).send('Far:FAR.B', 'with the kept password');
  expect(await (await far.login('B')).receive('FAR.B')).toMatchObject([{ body: 'with the kept password' }]);
  await sees(page.getByRole('table'), /^Up$/);
  expect(await page.content()).not.toContain(PASSWORD);
  expect(await api.get('/api/connectors/Far')).toMatchObject({ owner: 'Wagons' });
  await inspectInBoth(page, 'connector');
  await visit(page, '/connectors');
  await inspectInBoth(page, 'connectors');

  await page.getByRole('tab', { name: 'Web services' }).click();
  await follow(page, 'Add a web service');
  await page.getByLabel('Kind').selectOption('inbound');
  await sees(page, 'Definition');
  await source.fill('name: rates\nto: N.A\n');
  await press(page, 'Save');
  await sees(page, '/services/rates');
  await press(page, 'Delete');
  await press(page.getByRole('dialog'), 'Delete');
  await sees(page, 'This node has no web services');

  await page.getByRole('tab', { name: 'MQ bridges' }).click();
  await sees(page.getByRole('row', { name: /N.OLD.*MQ QM.TEST/ }), /^Up$/);
  await inspectInBoth(page, 'bridges');
  await page.getByRole('tab', { name: 'STDP terminals' }).click();
  await sees(page.getByRole('row', { name: /N.DESK/ }), /^Down$/);
  await Terminal.connect(node, DESK);
  await sees(page.getByRole('row', { name: /N.DESK/ }), /^Up$/);
  await inspectInBoth(page, 'terminals');
}, 300_000);

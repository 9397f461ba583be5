import { expect, it } from 'vitest';
import { apiAs } from '../api-kit.ts';
import { group } from '../kit/directory.ts';
import { traced } from '../kit/tracing.ts';
import { startTree, TestNode } from '../kit/tree.ts';
import { inspectInBoth, openConsole, sees, visit } from './kit.ts';

async function search(page, text) {
  await page.locator('h1').click();
  await page.keyboard.press('/');
  await page.keyboard.type(text);
  await page.keyboard.press('Enter');
}

it("draws a trace through a flow, with the body before and after, and the output's branches", async () => {
  const [root, left] = await startTree(['R', 'R.X', 'R.Y']);
  const api = await apiAs(root, 'admin');
  await root.change(group('R.ALL', 'R.X.B', 'R.Y.B'));
  await api.post('/api/archive', { to: 'R.FLOW', keep: '1h' });
  await api.post('/api/flows', { address: 'R.FLOW', steps: ['telegramToJson', { copy: 'R.C' }, { to: 'R.ALL' }] });
  await (await left.login('A')).send('R.FLOW', { body: '(:0497 ВЦ 5123001:)', message_id: 'order-17' });
  await (await left.login('B')).receive('R.X.B');
  const [{ id }] = (await api.get('/api/archived/messages?messageId=order-17&order=oldest')).items;
  await traced(root, id, { state: 'delivered' });

  const page = await openConsole(root);
  await search(page, id);
  await sees(page.locator('[data-stop="R.Y"]'), 'Nobody reads the queue');
  await sees(page.locator('[data-stop="R"] [data-stop="R.X"]'), 'Delivered');
  // The archive has the input, and the first output still lies in its queue.
  await page.getByRole('button', { name: 'Compare the bodies' }).first().click();
  await sees(page, '5123001:)');
  await sees(page, /"code": ?"0497"/);
  await page.getByRole('button', { name: 'Compare the bodies' }).click();
  await sees(page, 'R no longer has this body');
  await inspectInBoth(page, 'trace-flow', (other) => other.locator('[data-stop="R"] button').first().click());

  await search(page, 'order-17');
  await page.getByRole('link', { name: id }).waitFor();
  await search(page, 'r.y.b');
  await sees(page, 'At the node R.Y');
  await sees(page.getByRole('region', { name: 'In the directory' }), 'R.Y.B');
  await sees(page.getByRole('region', { name: 'Latest messages to it' }), 'R.X.A');
  await inspectInBoth(page, 'search');

  await visit(page, '/probe');
  await page.getByRole('textbox', { name: /^To/ }).fill('R.ALL');
  await page.keyboard.press('Enter');
  await sees(page.locator('[data-stop="R.Y"]'), 'Nobody reads the queue');
  await inspectInBoth(page, 'probe');

  const own = await openConsole(left, `/trace/${id}`, { user: 'R.X.A' });
  await sees(own.locator('[data-stop="R.Y"]'), 'Waiting');
  expect(await own.getByRole('button', { name: /bod(y|ies)/ }).count()).toBe(0);
}, 300_000);

it('pages through the journal, keeps its filters in the URL, and carries any text through a URL', async () => {
  const node = await TestNode.start('N');
  const type = '<b>100%41 /?#&+ ё';
  await (await node.login('B')).send('N.C', { body: 'first', application_properties: { stmq_type: type } });
  await (await node.login('A')).send('N.C', ...Array.from({ length: 300 }, String));
  const page = await openConsole(node, '/journal');
  await inspectInBoth(page, 'journal');
  await page.getByRole('button', { name: 'Show more' }).click();
  const list = page.getByRole('region', { name: 'Journal' });
  const scrolled = async () => {
    await list.evaluate((frame) => frame.scrollTo(0, frame.scrollHeight));
    return list.getByText(type).count();
  };
  await expect.poll(scrolled).toBe(1);
  expect(await list.getByRole('row').count()).toBeLessThan(60);

  await page.getByLabel('Type').fill(type);
  await page.waitForURL(/type=/);
  await page.reload();
  expect(await page.getByLabel('Type').inputValue()).toBe(type);
  await expect.poll(() => list.getByRole('row').count()).toBe(2);
  await page.getByLabel('Until').fill('2020-01-01T00:00');
  await sees(page, 'No message matches');

  await (await apiAs(node, 'admin')).post('/api/queues', { name: 'a%2Fb/c?d#%41', readers: ['N.A'] });
  await search(page, 'a%2Fb');
  const href = await page.getByRole('region', { name: 'In the directory' }).getByRole('link').getAttribute('href');
  await visit(page, `/links/${href.split('/').at(-1)}`);
  await page.getByRole('heading', { name: 'Link to a%2Fb/c?d#%41' }).waitFor();

  await search(page, 'N-000000000000-1');
  await sees(page.getByRole('alert'), 'No journal has a message');
  await visit(page, '/nowhere');
  await sees(page, 'There is no such page');
});

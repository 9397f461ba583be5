// Run it with: node examples/content-routing/run.js
import { readFileSync } from 'node:fs';
import { take, withNodes } from '../nodes.js';

const MESSAGE = readFileSync(new URL('message.xml', import.meta.url), 'utf8');

await withNodes(new URL('.', import.meta.url), ['bus'], async ({ logIn }) => {
  const sales = await logIn('bus', 'ESB.SALES');
  const finance = await logIn('bus', 'ESB.FINANCE');

  console.log('SALES calls finance/invoice');
  await sales.send('ESB.BUS', MESSAGE);
  await take('FINANCE', finance);

  console.log('\nSALES calls finance/payroll, which the table does not let it');
  await sales.send('ESB.BUS', MESSAGE.replace('invoice', 'payroll'));
  await take('SALES', sales);
});

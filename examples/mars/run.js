// The adapters of IS_1 and IS_2. Run it with: node examples/mars/run.js
import { take, withNodes } from '../nodes.js';

const REQUEST = JSON.stringify({
  id: 42,
  station: 'Тула',
  wagons: [
    { number: '52345678', tons: 61.5 },
    { number: '52345679', tons: 58 },
  ],
});
const REPLY = '<Reply xmlns="urn:example:is2" id="42"><Status>A</Status><Track>7</Track></Reply>';
const START = { HSYS_ID: 'ADP.IS_1', HSender: 'IS_1', HReceiver: 'IS_2', HOrganization: 'TEST' };

await withNodes(new URL('.', import.meta.url), ['broker1', 'broker2'], async ({ aos2, logIn }) => {
  for (const node of ['broker1', 'broker2']) aos2(node, 'mars', 'import', 'business-processes.csv');
  const first = await logIn('broker1', 'MARS.IS_1');
  const second = await logIn('broker2', 'MARS.BROKER2.IS_2');
  const kafka = await logIn('broker1', 'MARS.KAFKA');

  console.log(`\nBranch 0, through AtlasMap and BROKER2. IS_1 sends:\n  ${REQUEST}`);
  await first.send('MARS.BP_ROUTER', REQUEST, { type: 'TEST.MESSAGE.RQ', properties: START });
  const request = await take('IS_2', second);
  // A reply carries the request's type and headers, which say where the process stands.
  await second.send('MARS.BROKER2.BP_ROUTER', REPLY, { type: request.type, properties: request.properties });
  await take('IS_1', first, 'ADP.IS_1.IN');

  console.log('\nBranch 1, through the bridge. IS_1 sends the same');
  await first.send('MARS.BP_ROUTER', REQUEST, { type: 'TEST.MESSAGE.RQ', properties: { ...START, HROUTE_HOP_KEY: 1 } });
  const { properties } = await take("Kafka's stand-in", kafka);
  await kafka.send('MARS.BP_ROUTER', '{"id":42,"status":"queued"}', { properties });
  await take('IS_1', first, 'ADP.IS_1.IN');
});

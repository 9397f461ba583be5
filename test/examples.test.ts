import { join } from 'node:path';
import { expect, it } from 'vitest';
import { launch, ROOT } from './kit/processes.ts';

async function run(example) {
  const { status, stdout, stderr } = await launch(process.execPath, [join(ROOT, 'examples', example, 'run.js')])
    .finished;
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout;
}

it("runs MARS's request and reply across two nodes, on both branches", async () => {
  const output = await run('mars');
  expect(output).toContain('imported 9 rows into mars-processes');
  expect(output).toContain('IS_2 got TEST.MESSAGE.RQ:FROM_BROKER:BROKER1 from MARS.IS_1');
  expect(output).toContain(
    '<is2:Request xmlns:is2="urn:example:is2" id="42"><is2:Source>IS_1</is2:Source><is2:Station>ТУЛА</is2:Station>' +
      '<is2:Wagon number="52345678"><is2:Tons>61.5</is2:Tons></is2:Wagon>',
  );
  expect(output).toContain(
    'IS_1 got TEST.MESSAGE.RS from MARS.BROKER2.IS_2:\n  {"id":42,"status":"accepted","track":7}',
  );
  expect(output).toContain('IS_1 got TEST.MESSAGE.RS from MARS.KAFKA:\n  {"id":42,"status":"queued"}');
}, 120_000);

it('routes a message by its business and service, and answers a sender without access', async () => {
  const output = await run('content-routing');
  expect(output).toMatch(/FINANCE got a message from ESB.SALES:\n {2}<root>.*发票 2027-001/s);
  expect(output).toMatch(/SALES got .*ESB.SALES is not among the senders/s);
}, 120_000);

import { expect, test } from 'vitest';
import { PASSWORD } from './kit/client.ts';
import { alias, quiet } from './kit/directory.ts';
import { aos2 } from './kit/processes.ts';
import { post } from './kit/tracing.ts';
import { startTree } from './kit/tree.ts';

test('aos2 journal, trace and probe tell of a message and its way', async () => {
  const [top, x] = await startTree(['R', 'R.X']);
  await top.change(alias('R.DESK', 'R.B'));
  const id = await post(x, 'A', 'R.DESK,R.NOBODY', { body: 'x', subject: 'счёт\u001b[2J' });
  await quiet(x);
  const [url, env] = [await x.http(), { AOS2_PASSWORD: PASSWORD }];
  const run = (user, ...words) => aos2([...words, '--url', url, '--user', user], { env });
  const [listed, traced, json, foreign, probed, lost] = await Promise.all([
    run('R.X.A', 'journal', '--from', 'R.X.A', '--since', '1h', '--follow'),
    run('R.X.A', 'trace', id),
    run('admin', 'trace', id, '--json', '--to', 'R.DUTY'),
    run('R.X.B', 'trace', id),
    run('admin', 'probe', 'R.DESK', '--from', 'R.X.A'),
    run('admin', 'probe', 'R.NOBODY'),
  ]);
  expect(listed.stdout).toMatch(new RegExp(`${id} +R.X.A +R.DESK,R.NOBODY +счёт\\\\u001b\\[2J +\\d+ +waiting\n$`));
  expect(traced.stdout).toContain(`${id}: waiting (1 waiting, 1 dead)\n`);
  expect(traced.stdout).toMatch(
    /R.X +R +R.DESK,R.NOBODY +forwarded after \d+ ms\n.* R +R.B +R.B +waiting.*no consumer\n/,
  );
  expect(traced.stdout).not.toContain('\u001b');
  expect(JSON.parse(json.stdout)).toMatchObject({ id, hops: [{ node: 'R.X' }, { node: 'R' }] });
  expect(foreign).toMatchObject({ stdout: '', stderr: expect.stringContaining('No journal has') });
  expect(probed).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/round trip.*\nR +alias +R.DESK +stands for R.B/),
  });
  expect(lost).toMatchObject({ status: 1, stdout: expect.stringContaining('R knows no address R.NOBODY') });
});

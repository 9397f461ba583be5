import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CHART, outputOf, tool } from '../kit/deployment.ts';
import { JavaProgram } from '../kit/java.ts';
import { scratchDirectory } from '../kit/scratch.ts';
import { SINGLES, WALKED } from '../manual/coverage.ts';
import { Reader } from '../manual/reader.ts';
import { WALKS } from '../manual/walks.ts';

const BUILD_TIMEOUT = { timeout: 600_000 };

function saved(name, content) {
  const file = join(scratchDirectory(), name);
  writeFileSync(file, content);
  return file;
}

it.for(WALKED)('follows %s', BUILD_TIMEOUT, async (page) => {
  const reader = new Reader(page);
  await WALKS[page](reader);
  reader.expectAllRun();
});

it('stops at a command that fails, and dials no server that is not its own', async () => {
  const reader = new Reader('docs/api.md');
  expect(() => reader.adapt('curl http://127.0.0.1:8080/')).toThrow(/has no server/);
  await expect(reader.type('aos2 check\necho reached')).rejects.toThrow(/failed:\n(?!reached).*aos2.yaml/s);
});

it("renders the chart with the page's values", BUILD_TIMEOUT, async () => {
  const values = saved('msk.yaml', SINGLES.helmValues.text);
  expect(await outputOf(tool('helm'), ['template', 'msk', CHART, '--values', values])).toContain('RZD.MSK.APP');
});

it('compiles the message-driven bean', BUILD_TIMEOUT, async () => {
  const imports = 'import jakarta.ejb.*; import jakarta.jms.*; import org.jboss.ejb3.annotation.*;';
  const bean = SINGLES.bean.text.replace('/* ... */', 'public void onMessage(Message message) {}');
  await expect(JavaProgram.build('test/manual/pom.xml', saved('Orders.java', imports + bean))).resolves.toBeDefined();
});

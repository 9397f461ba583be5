import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, it } from 'vitest';
import { snippetsFor } from '../../admin-web/mailbox/snippets.ts';
import { PASSWORD } from '../kit/client.ts';
import { JavaProgram, JMS_CLIENTS } from '../kit/java.ts';
import { TestPki } from '../kit/pki.ts';
import { launch, MAIN, ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';
import { TestNode } from '../kit/tree.ts';

const shell = (text) => ['sh', ['-ec', `aos2() { "${process.execPath}" "${MAIN}" "$@"; }\n${text}`]];

const java =
  (pom, ...sources) =>
  async (text) => {
    const file = join(scratchDirectory(), 'Snippet.java');
    const [imports, statements] = text.split('\n\n');
    writeFileSync(
      file,
      `${imports}\nclass Snippet { public static void main(String[] a) throws Exception {${statements}} }`,
    );
    return ['java', (await JavaProgram.build(pom, ...sources, file)).command('Snippet')];
  };

/** One folder serves both cases, so that the client is compiled once. */
const project = mkdtempSync(join(tmpdir(), 'aos2-snippet-'));
afterAll(() => rmSync(project, { recursive: true, force: true }));

async function cpp(text) {
  const lines = [
    'cmake_minimum_required(VERSION 3.16)',
    'project(snippet CXX)',
    `add_subdirectory("${join(ROOT, 'clients/cpp')}" aos2)`,
    'add_executable(snippet snippet.cpp)',
    'target_link_libraries(snippet aos2::client)',
  ];
  writeFileSync(join(project, 'CMakeLists.txt'), lines.join('\n'));
  writeFileSync(join(project, 'snippet.cpp'), text);
  await promisify(execFile)('sh', ['-c', 'cmake -B build && cmake --build build'], { cwd: project });
  return [join(project, 'build/snippet'), []];
}

const COMMANDS = {
  command: shell,
  rest: shell,
  typescript: (text) => [process.execPath, ['--input-type=module', '-e', text]],
  java: java('clients/java/pom.xml', 'clients/java/src'),
  cpp,
  qpid: java(JMS_CLIENTS),
  artemis: java(JMS_CLIENTS),
};

const CASES = Object.keys(COMMANDS).flatMap((client) => [
  [client, 'without'],
  [client, 'with'],
]);
const pki = new TestPki();

it.each(CASES)("runs the console's example for %s as it stands, %s TLS", async (client, how) => {
  const tls = how === 'with' ? pki.node('N') : undefined;
  const node = await TestNode.start('N', { tls });
  const cwd = scratchDirectory();
  for (const name of ['ca.crt', 'ca.p12']) copyFileSync(join(dirname(pki.node('N').ca), name), join(cwd, name));
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/aos2'));
  const target = { address: 'N:A', listener: `127.0.0.1:${node.port}`, tls: Boolean(tls), origin: await node.http() };
  const [program, parameters] = await COMMANDS[client](snippetsFor(target)[client]);
  const env = { AOS2_PASSWORD: PASSWORD, LC_ALL: 'C.UTF-8' };
  const { status, stdout, stderr } = await launch(program, parameters, { cwd, env }).finished;
  expect([status, stdout], stderr).toEqual([0, expect.stringContaining('Hello')]);
  await expect.poll(() => node.status().queues.filter(({ messages }) => messages > 0)).toEqual([]);
});

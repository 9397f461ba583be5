import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { family, readProc } from '../bench/usage.ts';
import { openSession } from '../node/flows/sandbox/index.ts';
import { scratchDirectory } from './kit/scratch.ts';
import { message, sandbox, stylesheet } from './kit/steps.ts';

const moduleOf = (source, settings = {}) => sandbox([{ module: 'm.js' }], { files: { 'm.js': source }, ...settings });
const processes = () => family(process.pid).filter((pid) => readProc(pid, 'cmdline').includes('sandbox/main.js'));
const shown = (outcomes) => outcomes.map(([result]) => result.cause ?? result.message.text());

describe('limits', () => {
  const SOURCE = `export default (message) => {
    while (message.text === 'loop');
    for (const kept = []; message.text === 'grow'; ) kept.push(new Uint8Array(2 ** 22).fill(1));
    return { text: message.text + '!' };
  }`;

  test('a message that loops fails alone', async () => {
    const flow = await moduleOf(SOURCE, { timeMs: 300 });
    expect(shown(await flow.batch(['a', 'loop', 'b']))).toEqual([
      'a!',
      expect.stringMatching(/time limit of 300/),
      'b!',
    ]);
  });

  test('work that a message leaves running is charged to it, and not to a later one', async () => {
    const source = `export default ({ text }) => {
      if (text === 'loop') (async () => { for (;;) await 0; })();
      return { text };
    }`;
    const flow = await moduleOf(source, { timeMs: 300 });
    expect(shown(await flow.batch(['a', 'loop', 'b']))).toEqual(['a', expect.stringMatching(/time limit/), 'b']);
  });

  test('a message that takes too much memory fails alone', async () => {
    const flow = await moduleOf(SOURCE);
    expect(shown(await flow.batch(['a', 'grow', 'b']))).toEqual(['a!', expect.stringMatching(/memory limit/), 'b!']);
  });

  test.each([
    ['objects', 1_500_000, 50_000, '{ list: [count, count], text: "x" + count }'],
    ['large arrays', 100, 2, 'new Array(2 ** 19).fill(count)'],
    ['buffers', 200, 2, 'new Uint8Array(2 ** 22).fill(1)'],
  ])('garbage of %s does not count as memory', async (_, rounds, kept, made) => {
    const source = `const make = (count) => (${made});
    export default () => {
      for (let count = 0, ring = []; count < ${rounds}; count++) ring[count % ${kept}] = make(count);
      return { text: 'done' };
    }`;
    const flow = await moduleOf(source, { memoryMib: 32, timeMs: 20_000 });
    expect(await flow.text('')).toBe('done');
  });

  test('a large body with many numbers is searched within the limit', async () => {
    const flow = await sandbox([{ jsonata: '$count($)' }], { timeMs: 20_000 });
    expect(await flow.text(JSON.stringify(Array(100_000).fill('52345670 '.repeat(8))))).toBe('100000');
  });

  test('memory that libxslt takes counts too, and the fault names the step', async () => {
    const doubling = stylesheet(`<xsl:template match="/" name="t"><xsl:param name="s" select="'x'"/>
      <xsl:call-template name="t"><xsl:with-param name="s" select="concat($s, $s)"/></xsl:call-template></xsl:template>`);
    const flow = await sandbox([{ jsonToXml: {} }, { xslt: 's' }], { files: { s: doubling } });
    expect(await flow.batch(['{"a":""}'])).toMatchObject([[{ kind: 'fault', code: 'memory-limit', step: 1 }]]);
  });

  test('other flows go on while one loops', async () => {
    const looping = await sandbox([{ jsonata: '($f := function() { $f() }; $f())' }], { timeMs: 3000 });
    const other = await sandbox([{ jsonata: 'a' }]);
    let isOver = false;
    const stuck = looping.batch(['{}']).finally(() => (isOver = true));
    for (let count = 0; count < 20; count++) expect(await other.text(`{"a":${count}}`)).toBe(String(count));
    expect(isOver).toBe(false);
    expect(await stuck).toMatchObject([[{ code: 'time-limit' }]]);
  });

  test('hundreds of flows share a few processes, and each get their own results', async () => {
    const numbers = Array.from({ length: 200 }, (_, number) => String(number));
    const flows = await Promise.all(numbers.map((number) => sandbox([{ jsonata: number }])));
    expect(await Promise.all(flows.map((flow) => flow.text('{}')))).toEqual(numbers);
    expect(processes().length).toBeLessThanOrEqual(18);
  });

  test('a process that is ended from outside fails no message', async () => {
    const flow = await moduleOf(SOURCE);
    const running = processes();
    expect(running).not.toEqual([]);
    for (const pid of running) process.kill(pid, 'SIGKILL');
    expect(shown(await flow.batch(['a']))).toEqual(['a!']);
  });

  test('a session that is closed while it waits for a process starts no work', async () => {
    const steps = [{ kind: 'module', config: { file: 'm' }, title: '1', place: 'sandbox' as const }];
    const files = new Map([['m', Buffer.from(SOURCE)]]);
    const limits = { timeMs: 60_000, memoryBytes: 2 ** 27 };
    const flow = await openSession({ flow: 'RZD.FLOW', steps, files, namespaces: {}, limits });
    const others = await Promise.all(Array.from({ length: 20 }, () => moduleOf(SOURCE)));
    const ahead = others.map((other) => other.batch(['a']));
    let cause = '';
    flow.run(0, 1, [message('loop')]).catch((error) => (cause = error.message));
    await Promise.resolve();
    await flow.close();
    await Promise.all(ahead);
    await expect.poll(() => cause, { timeout: 5000 }).toMatch(/closed/);
  });

  test('entities expand, up to a bound', async () => {
    const flow = await sandbox([{ xmlToJson: {} }]);
    const levels = Array.from({ length: 9 }, (_, at) => `<!ENTITY e${at + 1} "${`&e${at};`.repeat(10)}">`).join('');
    expect(await flow.text('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>')).toBe('{"a":"x"}');
    await expect(flow.one(`<!DOCTYPE a [<!ENTITY e0 "x">${levels}]><a>&e9;</a>`)).rejects.toThrow(/entity/i);
  });
});

describe.each(['file', 'server'])('a %s outside the flow', (kind) => {
  /** Both would give a valid answer if they were asked. */
  async function outside(content) {
    const folder = scratchDirectory();
    writeFileSync(join(folder, 'outside'), content);
    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.end(`HTTP/1.0 200 OK\r\n\r\n${content}`);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => {
      server.close();
      expect([connections, readdirSync(folder)]).toEqual([0, ['outside']]);
    });
    return kind === 'file' ? join(folder, 'outside') : `http://127.0.0.1:${server.address().port}/outside`;
  }
  const FORBIDDEN = /may not be read|refused|denied/;
  const XSD = '<schema xmlns="http://www.w3.org/2001/XMLSchema"';
  const template = (content) => stylesheet(`<xsl:template match="/">${content}</xsl:template>`);

  test('is not read for a message', async () => {
    const url = await outside('<!ENTITY e "secret">');
    const flow = await sandbox([{ xmlToJson: {} }]);
    await expect(flow.one(`<!DOCTYPE a [<!ENTITY e SYSTEM "${url}">]><a>&e;</a>`)).rejects.toThrow(FORBIDDEN);
    await expect(flow.one(`<!DOCTYPE a [<!ENTITY % p SYSTEM "${url}"> %p;]><a>&e;</a>`)).rejects.toThrow(FORBIDDEN);
    await expect(flow.one(`<!DOCTYPE a SYSTEM "${url}"><a>&e;</a>`)).rejects.toThrow(/'e' not defined/);
    const include = `<include xmlns="http://www.w3.org/2001/XInclude" parse="text" href="${url}"/>`;
    expect(await flow.text(`<a>${include}</a>`)).not.toContain('secret');
  });

  test.each([
    [{ xslt: 'f' }, stylesheet(''), (url) => stylesheet(`<xsl:include href="${url}"/>`)],
    [
      { validate: { xsd: 'f' } },
      `${XSD}/>`,
      (url) => `${XSD}><import namespace="urn:o" schemaLocation="${url}"/></schema>`,
    ],
    [{ validate: { dtd: 'f' } }, '<!ELEMENT a EMPTY>', (url) => `<!ENTITY % p SYSTEM "${url}"> %p;`],
    [{ validate: { jsonSchema: 'f' } }, '{}', (url) => JSON.stringify({ $ref: url })],
    [{ module: 'f' }, 'export default (m) => m', (url) => `export { default } from '${url}'`],
  ])('refuses a flow whose %j refers to it', async (step, content, source) => {
    const files = { f: source(await outside(content)) };
    await expect(sandbox([step], { files })).rejects.toThrow(/may not be|refused|denied/);
  });

  test('is neither read nor written by a stylesheet', async () => {
    const url = await outside('<secret/>');
    const writing = `<common:document href="${url}.new"><a/></common:document>`;
    for (const content of [`<xsl:copy-of select="document('${url}')"/>`, writing]) {
      const flow = await sandbox([{ xslt: 's' }], { files: { s: template(content) } });
      await expect(flow.one('<a/>')).rejects.toThrow(FORBIDDEN);
    }
  });
});

describe('a module', () => {
  test('changes, routes, multiplies and drops messages', async () => {
    const files = {
      'lib/upper.js': 'export const upper = (text) => text.toUpperCase();',
      'm.js': `import { upper } from './lib/upper.js';
        export default async (message, { to }) => [
          { ...message, text: upper(message.text), properties: { ...message.properties, n: 1, old: null }, to },
          { json: { from: message.properties.stmq_from } },
          { drop: 'spare' },
        ];`,
    };
    const flow = await sandbox([{ module: { file: 'm.js', settings: { to: 'RZD.X' } } }], { files });
    const [first, second, third] = await flow.results(message('да', undefined, { old: 'x' }));
    expect([first.to, first.message.text(), second.message.text()]).toEqual(['RZD.X', 'ДА', '{"from":"RZD.SENDER"}']);
    expect(first.message.head.properties.get('n')).toEqual({ type: 'int', value: 1 });
    expect(first.message.head.properties.has('old')).toBe(false);
    expect(third).toMatchObject({ kind: 'drop', reason: 'spare' });
  });

  test('has no process, network, timers or compiler', async () => {
    const flow = await moduleOf(
      'export default () => ({ json: [typeof process, typeof require, typeof fetch, typeof setTimeout, typeof gc] })',
    );
    expect(JSON.parse(await flow.text(''))).toEqual(Array(5).fill('undefined'));
    await expect((await moduleOf('export default () => eval("1")')).one('')).rejects.toThrow(/Code generation/);
    await expect((await moduleOf('export default () => import("node:os")')).one('')).rejects.toThrow(/not available/);
  });

  test.each([
    ['() => { throw new Error("no wagon") }', /threw: no wagon/],
    ['() => {}', /must return a message/],
    ['() => new Promise(() => {})', /never settles/],
    ['() => ({ properties: { stmq_from: "RZD.OTHER" } })', /cannot set stmq_from/],
  ])('%s is a fault', async (source, cause) => {
    await expect((await moduleOf(`export default ${source}`)).one('')).rejects.toThrow(cause);
  });
});

// The quick checks of the manual's examples. test/peers/manual.test.ts runs its commands and programs.
import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { apiAs, OPENAPI, validatorOf } from './api-kit.ts';
import { flow, startWith } from './flow-kit.ts';
import { TestPki } from './kit/pki.ts';
import { sandbox } from './kit/steps.ts';
import { TestNode } from './kit/tree.ts';
import { checkConfig } from './manual/configs.ts';
import { isAccountedFor, isConfig, RUN_ELSEWHERE, SINGLES, TRANSLATIONS } from './manual/coverage.ts';
import { checkCommand } from './manual/mentions.ts';
import { BLOCKS, blocksOf, PAGES, proseOf, read } from './manual/pages.ts';
import { commandsIn, commandsOf, exchangesOf, isShell, showsTheSame } from './manual/shell.ts';
import { profileOf } from './mq-headers/profiles.ts';

const pki = new TestPki();
pki.node('RZD.MSK');

/** `commands` pairs the words of each with its place. */
async function faultsOf(commands, isWhole) {
  const faults = [];
  for (const [place, words] of commands) {
    await checkCommand(words, isWhole).catch(({ message }) => faults.push(`${place}: ${words.join(' ')}: ${message}`));
  }
  return faults;
}

const at = (place, commands) => commands.map((words) => [place, words]);

it('has a check for every block, or a reason in test/manual/coverage.ts', () => {
  const fences = PAGES.flatMap((page) => read(page).match(/^\s*(```|~~~)/gm) ?? []);
  expect(fences).toHaveLength(2 * BLOCKS.length);
  expect(BLOCKS.filter((block) => !isAccountedFor(block)).map(({ place }) => place)).toEqual([]);
  for (const { page, test } of RUN_ELSEWHERE) expect(read(test)).toContain(page);
  for (const block of [
    { page: 'docs/new.md', language: 'sh', text: 'curl http://127.0.0.1:8080/' },
    { page: 'docs/clients.md', language: 'python', text: 'import proton' },
  ]) {
    expect(isAccountedFor(block)).toBe(false);
  }
});

it.each(Object.entries(TRANSLATIONS))('%s has the examples of %s', (translation, original) => {
  const examplesOf = (page) => blocksOf(page).map(({ text }) => text.replace(/ +# .*/g, ''));
  expect(examplesOf(translation)).toEqual(examplesOf(original));
});

describe('the configs and flows', () => {
  it.for(BLOCKS.filter(isConfig))('$place is valid', async ({ text }) => {
    expect((await checkConfig(text, pki)).settings.node).toMatch(/^(RZD|MARS)/);
  });

  it('are really compiled', () => expect(checkConfig('- xslt: order.xsd\n', pki)).rejects.toThrow(/step 1 \(xslt\)/));
});

describe('the command lines', () => {
  const shells = BLOCKS.filter(isShell);

  it('are sound shell', () => {
    for (const block of shells) {
      const input = exchangesOf(block).map(({ typed }) => typed);
      expect(() => execFileSync('bash', ['-n'], { input: input.join(''), stdio: 'pipe' }), block.place).not.toThrow();
    }
  });

  it('fit the real options, scripts and files', async () => {
    expect(shells.flatMap(commandsOf).filter(([program]) => program === 'aos2').length).toBeGreaterThan(40);
    expect(
      await faultsOf(
        shells.flatMap((block) => at(block.place, commandsOf(block))),
        true,
      ),
    ).toEqual([]);
  });

  it('fit them in sentences and tables too', async () => {
    const mentioned = (page) =>
      [...proseOf(page).matchAll(/`([^`]+)`/g)].flatMap(([, text]) => commandsIn(text.replaceAll('\n', ' ')));
    expect(
      await faultsOf(
        PAGES.flatMap((page) => at(page, mentioned(page))),
        false,
      ),
    ).toEqual([]);
  });

  it.each([
    ['aos2 sent', /unknown command|no command/],
    ['A=$(aos2 send --to B --txt "a b")', /option '?--txt/],
    ['echo a | aos2 queue depths \\\n  --al > file # a comment', /option '?--al/],
    ['npm run build && npm run benchmark', /no script benchmark/],
    ['node dist/bench/none.js', /no file/],
  ])('would not pass as %j', async (script, cause) => {
    for (const isWhole of [true, false]) {
      expect(await faultsOf(at('', commandsIn(script)), isWhole)).toEqual([expect.stringMatching(cause)]);
    }
  });

  it('must show what the page does, but for ids and numbers', () => {
    const shown = 'N-8b2e5acfd5de-1:  waiting after 4 ms\n...\nend\n';
    expect(showsTheSame(shown, 'N-0123456789ab-27: waiting after 0.5 ms\nmore\nend')).toBe(true);
    expect(showsTheSame(shown, 'N-0123456789ab-27: dead after 4 ms\nend')).toBe(false);
    expect(showsTheSame('end', 'end\nmore')).toBe(false);
  });
});

describe('the other samples', () => {
  it("are the API's error and request", async () => {
    const api = await apiAs(await TestNode.start(), 'admin');
    const { body } = await api.ask('POST', '/api/queues', { name: 'q', readers: ['*'], queue: { maxSize: 0 } });
    expect(body).toEqual(JSON.parse(SINGLES.apiError.text));
    const { schema } = OPENAPI.paths['/api/replays'].post.requestBody.content['application/json'];
    expect(validatorOf(schema).safeParse(JSON.parse(SINGLES.replay.text)).error).toBeUndefined();
  });

  it('are an alert, with its node, time and state', () => {
    const { node, at: time, ...alert } = JSON.parse(SINGLES.alert.text);
    expect(Object.keys(OPENAPI.components.schemas.Alert.properties)).toEqual(
      expect.arrayContaining(Object.keys(alert)),
    );
    expect(validatorOf(OPENAPI.components.schemas.Alert).safeParse(alert).error).toBeUndefined();
    expect([node, time]).toEqual(['RZD.MSK', alert.raisedAt]);
  });

  it("are a config's fault", async () => {
    const config = `node: RZD.MSK${'\n'.repeat(7)}subscribers:\n  - { address: RZD.MSK.ASOUP, pasword: x }\n`;
    await expect(checkConfig(config, pki, 'msk.yaml')).rejects.toThrow(SINGLES.configFault.text.trim());
  });

  it("are a profile's notices", () => {
    const fields =
      'header: { fields: 3, delimiter: ";" }\nfields: { to: { field: 1 }, from: { field: 2 }, kind: { field: 3 } }';
    expect(profileOf(`${fields}\n${SINGLES.notices.text}`).notices).toBeDefined();
  });

  it('are a module that prices an order', async () => {
    const files = { 'price.js': SINGLES.module.text, 'tariff.js': 'export const tariff = (order) => order.wagons[0];' };
    const steps = await sandbox([{ module: { file: 'price.js', settings: { billing: 'RZD.BILLING' } } }], { files });
    const [priced] = await steps.results('{"wagons":[7]}');
    expect([priced.to, JSON.parse(priced.message.text())]).toEqual(['RZD.BILLING', { wagons: [7], price: 7 }]);
    expect(await steps.results('{"wagons":[]}')).toMatchObject([{ kind: 'drop' }]);
  });

  it('are a telegram beside its JSON', async () => {
    const lines = SINGLES.telegram.text.trim().split('\n');
    const [telegram, json] = [0, 1].map((column) => lines.map((line) => line.split(/ {2,}/)[column]).join('\n'));
    const steps = await sandbox([{ telegramToJson: {} }]);
    expect(JSON.parse(await steps.text(telegram))).toEqual(JSON.parse(json));
  });

  it("are a flow's answer to a fault", async () => {
    const { a } = await startWith(flow('N.F', [{ route: [{ fault: 'no' }] }], { fault: { answer: 'true' } }));
    await a.send('N.F', '<a/>');
    const tagsOf = (xml) => xml.match(/<.*?>/g);
    expect(tagsOf((await a.receive('N.A'))[0].body)).toEqual(tagsOf(SINGLES.flowFault.text));
  });
});

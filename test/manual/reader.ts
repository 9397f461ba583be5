import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PASSWORD } from '../kit/client.ts';
import { launch, MAIN } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';
import { isRunnable } from './coverage.ts';
import { blocksOf, fileNameOf } from './pages.ts';
import { commandFor } from './programs.ts';
import { exchangesOf, isShell, showsTheSame } from './shell.ts';

const DONE = '[typed]';
const COMMAND_MS_MAX = 300_000;

/** Follows a page from top to bottom in one bash, in an empty home folder, as a new user would. */
export class Reader {
  readonly folder = scratchDirectory();
  readonly page;
  private readonly left;
  private readonly replacements = [];
  private readonly ports = new Set();
  private shell;

  constructor(page) {
    this.page = page;
    this.left = blocksOf(page).filter(isRunnable);
    mkdirSync(join(this.folder, 'bin'));
    symlinkSync(MAIN, join(this.folder, 'bin/aos2'));
  }

  /** For a placeholder, or a path or host that the test cannot have. */
  replace(shown, real) {
    this.replacements.push([shown, real]);
  }

  /** The page's `shown` port stands for one of the test's own. */
  usePort(shown, real) {
    this.ports.add(real);
    this.replace(new RegExp(`:${shown}\\b`, 'g'), `:${real}`);
  }

  /** Refuses a text that would reach any server but the test's. */
  adapt(shown) {
    const text = this.replacements.reduce((each, [from, to]) => each.replaceAll(from, to), shown);
    for (const [url, host, port] of text.matchAll(/\w+:\/\/([\w.-]+)(?::(\d+))?/g)) {
      const isOwn = ['127.0.0.1', 'localhost'].includes(host) && this.ports.has(Number(port));
      if (!isOwn) throw new Error(`${this.page} names ${url}, for which its walk has no server`);
    }
    return text;
  }

  save(name, content) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
  }

  /** Gives the standard output. Any command that fails, or draws an HTTP error, ends the shell and the test. */
  async type(script) {
    this.shell ??= this.open();
    const before = this.shell.output().stdout.length;
    const output = () => this.shell.output().stdout.slice(before);
    this.shell.child.stdin.write(`{\n${script}\n} < /dev/null\necho '${DONE}'\n`);
    await expect.poll(() => output().includes(DONE) || this.shell.ended(), { timeout: COMMAND_MS_MAX }).toBe(true);
    if (this.shell.ended())
      throw new Error(`${script}\nfailed:\n${output()}${this.shell.output().stderr.slice(-2000)}`);
    return output().replace(`${DONE}\n`, '');
  }

  /** Runs the next blocks, up to the one that holds `mark` or else to the end, and gives their output. */
  async follow(mark = undefined) {
    const count = mark ? this.left.findIndex(({ text }) => text.includes(mark)) + 1 : this.left.length;
    expect(count, `${this.page} has no further block with "${mark ?? ''}"`).toBeGreaterThan(0);
    let output = '';
    for (const block of this.left.splice(0, count)) output += await this.run(block);
    return output;
  }

  expectAllRun() {
    expect(this.left.map(({ place }) => place)).toEqual([]);
  }

  private async run(block) {
    if (fileNameOf(block)) {
      writeFileSync(join((await this.type('pwd')).trim(), fileNameOf(block)), this.adapt(block.text));
      return '';
    }
    if (!isShell(block)) return this.type(await commandFor(block, this.adapt(block.text), this.folder));
    let output = '';
    for (const { typed, shown } of exchangesOf(block)) output += await this.exchange(this.adapt(typed), shown);
    return output;
  }

  /** A person types slowly enough for a message to have arrived; the test asks again instead. */
  private async exchange(typed, shown) {
    let output = await this.type(typed);
    const deadline = Date.now() + (/^aos2 (trace|journal|probe)/.test(typed) ? 10_000 : 0);
    while (shown && !showsTheSame(shown, output) && Date.now() < deadline) output = await this.type(typed);
    if (shown && !showsTheSame(shown, output)) expect(output, `${this.page}: ${typed}`).toBe(shown);
    return output;
  }

  private open() {
    const { PATH, HOME } = process.env;
    const env = {
      PATH: `${join(this.folder, 'bin')}:${PATH}`,
      HOME: this.folder,
      XDG_CONFIG_HOME: join(this.folder, '.config'),
      npm_config_userconfig: process.env.npm_config_userconfig ?? join(HOME, '.npmrc'),
      npm_config_cache: process.env.npm_config_cache ?? join(HOME, '.npm'),
      npm_config_prefix: this.folder,
      npm_config_prefer_offline: 'true',
      LC_ALL: 'C.UTF-8',
      PASSWORD,
    };
    const shell = launch('bash', [], { cwd: this.folder, env });
    shell.child.stdin.write(`set -e -o pipefail; trap 'kill $(jobs -p) 2> /dev/null' EXIT
      curl() { command curl -q -fsS --noproxy '*' "$@"; }\n`);
    return shell;
  }
}

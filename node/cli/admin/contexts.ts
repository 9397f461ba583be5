import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { Failure } from '../../notation/index.ts';
import type { Access } from './options.ts';

/** The user's saved ways to reach nodes. The file may hold passwords, so only its owner can read it. */
export class Contexts {
  readonly file = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'aos2', 'contexts.json');
  readonly all = new Map<string, Access>();
  current: string | undefined;

  constructor() {
    if (!existsSync(this.file)) return;
    const text = readFileSync(this.file, 'utf8');
    try {
      const { current, contexts } = JSON.parse(text);
      for (const [name, access] of Object.entries<Access>(contexts)) this.all.set(name, access);
      this.current = current;
    } catch {
      // The parser's message quotes the text around the fault.
      throw new Failure('badInput', `${this.file} is damaged; repair it, or remove it and add the contexts again`);
    }
  }

  get(name: string): Access {
    const access = this.all.get(name);
    if (access) return access;
    const remedy = this.all.size > 0 ? `there are ${[...this.all.keys()].join(', ')}` : 'see "aos2 context add"';
    throw new Failure('badInput', `There is no context ${name}; ${remedy}`);
  }

  save(): void {
    const draft = `${this.file}.${randomUUID()}`;
    const content = { current: this.current, contexts: Object.fromEntries(this.all) };
    mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${JSON.stringify(content, null, 2)}\n`, { mode: 0o600, flag: 'wx' });
    renameSync(draft, this.file);
  }
}

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { configTemplate } from '../../config/template.ts';
import { Failure } from '../../notation/index.ts';
import { print, shellWord } from '../terminal.ts';

export function init(node: string, file: string, data: string | undefined): void {
  const text = configTemplate(node, data && resolve(data));
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(file, text, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new Failure('badInput', `${file} exists and was left as it is. Name another file with --config`);
  }
  print(`Wrote ${file}, with new passwords. Start the node with: aos2 start --config ${shellWord(file)}`);
}

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadProfile } from '../../node/config/profile.ts';
import { ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';

export const example = (name) => join(ROOT, 'examples/profiles', name);

export const FIXED = loadProfile(example('fixed-zos.yaml'));
export const RFH2 = loadProfile(example('rfh2-windows.yaml'));

export function scratchFile(content, name = 'p.yaml') {
  const file = join(scratchDirectory(), name);
  writeFileSync(file, content);
  return file;
}

/** The text starts on line 3. */
export const profileOf = (text, ccsid = 1025) => loadProfile(scratchFile(`name: p\nccsid: ${ccsid}\n${text}`));

import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { parse } from 'yaml';
import { loadWholeConfig } from '../../node/config/load.ts';
import { ROOT } from '../kit/processes.ts';
import { scratchDirectory } from '../kit/scratch.ts';
import { stylesheet } from '../kit/steps.ts';

const indented = (text, width) => text.replace(/^(?=.)/gm, ' '.repeat(width));

/** Adds to an excerpt what the page leaves out, and changes none of its own text. */
export function wholeConfig(excerpt) {
  const value = parse(excerpt);
  if (Array.isArray(value)) return wholeConfig(`${value[0].address ? 'flows' : 'steps'}:\n${indented(excerpt, 2)}`);
  if (value.steps) return wholeConfig(`flows:\n  - address: RZD.MSK.FLOW\n${indented(excerpt, 4)}`);
  if (value.node) return excerpt;
  const below = value.parent ? `${value.parent.node}.TULA` : 'RZD.MSK';
  const node = /address: MARS\./.test(excerpt) ? 'MARS' : below;
  const link = value.parent && !value.parent.urls ? '  urls: ["amqps://parent"]\n  password: long-enough\n' : '';
  return `node: ${node}\n${excerpt}${link}`;
}

/** A folder with every file that the manual's configs name. */
function folderWithFiles(pki) {
  const folder = scratchDirectory();
  const copies = {
    'order.json': 'examples/mars/request.json',
    'other.json': 'examples/mars/request.json',
    'request.json': 'examples/mars/request.json',
    'reply.json': 'examples/mars/reply.json',
    'zos.yaml': 'examples/profiles/fixed-zos.yaml',
  };
  for (const [name, source] of Object.entries(copies)) cpSync(join(ROOT, source), join(folder, name));
  cpSync(pki.directory, join(folder, 'pki'), { recursive: true });
  cpSync(pki.ca, join(folder, 'ldap-ca.crt'));
  writeFileSync(join(folder, 'train.xsl'), stylesheet('<xsl:param name="sender"/>'));
  writeFileSync(
    join(folder, 'order.xsd'),
    '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="order"/></schema>',
  );
  return folder;
}

/** What `aos2 check` does, which compiles the flows and dials nobody. */
export function checkConfig(excerpt, pki, name = 'aos2.yaml') {
  const file = join(folderWithFiles(pki), name);
  writeFileSync(file, wholeConfig(excerpt));
  for (const [, variable] of excerpt.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(variable, 'a-secret'.repeat(4));
  return loadWholeConfig(file);
}

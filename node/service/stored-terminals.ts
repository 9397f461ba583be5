import type { TerminalSettings } from '../../stdp/settings/index.ts';
import type { Settings } from '../config/settings.ts';
import { checkTerminals } from '../config/stdp-checks.ts';
import type { Directory } from '../directory/index.ts';
import { addressKey } from '../message/index.ts';

/** What the config, checked by itself, may still do wrong to the terminals that are stored. */
export function terminalConflicts({ definition, entries }: Directory): string[] {
  const { stdp, stdpListener } = definition as Settings;
  const terminals = [...entries.subscribers].flatMap(([name, entry]) =>
    entry.stdp ? { ...(entry.stdp as TerminalSettings), name, path: [name] } : [],
  );
  const listed = new Set((definition.subscribers ?? []).map(({ address }) => addressKey(address)));
  const stored = terminals.filter(({ name }) => !listed.has(name));
  const holders = [
    ...terminals.filter(({ name }) => listed.has(name)),
    ...(stdp?.ids ?? []).map(({ id }) => ({ id, name: 'stdp.ids' })),
  ];
  const node = { id: stdp?.id, listens: stdpListener !== undefined };
  const problems = checkTerminals(node, stored, new Map(holders.map(({ id, name }) => [id, name])));
  return [...problems].map(({ path: [name], text }) => `the stored subscriber ${String(name)}: ${text}`);
}
